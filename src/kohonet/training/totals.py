"""What a pass over the rows reduces to."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Totals:
    """Weighted sums over the rows that each unit wins, in float64. Totals of separate rows add up with `+`."""

    origin: NDArray[np.float64]  # (columns,), which depends on the prototypes alone
    sums: NDArray[np.float64]  # (units, columns), of row - origin; under the cosine metric rows have length 1
    hits: NDArray[np.float64]  # (units,)
    gaps: NDArray[np.float64] | None  # (units, columns): the part of `hits` that lacks each column, if any does
    distance: float  # from each row to its winner

    def __add__(self, other: Totals) -> Totals:
        gaps = [each for each in (self.gaps, other.gaps) if each is not None]
        return Totals(
            self.origin,
            self.sums + other.sums,
            self.hits + other.hits,
            sum(gaps[1:], gaps[0]) if gaps else None,
            self.distance + other.distance,
        )

    @property
    def counts(self) -> NDArray[np.float64]:
        """The weight behind each sum: shape (units, columns), or (units, 1) if no row has a gap."""
        if self.gaps is None:
            return self.hits[:, None]
        counts = self.hits[:, None] - self.gaps
        return np.where(counts > 1e-12 * self.hits[:, None], counts, 0)

    @property
    def mean_distance(self) -> float:
        return self.distance / float(self.hits.sum()) if self.hits.any() else 0.0
