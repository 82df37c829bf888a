"""The ways in which kernels are compiled and cached."""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

# Full fast-math would assume that there are no NaNs, and NaN is how a missing value is written.
FAST_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, free of the GIL, and keep the machine code between runs."""
    return _cached(function, fastmath=FAST_MATH)


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, so threads need not count references, and that rounds exactly as written."""
    return _cached(function, fastmath=False, _nrt=False)


def routine(function: Callable[..., Any]) -> Any:
    """A part of a lean kernel. Python cannot call it, which halves the time to compile it."""
    return _part(function, fastmath=False)


def inlined(function: Callable[..., Any]) -> Any:
    """A routine that is copied into its callers, so that vectors stay in registers and constants fold."""
    return _part(function, fastmath=False, forceinline=True)


def reduction(function: Callable[..., Any]) -> Any:
    """An inlined routine whose sums may be reordered, which lets the compiler vectorise them."""
    return _part(function, fastmath=FAST_MATH, forceinline=True)


@contextmanager
def announcing(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` once if a kernel has to be compiled, rather than loaded, inside the block."""
    pending = [callback]

    class FirstCompilation(event.Listener):
        def on_start(self, _: event.Event) -> None:
            if pending:
                pending.pop()()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", FirstCompilation()):
        yield


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    return numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)


def _part(function: Callable[..., Any], **options: Any) -> Any:
    return _compiled(function, _nrt=False, no_cpython_wrapper=True, **options)


def _cached(function: Callable[..., Any], **options: Any) -> Any:
    # Numba notices edits to a kernel's own file only. It names cache files after the function, so sign the name.
    function.__qualname__ += f"_{_signature(Path(function.__code__.co_filename)):08x}"
    try:
        return _compiled(function, cache=True, **options)
    except RuntimeError:  # no cache folder is writable
        return _compiled(function, **options)


@cache
def _signature(source: Path) -> int:
    """A checksum of a file of kernels and of all the kernel files that it imports."""
    text = source.read_bytes()
    imported = re.findall(rb"^from kohonet\.kernels\.(\w+) import", text, re.MULTILINE)
    signatures = [_signature(Path(__file__).with_name(f"{name.decode()}.py")) for name in imported]
    return zlib.crc32(text + repr(signatures).encode())
