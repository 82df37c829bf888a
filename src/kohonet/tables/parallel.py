"""Working on the columns of a large table side by side. polars and NumPy let other threads run meanwhile."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import polars as pl

Part = TypeVar("Part")
Result = TypeVar("Result")

_FEW_ROWS = 20_000


def map_parts(function: Callable[[Part], Result], parts: Sequence[Part], n_rows: int) -> list[Result]:
    """The function's result for each part of a table, in order, on as many threads as polars uses."""
    if n_rows < _FEW_ROWS:
        return [function(part) for part in parts]
    from kohonet.training.threads import run_parts  # its imports take longer than a small table does

    return run_parts(function, parts, pl.thread_pool_size())
