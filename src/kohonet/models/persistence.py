"""Saving and loading any of kohonet's estimators.

An estimator lists its fitted attributes in `_stored`, and has a method `_check_loaded` that raises ValueError unless
they agree with each other. A dataclass is rebuilt from its fields, and may have that method too.
"""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path
from typing import Any

from kohonet.errors import ModelFileError
from kohonet.models.codebooks import read_cod, write_cod
from kohonet.storage.files import PathLike
from kohonet.storage.manifest import Record
from kohonet.storage.model_file import read_model_file, write_model_file

# The only classes that a file can ask for, by module. A module is imported when a file needs it.
REGISTRY = {
    "lattice": ("Lattice",),
    "schedules": ("Constant", "Linear", "Exponential", "PowerLaw", "PerEpoch"),
    "tables.columns": ("Column",),
    "tables.schema": ("Schema",),
    "tables.encoding": ("Encoder",),
    "training.output_layer": ("OutputLayer",),
    "training.recurrent": ("RecurrentState",),
    "training.learner": ("Progress",),
    "training.conscience": ("Sleep", "Potential", "Frequency", "DeSieno"),
    "analysis.outliers": ("OutlierLimit",),
    "analysis.target": ("Target",),
    "analysis.verdict": ("MapQuality", "ClusterStructure"),
    "models.som": ("SOM",),
    "models.table_map": ("TableMap",),
    "models.quantizer": ("VectorQuantizer",),
    "models.agent": ("KohonenAgent",),
    "models.lvq": ("LVQ",),
    "models.glvq": ("GLVQ",),
    "models.counterpropagation": ("SOMClassifier", "SOMRegressor"),
    "models.rbf": ("RBFClassifier", "RBFRegressor"),
    "models.hebbian": ("Hebbian",),
    "models.recurrent": ("RecurrentNetwork",),
}
_MODULE_OF = {name: f"kohonet.{module}" for module, names in REGISTRY.items() for name in names}
_INPUT_ATTRIBUTES = ("n_features_in_", "feature_names_in_")
_MACHINE_PARAMETERS = ("device", "checkpoint")  # they say where a fit ran, and need not exist where it is loaded


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator to a model file, whole or not at all.

    The file holds the settings and all that new rows need. It holds no code and nothing per training row, so `labels_`
    is left out. The same model always gives the same bytes.

    Parameters
    ----------
    model : estimator
        Any fitted kohonet estimator, or an agent.
    path : str or path
        Where to write, by convention `*.kohonet`. An existing file is replaced. `*.cod` goes to `write_cod`.

    Raises
    ------
    ModelFileError
        If the model is not fitted, or a setting holds your own function.
    """
    if not hasattr(model, "_stored"):
        raise ModelFileError(f"Cannot save a {type(model).__name__}: call save(model, path) with a kohonet estimator.")
    if _is_cod(path):
        write_cod(model, path)
    else:
        write_model_file(path, model, _to_record)


def load(path: PathLike) -> Any:
    """Read an estimator from a model file. No code in the file is run, and its contents are checked first.

    A file named `*.cod` goes to `read_cod`.

    Raises
    ------
    ModelFileError
        If the file is damaged, past a limit, or from a newer version of kohonet.
    """
    model = read_cod(path) if _is_cod(path) else read_model_file(path, _from_record)
    if not hasattr(model, "_stored"):
        raise ModelFileError(f"Cannot load {path}: it holds no estimator.")
    return model


def _is_cod(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".cod"


def _to_record(value: Any) -> Record | None:
    kind = type(value)
    if _MODULE_OF.get(kind.__name__) != kind.__module__:
        return None
    if not hasattr(value, "_stored"):
        fields = [field.name for field in dataclasses.fields(value) if field.init]
        return Record(kind.__name__, _attributes(value, fields), {})
    if not all(hasattr(value, name) for name in value._stored):
        raise ModelFileError(f"Cannot save this {kind.__name__}: it is not fitted. Call fit first.")
    parameters = [name for name in inspect.signature(kind).parameters if name not in _MACHINE_PARAMETERS]
    state = [name for name in (*_INPUT_ATTRIBUTES, *value._stored) if hasattr(value, name)]
    return Record(kind.__name__, _attributes(value, parameters), _attributes(value, state))


def _attributes(value: Any, names: list[str]) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names}


def _from_record(record: Record) -> Any:
    if record.name not in _MODULE_OF:
        raise ModelFileError(f"it asks for {record.name[:80]!r}, which is not a class that this kohonet can load.")
    kind = getattr(import_module(_MODULE_OF[record.name]), record.name)
    if misfits := (set(record.state) ^ set(getattr(kind, "_stored", ()))) - set(_INPUT_ATTRIBUTES):
        raise ValueError(f"{record.name} has missing or unknown attributes: {', '.join(sorted(misfits))}")
    value = kind(**{name: item for name, item in record.parameters.items() if name not in _MACHINE_PARAMETERS})
    for name, item in record.state.items():
        setattr(value, name, item)
    if hasattr(value, "_check_loaded"):
        value._check_loaded()
    return value
