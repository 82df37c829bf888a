"""The steps that bring a model file of any released format version up to today's schemas.

A step is shown every record of a file, the inner ones first, and returns it as the next version holds it. Records are
plain data, so a step may rename, add, drop or regroup anything, and needs no class that has since gone.
"""

from collections.abc import Callable
from typing import Any

from kohonet.storage.manifest import Record, map_records

STEPS: list[Callable[[Record], Any]] = []  # the first goes from version 1 to 2. A released step never changes


def newest_version() -> int:
    return len(STEPS) + 1


def upgraded(value: Any, version: int) -> Any:
    """A value with records of the given version, as the newest version holds it."""
    for step in STEPS[version - 1 :]:
        value = map_records(step, value)
    return value
