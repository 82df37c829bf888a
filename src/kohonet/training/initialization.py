"""Where prototypes start, and what shape of map suits the rows."""

import math
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_choice, check_number
from kohonet.errors import DataError, ParameterError
from kohonet.foreign import in_memory
from kohonet.lattice import Lattice
from kohonet.training.codebook import leading_axes, typical_point, unit_length
from kohonet.training.sampling import draw_rows
from kohonet.training.sources import Source

SURVEY_ROWS = 500
MAX_AUTO_UNITS = 1000  # more add little to a picture or to its clusters, and cost time in proportion
MAX_AUTO_RATIO = 3.0  # of a sheet's sides; a longer strip is hard to read
MAX_PROTOTYPE_VALUES = 1 << 28  # units times columns: 2 GB in float64


class Survey:
    """A first look at the data: a sample of complete rows, which is all that a start needs."""

    def __init__(self, source: Source, seed: int, metric: str = "euclidean", size: int = SURVEY_ROWS) -> None:
        self.source, self.seed, self.metric = source, seed, metric
        numbers, weights = draw_rows(source, size, np.random.default_rng([seed, 0]))
        rows = unit_length(source.take(numbers)) if metric == "cosine" else source.take(numbers).astype(np.float64)
        self.weights = np.ones(len(rows)) if weights is None else weights
        gaps, usable = np.isnan(rows), self.weights > 0
        if gaps.any():
            usable &= ~gaps.all(axis=1)
            rows = np.where(gaps, self._column_means(rows, gaps), rows)
        self.rows = rows
        if usable.any() and not usable.all():
            self.rows, self.weights = rows[usable], self.weights[usable]

    def _column_means(self, rows: NDArray[np.float64], gaps: NDArray[np.bool_]) -> NDArray[np.float64]:
        sums, counts = self.weights @ np.where(gaps, 0, rows), self.weights @ ~gaps
        if not counts.all() and len(rows) < len(self.source):
            # Units far from a rare column's rows keep their start, so it must come from that column's values.
            totals = self.source.totals(np.ones((1, rows.shape[1])), self.metric)
            counts = totals.counts[0]
            sums = totals.sums[0] + counts * totals.origin
        return sums / np.where(counts > 0, counts, 1)

    @cached_property
    def mean(self) -> NDArray[np.float64]:
        origin = typical_point(self.rows)
        return origin + self.weights / self.weights.sum() @ (self.rows - origin)

    @property
    def varies(self) -> bool:
        return bool((self.rows != self.rows[0]).any())

    def components(self, count: int) -> NDArray[np.float64]:
        """The leading principal axes, each as long as the standard deviation along it. There may be fewer."""
        centred = self.rows - self.mean
        scale = max(centred.max(), -centred.min()) or 1.0
        centred *= np.sqrt(self.weights / self.weights.sum())[:, None] / scale
        axes, variances = leading_axes(centred, count, refinements=2)
        signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
        return axes * (signs * np.sqrt(variances) * scale)[:, None]


def choose_lattice(survey: Survey, topology: str, periodic: Any) -> Lattice:
    """A sheet of about 5 sqrt(n) units, with sides in the ratio of the spreads along the two leading axes."""
    trial = Lattice((2, 2), topology, periodic)
    n_units = min(5 * math.sqrt(_count_rows(survey.source)), MAX_AUTO_UNITS)
    spreads = [math.hypot(*axis) for axis in survey.components(2)] + [0.0]
    ratio = spreads[0] / max(spreads[1], spreads[0] / MAX_AUTO_RATIO) if spreads[0] else 1.0
    rows = max(round(math.sqrt(n_units / ratio)), 2)
    rows += rows % 2 if trial.hexagonal and trial.periodic[0] else 0
    return Lattice((rows, max(int(n_units / rows + 0.5 * (n_units < MAX_AUTO_UNITS)), 2)), topology, periodic)


def initial_prototypes(init: Any, lattice: Lattice, survey: Survey) -> NDArray[np.float64]:
    """A new array of starting prototypes: "pca", "sample", "uniform", a constant, or the given array."""
    shape = (lattice.n_units, survey.source.shape[1])
    if math.prod(shape) > MAX_PROTOTYPE_VALUES:
        raise ParameterError(f"{shape[0]:,} units of {shape[1]:,} columns need over 2 GB. Use fewer of either.")
    if isinstance(init, Real):
        return np.full(shape, check_number("init", init, -math.inf))
    if not isinstance(init, str):
        return check_prototypes("init", init, shape)
    if check_choice("init", init, ("pca", "sample", "uniform")) == "pca":
        return _along_principal_axes(lattice, survey)
    rng = np.random.default_rng([survey.seed, 3])
    if init == "uniform":
        return rng.uniform(survey.rows.min(axis=0), survey.rows.max(axis=0), shape)
    if len(survey.rows) < 2 * lattice.n_units:
        survey = Survey(survey.source, survey.seed, survey.metric, 2 * lattice.n_units)
    shares, too_few = survey.weights / survey.weights.sum(), len(survey.rows) < lattice.n_units
    return rng.choice(survey.rows, lattice.n_units, replace=too_few, p=shares)


def check_prototypes(name: str, given: Any, shape: tuple[int, int] | None = None) -> NDArray[np.float64]:
    """A float64 copy of prototypes that a user supplied."""
    wanted = f"{name} must be an array of numbers with shape (n_units, n_features)" + (f" = {shape}" if shape else "")
    try:
        prototypes = np.array(in_memory(given), dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ParameterError(f"{wanted}: {error}") from error
    if prototypes.ndim != 2 or prototypes.size == 0 or shape not in (None, prototypes.shape):
        raise ParameterError(f"{wanted}; got shape {prototypes.shape}.")
    if not np.isfinite(prototypes).all():
        raise DataError(f"{name} holds a missing or infinite value. Every prototype needs a number in each column.")
    return prototypes


def _count_rows(source: Source) -> float:
    """Whole-number weights count as repeated rows."""
    if source.weights is None:
        return len(source)
    return float(np.count_nonzero(source.weights) if (source.weights % 1).any() else source.weights.sum())


def _along_principal_axes(lattice: Lattice, survey: Survey) -> NDArray[np.float64]:
    """The lattice laid flat through the data, its longest side along the first axis. One that wraps is a circle."""
    coordinates = []
    for axis in np.argsort([-side for side in lattice.shape], kind="stable"):
        cells, side = lattice.cells[:, axis], lattice.grid_shape[axis]
        if lattice.periodic[axis]:
            coordinates += [np.cos(2 * np.pi * cells / side), np.sin(2 * np.pi * cells / side)]
        elif lattice.shape[axis] > 1:
            coordinates.append(math.sqrt(3) * ((2 * cells + 1) / side - 1))  # as spread as the data
    components = survey.components(max(len(coordinates), 2))
    layout = np.column_stack([*coordinates, np.zeros(lattice.n_units)])
    used = min(len(components), len(coordinates))
    return survey.mean + layout[:, :used] @ components[:used]
