"""Generalized learning vector quantization, with relevance learning."""

import math
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from kohonet.checks import check_choice, check_count, check_number, is_auto
from kohonet.errors import ParameterError
from kohonet.kernels.glvq import ACTIVATIONS
from kohonet.models.labelled_prototypes import LabelledPrototypes
from kohonet.models.supervision import all_or_nothing, check_stored, read_complete_labels, read_rows
from kohonet.training.codebook import leading_axes
from kohonet.training.glvq import Objective, minimise, project
from kohonet.training.rows import Rows
from kohonet.training.sampling import draw_seed
from kohonet.training.scaling import inverse, mean_and_spread
from kohonet.training.threads import serial_blas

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
        None is the Euclidean distance on the columns as they are. "diagonal" learns a weight for each column (GRLVQ),
        and "matrix" a linear projection (GMLVQ). Both start from standardised columns.
    n_components : int, optional
        "matrix" only: its rank, by default the number of columns, up to 100.
    activation : {"swish", "sigmoid", "identity"}
        f(mu): mu s(mu), s(mu) or mu, where s(mu) = 1 / (1 + exp(-steepness mu)).
    steepness : "auto" or float
        The higher it is, the more only rows near a border count. "auto" is 12 for the sigmoid and 4 for swish, or 2
        if relevances are learned.
    max_iter : int
    tol : float
        L-BFGS stops when an iteration lowers the cost by less than this.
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
        Each column's weight in the distance, per unit of its variance where that is learned. They sum to 1.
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

    _stored: ClassVar[tuple[str, ...]] = (
        *("prototypes_", "classes_", "projection_", "feature_relevances_", "n_iter_"),
        *("_owners", "_class_sizes"),
    )

    def __init__(
        self,
        prototypes_per_class: int = 4,
        relevance: str | None = None,
        *,
        n_components: int | None = None,
        activation: str = "swish",
        steepness: float | str = "auto",
        max_iter: int = 100,
        tol: float = 1e-5,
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
        self.init = init
        self.n_jobs = n_jobs
        self.random_state = random_state

    @serial_blas()
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Start the prototypes, and move them and the metric to a minimum of the cost."""
        relevance = check_choice("relevance", self.relevance, (None, "diagonal", "matrix"))
        limits = check_count("max_iter", self.max_iter), check_number("tol", self.tol)
        activation = self._activation()
        with all_or_nothing(self):
            rows = read_rows(self, X, reset=True)
            self.classes_, codes = read_complete_labels(y, len(rows))
            self._class_sizes = np.bincount(codes)
            rng = np.random.default_rng(draw_seed(self.random_state))
            centre, factors = _scaling(rows, by_column=relevance is not None)
            start, self._owners = self._start(rows, codes, rng, factors)
            for label in np.delete(self.classes_, self._owners).tolist()[:1]:
                raise ParameterError(f"init has no prototype of class {label!r}, and GLVQ needs one of each.")

            objective = Objective(rows, codes, centre, factors, self._owners, *activation, self.n_jobs)
            first = (start - centre) * factors
            last, projection, self.n_iter_ = first, self._first_projection(objective), 0
            if len(self.classes_) > 1:
                last, projection, self.n_iter_ = minimise(objective, first, projection, *limits)
            self.prototypes_ = start + (last - first) * inverse(factors)
            self._set_metric(projection, factors)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The rows in the learned space, where the model's distance is the Euclidean one."""
        rows = self._new_rows(X)
        return np.vstack([project(block, self.projection_) for _, block in rows.blocks()])

    def _activation(self) -> tuple[int, float]:
        name = check_choice("activation", self.activation, ACTIVATIONS)
        # Swish rewards no margin beyond 1.28 / steepness, so a steep one would leave useless columns some weight.
        usual = 12 if name == "sigmoid" else 2 if self.relevance else 4
        given = usual if is_auto(self.steepness) else self.steepness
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

    def _set_metric(self, projection: NDArray[np.float64], factors: NDArray[np.float64]) -> None:
        """Scale the projection to trace 1, turn it to its principal axes, and fold the columns' scaling into it."""
        if projection.size == 0 or not factors.any():
            self.projection_ = projection if projection.size else np.ones(len(factors))
            self.feature_relevances_ = np.full(len(factors), 1 / len(factors))
            return
        projection = projection * (factors > 0)
        if projection.ndim == 1:
            projection = np.abs(projection)
        else:
            _, lengths, axes = np.linalg.svd(projection, full_matrices=False)
            signs = np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])
            projection = axes * (signs * lengths)[:, None]
        projection /= np.linalg.norm(projection)
        self.feature_relevances_ = np.square(np.atleast_2d(projection)).sum(axis=0)
        self.projection_ = projection * factors

    def _new_rows(self, X: Any) -> Rows:
        return read_rows(self, X)

    def _project(self, points: NDArray) -> NDArray:
        is_identity = self.projection_.ndim == 1 and (self.projection_ == 1).all()
        return points if is_identity else project(points, self.projection_)

    @property
    def _n_features_out(self) -> int:
        return len(self.projection_)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        shape = (*self.projection_.shape[:-1][:1], self.n_features_in_)
        check_stored(self, projection_=shape, feature_relevances_=(self.n_features_in_,))


def _scaling(rows: Rows, by_column: bool) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The centre, and factors that give the rows a total variance of 1. L-BFGS then acts alike at any scale."""
    centre, spread = mean_and_spread(rows)
    if by_column:
        return centre, inverse(spread * math.sqrt(np.count_nonzero(spread)))
    return centre, np.full(len(centre), 1 / (math.hypot(*spread) or 1))
