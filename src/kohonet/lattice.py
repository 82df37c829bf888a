"""Where a map's units lie, how far apart they are, and which of them touch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kohonet.checks import check_choice, check_count
from kohonet.errors import ParameterError

MAX_UNITS = 4_000_000
MAX_AXES = 16
ROUNDING = 1e-9  # hexagonal distances are irrational, so "at distance r" needs this much slack


@dataclass(frozen=True, init=False)
class Lattice:
    """The arrangement of a map's units, numbered in row-major order.

    Every unit sits on a cell of a regular grid. A rectangular lattice fills its grid. A hexagonal sheet takes every
    other cell of a grid of half-width columns, so odd rows shift right by 0.5; its rows lie sqrt(0.75) apart.

    Parameters
    ----------
    shape : tuple of int
        Units along each axis: `(50,)` is a chain, `(20, 30)` a sheet, `(8, 8, 8)` a cube.
    topology : {"auto", "hexagonal", "rectangular"}
        "auto" is hexagonal for a sheet, unless it has to wrap an odd number of rows.
    periodic : bool or one bool per axis
        Which axes wrap around.
    """

    shape: tuple[int, ...]
    topology: str
    periodic: tuple[bool, ...]

    def __init__(self, shape: Sequence[int], topology: str = "auto", periodic: bool | Sequence[bool] = False) -> None:
        sides = _check_shape(shape)
        wraps = _check_periodic(periodic, len(sides))
        object.__setattr__(self, "shape", sides)
        object.__setattr__(self, "topology", _check_topology(topology, sides, wraps))
        object.__setattr__(self, "periodic", wraps)

    @property
    def n_units(self) -> int:
        return math.prod(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def hexagonal(self) -> bool:
        return self.topology == "hexagonal"

    @property
    def grid_shape(self) -> tuple[int, ...]:
        """Cells along each axis of the grid."""
        return (self.shape[0], 2 * self.shape[1]) if self.hexagonal else self.shape

    @property
    def grid_spacing(self) -> tuple[float, ...]:
        """The distance between cells along each axis of the grid."""
        return (math.sqrt(0.75), 0.5) if self.hexagonal else (1.0,) * self.ndim

    @cached_property
    def cells(self) -> NDArray[np.intp]:
        """Each unit's cell on the grid, shape (n_units, ndim)."""
        cells = np.indices(self.shape).reshape(self.ndim, -1).T.copy()
        if self.hexagonal:
            cells[:, 1] = 2 * cells[:, 1] + cells[:, 0] % 2
        return cells

    @cached_property
    def positions(self) -> NDArray[np.float64]:
        """Each unit's coordinates in the order of the axes, shape (n_units, ndim). For a sheet that is (y, x)."""
        return self.cells * np.array(self.grid_spacing)

    def index(self, units: ArrayLike) -> NDArray[np.intp]:
        """The lattice index of each unit, on a new last axis. No unit (-1) gives -1 throughout."""
        units = np.asarray(units)
        table = np.full((self.n_units + 1, self.ndim), -1)
        table[:-1] = np.indices(self.shape).reshape(self.ndim, -1).T
        return table.take(units, axis=0)

    def thinned(self, step: float) -> NDArray[np.intp]:
        """Evenly spread units, in rising order: about one in every `step` along each axis."""
        units = np.zeros(1, np.intp)
        for side in self.shape:
            count = min(max(math.ceil(side / step), 3), side)  # with fewer, a short axis would lose its direction
            units = np.add.outer(units * side, np.arange(side, 2 * side * count, 2 * side) // (2 * count)).ravel()
        return units

    def span(self, axis: int, steps: ArrayLike) -> NDArray[np.float64]:
        """The length of so many grid steps along an axis, the short way round if it wraps."""
        steps = np.abs(steps)
        if self.periodic[axis]:
            steps = np.minimum(steps, self.grid_shape[axis] - steps)
        return steps * self.grid_spacing[axis]

    def distance(self, a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
        """The distance between units `a` and `b`, which broadcast against each other."""
        return np.sqrt(sum(span**2 for span in self._spans(a, b)))

    def touching(self, a: ArrayLike, b: ArrayLike) -> NDArray[np.bool_]:
        """Whether units `a` and `b` touch. On a rectangular lattice, diagonal neighbours do."""
        gap = self.distance(a, b) if self.hexagonal else np.max(self._spans(a, b), axis=0)
        return gap <= 1 + ROUNDING

    @cached_property
    def axis_distances(self) -> list[NDArray[np.float64]]:
        """For each axis of the grid, the distance between two cells by the number of steps between them."""
        return [self.span(axis, np.arange(side)) for axis, side in enumerate(self.grid_shape)]

    @cached_property
    def offset_distances(self) -> NDArray[np.float64]:
        """The distance between two cells, indexed by the absolute difference of their grid indices."""
        return np.sqrt(sum(span**2 for span in np.ix_(*self.axis_distances)))

    @cached_property
    def edges(self) -> NDArray[np.intp]:
        """Every pair of units at distance 1, once, with the lower unit first. Shape (n_edges, 2)."""
        units = np.arange(self.n_units)
        unit_at = np.full(self.grid_shape, -1)
        unit_at[tuple(self.cells.T)] = units
        steps = [(0, 2), *product([1], [-1, 1])] if self.hexagonal else np.eye(self.ndim, dtype=int).tolist()
        pairs = []
        for step in steps:
            target = np.where(self.periodic, (self.cells + step) % self.grid_shape, self.cells + step)
            inside = ((target >= 0) & (target < self.grid_shape)).all(axis=1)
            pairs.append(np.column_stack([units[inside], unit_at[tuple(target[inside].T)]]))
        low, high = np.sort(np.concatenate(pairs), axis=1).T
        return np.column_stack(np.divmod(np.unique((low * self.n_units + high)[low != high]), self.n_units))

    def _spans(self, a: ArrayLike, b: ArrayLike) -> list[NDArray[np.float64]]:
        return [self.span(axis, cell[np.asarray(a)] - cell[np.asarray(b)]) for axis, cell in enumerate(self.cells.T)]


def _check_shape(shape: Sequence[int]) -> tuple[int, ...]:
    if not isinstance(shape, tuple | list | np.ndarray) or not 1 <= len(shape) <= MAX_AXES:
        raise ParameterError(f"shape must be a tuple of 1 to {MAX_AXES} sides, such as (20, 30); got {shape!r}.")
    sides = tuple(check_count("Each side of shape", side) for side in shape)
    if math.prod(sides) > MAX_UNITS:
        raise ParameterError(f"shape {sides} has {math.prod(sides):,} units; choose at most {MAX_UNITS:,}.")
    return sides


def _check_periodic(periodic: bool | Sequence[bool], ndim: int) -> tuple[bool, ...]:
    flags = np.asarray(periodic)
    if flags.dtype != bool or flags.shape not in {(), (ndim,)}:
        raise ParameterError(f"periodic must be True, False or one flag for each of {ndim} axes; got {periodic!r}.")
    return tuple(np.broadcast_to(flags, ndim).tolist())


def _check_topology(topology: str, shape: tuple[int, ...], periodic: tuple[bool, ...]) -> str:
    check_choice("topology", topology, ("auto", "hexagonal", "rectangular"))
    odd_wrap = periodic[0] and shape[0] % 2 == 1
    if topology == "auto":
        return "hexagonal" if len(shape) == 2 and not odd_wrap else "rectangular"
    if topology == "hexagonal" and len(shape) != 2:
        raise ParameterError(f"A hexagonal lattice has two axes, but shape is {shape}. Use topology='rectangular'.")
    if topology == "hexagonal" and odd_wrap:
        raise ParameterError(
            f"A periodic hexagonal sheet needs an even number of rows to wrap, but shape {shape} has an odd one. "
            f"Use shape {(shape[0] + 1, shape[1])} or topology='rectangular'."
        )
    return topology
