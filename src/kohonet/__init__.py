"""Kohonen's self-organizing networks: from a table to a map, clusters and a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kohonet.eager import exempt_from_lazy_imports

if TYPE_CHECKING:
    from kohonet import plot as plot
    from kohonet.lattice import Lattice as Lattice
    from kohonet.models.agent import KohonenAgent as KohonenAgent
    from kohonet.models.codebooks import read_cod as read_cod
    from kohonet.models.codebooks import write_cod as write_cod
    from kohonet.models.counterpropagation import SOMClassifier as SOMClassifier
    from kohonet.models.counterpropagation import SOMRegressor as SOMRegressor
    from kohonet.models.export import to_onnx as to_onnx
    from kohonet.models.glvq import GLVQ as GLVQ
    from kohonet.models.hebbian import Hebbian as Hebbian
    from kohonet.models.inhibition import LateralInhibition as LateralInhibition
    from kohonet.models.inhibition import maxnet as maxnet
    from kohonet.models.lvq import LVQ as LVQ
    from kohonet.models.persistence import load as load
    from kohonet.models.persistence import save as save
    from kohonet.models.quantizer import VectorQuantizer as VectorQuantizer
    from kohonet.models.rbf import RBFClassifier as RBFClassifier
    from kohonet.models.rbf import RBFRegressor as RBFRegressor
    from kohonet.models.recurrent import RecurrentNetwork as RecurrentNetwork
    from kohonet.models.som import SOM as SOM
    from kohonet.models.table_map import TableMap as TableMap
    from kohonet.tables.reading import read_table as read_table

exempt_from_lazy_imports()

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
