"""Ruling out most units without scoring them, and never the winner.

Rows and prototypes are sketched: projected on the codebook's leading axes, with the length of what remains as one
more coordinate. The distance between sketches is a lower bound on the true one. The units' sketches form a k-d tree
with a box round each node, and a block of similar rows visits only the nodes that one of its rows could reach.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import inlined, kernel, lean_kernel, routine
from kohonet.kernels.scoring import (
    BEST,
    DOT,
    NORM,
    SECOND,
    TILE,
    Lanes,
    Packed,
    Scratch,
    doubt,
    larger,
    load_block,
    score_slots,
    score_tile,
    smaller,
    store_tile,
)
from kohonet.kernels.vectors import LANES, fma, if_less, load, lowest_bit, natural, not_above, root, splat, store

LEAF = 2 * TILE  # units in a leaf
CELL = LEAF // 4  # leaves are halved twice more, only to sort rows more finely
SPLIT_AXES = 2 * TILE  # splits use only the leading axes, so finding a home needs only those


class Tree(NamedTuple):
    """A complete binary tree: node 1 is the root, and node i has the children 2i and 2i + 1."""

    axes: NDArray  # float32, (axes, columns), orthonormal; then zeros, up to whole tiles
    axis_numbers: NDArray  # 0, 1, 2, ..., and
    axis_bias: NDArray  # zeros, which make a projection one more kind of score
    sketches: NDArray  # float32, (units, axes + 1), negated as Packed.table is
    units: NDArray  # in leaf order; the spare unit fills the last leaves
    positions: NDArray  # of each unit in that order
    boxes: NDArray  # float32, (nodes, axes + 1, 2): least and greatest coordinate
    split_axes: NDArray
    split_values: NDArray
    screens_units: bool  # whether sketches are short enough to be worth comparing unit by unit


@kernel
def grow_tree(sketches: NDArray, units: NDArray, boxes: NDArray, split_axes: NDArray, split_values: NDArray) -> None:
    """Sort `units` into cells, halving each node along its widest axis. Cells past the last unit stay empty."""
    n_cells, n_coordinates = len(split_axes), sketches.shape[1]
    level, capacity = 1, n_cells * CELL
    for node in range(1, n_cells):
        if node == 2 * level:
            level, capacity = node, capacity // 2
        members, box = units[(node - level) * capacity :][:capacity], boxes[node]
        for j in range(n_coordinates):
            box[j, 0], box[j, 1] = np.inf, -np.inf
        for unit in members:
            for j in range(n_coordinates):
                value = -sketches[natural(unit), j]
                box[j, 0] = value if value < box[j, 0] else box[j, 0]
                box[j, 1] = value if value > box[j, 1] else box[j, 1]
        widest = 0
        for j in range(min(n_coordinates - 1, SPLIT_AXES)):
            widest = j if box[j, 1] - box[j, 0] > box[widest, 1] - box[widest, 0] else widest
        split_axes[node], split_values[node] = widest, np.inf
        if len(members) > capacity // 2:
            split_values[node] = _partition(members, sketches[:, widest], capacity // 2)


@routine
def _partition(members: NDArray, minus_keys: NDArray, rank: int) -> float:
    """Hoare's selection: move the `rank` members with the least keys to the front, and return the next key."""
    low, high = 0, len(members) - 1
    while low < high:
        pivot, left, right = minus_keys[members[(low + high) // 2]], low, high
        while left <= right:
            while minus_keys[members[left]] > pivot:
                left += 1
            while minus_keys[members[right]] < pivot:
                right -= 1
            if left <= right:
                members[left], members[right] = members[right], members[left]
                left, right = left + 1, right - 1
        low, high = left if right < rank else low, right if rank < left else high
    return -minus_keys[members[rank]]


@routine
def _project(block: NDArray, axes: NDArray, numbers: NDArray, bias: NDArray, n_axes: int, sketch: NDArray) -> None:
    for axis in range(0, n_axes, TILE):
        store_tile(sketch, axis, score_tile(DOT, block, axes, bias, numbers, axis))


@lean_kernel
def find_homes(
    rows: NDArray, picks: NDArray, order: NDArray, packed: Packed, tree: Tree, scratch: Scratch, homes: NDArray
) -> None:
    """For each row in `order`, a position in `tree.units` near its winner, found by descending the tree."""
    n_cells, n_axes, nodes, sketch = len(tree.split_axes), 0, scratch.members, scratch.sketch
    for node in range(1, n_cells):
        n_axes = max(n_axes, tree.split_axes[node] + 1)
    for start in range(0, len(homes), LANES):
        load_block(rows, picks, order[start:], packed, scratch)
        _project(scratch.block, tree.axes, tree.axis_numbers, tree.axis_bias, n_axes, sketch)
        for lane in range(LANES):
            nodes[lane] = 1
        for _ in range(lowest_bit(n_cells)):
            for lane in range(LANES):
                at = natural(nodes[lane])
                nodes[lane] = 2 * at + (sketch[tree.split_axes[at], lane] > tree.split_values[at])
        for lane in range(min(LANES, len(homes) - start)):
            homes[natural(start + lane)] = (nodes[lane] - n_cells) * CELL


@lean_kernel
def sort_rows(homes: NDArray, starts: NDArray, order: NDArray) -> None:
    """A stable counting sort of the row numbers by home. `starts` is zeros, one more than there are homes."""
    for home in homes:
        starts[home + 1] += 1
    for home in range(1, len(starts)):
        starts[home] += starts[home - 1]
    for row in range(len(homes)):
        order[starts[homes[row]]] = row
        starts[homes[row]] += 1


@inlined
def score_reachable(packed: Packed, tree: Tree, homes: NDArray, scratch: Scratch) -> tuple[int, int]:
    """Score every unit that could be among a row's k nearest. Returns how many, and a row's cost of finding them."""
    n_leaves, n_coordinates, k = len(tree.units) // LEAF, tree.sketches.shape[1], scratch.units.shape[1]
    norm, slack = load(scratch.state, NORM), _sketch_block(packed, tree, scratch)

    # The rows are sorted by home, so their homes are a run of leaves.
    first, last = homes[scratch.members[0]] // LEAF, homes[scratch.members[LANES - 1]] // LEAF
    count = min((last + 1) * LEAF, len(packed.prototypes)) - first * LEAF
    for slot in range(count):
        scratch.candidates[slot] = tree.units[natural(first * LEAF + slot)]
    score_slots(packed, DOT, scratch, np.int64(0), count)
    scored, comparisons = count, 0
    kth = load(scratch.state, BEST) if k == 1 else _kth_score(scratch.scores, count, k)
    margin = _margin(packed, norm, slack, kth)
    reach = _squared_distance(kth, norm) + margin

    # Counting up with the home's bits flipped visits its sibling, then its cousins, and so on: near nodes first.
    home, step, height = homes[scratch.members[LANES // 2]] // LEAF, 1, 0
    while step < n_leaves:
        leaf = home ^ step
        is_scored = height == 0 and first <= leaf <= last
        comparisons += 2
        if not is_scored and _box_is_within(tree.boxes[natural(n_leaves + leaf >> height)], scratch.sketch, reach):
            if height > 0:
                height -= 1
                continue
            count = _screen_leaf(packed, tree, leaf, (reach - norm) * splat(0.5), scratch, count)
            comparisons += LEAF * tree.screens_units
            if count - scored >= TILE:
                ready = count - (count - scored) % TILE
                score_slots(packed, DOT, scratch, scored, ready)
                scored = ready
                if k <= 2:
                    reach = _squared_distance(load(scratch.state, BEST if k == 1 else SECOND), norm) + margin
        step += 1 << height
        height = lowest_bit(step)
    score_slots(packed, DOT, scratch, scored, count)
    return count, len(tree.axes) * packed.table.shape[1] + comparisons * (n_coordinates + 4)


@inlined
def _sketch_block(packed: Packed, tree: Tree, scratch: Scratch) -> Lanes:
    """Sketch the block's rows, and return how far rounding can have displaced each sketch."""
    n_axes, norm, sketch = tree.sketches.shape[1] - 1, load(scratch.state, NORM), scratch.sketch
    _project(scratch.block, tree.axes, tree.axis_numbers, tree.axis_bias, n_axes, sketch)
    remainder = norm
    for axis in range(n_axes):
        remainder = remainder - load(sketch, axis) * load(sketch, axis)
    remainder = root(larger(remainder, splat(0)))
    store(sketch, n_axes, remainder)
    # The remainder's square is a difference of large numbers, so its root is the least certain coordinate.
    error, length = 2 * packed.rounding * (1 + np.sqrt(n_axes)), root(norm + splat(1e-24))
    return length * splat(error) * (splat(1) + length / larger(remainder, length * splat(np.sqrt(error))))


@inlined
def _squared_distance(score: Lanes, norm: Lanes) -> Lanes:
    return larger(score + score + norm, splat(0))


@inlined
def _margin(packed: Packed, norm: Lanes, slack: Lanes, kth: Lanes) -> Lanes:
    """How much farther, squared, a unit's sketch can seem, although the unit beats the score `kth` or a lower one."""
    blurred = splat(4) * doubt(DOT, packed.rounding, packed.blur, norm, kth)
    reach = root(_squared_distance(kth, norm) + blurred)
    return fma(slack, reach + reach + slack, blurred + blurred) + splat(4 * packed.rounding) * norm


@inlined
def _kth_score(scores: NDArray, count: int, k: int) -> Lanes:
    """The k-th lowest distinct score of each lane, or infinity."""
    kth = splat(-np.inf)
    for _ in range(k):
        lowest = splat(np.inf)
        for slot in range(count):
            lowest = if_less(kth, load(scores, slot), smaller(load(scores, slot), lowest), lowest)
        kth = lowest
    return kth


@inlined
def _box_is_within(box: NDArray, sketch: NDArray, reach: Lanes) -> bool:
    total = splat(0)
    for j in range(len(box)):
        x = load(sketch, j)
        gap = x - smaller(larger(x, splat(box[j, 0])), splat(box[j, 1]))
        total = fma(gap, gap, total)
    return not_above(total, reach) != 0


@inlined
def _screen_leaf(packed: Packed, tree: Tree, leaf: int, limit: Lanes, scratch: Scratch, count: int) -> int:
    """Append the leaf's units whose sketch scores within the limit for some row, and return the new count."""
    for position in range(leaf * LEAF, (leaf + 1) * LEAF, TILE):
        near = (1 << TILE) - 1
        if tree.screens_units:
            bounds, near = score_tile(DOT, scratch.sketch, tree.sketches, packed.bias[0], tree.units, position), 0
            for step in range(TILE):
                near |= (not_above(bounds[step], limit) != 0) << step
        for step in range(TILE):
            unit = scratch.candidates[natural(count)] = tree.units[natural(position + step)]
            count += near >> step & (unit < len(packed.prototypes))
    return count
