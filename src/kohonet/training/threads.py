"""Running kernels side by side, in a way that survives a fork and any number of callers."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import count
from numbers import Integral
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from kohonet.errors import ParameterError

MAX_THREADS = 256


def count_threads(n_jobs: int | None) -> int:
    """All available cores for None or -1, all but one for -2, and so on."""
    if n_jobs is None:
        return _available_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ParameterError(f"n_jobs must be None, a number of threads, or -1 for all cores; got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(_available_cores() + 1 + int(n_jobs), 1)


def run_parts[Part, Result](
    function: Callable[[Part], Result],
    parts: Sequence[Part],
    n_jobs: int | None = None,
    cancel: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Apply a function to each part, on the caller's thread and some of the pool's. Results are in order.

    After an error or Ctrl-C no part is begun, and `cancel` is called to cut running ones short.
    """
    if len(parts) == 1:
        return [function(parts[0])]
    results: list[Any] = [None] * len(parts)
    errors: dict[int, BaseException] = {}
    numbers = count()

    def work() -> None:
        while not errors and (number := next(numbers)) < len(parts):
            try:
                results[number] = function(parts[number])
            except Exception as error:
                errors[number] = error

    helpers = [_pool(os.getpid()).submit(work) for _ in range(min(count_threads(n_jobs), len(parts)) - 1)]
    try:
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException as interruption:
        errors[-1] = interruption
        cancel()
        wait([helper for helper in helpers if not helper.cancel()])
    if errors:
        raise errors[min(errors)]
    return results


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads start when they are first needed. A forked process inherits none, so it has a pool of its own."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="kohonet")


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
