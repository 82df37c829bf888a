"""A lattice laid out flat for drawing: x runs right and y runs down, so unit 0 is at the top left."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kohonet.lattice import Lattice

# Corners go clockwise. Side i joins corners i and i + 1, and step i crosses it on the lattice's grid.
HEXAGON = np.array([(0, -2), (1, -1), (1, 1), (0, 2), (-1, 1), (-1, -1)]) * (0.5, math.sqrt(1 / 12))
HEXAGON_STEPS = [(-1, 1), (0, 2), (1, 1), (1, -1), (0, -2), (-1, -1)]
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
SQUARE_STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1)]

MARGIN = 0.005  # of the longer side: room for an outline
CHAIN_ASPECT = 8  # a long chain gets tall cells, so that it stays visible
SLICE_GAP = 0.22  # as a share of a slice's longer side


@dataclass(frozen=True)
class Layout:
    """Where each unit is drawn. A lattice of three or more axes is a grid of slices along its last two."""

    centers: NDArray[np.float64]  # (n_units, 2)
    corners: NDArray[np.float64]  # (n_sides, 2), relative to a centre
    across: NDArray[np.intp]  # (n_units, n_sides): the unit beyond each side, or -1
    captions: list[tuple[float, float, str]]  # one above each slice
    size: tuple[float, float]

    @classmethod
    def of(cls, lattice: Lattice) -> Layout:
        corners = HEXAGON if lattice.hexagonal else SQUARE
        centers = np.zeros((lattice.n_units, 2))
        centers[:, : lattice.ndim] = lattice.positions[:, ::-1][:, :2]
        if lattice.ndim == 1:
            corners = corners * (1, max(1, lattice.n_units / CHAIN_ASPECT))
        centers += corners.max(axis=0)
        captions: list[tuple[float, float, str]] = []
        if lattice.ndim > 2:
            origins, captions = _slices(lattice.shape)
            centers += origins.repeat(math.prod(lattice.shape[-2:]), axis=0)
        extent = centers.max(axis=0) + corners.max(axis=0)
        margin = MARGIN * extent.max()
        width, height = (extent + 2 * margin).tolist()
        captions = [(x + margin, y + margin, text) for x, y, text in captions]
        return cls(centers + margin, corners, _across(lattice), captions, (width, height))

    def cells(self, sizes: float | NDArray[np.float64] = 1.0) -> NDArray[np.float64]:
        """Each unit's polygon, shrunk about its centre to `sizes`. Shape (n_units, n_sides, 2)."""
        return self.centers[:, None] + np.reshape(sizes, (-1, 1, 1)) * self.corners

    def borders(self, groups: NDArray[np.integer]) -> NDArray[np.float64]:
        """The sides that lie between units of different groups. Shape (n_sides, 2 ends, 2)."""
        units, sides = np.nonzero((self.across >= 0) & (groups[self.across] != groups[:, None]))
        ends = np.column_stack([sides, (sides + 1) % len(self.corners)])
        return self.centers[units, None] + self.corners[ends]

    def anchors(self, groups: NDArray[np.integer]) -> dict[int, int]:
        """For each group, a unit deep inside it to carry its label."""
        depths = self._depths(groups)
        anchors = {}
        for group in np.unique(groups).tolist():
            members = np.flatnonzero(groups == group)
            deepest = members[depths[members] == depths[members].max()]
            offsets = self.centers[deepest] - self.centers[members].mean(axis=0)
            anchors[group] = int(deepest[np.hypot(*offsets.T).argmin()])
        return anchors

    def _depths(self, groups: NDArray[np.integer]) -> NDArray[np.intp]:
        """How many steps each unit lies from its group's border or the drawing's edge."""
        middles = (self.corners + np.roll(self.corners, -1, axis=0)) / 2
        misses = self.centers[self.across] - self.centers[:, None] - 2 * middles
        beside = (self.across >= 0) & (np.abs(misses).max(axis=2) < 0.25)  # not so across a seam
        inner = (beside & (groups[self.across] == groups[:, None])).all(axis=1)
        depths = np.zeros(len(groups), np.intp)
        while inner.any():
            depths += inner
            inner[inner] = inner[self.across[inner]].all(axis=1)
        return depths


def _slices(shape: tuple[int, ...]) -> tuple[NDArray[np.float64], list[tuple[float, float, str]]]:
    """The top left corner of each slice, and its caption."""
    *leading, rows, columns = shape
    n_slices = math.prod(leading)
    per_line = leading[-1] if len(leading) > 1 else math.ceil(math.sqrt(1.4 * n_slices * rows / columns))
    gap = SLICE_GAP * max(rows, columns)
    lines, places = np.divmod(np.arange(n_slices), per_line)
    origins = np.column_stack([places * (columns + gap), lines * (rows + gap) + gap])
    names = ["[" + ", ".join([*map(str, index), ":", ":"]) + "]" for index in np.ndindex(*leading)]
    return origins, [
        (x + columns / 2, y - 0.4 * gap, name) for (x, y), name in zip(origins.tolist(), names, strict=True)
    ]


def _across(lattice: Lattice) -> NDArray[np.intp]:
    unit_at = np.full(lattice.grid_shape, -1)
    unit_at[tuple(lattice.cells.T)] = np.arange(lattice.n_units)
    steps = HEXAGON_STEPS if lattice.hexagonal else SQUARE_STEPS
    across = np.full((lattice.n_units, len(steps)), -1)
    for side, step in enumerate(steps):
        target = lattice.cells + ((0,) * lattice.ndim + step)[-lattice.ndim :]
        target = np.where(lattice.periodic, target % lattice.grid_shape, target)
        inside = ((target >= 0) & (target < lattice.grid_shape)).all(axis=1)
        across[inside, side] = unit_at[tuple(target[inside].T)]
    across[across == np.arange(lattice.n_units)[:, None]] = -1
    return across
