"""Radial basis function networks."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin

from kohonet.checks import check_choice, check_count, check_number, is_auto
from kohonet.errors import ParameterError
from kohonet.models.estimator import RowEstimator, all_or_nothing
from kohonet.models.quantizer import VectorQuantizer
from kohonet.models.targets import read_complete_labels, read_targets
from kohonet.training.blocks import map_blocks
from kohonet.training.initialization import check_prototypes
from kohonet.training.radial import RadialUnits, answer, choose_widths, gather_moments, refine
from kohonet.training.ridge import Validation, validate
from kohonet.training.rows import Rows
from kohonet.training.sampling import draw_seed
from kohonet.training.scaling import SCALES, are_alike, inverse, mean_and_spread
from kohonet.training.threads import serial_blas

Array = NDArray[np.float64]

MAX_UNITS, MAX_AUTO_UNITS = 4000, 400
SAMPLE_ROWS, VALIDATION_ROWS = 12_000, 4000
REFINEMENTS = 50


class RBFNetwork(RowEstimator):
    """The base of RBFRegressor and RBFClassifier."""

    def __init__(
        self,
        n_units: str | int = "auto",
        *,
        algorithm: str = "batch",
        centers: ArrayLike | None = None,
        width: Any = "auto",
        ridge: str | float = "auto",
        refine: bool | int = False,
        scale: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_units = n_units
        self.algorithm = algorithm
        self.centers = centers
        self.width = width
        self.ridge = ridge
        self.refine = refine
        self.scale = scale
        self.n_jobs = n_jobs
        self.random_state = random_state

    def activations(self, X: Any) -> Array:
        """Each radial unit's output for each row, shape (n_rows, n_units)."""
        rows = self._read_rows(X)
        return map_blocks(self._units(), rows)

    @serial_blas()
    def _fit(self, rows: Rows, targets_at: Callable[[Any], Array]) -> tuple[Array, Array]:
        """Fit both layers. Returns the targets of the rows that served for validation, and their left-out answers."""
        check_choice("algorithm", self.algorithm, ("batch", "online"))
        ridge = None if is_auto(self.ridge) else check_number("ridge", self.ridge)
        is_flag = isinstance(self.refine, bool | np.bool_)
        max_iter = REFINEMENTS * int(self.refine) if is_flag else check_count("refine", self.refine, 0)
        seed = draw_seed(self.random_state)
        numbers = np.random.default_rng(seed).choice(len(rows), min(len(rows), SAMPLE_ROWS), replace=False)
        sample, targets = rows.take(numbers).astype(np.float64), targets_at(numbers)
        n_units = self._count_units(len(rows))
        few = slice(max(VALIDATION_ROWS, 2 * n_units))

        def attempt(factors: Array) -> tuple[RadialUnits, Validation]:
            centres = self._centres(sample, factors, n_units, seed)
            if is_auto(self.width):
                return choose_widths(centres, factors, sample[few], targets[few], ridge)
            units = RadialUnits(centres, self._given_widths(len(centres)), factors)
            return units, validate(units(sample[few]), targets[few], ridge)

        units, validation = min(map(attempt, self._scalings(rows)), key=lambda outcome: outcome[1].error)
        if max_iter:
            units = refine(units, sample, targets, validation.ridge, max_iter)
        weights, self.intercept_ = gather_moments(units, rows, targets_at, self.n_jobs).solve(validation.ridge)
        self.centers_, self.widths_, self.factors_ = units.centres, units.widths, units.factors
        self.coef_, self.ridge_ = np.ascontiguousarray(weights.T), validation.ridge
        return targets[few], targets[few] - validation.residuals

    def _scalings(self, rows: Rows) -> list[Array]:
        """The factors for the columns that are worth trying."""
        scale = check_choice("scale", self.scale, SCALES)
        if scale == "none" or (scale == "auto" and not is_auto(self.width)):
            return [np.ones(rows.shape[1])]
        spread = mean_and_spread(rows)[1]
        return [inverse(spread)] if are_alike(spread) or scale == "standard" else [inverse(spread), np.sign(spread)]

    def _count_units(self, n_rows: int) -> int:
        if self.centers is not None:
            n_units = len(check_prototypes("centers", self.centers))
        elif is_auto(self.n_units):
            n_units = min(math.ceil(5 * math.sqrt(n_rows)), MAX_AUTO_UNITS)
        else:
            n_units = check_count("n_units", self.n_units)
        if n_units > MAX_UNITS:
            raise ParameterError(f"n_units, or the number of centers, must be at most {MAX_UNITS:,}; got {n_units:,}.")
        return n_units

    def _centres(self, sample: Array, factors: Array, n_units: int, seed: int) -> Array:
        if self.centers is not None:
            return check_prototypes("centers", self.centers, (n_units, sample.shape[1]))
        if n_units >= len(sample):
            return np.unique(sample, axis=0)
        quantizer = VectorQuantizer(n_units, algorithm=self.algorithm, n_jobs=self.n_jobs, random_state=seed)
        return sample[0] + quantizer.fit((sample - sample[0]) * factors).prototypes_ * inverse(factors)

    def _given_widths(self, n_units: int) -> Array:
        widths = [check_number("width", each, above=True) for each in np.ravel(self.width).tolist()]
        if len(widths) not in (1, n_units):
            raise ParameterError(f"width must be one number, or one for each of {n_units} units; got {len(widths)}.")
        return np.full(n_units, widths)

    def _units(self) -> RadialUnits:
        return RadialUnits(self.centers_, self.widths_, self.factors_)

    @serial_blas()
    def _outputs(self, X: Any) -> Array:
        rows = self._read_rows(X)
        return answer(self._units(), rows, self.coef_.T, self.n_jobs) + self.intercept_

    def _check_loaded(self) -> None:
        n_outputs, n_units, n_features = len(self.intercept_), len(self.widths_), self.n_features_in_
        self._check_arrays(centers_=(n_units, n_features), widths_=(n_units,), factors_=(n_features,))
        self._check_arrays(coef_=(n_outputs, n_units), intercept_=(n_outputs,))
        if self.coef_.size == 0 or self.widths_.min() <= 0:
            raise ValueError("the radial units are missing, or have no width")


class RBFRegressor(MultiOutputMixin, RegressorMixin, RBFNetwork):
    """A layer of Gaussian units, exp(-|x - c|^2 / (2 width^2)), and a linear output layer. y may have several columns.

    Parameters
    ----------
    n_units : "auto" or int
        At most 4,000, and at most one for each distinct row. "auto" is 5 sqrt(n_rows), up to 400.
    algorithm : {"batch", "online"}
        How `VectorQuantizer` finds the centres: by k-means, or by the winner-take-all rule.
    centers : array of shape (n_units, n_features), optional
        Your own centres, in place of the quantizer's.
    width : "auto", float or array of shape (n_units,)
        "auto" is the shared width with the least leave-one-out error.
    ridge : "auto" or float
        The penalty on the output layer's squared weights, chosen likewise. 0 is plain least squares.
    refine : bool or int
        Iterations of gradient descent (L-BFGS) on centres and widths; True is 50. A fifth of the rows is held out
        from it, and says which iteration to keep: none, unless the gain is clear.
    scale : {"auto", "standard", "none"}
        Whether distances are in each column's standard deviations. "auto" takes whichever validates better or, if
        `width` is given, "none".
    n_jobs : int, optional
        Threads; all available cores by default. The result does not depend on it.
    random_state : int, numpy.random.Generator or None

    Attributes
    ----------
    centers_ : array of shape (n_units, n_features)
        In the units of X.
    widths_ : array of shape (n_units,)
    factors_ : array of shape (n_features,)
        What each column is multiplied by before distances are taken.
    coef_ : array of shape (n_outputs, n_units)
    intercept_ : array of shape (n_outputs,)
    ridge_ : float

    Examples
    --------
    >>> X = np.linspace(0, 6, 100)[:, None]
    >>> RBFRegressor(10, random_state=0).fit(X, np.sin(X[:, 0])).predict([[np.pi / 2]]).round(2).tolist()
    [1.0]
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Place the units, choose their width, and solve the output layer."""
        with all_or_nothing(self):
            rows = self._read_rows(X, reset=True)
            targets, self._flat_target = read_targets(y, len(rows))
            mean, spread = mean_and_spread(Rows(targets))
            self._fit(rows, lambda numbers: (targets[numbers] - mean) * inverse(spread))
            self.coef_, self.intercept_ = self.coef_ * spread[:, None], mean + self.intercept_ * spread
        return self

    def predict(self, X: Any) -> Array:
        """The network's outputs. Far from every centre they fall back to `intercept_`."""
        outputs = self._outputs(X)
        return outputs[:, 0] if self._flat_target else outputs


class RBFClassifier(ClassifierMixin, RBFNetwork):
    """An RBF network with an output for each class, fitted to 1 for the class's rows and 0 for the others.

    It has the parameters and attributes of `RBFRegressor`, and `classes_`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "differ", "differ", "same"]
    >>> RBFClassifier(centers=[[0, 0], [1, 1]], width=0.7, ridge=0).fit(X, y).predict(X).tolist()
    ['same', 'differ', 'differ', 'same']
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Place the units, choose their width, solve the output layer, and calibrate its probabilities."""
        with all_or_nothing(self):
            rows = self._read_rows(X, reset=True)
            self.classes_, codes = read_complete_labels(y, len(rows))
            places = np.arange(len(self.classes_))
            self._sharpness = _calibrate(*self._fit(rows, lambda numbers: 1.0 * (codes[numbers, None] == places)))
        return self

    def predict(self, X: Any) -> NDArray:
        """The class with the highest output."""
        places = self._outputs(X).argmax(axis=1)
        return self.classes_[places]

    def decision_function(self, X: Any) -> Array:
        """Each class's output; for two classes, the second's minus the first's."""
        outputs = self._outputs(X)
        return outputs[:, 1] - outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict_proba(self, X: Any) -> Array:
        """The softmax of the outputs, made as sharp as their leave-one-out values bear out."""
        return softmax(self._outputs(X) * self._sharpness, axis=1)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        check_number("_sharpness", self._sharpness, above=True)
        self._check_classes(len(self.intercept_))


def _calibrate(one_hot: Array, outputs: Array) -> float:
    """The factor that gives the outputs' softmax the least log loss. One imagined error keeps it finite."""
    wanted = (len(one_hot) * one_hot + 1 / one_hot.shape[1]) / (len(one_hot) + 1)

    def loss(sharpness: float) -> float:
        return -float(np.vdot(wanted, log_softmax(sharpness * outputs, axis=1)))

    return float(minimize_scalar(loss, bounds=(0.1, 100), options={"xatol": 0.01}).x)
