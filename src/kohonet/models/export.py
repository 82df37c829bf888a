"""Estimators as ONNX graphs."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import kohonet
from kohonet.checks import check_choice
from kohonet.errors import ModelFileError
from kohonet.storage.files import PathLike, replacing
from kohonet.storage.onnx_graph import Classifier, needs_float64, winner_graph
from kohonet.tables.words import quoted
from kohonet.training.glvq import project

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any, path: PathLike | None = None, *, dtype: str = "auto") -> "ModelProto":
    """A fitted model as an ONNX graph of standard operators, whose output is what `predict` gives.

    The input `X` has shape (n_rows, n_features), with NaN for a gap. The columns' names, if the model knows them, are
    in the metadata under `columns`. It needs the `onnx` extra.

    Parameters
    ----------
    model : SOM, VectorQuantizer, LVQ, GLVQ or TableMap
        A `TableMap` must be trained on numbers alone. Its graph takes them in their original units.
    path : str or path, optional
        Where to write the graph as well, whole or not at all.
    dtype : {"auto", "float32", "float64"}
        The type of `X`. "auto" is float32, unless that could not tell the prototypes apart.

    Raises
    ------
    ModelFileError
        If the model cannot be exported.
    """
    check_choice("dtype", dtype, ("auto", "float32", "float64"))
    check_exportable(model, f"Cannot export this {type(model).__name__} to ONNX")
    if isinstance(model, kohonet.TableMap):
        classifier, names = _of_table_map(model), [column.name for column in model.encoder_.columns]
        originals = model.encoder_.decode(classifier.prototypes).to_numpy()
    else:
        classifier = _of_classes(model) if hasattr(model, "classes_") else _of_units(model)
        names, originals = list(getattr(model, "feature_names_in_", ())), model.prototypes_
    if dtype == "auto":
        dtype = "float64" if needs_float64(originals) else "float32"
    graph = winner_graph(classifier, dtype)
    if names:
        graph.metadata_props.add(key="columns", value=json.dumps(names))
    if path is not None:
        with replacing(path) as draft:
            draft.write_bytes(graph.SerializeToString())
    return graph


def check_exportable(model: Any, refusal: str) -> None:
    """Refuse a model that needs more than its prototypes, and a row of numbers, to answer."""
    if not isinstance(model, (kohonet.SOM, kohonet.VectorQuantizer, kohonet.LVQ, kohonet.GLVQ, kohonet.TableMap)):
        raise ModelFileError(f"{refusal}: only SOM, VectorQuantizer, LVQ, GLVQ and a TableMap of numbers can be.")
    if not (hasattr(model, "prototypes_") or hasattr(model, "som_")):
        raise ModelFileError(f"{refusal}: it is not fitted. Call fit first.")
    if not isinstance(model, kohonet.TableMap):
        return
    if others := [column.name for column in model.encoder_.columns if column.kind != "number"]:
        raise ModelFileError(f"{refusal}: the format takes numbers, not categories or dates ({quoted(others, 10)}).")
    if model.fcs_options_:
        raise ModelFileError(
            f"{refusal}: the format cannot apply {quoted(list(model.fcs_options_))} to raw FCS values. "
            "Fit on values that are processed already."
        )


def _of_units(model: Any) -> Classifier:
    units = np.append(np.arange(len(model.prototypes_)), -1)
    return Classifier(model.prototypes_, model.metric, "unit", units, np.ones(model.n_features_in_))


def _of_classes(model: Any) -> Classifier:
    projection = getattr(model, "projection_", np.ones(model.n_features_in_))
    labels = np.append(model.prototype_labels_, model.classes_[[model._class_sizes.argmax()]])
    return Classifier(project(model.prototypes_, projection), "euclidean", "label", _portable(labels), projection)


def _of_table_map(model: Any) -> Classifier:
    som, encoder = model.som_, model.encoder_
    clusters = np.append(model.unit_clusters_, -1).astype(np.int64)
    scales = np.array([encoder.factors, encoder.centers, encoder.cofactors], np.float64)
    return Classifier(som.prototypes_, som.metric, "cluster", clusters, *scales)


def _portable(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels in a type that ONNX has."""
    return labels if labels.dtype.kind in "biuf" else labels.astype(str).astype(object)
