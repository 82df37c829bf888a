"""The one way in which kernels are compiled and cached."""

from collections.abc import Callable
from typing import Any

import numba

# Full fast-math would assume that there are no NaNs, and NaN is how a missing value is written.
FAST_MATH = {"reassoc", "contract", "nsz"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, free of the GIL, and keep the machine code between runs."""
    return numba.njit(function, nogil=True, fastmath=FAST_MATH, error_model="numpy", cache=True)
