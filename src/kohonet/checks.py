"""Checks of settings, which name the setting, the bad value and what would do."""

import math
from collections.abc import Collection
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType
from typing import Any

from kohonet.errors import MissingExtraError, ParameterError


def is_auto(value: object) -> bool:
    """Whether a setting is "auto". Safe for arrays, where == is not."""
    return isinstance(value, str) and value == "auto"


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> Any:
    if not isinstance(value, str | None) or value not in choices:
        raise ParameterError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ParameterError(f"{name} must be a whole number, {minimum} or more; got {value!r}.")
    return int(value)


def check_number(name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False) -> float:
    """A finite number from `low` to `high`. With `above`, `low` itself is refused."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        interval = f"{'(' if above else '['}{low:g}, {high:g}{')' if high == math.inf else ']'}"
        raise ParameterError(f"{name} must be a number in {interval}; got {value!r}.")
    return number


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module.partition(".")[0]}. Where kohonet is installed, run: pip install "kohonet[{extra}]"'
        ) from error
