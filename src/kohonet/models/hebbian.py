"""A layer of neurons that learn by Hebb's rule, or by Oja's or Sanger's."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from kohonet.checks import check_choice, check_count, check_number, is_auto
from kohonet.errors import DataError, ParameterError, warn
from kohonet.kernels.hebbian import ACTIVATIONS, HEBB, LINEAR, RELU, RULES, TANH, Rule, activate_all, take_steps
from kohonet.models.epochs import STREAM_EPOCH, count_steps, warn_if_spent
from kohonet.models.estimator import RowEstimator, all_or_nothing
from kohonet.models.targets import read_targets
from kohonet.schedules import Constant, Schedule, resolve_schedule
from kohonet.training.blocks import map_blocks
from kohonet.training.course import runs
from kohonet.training.initialization import check_prototypes
from kohonet.training.rows import Rows
from kohonet.training.sampling import draw_seed
from kohonet.training.scaling import mean_and_spread, safe_unit

AUTO_STEPS = 50_000
RUNAWAY = 1e9  # times their first size, at which weights that feed on their own output have diverged
SILENT_AT_0 = (LINEAR, RELU, TANH)


class Hebbian(ClassNamePrefixFeaturesOutMixin, TransformerMixin, RowEstimator):
    """Neurons whose weights grow with the product of their input x and their output y.

    Parameters
    ----------
    n_components : int
        The number of neurons.
    rule : {"sanger", "oja", "hebb"}
        "sanger" finds the principal axes, in order. "oja" finds the first or, with several neurons, some basis of
        the space that they span. "hebb" is `w += rate y x`, where a target given to `fit` takes the place of y.
    forgetting : float
        Hebb only: the share of the weights that is lost at each step, from 0 to 1.
    activation : {"linear", "relu", "tanh", "sigmoid", "sign", "step"}
        Hebb only: the output as a function of w . x.
    learning_rate : "auto", float, (start, end), list or schedule
        "auto" follows the size of the data. For Oja and Sanger each neuron has its own, which falls as 1 / step.
    center : "auto" or bool
        Whether to subtract the running mean from each row. "auto" does so for Oja and Sanger at the "auto" rate.
    epochs : "auto" or int
        "auto" makes at least 50,000 steps, or one pass with a teacher and no forgetting.
    steps_per_epoch : int, optional
        Steps in an epoch, cycling through the rows. One pass by default.
    init : "auto", float or array of shape (n_components, n_features)
        "auto" is random directions or, with a teacher, zeros.
    shuffle : bool
        Whether `fit` takes the rows in a new random order in each pass.
    random_state : int, numpy.random.Generator or None

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        Each neuron's weights.
    mean_ : array of shape (n_features,)
        What is subtracted from each row: zeros without centring.
    n_steps_ : int

    References
    ----------
    Oja, "A simplified neuron model as a principal component analyzer", 1982.
    Sanger, "Optimal unsupervised learning in a single-layer linear feedforward neural network", 1989.

    Examples
    --------
    >>> neuron = Hebbian(rule="oja", learning_rate=0.1, init=0.5).partial_fit([[1, 2]])
    >>> neuron.components_.round(4).tolist()
    [[0.5375, 0.6875]]
    """

    def __init__(
        self,
        n_components: int = 1,
        rule: str = "sanger",
        forgetting: float = 0,
        *,
        activation: str = "linear",
        learning_rate: Any = "auto",
        center: str | bool = "auto",
        epochs: str | int = "auto",
        steps_per_epoch: int | None = None,
        init: Any = "auto",
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.rule = rule
        self.forgetting = forgetting
        self.activation = activation
        self.learning_rate = learning_rate
        self.center = center
        self.epochs = epochs
        self.steps_per_epoch = steps_per_epoch
        self.init = init
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Learn from new weights. Under Hebb's rule, y is a teacher with a column for each neuron. Others ignore it."""
        rule = self._rule()
        with all_or_nothing(self):
            rows = self._read_rows(X, reset=True)
            teacher = self._teacher(y, len(rows))
            rng = self._begin(rows, rule, teacher)
            enough = 1 if len(teacher) and not rule.forgetting else AUTO_STEPS
            epochs, self._planned_steps = count_steps(self, len(rows), enough)
            self._learn(rows, rule, teacher, self._planned_steps, self._schedule(epochs), rng if self.shuffle else None)
        return self

    def partial_fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Take one step for each row, in order. The schedule and the running mean carry on from the last call.

        A schedule runs over `epochs` times `steps_per_epoch` steps, 10,000 by default, and then keeps its last value.
        """
        rule, schedule = self._rule(), self._schedule(None)
        with all_or_nothing(self):
            first = not hasattr(self, "components_")
            rows = self._read_rows(X, reset=first)
            teacher = self._teacher(y, len(rows))
            if first:
                self._begin(rows, rule, teacher)
                _, self._planned_steps = count_steps(self, STREAM_EPOCH, STREAM_EPOCH)
            elif self.n_components != len(self.components_):
                raise ParameterError("n_components cannot change between calls. Start again with fit.")
            self._learn(rows, rule, teacher, len(rows), schedule, None)
        warn_if_spent(schedule, self.n_steps_, self._planned_steps)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Each neuron's output for each row, shape (n_rows, n_components)."""
        outputs = map_blocks(lambda block: (block - self.mean_) @ self.components_.T, self._read_rows(X))
        if (activation := self._rule().activation) != LINEAR:
            activate_all(outputs, activation)
        return outputs

    def _rule(self) -> Rule:
        code = RULES[check_choice("rule", self.rule, RULES)]
        activation = ACTIVATIONS[check_choice("activation", self.activation, ACTIVATIONS)]
        forgetting = check_number("forgetting", self.forgetting, high=1)
        if code != HEBB and (forgetting or activation != LINEAR):
            raise ParameterError(
                f"forgetting and activation need rule='hebb'. Under {self.rule!r}, neurons are linear and bound "
                "their own weights."
            )
        if not (is_auto(self.center) or isinstance(self.center, bool | np.bool_)):
            raise ParameterError(f"center must be 'auto', True or False; got {self.center!r}.")
        self_tuning = is_auto(self.learning_rate)
        centred = self_tuning and code != HEBB if is_auto(self.center) else bool(self.center)
        return Rule(code, activation, forgetting, centred, self_tuning)

    def _teacher(self, y: ArrayLike | None, n_rows: int) -> NDArray[np.float64]:
        """A target for each row and neuron, or no rows."""
        n_components = check_count("n_components", self.n_components)
        if y is None or self.rule != "hebb":
            return np.empty((0, n_components))
        targets, _ = read_targets(y, n_rows)
        if targets.shape[1] != n_components:
            raise DataError(
                f"y has {targets.shape[1]} columns, but n_components is {n_components}. "
                "Under rule='hebb', y is the teacher: give it a column for each neuron, or leave it out."
            )
        return targets

    def _begin(self, rows: Rows, rule: Rule, teacher: NDArray) -> np.random.Generator:
        rng, shape = np.random.default_rng(draw_seed(self.random_state)), (self.n_components, rows.shape[1])
        if rule.code != HEBB and shape[0] > shape[1]:
            raise ParameterError(f"n_components must be at most n_features={shape[1]}, the number of columns of X.")
        if is_auto(self.init):
            weights = np.zeros(shape) if len(teacher) else _random_directions(rows, shape, rule, rng)
        elif np.isscalar(self.init):
            weights = np.full(shape, check_number("init, unless 'auto' or an array,", self.init, -math.inf))
        else:
            weights = check_prototypes("init", np.array(self.init, dtype=object, ndmin=2), shape)
        self.components_, self.mean_, self.n_steps_ = weights, np.zeros(shape[1]), 0
        self._energies, self._first_size = np.zeros(shape[0]), float(np.abs(weights).max())
        return rng

    def _schedule(self, epochs: int | None) -> Schedule:
        rate = self.learning_rate
        return Constant(1) if is_auto(rate) else resolve_schedule("learning_rate", rate, epochs, rate=True)

    def _learn(
        self,
        rows: Rows,
        rule: Rule,
        teacher: NDArray,
        n_steps: int,
        schedule: Schedule,
        rng: np.random.Generator | None,
    ) -> None:
        if not self._energies.any():  # they are the only state that is kept in this unit
            self._unit = safe_unit(rows) if rule.self_tuning else 1.0
        weight_unit = self._unit if rule.code == HEBB else 1.0  # Hebb's weights are in the inverse of the rows' units
        weights, mean, energies = self.components_ * weight_unit, self.mean_ / self._unit, self._energies.copy()
        steps = range(self.n_steps_, self.n_steps_ + n_steps)
        for order, rates in runs(rows, steps, self._planned_steps, schedule, rng, len(weights)):
            block = np.divide(rows.take(order), self._unit, dtype=np.float64)
            targets = teacher[order] if len(teacher) else teacher
            take_steps(rule, weights, mean, energies, block, targets, rates, self.n_steps_)
            self.n_steps_ += len(order)
            self._refuse_divergence(weights / weight_unit, rule, feeds_on_itself=not len(teacher))
        if not np.isfinite(energies).all():
            raise DataError("These rows or their outputs are too large beside the earlier ones. Start again with fit.")
        self.components_, self.mean_, self._energies = weights / weight_unit, mean * self._unit, energies
        has_decayed = np.abs(self.components_).max() <= self._first_size / RUNAWAY
        if has_decayed and not len(teacher) and rule.activation in SILENT_AT_0:
            message = "The weights are all but 0, so the neurons are silent. Lower forgetting, or start away from 0."
            warn(message)

    def _refuse_divergence(self, weights: NDArray, rule: Rule, feeds_on_itself: bool) -> None:
        unbounded = feeds_on_itself and rule.activation in (LINEAR, RELU)
        first_size = self._first_size if rule.code == HEBB and self._first_size else max(self._first_size, 1)
        if np.abs(weights).max() < (RUNAWAY * first_size if unbounded else math.inf):
            return
        if unbounded and rule.code == HEBB:
            raise ParameterError(
                f"The weights diverged: under Hebb's rule a {self.activation} neuron's output feeds its own growth, "
                "and forgetting can only swap that for decay. Use rule='oja', activation='tanh', or a teacher y."
            )
        raise ParameterError("The weights diverged: learning_rate is too high for rows this large. Use 'auto'.")

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _check_loaded(self) -> None:
        self._rule()
        n_components, n_features = len(self.components_), self.n_features_in_
        self._check_arrays(components_=(n_components, n_features), mean_=(n_features,), _energies=(n_components,))
        check_count("n_steps_", self.n_steps_, 0)
        check_count("_planned_steps", self._planned_steps)
        check_number("_unit", self._unit, above=True)
        check_number("_first_size", self._first_size)


def _random_directions(rows: Rows, shape: tuple[int, int], rule: Rule, rng: np.random.Generator) -> NDArray[np.float64]:
    """Weights of length 1 or, for Hebb's rule, of the length at which no activation starts out saturated."""
    weights = rng.standard_normal(shape)
    if rule.code != HEBB:
        return np.ascontiguousarray(np.linalg.qr(weights.T).Q.T)
    return weights / (math.hypot(*np.ravel(mean_and_spread(rows))) or 1.0)
