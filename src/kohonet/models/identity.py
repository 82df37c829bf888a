"""What makes two fits the same fit, so that one may resume from the other's checkpoint."""

import dataclasses
from hashlib import sha256
from importlib.metadata import version
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from kohonet.foreign import in_memory
from kohonet.neighborhoods import neighborhood_weights
from kohonet.schedules import evaluate_schedule
from kohonet.training.sources import Source

INCIDENTAL = ("n_jobs", "device", "verbose", "checkpoint")
PROBES = 1000  # places at which a user's function is compared


def identify_fit(estimator: BaseEstimator, source: Source, seed: int, n_steps: int) -> dict[str, str]:
    """A digest of each thing that decides a fit's result, by the name that a user knows it by. It reads every row."""
    settings = estimator.get_params(deep=False) | {"random_state": seed}
    facts = {
        "version of kohonet": version("kohonet"),
        "kind of model": type(estimator).__name__,
        "data": (source.shape, source.checksum()),
        "sample_weight": source.weights,
        **{name: value for name, value in settings.items() if name not in INCIDENTAL},
    }
    return {name: _digest(name, value, n_steps) for name, value in facts.items()}


def _digest(name: str, value: Any, n_steps: int) -> str:
    if dataclasses.is_dataclass(value):
        value = (type(value).__name__, *(getattr(value, field.name) for field in dataclasses.fields(value)))
    elif callable(value):  # a function is known by its values, as its name and address say nothing
        value = _probe(name, value, n_steps)
    if isinstance(value, list | tuple):  # they differ: a pair is (start, end), and a list has a value per epoch
        return _hash(repr((type(value), [_digest(name, item, n_steps) for item in value])).encode())
    if isinstance(value, Real):
        return str(int(value)) if value % 1 == 0 else float(value).hex()  # type: ignore[call-overload]
    if hasattr(value, "__array__"):
        return _hash(np.ascontiguousarray(in_memory(value), np.float64).data)
    return repr(value)


def _probe(name: str, function: Any, n_steps: int) -> Any:
    if name == "neighborhood":
        distances = np.sqrt(np.arange(PROBES, dtype=np.float64))
        return np.array([neighborhood_weights(function, distances, sigma) for sigma in (0.5, 2.0, 10.0)])
    return evaluate_schedule(name, function, np.linspace(0, n_steps - 1, min(n_steps, PROBES), dtype=np.int64), n_steps)


def _hash(content: bytes | memoryview) -> str:
    return sha256(content).hexdigest()
