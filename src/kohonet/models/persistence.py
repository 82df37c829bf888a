"""Saving and loading any of kohonet's estimators.

`storage/schemas.py` states what is stored of each class. A class may also have a method `_check_loaded`, which raises
ValueError unless its attributes agree with each other.
"""

from importlib import import_module
from pathlib import Path
from typing import Any

from kohonet.errors import ModelFileError
from kohonet.models.codebooks import read_cod, write_cod
from kohonet.storage.files import PathLike
from kohonet.storage.manifest import Record
from kohonet.storage.model_file import read_model_file, write_model_file
from kohonet.storage.schemas import ABSENT, SCHEMAS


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
        If the model is not fitted, a setting holds your own function, or `load` would refuse the file.
    """
    if not _is_estimator(model):
        raise ModelFileError(f"Cannot save a {type(model).__name__}: call save(model, path) with a kohonet estimator.")
    if _is_cod(path):
        write_cod(model, path)
    else:
        write_model_file(path, model, _to_record, _from_record)


def load(path: PathLike) -> Any:
    """Read an estimator from a model file. No code in the file is run, and its contents are checked first.

    A file named `*.cod` goes to `read_cod`.

    Raises
    ------
    ModelFileError
        If the file is damaged, past a limit, or from a newer version of kohonet.
    """
    model = read_cod(path) if _is_cod(path) else read_model_file(path, _from_record)
    if not _is_estimator(model):
        raise ModelFileError(f"Cannot load {path}: it holds no estimator.")
    return model


def _is_cod(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".cod"


def _is_estimator(value: Any) -> bool:
    return any(SCHEMAS[kind.__name__].state for kind in type(value).__mro__ if kind.__name__ in SCHEMAS)


def _to_record(value: Any) -> Record | None:
    kind = type(value)
    schema = SCHEMAS.get(kind.__name__)
    if schema is None or kind.__module__ != f"kohonet.{schema.module}":
        return None
    if not all(hasattr(value, name) or ABSENT in kinds for name, kinds in schema.state.items()):
        raise ModelFileError(f"Cannot save this {kind.__name__}: it is not fitted. Call fit first.")
    parameters = {name: getattr(value, name) for name in schema.parameters.split()}
    state = {name: getattr(value, name) for name in schema.state if hasattr(value, name)}
    return Record(kind.__name__, parameters, state)


def _from_record(record: Record) -> Any:
    schema = SCHEMAS.get(record.name)
    if schema is None:
        raise ModelFileError(f"it asks for {record.name[:80]!r}, which is not a class that this kohonet can load.")
    schema.check(record)
    value = getattr(import_module(f"kohonet.{schema.module}"), record.name)(**record.parameters)
    for name, item in record.state.items():
        setattr(value, name, item)
    if hasattr(value, "_check_loaded"):
        value._check_loaded()
    return value
