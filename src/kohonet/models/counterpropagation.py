"""Counter-propagation: a map with an output layer."""

import inspect
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin

from kohonet.checks import check_number, is_auto
from kohonet.errors import ParameterError
from kohonet.models.estimator import RowEstimator, all_or_nothing
from kohonet.models.som import SOM
from kohonet.models.targets import read_labels, read_targets
from kohonet.training.blocks import map_blocks
from kohonet.training.initialization import check_prototypes
from kohonet.training.output_layer import OutputLayer, Outstar, with_targets
from kohonet.training.rows import Rows
from kohonet.training.scaling import column_factors

TARGET_WEIGHT = 0.3
MAX_AUTO_COPY = 1 << 24  # numbers, in the rows and their targets together
LAST_SIGMA = 0.3  # below a map's usual: units that sit among their own rows predict better than smooth ones


class CounterPropagation(RowEstimator):
    """The base of SOMClassifier and SOMRegressor."""

    _takes_gaps = True
    output_layer_: OutputLayer

    def __init__(
        self,
        shape: str | Sequence[int] = "auto",
        *,
        smoothing: float | str = "auto",
        target_weight: float | str = "auto",
        unlabelled: Any = None,
        scale: str = "auto",
        topology: str = "auto",
        periodic: bool | Sequence[bool] = False,
        algorithm: str = "batch",
        neighborhood: Any = "gaussian",
        sigma: Any = "auto",
        learning_rate: Any = "auto",
        epochs: str | int = "auto",
        steps_per_epoch: int | None = None,
        subsample: str | None = "auto",
        init: Any = "pca",
        metric: str = "euclidean",
        shuffle: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.shape = shape
        self.smoothing = smoothing
        self.target_weight = target_weight
        self.unlabelled = unlabelled
        self.scale = scale
        self.topology = topology
        self.periodic = periodic
        self.algorithm = algorithm
        self.neighborhood = neighborhood
        self.sigma = sigma
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.steps_per_epoch = steps_per_epoch
        self.subsample = subsample
        self.init = init
        self.metric = metric
        self.shuffle = shuffle
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit_map(self, rows: Rows, targets: NDArray, n_outputs: int) -> Outstar:
        """`targets` holds class codes, or a column for each output."""
        if not is_auto(self.smoothing):
            check_number("smoothing", self.smoothing)
        self.factors_ = column_factors(self.scale, rows, targets if isinstance(self.init, str) else None, self.metric)
        rows = self._scaled(rows)
        settings = {name: getattr(self, name) for name in inspect.signature(SOM).parameters if hasattr(self, name)}
        if not np.isscalar(self.init) and self.scale == "standard":
            settings["init"] = check_prototypes("init", self.init, (len(self.init), rows.shape[1])) * self.factors_
        if is_auto(self.sigma) and (self.algorithm, self.neighborhood) == ("batch", "gaussian"):
            settings["sigma"] = ("auto", LAST_SIGMA)
        if weight := self._target_weight(len(rows) * (rows.shape[1] + n_outputs)):
            if targets.ndim == 1:
                targets = np.where(targets[:, None] < 0, np.nan, targets[:, None] == np.arange(n_outputs))
            joint = SOM(**settings).fit(with_targets(rows, targets, weight))
            settings |= {"shape": joint.lattice_.shape, "topology": joint.lattice_.topology}
            self.som_ = SOM.from_prototypes(joint.prototypes_[:, : rows.shape[1]], **settings)
            self.som_.labels_ = self.som_.predict(rows)
        else:
            self.som_ = SOM(**settings).fit(rows)
        return Outstar(self.som_.prototypes_, self.som_.labels_, self.metric, self.smoothing)

    def _target_weight(self, n_numbers: int) -> float:
        possible = self.metric == "euclidean" and np.isscalar(self.init)
        if is_auto(self.target_weight):
            return TARGET_WEIGHT if possible and n_numbers <= MAX_AUTO_COPY else 0.0
        if check_number("target_weight", self.target_weight) and not possible:
            raise ParameterError("A target_weight above 0 needs metric='euclidean', and an init that is not an array.")
        return float(self.target_weight)

    def _scaled(self, rows: Rows) -> Rows:
        return rows if (self.factors_ == 1).all() else Rows(map_blocks(lambda block: block * self.factors_, rows))

    def _winners(self, X: Any) -> NDArray[np.int32]:
        return map_blocks(lambda block: self.som_.predict(self._scaled(Rows(block))), self._read_rows(X))

    def _check_loaded(self) -> None:
        self._check_arrays(factors_=(self.n_features_in_,))
        if self.som_.prototypes_.shape != (len(self.output_layer_.values), self.n_features_in_):
            raise ValueError("the map does not match the inputs and the output layer")


class SOMClassifier(ClassifierMixin, CounterPropagation):
    """A self-organizing map whose units answer with the shares of the classes among their rows.

    Every row trains the map, and those with a label train the output layer. X may have gaps.

    Parameters
    ----------
    shape : "auto" or tuple of int
    smoothing : "auto" or float
        How many rows' worth of the nearest units' answer joins a unit's own. 0 gives the textbook's cell means, and
        "auto" the least leave-one-out error. A unit with no labelled rows answers as the nearest units do.
    target_weight : "auto" or float
        How much the targets count while the map trains, as their spread over that of X. 0 leaves the map
        unsupervised. "auto" is 0.3; or 0 for another metric, an array as `init`, or more than 16 million numbers.
    unlabelled : label, optional
        A value of y, such as -1, that marks a row without a label. None and NaN always do.
    scale : {"auto", "standard", "none"}
        Whether the map sees each column in its standard deviations. "auto" does so if that brings rows with the same
        target clearly closer together, and `init` is a name.
    topology, periodic, algorithm, neighborhood, sigma, learning_rate, epochs, steps_per_epoch, subsample, init, \
    metric, shuffle, n_jobs, random_state
        As for `SOM`, but the default Gaussian narrows further, to a sigma of 0.3.

    Attributes
    ----------
    som_ : SOM
        The map of `X * factors_`.
    factors_ : array of shape (n_features,)
    classes_ : array of shape (n_classes,)
    output_layer_ : OutputLayer
        Its `values` are each unit's class probabilities, shape (n_units, n_classes).

    Examples
    --------
    >>> model = SOMClassifier(random_state=0).fit([[0], [1], [9], [10]], ["low", None, None, "high"])
    >>> model.predict([[2], [8]]).tolist()
    ['low', 'high']
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train the map, and then its output layer."""
        with all_or_nothing(self):
            rows = self._read_rows(X, reset=True)
            self.classes_, codes = read_labels(y, len(rows), self.unlabelled)
            n_classes = len(self.classes_)
            self.output_layer_ = self._fit_map(rows, codes, n_classes).for_classes(codes, n_classes)
        return self

    def predict(self, X: Any) -> NDArray:
        """Each row's most probable class. A row with no values at all gets the commonest."""
        winners = self._winners(X)
        return self.classes_[self.output_layer_.likeliest(winners)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each class, shape (n_rows, n_classes)."""
        winners = self._winners(X)
        return self.output_layer_.answer(winners)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        self._check_classes(len(self.output_layer_.overall))


class SOMRegressor(MultiOutputMixin, RegressorMixin, CounterPropagation):
    """A self-organizing map whose units answer with the mean target of their rows.

    y may have several columns, and NaN where a row has no target. The parameters are those of `SOMClassifier`.

    Attributes
    ----------
    som_ : SOM
        The map of `X * factors_`.
    factors_ : array of shape (n_features,)
    output_layer_ : OutputLayer
        Its `values` are each unit's answer, shape (n_units, n_outputs).

    Examples
    --------
    >>> model = SOMRegressor((2,), sigma=0, smoothing=0).fit([[0], [1], [9], [10]], [10, 20, 70, 90])
    >>> model.predict([[2], [8]]).tolist()
    [15.0, 80.0]
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train the map, and then its output layer."""
        with all_or_nothing(self):
            rows = self._read_rows(X, reset=True)
            targets, self._flat_target = read_targets(y, len(rows), gaps=True)
            if self.unlabelled is not None:
                targets = np.where(targets == check_number("unlabelled", self.unlabelled, -math.inf), np.nan, targets)
            self.output_layer_ = self._fit_map(rows, targets, targets.shape[1]).for_numbers(targets)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The answer of each row's winner. A row with no values at all gets the mean target."""
        winners = self._winners(X)
        answers = self.output_layer_.answer(winners)
        return answers[:, 0] if self._flat_target else answers
