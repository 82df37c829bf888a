"""Working on the columns of a large table side by side. polars and NumPy let other threads run meanwhile."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from threading import Thread

import polars as pl

from kohonet.errors import KohonetError

_FEW_ROWS = 20_000
_PATIENCE_SECONDS = 10


@cache
def _owning_process() -> int | None:
    """The process in which polars runs; None if it does not answer, as when the parent of a fork had used it."""
    probe = Thread(target=lambda: pl.scan_csv(b"a,b\n1,2\n").collect()[[0, 0]], daemon=True)
    probe.start()
    probe.join(_PATIENCE_SECONDS)
    return None if probe.is_alive() else os.getpid()


def check_process() -> None:
    """The threads of polars do not survive a fork, and its next call in the child would wait for them for ever."""
    if _owning_process() != os.getpid():
        raise KohonetError(
            "This process was forked after polars had been used, which cannot run in it. "
            "Start workers by Python's default method (forkserver or spawn), or use threads."
        )


def map_parts[Part, Result](function: Callable[[Part], Result], parts: Sequence[Part], n_rows: int) -> list[Result]:
    """The function's result for each part of a table, in order, on as many threads as polars uses."""
    if n_rows < _FEW_ROWS:
        return [function(part) for part in parts]
    from kohonet.training.threads import run_parts  # its imports take longer than a small table does

    return run_parts(function, parts, pl.thread_pool_size())
