"""How far a fit has come."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass
class Bookmark:
    """All that a training loop needs to go on after an epoch. A new one stands for the start of a fit.

    A loop keeps in `notes`, as plain data, whatever else it carries from one epoch to the next.
    """

    prototypes: NDArray[np.float64] | None = None
    errors: list[float] = field(default_factory=list)  # one for each epoch that is done
    notes: dict[str, Any] = field(default_factory=dict)

    def resume(self, start: NDArray[np.float64]) -> NDArray[np.float64]:
        """The prototypes to go on from."""
        return start if self.prototypes is None else self.prototypes
