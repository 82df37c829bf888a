"""The codebook files of SOM_PAK and LVQ_PAK."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.errors import DataError, ModelFileError, ParameterError
from kohonet.lattice import Lattice
from kohonet.storage.files import PathLike, replacing
from kohonet.tables.formats.som_pak import read_pak
from kohonet.tables.reading import naming
from kohonet.tables.words import quoted

NEIGHBORHOODS = ("bubble", "gaussian")
_TOPOLOGIES = {"hexa": "hexagonal", "rect": "rectangular"}


class Cod(NamedTuple):
    """A map, or without a lattice an LVQ codebook. Its units are in row-major order, as x varies fastest."""

    prototypes: NDArray[np.float64]  # NaN for x
    labels: list[tuple[str, ...]]
    lattice: Lattice | None = None
    neighborhood: str = "bubble"


def read_cod_file(path: PathLike) -> Cod:
    try:
        with naming(Path(path)):
            header, prototypes, labels, _ = read_pak(Path(path))
            if len(prototypes) == 0 or np.isinf(prototypes).any():
                raise DataError("A codebook needs one vector or more, with no infinite value.")
            if header[:1] == ["lvq"]:
                return Cod(prototypes, labels)
            return Cod(prototypes, labels, _lattice(header, len(prototypes)), header[3])
    except (DataError, ParameterError) as error:
        raise ModelFileError(str(error)) from error


def write_cod_file(path: PathLike, cod: Cod) -> None:
    """Write every digit, so that the numbers come back exactly."""
    lines = [f"{cod.prototypes.shape[1]} {_header(cod)}"]
    for vector, labels in zip(cod.prototypes.tolist(), cod.labels, strict=True):
        numbers = ("x" if math.isnan(value) else repr(value) for value in vector)
        lines.append(" ".join([*numbers, *map(_check_label, labels)]))
    with replacing(path) as draft:
        draft.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def _lattice(header: list[str], n_units: int) -> Lattice:
    match header:
        case ["hexa" | "rect" as topology, x, y, "bubble" | "gaussian", *_] if _is_side(x) and _is_side(y):
            if int(x) * int(y) != n_units:
                raise DataError(f"Its first line promises {x} by {y} units, but it has {n_units:,}.")
            return Lattice((int(y), int(x)), _TOPOLOGIES[topology])
    raise DataError("The first line of a codebook is like '5 hexa 12 8 bubble' for a map, or '20 lvq'.")


def _is_side(word: str) -> bool:
    return word.isdecimal() and len(word) < 10


def _header(cod: Cod) -> str:
    lattice = cod.lattice
    if lattice is None:
        return "lvq"
    if lattice.ndim > 2 or any(lattice.periodic):
        what = "wraps around" if any(lattice.periodic) else f"has {lattice.ndim} axes"
        raise ModelFileError(f"A .cod file holds a flat sheet or a chain, and this map {what}. Save it as .kohonet.")
    rows, columns = (1, *lattice.shape)[-2:]
    return f"{'hexa' if lattice.hexagonal else 'rect'} {columns} {rows} {cod.neighborhood}"


def _check_label(label: str) -> str:
    if label.split() != [label] or label.startswith(("weight=", "fixed=")):
        raise ModelFileError(
            f"A label in a .cod file is one word, and not weight= or fixed=; got {quoted([label])}. Rename it."
        )
    return label
