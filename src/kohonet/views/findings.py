"""The plain data from which a report is made."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.lattice import Lattice
from kohonet.views.planes import Plane


@dataclass(frozen=True)
class Partition:
    """One way to cut the map into clusters."""

    unit_clusters: NDArray[np.integer]
    phrases: list[list[str]]  # that describe each cluster
    command: str  # makes this partition the model's


@dataclass(frozen=True)
class Verdict:
    """How far the map and its clusters can be trusted."""

    grade: str  # "good", "fair" or "poor"
    natural: bool
    figures: list[tuple[str, str, str]]  # value, name and meaning
    sentences: list[str]


@dataclass(frozen=True)
class Rows:
    """Rows of the table, and where they fell."""

    added_names: list[str]  # for the unit, cluster, distance and outlier columns of a download
    cells: pl.DataFrame  # of text, as typed
    numbers: list[int]  # counted from 1
    units: list[int]
    distances: list[float | None]
    outlier_ranks: list[int]  # 1 for the worst outlier, 0 for a row that is none
    blame: list[str | None]


@dataclass(frozen=True)
class Findings:
    """All that a report says."""

    title: str | None
    n_rows: int
    n_sampled: int | None  # the rows behind the planes, if those are a sample
    fewest_rows: int  # behind any mean
    lattice: Lattice
    hits: NDArray[np.integer]
    u_matrix: NDArray[np.floating]
    planes: list[Plane]
    pools: NDArray[np.integer]
    n_withheld: int  # columns with too few values for a plane
    partitions: list[Partition]  # by rising count
    chosen: int  # which of them is the model's
    verdict: Verdict
    learning_curve: NDArray[np.floating]
    readings: list[tuple[str, str, int | None]]  # each column's name, how it was read, and its gaps
    recipes: list[str]  # commands or code that repeat the run
    rows: Rows | None
