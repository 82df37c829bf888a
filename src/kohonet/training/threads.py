"""Running kernels side by side. Threads last for one call, so they survive a fork and any number of callers."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from numbers import Integral
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from kohonet.errors import ParameterError

Part = TypeVar("Part")
Result = TypeVar("Result")


def count_threads(n_jobs: int | None) -> int:
    """All available cores for None or -1, all but one for -2, and so on."""
    if n_jobs is None:
        return _available_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ParameterError(f"n_jobs must be None, a number of threads, or -1 for all cores; got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(_available_cores() + 1 + int(n_jobs), 1)


def run_parts(
    function: Callable[[Part], Result],
    parts: Sequence[Part],
    n_jobs: int | None = None,
    cancel: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Apply a function to each part on a pool of threads, and return the results in order.

    The caller's thread only waits, so it hears Ctrl-C at once. It then calls `cancel` to cut running parts short.
    """
    pool = ThreadPoolExecutor(count_threads(n_jobs))
    try:
        return list(pool.map(function, parts))
    except BaseException:
        cancel()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


class _SerialBlas:
    """Holds BLAS to one thread for as long as any caller asks: its idle threads spin, and its sums vary with them."""

    def __init__(self) -> None:
        self._limit, self._callers = ExitStack(), 0
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._callers == 0:
                self._limit.enter_context(_blas().limit(limits=1))
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if self._callers == 0:
                    self._limit.close()


serial_blas = _SerialBlas()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _available_cores() -> int:
    return cpu_count()  # unlike os.cpu_count, this respects affinity masks and container quotas
