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
    NORM,
    SECOND,
    TILE,
    Lanes,
    Packed,
    Rule,
    Scratch,
    doubt,
    larger,
    load_block,
    score,
    score_slots,
    smaller,
)
from kohonet.kernels.vectors import LANES, fma, if_less, load, lowest_bit, not_above, root, splat, store

LEAF = 2 * TILE  # units in a leaf


class Tree(NamedTuple):
    """A complete binary tree: node 1 is the root, and node i has the children 2i and 2i + 1."""

    axes: NDArray  # float32, (axes, columns), orthonormal
    axis_numbers: NDArray  # 0, 1, 2, ..., and
    axis_bias: NDArray  # zeros, which make a projection one more call of `score`
    sketches: NDArray  # float32, (units, axes + 1), negated as Packed.table is
    units: NDArray  # in leaf order
    positions: NDArray  # of each unit in that order
    boxes: NDArray  # float32, (nodes, axes + 1, 2): least and greatest coordinate
    split_axes: NDArray
    split_values: NDArray
    screens_units: bool  # whether sketches are short enough to be worth comparing unit by unit


class Walk(NamedTuple):
    """One thread's working memory for pruning."""

    sketch: NDArray  # (axes + 1, LANES), with room for whole tiles
    bounds: NDArray  # (LEAF, LANES)
    visited: NDArray  # for each leaf, the last block that began there


@kernel
def grow_tree(sketches: NDArray, units: NDArray, boxes: NDArray, split_axes: NDArray, split_values: NDArray) -> None:
    """Sort `units` into leaves, halving each node along its widest axis. Leaves past the last unit stay empty."""
    n_leaves, n_coordinates = len(split_axes), sketches.shape[1]
    level, capacity = 1, n_leaves * LEAF
    for node in range(1, 2 * n_leaves):
        if node == 2 * level:
            level, capacity = node, capacity // 2
        members, box = units[(node - level) * capacity :][:capacity], boxes[node]
        for j in range(n_coordinates):
            box[j, 0], box[j, 1] = np.inf, -np.inf
        for unit in members:
            for j in range(n_coordinates):
                value = -sketches[unit, j]
                box[j, 0] = value if value < box[j, 0] else box[j, 0]
                box[j, 1] = value if value > box[j, 1] else box[j, 1]
        if node < n_leaves:
            widest = 0
            for j in range(n_coordinates - 1):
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


@lean_kernel
def find_homes(rows: NDArray, packed: Packed, tree: Tree, scratch: Scratch, walk: Walk, homes: NDArray) -> None:
    """For each row, a position in `tree.units` near its winner, found by descending the tree."""
    n_leaves, n_axes, nodes = len(tree.split_axes), 0, scratch.members
    for node in range(1, n_leaves):
        n_axes = max(n_axes, tree.split_axes[node] + 1)
    for start in range(0, len(rows), LANES):
        for lane in range(LANES):
            scratch.members[lane] = min(start + lane, len(rows) - 1)
        load_block(rows, packed, Rule.DOT, scratch)
        score(Rule.DOT, scratch.block, tree.axes, tree.axis_bias, tree.axis_numbers[:n_axes], walk.sketch)
        for lane in range(LANES):
            nodes[lane] = 1
        for _ in range(lowest_bit(n_leaves)):
            for lane in range(LANES):
                at = np.uint64(nodes[lane])
                nodes[lane] = 2 * nodes[lane] + (walk.sketch[tree.split_axes[at], lane] > tree.split_values[at])
        for lane in range(min(LANES, len(rows) - start)):
            homes[start + lane] = (nodes[lane] - n_leaves) * LEAF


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


@routine
def score_reachable(packed: Packed, tree: Tree, homes: NDArray, scratch: Scratch, walk: Walk) -> tuple[int, int]:
    """Score every unit that could be among a row's k nearest. Returns the slots used, and the columns gone through."""
    n_leaves, n_coordinates, k = len(tree.split_axes), tree.sketches.shape[1], scratch.units.shape[1]
    block_number, norm = scratch.members[0], load(scratch.state, NORM)
    slack = _sketch_block(packed, tree, scratch, walk)

    count = 0
    for lane in range(LANES):
        leaf = homes[scratch.members[lane]] // LEAF
        if walk.visited[leaf] != block_number:
            walk.visited[leaf] = block_number
            for unit in tree.units[leaf * LEAF :][:LEAF]:
                scratch.candidates[count] = unit
                count += 1
    score_slots(packed, Rule.DOT, scratch, np.int64(0), count)
    scored, comparisons = count, len(tree.axes) * packed.table.shape[1] // n_coordinates
    kth = load(scratch.state, BEST) if k == 1 else _kth_score(scratch.scores, count, k)
    reach = _squared_reach(packed, norm, slack, kth)

    # Counting up with the home's bits flipped visits its sibling, then its cousins, and so on: near nodes first.
    home, step, height = homes[scratch.members[LANES // 2]] // LEAF, 1, 0
    while step < n_leaves:
        leaf = home ^ step
        comparisons += 2
        if _box_is_within(tree.boxes[(n_leaves + leaf) >> height], walk.sketch, reach):
            if height > 0:
                height -= 1
                continue
            if walk.visited[leaf] != block_number:
                count = _screen_leaf(packed, tree, leaf, (reach - norm) * splat(0.5), scratch, walk, count)
                comparisons += LEAF * tree.screens_units
            if count - scored >= TILE:
                ready = count - (count - scored) % TILE
                score_slots(packed, Rule.DOT, scratch, scored, ready)
                scored = ready
                if k <= 2:
                    reach = _squared_reach(packed, norm, slack, load(scratch.state, BEST if k == 1 else SECOND))
        step += 1 << height
        height = lowest_bit(step)
    score_slots(packed, Rule.DOT, scratch, scored, count)
    return count, count * packed.table.shape[1] + comparisons * n_coordinates


@inlined
def _sketch_block(packed: Packed, tree: Tree, scratch: Scratch, walk: Walk) -> Lanes:
    """Sketch the block's rows, and return how far rounding can have displaced each sketch."""
    n_axes, norm = len(tree.axes), load(scratch.state, NORM)
    score(Rule.DOT, scratch.block, tree.axes, tree.axis_bias, tree.axis_numbers, walk.sketch)
    remainder = norm
    for axis in range(n_axes):
        remainder = remainder - load(walk.sketch, axis) * load(walk.sketch, axis)
    remainder = root(larger(remainder, splat(0)))
    store(walk.sketch, n_axes, remainder)
    # The remainder's square is a difference of large numbers, so its root is the least certain coordinate.
    error = splat(2 * packed.rounding * (1 + np.sqrt(n_axes)))
    squared_error = fma(error, norm, splat(1e-30))
    return fma(error, root(norm), squared_error / larger(remainder, root(squared_error)))


@routine
def _squared_reach(packed: Packed, norm: Lanes, slack: Lanes, kth: Lanes) -> Lanes:
    """The squared distance between sketches beyond which a unit cannot beat the score `kth`."""
    margin = splat(4) * doubt(Rule.DOT, packed.rounding, packed.blur, norm, kth)
    reach = root(larger(kth + kth + norm, splat(0)) + margin) + slack
    return fma(reach, reach, margin) + splat(4 * packed.rounding) * norm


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
def _screen_leaf(packed: Packed, tree: Tree, leaf: int, limit: Lanes, scratch: Scratch, walk: Walk, count: int) -> int:
    """Append the leaf's units whose sketch scores within the limit for some row, and return the new count."""
    units = tree.units[leaf * LEAF :][:LEAF]
    if tree.screens_units:
        score(Rule.DOT, walk.sketch, tree.sketches, packed.bias, units, walk.bounds)
    for i in range(len(units)):
        scratch.candidates[count] = units[i]
        count += not tree.screens_units or not_above(load(walk.bounds, i), limit) != 0
    return count
