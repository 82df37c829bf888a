"""NumPy work on rows, a block at a time: in bounded memory, and with the same result on any number of threads."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from kohonet.training.rows import Rows
from kohonet.training.threads import run_parts

MAX_PARTS = 16


def map_blocks(function: Callable[[NDArray], NDArray], rows: Rows) -> NDArray:
    """`function` of all the rows, for one that answers row by row."""
    blocks = rows.blocks()
    first = function(next(blocks)[1])
    if len(first) == len(rows):
        return first
    result = np.empty((len(rows), *first.shape[1:]), first.dtype)
    result[: len(first)] = first
    for start, block in blocks:
        result[start : start + len(block)] = function(block)
    return result


def share_blocks[Result](
    work: Callable[[list[slice]], Result], n_rows: int, size: int, n_jobs: int | None, most_parts: int = MAX_PARTS
) -> list[Result]:
    """Deal blocks of `size` rows into parts of two blocks or more, and give the result of `work` on each part."""
    blocks = [slice(start, start + size) for start in range(0, n_rows, size)]
    n_parts = max(min(len(blocks) // 2, most_parts, MAX_PARTS), 1)
    return run_parts(work, [blocks[part::n_parts] for part in range(n_parts)], n_jobs)
