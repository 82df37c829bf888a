"""Generalized learning vector quantization, with relevance learning."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from kohonet.checks import check_choice, check_count, check_number, is_auto
from kohonet.errors import ParameterError
from kohonet.kernels.glvq import ACTIVATIONS
from kohonet.models.estimator import all_or_nothing
from kohonet.models.labelled_prototypes import LabelledPrototypes
from kohonet.training.blocks import map_blocks
from kohonet.training.codebook import leading_axes
from kohonet.training.glvq import Objective, minimise, project
from kohonet.training.sampling import draw_seed
from kohonet.training.scaling import inverse, mean_and_spread
from kohonet.training.threads import serial_blas

STEEPNESS = {"sigmoid": 15, "swish": 2}
MAX_AUTO_COMPONENTS = 100
AXES_SAMPLE = 2000


class GLVQ(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LabelledPrototypes):
    """Generalized LVQ: a nearest-prototype classifier that minimises a smooth measure of its errors by L-BFGS.

    The cost is the mean of f(mu), where mu = (a - b) / (a + b) for a row's squared distances a to the nearest
    prototype of its class and b to the nearest of any other. The distance itself can be learned too.

    Parameters
    ----------
    prototypes_per_class : int
        A class with fewer distinct rows gets one prototype for each.
    relevance : {None, "diagonal", "matrix"}
        None is the Euclidean distance. "diagonal" learns a weight for each column (GRLVQ), and "matrix" a linear
        projection (GMLVQ).
    n_components : int, optional
        "matrix" only: its rank, by default the number of columns, up to 100.
    activation : {"sigmoid", "swish", "identity"}
        f(mu): s(mu), mu s(mu) or mu, where s(mu) = 1 / (1 + exp(-steepness mu)). Swish suits classes that lie apart;
        where they overlap, it draws rival prototypes onto each other.
    steepness : "auto" or float
        The higher it is, the more only rows near a border count. "auto" is 15 for the sigmoid and 2 for swish.
    max_iter : int
    tol : float
        L-BFGS stops when an iteration lowers the cost by less than this.
    scale : {"auto", "standard", "none"}
        As for `LVQ`, but with `relevance`, "auto" always starts from standardised columns.
    init : {"kmeans", "sample"}, array or (array, labels)
        As for `LVQ`.
    n_jobs : int, optional
        Threads; all available cores by default. The result does not depend on it.
    random_state : int, numpy.random.Generator or None

    Attributes
    ----------
    prototypes_ : array of shape (n_prototypes, n_features)
        In the units of X.
    prototype_labels_ : array of shape (n_prototypes,)
    classes_ : array of shape (n_classes,)
    projection_ : array of shape (n_features,) or (n_components, n_features)
        What `transform` applies: a factor for each column or, for "matrix", axes in falling order of relevance.
    feature_relevances_ : array of shape (n_features,)
        Each column's weight in the distance, per unit of its variance if it was standardised. They sum to 1.
    n_iter_ : int

    References
    ----------
    Sato and Yamada, "Generalized learning vector quantization", 1995.
    Schneider, Biehl and Hammer, "Adaptive relevance matrices in learning vector quantization", 2009.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> model = GLVQ(1, relevance="diagonal", random_state=0).fit(X, X[:, 1] > 0)
    >>> int(model.feature_relevances_.argmax())
    1
    """

    def __init__(
        self,
        prototypes_per_class: int = 4,
        relevance: str | None = None,
        *,
        n_components: int | None = None,
        activation: str = "sigmoid",
        steepness: float | str = "auto",
        max_iter: int = 100,
        tol: float = 1e-5,
        scale: str = "auto",
        init: Any = "kmeans",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.relevance = relevance
        self.n_components = n_components
        self.activation = activation
        self.steepness = steepness
        self.max_iter = max_iter
        self.tol = tol
        self.scale = scale
        self.init = init
        self.n_jobs = n_jobs
        self.random_state = random_state

    @serial_blas()
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Start the prototypes, and move them and the metric to a minimum of the cost."""
        check_choice("relevance", self.relevance, (None, "diagonal", "matrix"))
        limits = check_count("max_iter", self.max_iter), check_number("tol", self.tol)
        activation = self._activation()
        with all_or_nothing(self):
            rows = self._read_rows(X, reset=True)
            codes = self._read_classes(y, len(rows))
            self._class_sizes = np.bincount(codes, minlength=len(self.classes_))
            centre, spread = mean_and_spread(rows)
            scales = inverse(spread) if self.relevance and is_auto(self.scale) else self._column_factors(rows, codes)
            factors = scales / (math.hypot(*spread * scales) or 1)  # at a total variance of 1, L-BFGS always acts alike
            start, self._owners = self._start(rows, codes, factors, np.random.default_rng(draw_seed(self.random_state)))
            if lacking := np.delete(self.classes_, self._owners).tolist():
                raise ParameterError(f"init has no prototype of class {lacking[0]!r}, and GLVQ needs one of each.")

            objective = Objective(rows, codes, centre, factors, self._owners, *activation, self.n_jobs)
            first = (start - centre) * factors
            last, learned, self.n_iter_ = first, self._first_projection(objective), 0
            if len(self.classes_) > 1:
                last, learned, self.n_iter_ = minimise(objective, first, learned, *limits)
            self.prototypes_ = start + (last - first) * inverse(factors)
            if self.relevance and factors.any():
                learned = _tidy(learned * (factors > 0))
                self.projection_ = learned * factors
                self.feature_relevances_ = np.square(np.atleast_2d(learned)).sum(axis=0)
            else:
                self.projection_ = learned if self.relevance else scales
                self.feature_relevances_ = np.full(len(factors), 1 / len(factors))
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The rows in the learned space, where the model's distance is the Euclidean one."""
        return map_blocks(lambda block: project(block, self.projection_), self._read_rows(X))

    def _activation(self) -> tuple[int, float]:
        name = check_choice("activation", self.activation, ACTIVATIONS)
        given = STEEPNESS.get(name, 1) if is_auto(self.steepness) else self.steepness
        return ACTIVATIONS[name], check_number("steepness", given, above=True)

    def _first_projection(self, objective: Objective) -> NDArray[np.float64]:
        """The identity, or as much of it as the leading principal axes span."""
        n_rows, n_features = objective.rows.shape
        if self.relevance != "matrix":
            return np.ones(0 if self.relevance is None else n_features)
        rank = min(n_features, MAX_AUTO_COMPONENTS) if self.n_components is None else self.n_components
        if check_count("n_components", rank) > n_features:
            raise ParameterError(f"n_components must be at most the number of columns, {n_features}; got {rank}.")
        projection = np.eye(rank, n_features)
        if rank < n_features:
            sample = objective.rows.take(np.arange(0, n_rows, math.ceil(n_rows / AXES_SAMPLE)))
            axes, _ = leading_axes((sample - objective.centre) * objective.factors, rank)
            projection[: len(axes)] = axes
        return projection

    @property
    def _n_features_out(self) -> int:
        return len(self.projection_)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        n_axes, n_features = self.projection_.shape[:-1][:1], self.n_features_in_
        self._check_arrays(projection_=(*n_axes, n_features), feature_relevances_=(n_features,))


def _tidy(projection: NDArray[np.float64]) -> NDArray[np.float64]:
    """The same metric, at trace 1: as positive factors, or as its principal axes."""
    if projection.ndim == 1:
        return np.abs(projection) / np.linalg.norm(projection)
    _, lengths, axes = np.linalg.svd(projection, full_matrices=False)
    signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
    return axes * (signs * lengths / np.linalg.norm(lengths))[:, None]
