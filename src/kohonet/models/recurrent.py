"""Recurrent networks that learn while they run."""

import copy
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.metrics import r2_score

from kohonet.checks import check_choice, check_count, check_number, is_auto
from kohonet.errors import DataError, ParameterError
from kohonet.kernels.recurrent import Wiring
from kohonet.models.epochs import given_epochs, warn_if_spent
from kohonet.models.estimator import RowEstimator, all_or_nothing
from kohonet.models.targets import read_targets
from kohonet.schedules import Constant, Linear, Schedule, evaluate_schedule, resolve_schedule
from kohonet.training.initialization import check_prototypes
from kohonet.training.recurrent import ARCHITECTURES, RecurrentState
from kohonet.training.rows import Rows
from kohonet.training.sampling import draw_seed

FEWEST_STEPS, AUTO_STEPS, AUTO_WORK = 20_000, 100_000, 10**10
MOST_EPOCHS = 3000
FIT_RATE = Linear(0.02, 0.0005)
STREAM_RATE = Constant(0.01)


class RecurrentNetwork(MultiOutputMixin, RegressorMixin, RowEstimator):
    """A network of logistic units, trained by real-time recurrent learning (RTRL).

    Rows are time steps, and a NaN target means that the step has none. The derivative of every unit by every weight
    is carried forward in time, so the weights change at each step and memory does not grow with the sequence.

    Parameters
    ----------
    n_units : int
        The number of units, not counting an output layer. The time for a step grows with its fourth power.
    architecture : {"full", "elman", "jordan"}
        "full": every unit reads every unit, and the first ones are the outputs. "elman": the units read their own
        last values and feed an output layer. "jordan": they read a decaying sum of that layer's past outputs.
    learning_rate : "auto", float, (start, end), list or schedule
        "auto" scales inputs and targets by their ranges and takes Adam's steps. Anything else gives the textbook
        rule: plain gradient descent on the inputs as they are.
    epochs : "auto" or int
        How often `fit` runs through the sequence, each time from rest. "auto" makes 100,000 steps, or as few as
        20,000 in a large network, in at most 3,000 epochs.
    teacher_forcing : bool
        Feed back the targets in place of the outputs while learning. An Elman network feeds back no outputs.
    context_decay : float
        The share of a Jordan network's context that is kept at each step, from 0 up to but not including 1.
    init : "uniform", array or pair of arrays
        Draw the weights from [-1, 1], or start from the given `weights_`, or `(weights_, output_weights_)`.
    random_state : int, numpy.random.Generator or None

    Attributes
    ----------
    weights_ : array of shape (n_units, n_context + n_features + 1)
        Each unit's weights on the context, the inputs and a constant 1.
    output_weights_ : array of shape (n_outputs, n_units + 1)
        The output layer's weights on the units and a constant 1. It has no rows in a fully connected network.
    n_steps_ : int
        The number of steps taken so far.

    References
    ----------
    Williams and Zipser, "A learning algorithm for continually running fully recurrent neural networks", 1989.

    Examples
    --------
    >>> bits = np.random.default_rng(0).integers(2, size=(2000, 1))
    >>> previous = np.roll(bits[:, 0], 1)
    >>> network = RecurrentNetwork(n_units=3, random_state=0).fit(bits, previous)
    >>> network.predict([[1], [0], [0], [1], [1]])[1:].round().astype(int)
    array([1, 0, 0, 1])
    """

    _state: RecurrentState

    def __init__(
        self,
        n_units: int = 8,
        architecture: str = "full",
        *,
        learning_rate: Any = "auto",
        epochs: int | str = "auto",
        teacher_forcing: bool = False,
        context_decay: float = 0.5,
        init: Any = "uniform",
        random_state: Any = None,
    ) -> None:
        self.n_units = n_units
        self.architecture = architecture
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.teacher_forcing = teacher_forcing
        self.context_decay = context_decay
        self.init = init
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn one sequence, from new weights."""
        with all_or_nothing(self):
            rows, targets = self._start(X, y)
            if np.isnan(targets).all(axis=0).any():
                raise DataError("Input y contains NaN at every step of an output. Give each at least one target.")
            epochs = self._epochs(len(rows))
            self._planned_steps = epochs * len(rows)
            self._state.survey(rows, targets)
            schedule = self._schedule(FIT_RATE, epochs)
            for _ in range(epochs):
                self._state.rewind()
                self._learn(rows, targets, schedule)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, *, restart: bool = False) -> Self:
        """Learn from the next steps of a stream. With `restart`, they begin a new sequence, from rest.

        How a stream is cut into calls does not change the result. A schedule runs over 100,000 steps.
        """
        with all_or_nothing(self):
            if hasattr(self, "_state"):
                rows, targets = self._read_sequence(X, y)
                self._state = copy.deepcopy(self._state)
            else:
                rows, targets = self._start(X, y)
            if restart:
                self._state.rewind()
            schedule = self._schedule(STREAM_RATE, None)
            self._learn(rows, targets, schedule)
        warn_if_spent(schedule, self.n_steps_, self._planned_steps)
        return self

    def predict(self, X: ArrayLike, *, resume: bool = False) -> NDArray:
        """The outputs just after each row. The sequence starts from rest or, with `resume`, where training stopped."""
        rows = self._read_rows(X)
        if np.isnan(self._state.target_range).any():
            raise DataError("An output has had no target yet, so it has no scale. Give partial_fit one first.")
        outputs = self._state.run(rows, self._state.context.copy() if resume else self._state.resting_context)
        return outputs[:, 0] if self._flat_target else outputs

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R², the mean over the outputs, at the steps that have a target."""
        rows, targets = self._read_sequence(X, y)
        outputs = self.predict(X).reshape(targets.shape)
        weights = np.ones(len(rows)) if sample_weight is None else np.asarray(sample_weight)
        scores = [
            r2_score(wanted[known], found[known], sample_weight=weights[known])
            for wanted, found, known in zip(targets.T, outputs.T, ~np.isnan(targets.T), strict=True)
        ]
        return float(np.mean(scores))

    def gradient(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
        """The exact gradient of half the summed squared error over a sequence from rest, with the weights frozen.

        Returns its parts for `weights_` and `output_weights_`. The error is that of the logistic units themselves.
        """
        rows, targets = self._read_sequence(X, y)
        state = copy.deepcopy(self._state)
        state.rewind()
        state.moments = state.moments[:0]
        total = np.zeros_like(state.weights)
        state.learn(rows, targets, lambda n: np.full(n, -1.0), bool(self.teacher_forcing), total)
        return state.layers(total)

    @property
    def weights_(self) -> NDArray:
        return self._state.layers(self._state.weights)[0]

    @property
    def output_weights_(self) -> NDArray:
        return self._state.layers(self._state.weights)[1]

    def _start(self, X: ArrayLike, y: ArrayLike) -> tuple[Rows, NDArray]:
        rows = self._read_rows(X, reset=True)
        targets, self._flat_target = read_targets(y, len(rows), gaps=True)
        self._state = RecurrentState.blank(self._wiring(targets.shape[1]), rows.shape[1], is_auto(self.learning_rate))
        self._set_weights()
        self._planned_steps, self.n_steps_ = AUTO_STEPS, 0
        return rows, targets

    def _wiring(self, n_outputs: int) -> Wiring:
        architecture = check_choice("architecture", self.architecture, ARCHITECTURES)
        n_units = check_count("n_units", self.n_units)
        decay = check_number("context_decay", self.context_decay, high=1)
        if decay == 1:
            raise ParameterError("context_decay must be below 1, or the context would grow without limit; got 1.")
        if architecture == "full" and n_units < n_outputs:
            raise ParameterError(f"n_units must be {n_outputs} or more, one for each output; got {n_units}.")
        if architecture == "elman" and self.teacher_forcing:
            raise ParameterError("teacher_forcing needs outputs that are fed back: architecture 'full' or 'jordan'.")
        return Wiring(ARCHITECTURES[architecture], n_units, n_outputs, decay)

    def _set_weights(self) -> None:
        if isinstance(self.init, str):
            check_choice("init", self.init, ["uniform"])
            weights = self._state.weights
            weights[:] = np.random.default_rng(draw_seed(self.random_state)).uniform(-1, 1, weights.size)
        elif self.architecture == "full":
            self.weights_[:] = check_prototypes("init", self.init, self.weights_.shape)
        elif isinstance(self.init, list | tuple) and len(self.init) == 2:
            self.weights_[:] = check_prototypes("init[0]", self.init[0], self.weights_.shape)
            self.output_weights_[:] = check_prototypes("init[1]", self.init[1], self.output_weights_.shape)
        else:
            raise ParameterError("With an output layer, init must be 'uniform' or a pair (weights, output_weights).")

    def _read_sequence(self, X: ArrayLike, y: ArrayLike) -> tuple[Rows, NDArray]:
        rows = self._read_rows(X)
        targets, _ = read_targets(y, len(rows), gaps=True)
        if targets.shape[1] != self._state.wiring.n_outputs:
            raise DataError(
                f"y has {targets.shape[1]} columns; give one for each of the {self._state.wiring.n_outputs} outputs."
            )
        return rows, targets

    def _epochs(self, n_rows: int) -> int:
        enough = np.clip(AUTO_WORK // self._state.step_work, FEWEST_STEPS, AUTO_STEPS)
        return given_epochs(self) or min(math.ceil(enough / n_rows), MOST_EPOCHS)

    def _schedule(self, automatic: Schedule, epochs: int | None) -> Schedule:
        if is_auto(self.learning_rate) != self._state.self_tuning:
            raise ParameterError("learning_rate cannot change to or from 'auto' between calls. Start again with fit.")
        return automatic if self._state.self_tuning else resolve_schedule("learning_rate", self.learning_rate, epochs)

    def _learn(self, rows: Rows, targets: NDArray, schedule: Schedule) -> None:
        def next_rates(n_steps: int) -> NDArray:
            steps = self.n_steps_ + np.arange(n_steps)
            self.n_steps_ += n_steps
            return evaluate_schedule("learning_rate", schedule, steps, self._planned_steps)

        self._state.learn(rows, targets, next_rates, bool(self.teacher_forcing), self._state.weights)
        if not np.isfinite(self._state.weights).all():
            raise ParameterError(
                "The gradient exploded, and the weights with it. Lower learning_rate or n_units, or scale the inputs."
            )

    def _check_loaded(self) -> None:
        if self._state.input_range.shape[1] != self.n_features_in_:
            raise ValueError("the network does not match its number of inputs")
        check_count("n_steps_", self.n_steps_, 0)
        check_count("the planned number of steps", self._planned_steps)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")
