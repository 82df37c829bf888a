"""Exempting from `python -X lazy_imports=all` the modules that break under it.

These libraries register parts of themselves through imports whose names nothing uses, or depend on the order of their
imports. Numba also reads a kernel's globals as a plain dict, where a lazy import is only a placeholder.
"""

import sys
from typing import Any

_NUMBA = ("numba.", "llvmlite.")
_DASK = ("dask.", "distributed.", "tlz.", "toolz.")
_EAGER = (*_NUMBA, *_DASK, "matplotlib.", "mpl_toolkits.", "pandas.", "pyarrow.", "torch.", "kohonet.kernels.")


def imports_are_lazy() -> bool:
    return sys.version_info >= (3, 15) and sys.get_lazy_imports() == "all"


def exempt_from_lazy_imports() -> None:
    """A filter that the program has set still decides for all other modules."""
    if sys.version_info >= (3, 15) and imports_are_lazy():
        earlier = sys.get_lazy_imports_filter()

        def may_be_lazy(importer: str | None, *imported: Any) -> bool:
            return not f"{importer}.".startswith(_EAGER) and (earlier is None or earlier(importer, *imported))

        sys.set_lazy_imports_filter(may_be_lazy)
        for name, module in list(sys.modules.items()):  # the program may have used Numba before us
            for attribute in list(vars(module)) if f"{name}.".startswith(_NUMBA) else ():
                getattr(module, attribute)
