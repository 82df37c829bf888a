"""How good a map and its clusters are, in plain words."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import norm

from kohonet.analysis.grouping import affordable_rows, even_rows
from kohonet.analysis.quality import count_hits
from kohonet.analysis.wording import format_share
from kohonet.tables.words import counted
from kohonet.training.codebook import unit_length
from kohonet.training.rows import Rows

GOOD_VARIANCE, FAIR_VARIANCE = 0.6, 0.4
GOOD_FOLDING, FAIR_FOLDING = 0.3, 0.5
STABLE, FAIRLY_STABLE = 0.8, 0.6


@dataclass(frozen=True)
class MapQuality:
    """How well a map stands for its rows.

    Attributes
    ----------
    n_rows, n_units : int
    variance_explained : float
        The share of the rows' variance that is kept when each is replaced by its winner's prototype.
    topographic_error : float
        The share of rows whose two nearest units do not touch.
    empty_share : float
        The share of units that win no row.
    """

    n_rows: int
    n_units: int
    variance_explained: float
    topographic_error: float
    empty_share: float

    @classmethod
    def measure(cls, som: Any, X: Any, units: NDArray[np.integer] | None = None) -> Self:
        """The quality of a fitted SOM on some rows, whose winners are `units`. Of many rows, a sample is measured."""
        rows, units = Rows.of(X), som.predict(X) if units is None else units
        hits = count_hits(units, len(som.prototypes_))
        chosen = even_rows(units, affordable_rows(rows.shape[1]))
        sample = rows.take(chosen)
        explained = _variance_explained(sample, som.prototypes_[units[chosen]], som.metric)
        return cls(int(hits.sum()), len(hits), explained, som.topographic_error(sample), float(np.mean(hits == 0)))

    @property
    def grade(self) -> str:
        """One of "good", "fair" and "poor"."""
        if self.variance_explained >= GOOD_VARIANCE and self.topographic_error <= GOOD_FOLDING:
            return "good"
        return "fair" if self.variance_explained >= FAIR_VARIANCE and self.topographic_error <= FAIR_FOLDING else "poor"

    def describe(self) -> str:
        return (
            f"The map is {self.grade}: it explains {format_share(self.variance_explained)} of the variance, "
            f"its topographic error is {format_share(self.topographic_error)}, "
            f"and {format_share(self.empty_share)} of its units are empty."
        )

    def advice(self) -> list[str]:
        """What to try, for each measure that is not good."""
        remedies = {
            "The map leaves out much of the variance. Ignore columns that do not matter, or give a larger shape.": (
                self.variance_explained < GOOD_VARIANCE
            ),
            "The map is folded, so like rows may lie apart on it. Try a larger final sigma, such as 1.": (
                self.topographic_error > GOOD_FOLDING
            ),
            "Most units are empty. A smaller shape would be easier to read.": self.empty_share > 0.5,
        }
        return [remedy for remedy, applies in remedies.items() if applies]

    def _check_loaded(self) -> None:
        if not all(0 <= share <= 1 for share in (self.variance_explained, self.topographic_error, self.empty_share)):
            raise ValueError("the map's quality is out of range")


@dataclass(frozen=True)
class ClusterStructure:
    """What kind of clusters a map has, and how far they can be trusted.

    Attributes
    ----------
    n_clusters : int
    n_groups : int
        How many natural groups the rows form; 1 if they are one cloud.
    overlapping : bool
        Whether the rows thin out between the clusters, though they leave no clear gaps.
    stability : float or None
        The adjusted Rand index between the clusters and those of refits on 80% of the rows.
    cluster_stability : tuple of float or None
        For each cluster, the Jaccard index with its best match in those refits.
    """

    n_clusters: int
    n_groups: int
    overlapping: bool
    stability: float | None
    cluster_stability: tuple[float | None, ...]

    @property
    def natural(self) -> bool:
        """Whether gaps in the data divide all the clusters."""
        return 1 < self.n_clusters <= self.n_groups

    def describe(self) -> str:
        return " ".join(filter(None, [self._kind(), self._steadiness()]))

    def _kind(self) -> str:
        clusters = counted(self.n_clusters, "cluster")
        if self.n_clusters == 1:
            return "All rows are in one cluster."
        if self.overlapping:
            return (
                f"The {clusters} are segments: rows thin out between them, but too little to call them natural groups."
            )
        if self.n_groups == 1:
            return f"The rows show no natural groups: the {clusters} are segments of one cloud."
        if self.n_clusters == self.n_groups:
            return f"The {clusters} are natural groups: few rows lie between them."
        if self.natural:
            return f"The rows form {self.n_groups} natural groups, joined here into {clusters}."
        return f"The {clusters} are segments: the rows form only {self.n_groups} natural groups."

    def _steadiness(self) -> str:
        if self.stability is None:
            return ""
        word = (
            "stable" if self.stability >= STABLE else "fairly stable" if self.stability >= FAIRLY_STABLE else "unstable"
        )
        shaky = [number for number, value in enumerate(self.cluster_stability) if value is not None and value < 0.5]
        weakest = (
            f" Least certain: cluster{'s' * (len(shaky) > 1)} {', '.join(map(str, shaky[:6]))}."
            if shaky and word != "unstable"
            else ""
        )
        weakest += " Fewer clusters may be steadier." * (word == "unstable" and self.n_clusters > 2)
        return f"They are {word}: agreement with refits on 80% of the rows is {self.stability:.2f} out of 1.{weakest}"

    def _check_loaded(self) -> None:
        values = [value for value in (self.stability, *self.cluster_stability) if value is not None]
        if len(self.cluster_stability) != self.n_clusters or self.n_groups < 1 or not all(-1 <= x <= 1 for x in values):
            raise ValueError("the clusters' stability is out of range")


def _variance_explained(rows: NDArray, prototypes: NDArray[np.float64], metric: str) -> float:
    if metric == "cosine":
        rows, prototypes = unit_length(rows), unit_length(prototypes)
    known = ~np.isnan(rows)
    centre = np.nansum(rows, axis=0, dtype=np.float64) / np.maximum(known.sum(axis=0), 1)
    # BLAS's norm does not overflow, as a sum of squares would.
    residual, total = (norm((rows - reference)[known], check_finite=False) for reference in (prototypes, centre))
    return max(1 - (residual / total) ** 2, 0.0) if total else 1.0
