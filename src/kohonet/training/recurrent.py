"""What a recurrent network carries from one time step to the next, and the loops that advance it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kohonet.errors import ParameterError
from kohonet.kernels import recurrent
from kohonet.kernels.recurrent import ELMAN, FULL, JORDAN, Wiring
from kohonet.training.rows import Rows

Array = NDArray[np.float64]

ARCHITECTURES = {"full": FULL, "elman": ELMAN, "jordan": JORDAN}
MAX_SENSITIVITIES = 2**26
BLOCK_STEPS = 4096
BLOCK_WORK = 2**30  # multiplications in one kernel call, so that Ctrl-C is heard soon
INPUT_SPAN = 4.0
TARGET_MARGIN = 0.1  # a logistic unit reaches 0 and 1 only with infinite weights


@dataclass
class RecurrentState:
    """A network's weights and memory.

    A `self_tuning` network takes Adam's steps, and sees each input and target scaled by the range it has had so far.
    Any other takes plain steps on raw inputs, and its targets are scaled only once they leave [0, 1].
    """

    architecture: int
    n_units: int
    context_decay: float
    self_tuning: bool
    weights: Array
    context: Array
    sensitivities: Array
    moments: Array
    input_range: Array
    target_range: Array

    @classmethod
    def blank(cls, wiring: Wiring, n_features: int, self_tuning: bool) -> RecurrentState:
        architecture, n_units, n_outputs, context_decay = wiring
        n_context = n_outputs if architecture == JORDAN else n_units
        n_weights = n_units * (n_context + n_features + 1) + (0 if architecture == FULL else n_outputs * (n_units + 1))
        if max(n_units, n_outputs) * n_weights > MAX_SENSITIVITIES:
            raise ParameterError(
                f"{n_units} units with {n_features} inputs need {n_units * n_weights:,} sensitivities, and the limit "
                f"is {MAX_SENSITIVITIES:,}. Lower n_units: the time for a step grows with its fourth power."
            )
        unseen = [[np.nan], [np.nan]]
        state = cls(
            architecture,
            n_units,
            context_decay,
            self_tuning,
            weights=np.zeros(n_weights),
            context=np.zeros(n_context),
            sensitivities=np.zeros((n_context, n_weights)),
            moments=np.zeros((2 if self_tuning else 0, n_weights)),
            input_range=np.tile(unseen, n_features),
            target_range=np.tile(unseen if self_tuning else [[0.0], [1.0]], n_outputs),
        )
        state.rewind()
        return state

    @property
    def wiring(self) -> Wiring:
        return Wiring(self.architecture, self.n_units, self.target_range.shape[1], self.context_decay)

    @property
    def step_work(self) -> int:
        """The multiplications in one learning step."""
        return self.n_units * self.sensitivities.size

    @property
    def resting_context(self) -> Array:
        return np.full(self.context.shape, 0.5 if self.architecture == ELMAN else 0.0)

    def layers(self, flat: Array) -> tuple[Array, Array]:
        """Views of an array that is laid out like `weights`: the units' part and the output layer's."""
        split = self.n_units * (self.context.size + self.input_range.shape[1] + 1)
        return flat[:split].reshape(self.n_units, -1), flat[split:].reshape(-1, self.n_units + 1)

    def rewind(self) -> None:
        """Go back to the start of a sequence."""
        self.context = self.resting_context
        self.sensitivities[:] = 0

    def survey(self, rows: Rows, targets: Array) -> None:
        """Take in a whole sequence's ranges ahead of learning it."""
        for start in range(0, len(rows), BLOCK_STEPS):
            _widen(self.input_range, rows.block(start, start + BLOCK_STEPS))
            _widen(self.target_range, targets[start : start + BLOCK_STEPS])

    def learn(
        self, rows: Rows, targets: Array, rates: Callable[[int], Array], teacher_forcing: bool, corrected: Array
    ) -> None:
        """Take a step for each row. `rates(n)` gives the next n rates, and the corrections go to `corrected`."""
        size = int(np.clip(BLOCK_WORK // self.step_work, 1, BLOCK_STEPS))
        for start in range(0, len(rows), size):
            block, wanted = rows.block(start, start + size), targets[start : start + size]
            recurrent.learn(
                self.wiring,
                self.weights,
                self.context,
                self.sensitivities,
                self._inputs(block, _widen(self.input_range, block)),
                self._margin + (1 - 2 * self._margin) * _position(wanted, *_widen(self.target_range, wanted)),
                rates(len(block)),
                teacher_forcing,
                self.moments,
                corrected,
            )

    def run(self, rows: Rows, context: Array) -> Array:
        """The outputs after each row, in the targets' units."""
        outputs = np.empty((len(rows), self.wiring.n_outputs))
        for start in range(0, len(rows), BLOCK_STEPS):
            inputs = self._inputs(rows.block(start, start + BLOCK_STEPS), self.input_range)
            recurrent.run(self.wiring, self.weights, context, inputs, outputs[start : start + BLOCK_STEPS])
        low, high = self.target_range
        return low + (high - low) * (outputs - self._margin) / (1 - 2 * self._margin)

    @property
    def _margin(self) -> float:
        return TARGET_MARGIN if self.self_tuning else 0.0

    def _inputs(self, rows: NDArray, bounds: Array) -> Array:
        scaled = INPUT_SPAN * (_position(rows, *bounds) - 0.5) if self.self_tuning else rows
        return np.array(scaled, dtype=np.float64, order="C")

    def _check_loaded(self) -> None:
        if self.architecture not in ARCHITECTURES.values() or not 0 <= self.context_decay < 1:
            raise ValueError("the recurrent network's architecture is unknown")
        if self.n_units < (self.wiring.n_outputs if self.architecture == FULL else 1):
            raise ValueError("the recurrent network has too few units")
        blank = self.blank(self.wiring, self.input_range.shape[1], self.self_tuning)
        for name, expected in vars(blank).items():
            found = getattr(self, name)
            if _layout(found) != _layout(expected):
                raise ValueError(f"the recurrent network's {name} has the wrong type or shape")


def _layout(value: object) -> tuple[object, ...]:
    return type(value), np.asarray(value).shape, np.asarray(value).dtype


def _widen(known: Array, values: NDArray) -> Array:
    """Extend a range by some rows, and give the range as it stood at each, so that no row depends on a later one."""
    low = np.fmin(known[0], np.fmin.accumulate(values))
    high = np.fmax(known[1], np.fmax.accumulate(values))
    known[:] = low[-1], high[-1]
    return np.stack([low, high])


def _position(values: NDArray, low: Array, high: Array) -> Array:
    """0 at `low` and 1 at `high`; a half where they are equal. NaN stays NaN."""
    span = np.where(high > low, high - low, np.inf)
    return np.ascontiguousarray((values - low) / span + np.where(high > low, 0, 0.5))
