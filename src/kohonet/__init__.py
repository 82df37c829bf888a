"""Kohonen's self-organizing networks: from a table to a map, clusters and a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kohonet.lattice import Lattice as Lattice

# Names load on first use, so that `kohonet --help` waits for neither Numba nor scikit-learn.
_HOMES = {
    "Lattice": "lattice",
    "SOM": "models.som",
    "TableMap": "models.table_map",
    "VectorQuantizer": "models.quantizer",
    "KohonenAgent": "models.agent",
    "LateralInhibition": "models.inhibition",
    "maxnet": "models.inhibition",
    "LVQ": "models.lvq",
    "GLVQ": "models.glvq",
    "SOMClassifier": "models.counterpropagation",
    "SOMRegressor": "models.counterpropagation",
    "RBFClassifier": "models.rbf",
    "RBFRegressor": "models.rbf",
    "Hebbian": "models.hebbian",
    "RecurrentNetwork": "models.recurrent",
    "read_table": "tables.reading",
    "save": "models.persistence",
    "load": "models.persistence",
    "to_onnx": "models.export",
    "read_cod": "models.codebooks",
    "write_cod": "models.codebooks",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("kohonet.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'kohonet' has no attribute {name!r}")
    return getattr(import_module(f"kohonet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
