"""Estimators from and to the codebook files of SOM_PAK and LVQ_PAK."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import kohonet
from kohonet.errors import ModelFileError, warn
from kohonet.lattice import Lattice
from kohonet.models.export import check_exportable
from kohonet.storage.cod_file import NEIGHBORHOODS, Cod, read_cod_file, write_cod_file
from kohonet.storage.files import PathLike
from kohonet.tables.words import counted

if TYPE_CHECKING:
    from kohonet.models.lvq import LVQ
    from kohonet.models.som import SOM


def read_cod(path: PathLike) -> "SOM | LVQ":
    """Read a map of SOM_PAK as a fitted `SOM`, or a codebook of LVQ_PAK as a fitted `LVQ`.

    A map's labels are in `unit_labels_`, a tuple of words for each unit. A missing value (`x`) in a prototype is
    filled from the nearest complete prototypes, with a warning.

    Raises
    ------
    ModelFileError
        If the file is not a codebook.
    """
    cod = read_cod_file(path)
    prototypes = _without_gaps(cod.prototypes, path)
    if cod.lattice is None:
        if not all(cod.labels):
            raise ModelFileError(f"Cannot read {path}. Vector {cod.labels.index(()) + 1} has no class label.")
        classes = [labels[0] for labels in cod.labels]
        # Each prototype is shown itself, which moves none.
        return kohonet.LVQ("lvq1", init=(prototypes, classes), epochs=1, shuffle=False).fit(prototypes, classes)
    settings = {"topology": cod.lattice.topology, "neighborhood": cod.neighborhood}
    som = kohonet.SOM.from_prototypes(prototypes, cod.lattice.shape, **settings)
    som.unit_labels_ = cod.labels
    return som


def write_cod(model: Any, path: PathLike, labels: Sequence[str | Sequence[str] | None] | None = None) -> None:
    """Write a fitted model for SOM_PAK or LVQ_PAK, whole or not at all.

    Parameters
    ----------
    model : SOM, VectorQuantizer, LVQ, GLVQ or TableMap
        It must compare plain numbers by Euclidean distance, as those programs do.
    path : str or path
    labels : list, optional
        For each unit a word, several words or None. By default, a classifier's classes or a map's `unit_labels_`.

    Raises
    ------
    ModelFileError
        If the format cannot hold the model.
    """
    cod = _as_cod(model)
    n_units = cod.lattice.n_units if cod.lattice else len(cod.labels)
    if len(cod.prototypes) != n_units or not np.isfinite(cod.prototypes).all():
        raise ModelFileError(
            "Cannot save this model, as it would not load again: it needs a finite prototype for each unit. "
            "Undo what was changed since it was fitted, or fit it again."
        )
    if labels is not None:
        if len(labels) != len(cod.prototypes):
            raise ModelFileError(f"labels needs an entry for each of {len(cod.prototypes)} units; got {len(labels)}.")
        cod = cod._replace(labels=[_words(entry) for entry in labels])
    write_cod_file(path, cod)


def _words(entry: Any) -> tuple[str, ...]:
    return () if entry is None else tuple(map(str, np.atleast_1d(entry)))


def _without_gaps(prototypes: NDArray[np.float64], path: PathLike) -> NDArray[np.float64]:
    gaps = np.isnan(prototypes)
    if not gaps.any():
        return prototypes
    if gaps.any(axis=1).all() or gaps.all(axis=1).any():
        raise ModelFileError(f"Cannot read {path}. It needs a number in every vector, and a vector without an x.")
    message = f"{path}: filled {counted(int(gaps.sum()), 'missing value')} from the nearest complete prototypes."
    warn(message)
    return kohonet.SOM.from_prototypes(prototypes[~gaps.any(axis=1)]).impute(prototypes, n_neighbors=1)


def _as_cod(model: Any) -> Cod:
    refusal = f"Cannot write this {type(model).__name__} as .cod"
    check_exportable(model, refusal)
    if isinstance(model, kohonet.TableMap):
        if model.scale != "none":
            raise ModelFileError(f"{refusal}: the format has no scaling. Fit with scale 'none'.")
        if np.any(model.encoder_.factors != 1):
            raise ModelFileError(f"{refusal}: the format has no column weights.")
        model = model.som_
    if getattr(model, "metric", "euclidean") != "euclidean" or getattr(model, "relevance", None):
        raise ModelFileError(f"{refusal}: the format knows only the Euclidean metric. Export it as ONNX.")
    if np.ptp(getattr(model, "projection_", 1)) > 0:
        raise ModelFileError(f"{refusal}: the format has no scaling. Fit with scale 'none'.")
    if hasattr(model, "classes_"):
        return Cod(model.prototypes_, [_words(label) for label in model.prototype_labels_])
    n_units = len(model.prototypes_)
    neighborhood = getattr(model, "neighborhood", None)
    return Cod(
        model.prototypes_,
        getattr(model, "unit_labels_", [()] * n_units),
        getattr(model, "lattice_", Lattice((n_units,))),
        neighborhood if neighborhood in NEIGHBORHOODS else "gaussian",
    )
