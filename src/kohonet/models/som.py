"""The self-organizing map."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from kohonet.analysis import quality
from kohonet.checks import check_choice, is_auto
from kohonet.errors import ParameterError, warn
from kohonet.kernels.distances import METRICS
from kohonet.lattice import Lattice
from kohonet.models.epochs import given_epochs
from kohonet.models.estimator import all_or_nothing
from kohonet.models.online import Callback, OnlineModel, Training
from kohonet.neighborhoods import Neighborhood, resolve_neighborhood
from kohonet.storage.files import PathLike
from kohonet.training.batch import auto_epochs, batch_sigmas, train_batch
from kohonet.training.bookmark import Bookmark
from kohonet.training.initialization import Survey, check_prototypes, choose_lattice, initial_prototypes
from kohonet.training.learner import Plan
from kohonet.training.online import rate_schedule, sigma_schedule
from kohonet.training.sources import Source
from kohonet.training.threads import serial_blas


class SOM(OnlineModel):
    """Kohonen's self-organizing map: prototypes on a lattice, trained so that neighbours resemble each other.

    It takes numbers, with NaN for a missing value, and does not scale them. For a table, see `TableMap`.

    Parameters
    ----------
    shape : "auto" or tuple of int
        `(50,)` is a chain, `(20, 30)` a sheet, `(8, 8, 8)` a cube. "auto" is a sheet of about 5 sqrt(n_rows) units,
        1,000 at most, with sides that follow the two leading principal axes.
    topology : {"auto", "hexagonal", "rectangular"}
        "auto" is hexagonal for a sheet, unless it has to wrap an odd number of rows.
    periodic : bool or one bool per axis
        Which axes wrap around, to make a ring, a cylinder or a torus.
    algorithm : {"batch", "online"}
    neighborhood : str or callable
        "gaussian", "bubble", "cut_gaussian", "epanechnikov", "triangle", "mexican_hat" (online only), or a function
        of an array of lattice distances and sigma.
    sigma : "auto", float, (start, end), list or schedule
        The neighbourhood's width; for the bubble, its radius. 0 is winner-take-all. In batch training a pair falls
        geometrically, and in online training linearly. Either end may be "auto": a quarter of the longest side, down
        to 0.5 times the side to the power 0.11.
    learning_rate : "auto", float, (start, end), list or schedule
        Online only. A pair falls linearly, a list has a value for each epoch, and a schedule is a function of
        `(step, n_steps)`, such as those in `kohonet.schedules`.
    epochs : "auto" or int
        Passes over the rows.
    steps_per_epoch : int, optional
        Online only: corrections in an epoch, cycling through the rows. One pass by default.
    subsample : "auto" or None
        With "auto", early batch epochs see a sample that keeps rare groups. With None, all see every row.
    init : {"pca", "sample", "uniform"}, float or array of shape (n_units, n_features)
    metric : {"euclidean", "cosine", "manhattan", "chebyshev"}
    shuffle : bool
        Online only: whether each epoch takes the rows in a new random order.
    n_jobs : int, optional
        Threads; all available cores by default. The result does not depend on it.
    device : {"cpu", "cuda", "cuda:N"}
        Where batch training and the winner search run. A GPU needs the `gpu` extra.
    checkpoint : path, optional
        A file in which `fit` keeps its place after each epoch. If it exists, `fit` goes on from there.
    random_state : int, numpy.random.Generator or None
    verbose : bool, optional
        Whether to show a progress bar. By default it appears on a terminal once a fit has taken two seconds.

    Attributes
    ----------
    prototypes_ : array of shape (n_units, n_features)
        In row-major order of the lattice.
    lattice_ : Lattice
    labels_ : array of shape (n_rows,)
        The winner of each training row. It is not saved.
    sigmas_, learning_curve_ : arrays of shape (n_epochs,)
        Each epoch's sigma, and the mean distance from its rows to their winners.

    Examples
    --------
    >>> som = SOM(shape=(3,), sigma=(1, 0), random_state=0).fit([[0], [1], [10], [11], [20], [21]])
    >>> som.prototypes_.ravel().tolist()
    [0.5, 10.5, 20.5]
    """

    def __init__(
        self,
        shape: str | Sequence[int] = "auto",
        *,
        topology: str = "auto",
        periodic: bool | Sequence[bool] = False,
        algorithm: str = "batch",
        neighborhood: str | Neighborhood = "gaussian",
        sigma: Any = "auto",
        learning_rate: Any = "auto",
        epochs: str | int = "auto",
        steps_per_epoch: int | None = None,
        subsample: str | None = "auto",
        init: Any = "pca",
        metric: str = "euclidean",
        shuffle: bool = True,
        n_jobs: int | None = None,
        device: str = "cpu",
        checkpoint: PathLike | None = None,
        random_state: Any = None,
        verbose: bool | int | None = None,
    ) -> None:
        self.shape = shape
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
        self.device = device
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_prototypes(cls, w: Any, shape: Sequence[int] | None = None, **params: Any) -> Self:
        """A fitted map from an array of shape (n_units, n_features). Without `shape`, it is a chain."""
        prototypes = check_prototypes("w", w)
        som = cls(shape=(len(prototypes),) if shape is None else shape, **params)
        check_choice("metric", som.metric, METRICS)
        som.lattice_ = Lattice(som.shape, som.topology, som.periodic)  # type: ignore[arg-type]
        if som.lattice_.n_units != len(prototypes):
            raise ParameterError(f"shape {shape} has {som.lattice_.n_units} units, but w has {len(prototypes)} rows.")
        som.prototypes_, som.n_features_in_ = prototypes, prototypes.shape[1]
        som.sigmas_, som.learning_curve_, som.progress_ = np.empty(0), np.empty(0), None
        return som

    @serial_blas()
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, callback: Callback | None = None) -> Self:
        """Train the map on an array, memory map, sparse matrix, frame, tensor, or Dask array or frame.

        `callback(model, epoch)` is called after each epoch, with a model that can be used.
        """
        with all_or_nothing(self):
            survey = self._train(X, sample_weight, callback)
            self.labels_ = survey.source.labels(self.prototypes_, self.metric)
        self._warn_if_collapsed(survey)
        return self

    def answer_and_learn(self, X: Any) -> NDArray[np.intp]:
        """The Kohonen function: for each row in turn, give the winner's lattice index and then learn from the row."""
        winners = self._learn(X)
        return self.lattice_.index(winners)

    def transform(self, X: Any) -> NDArray[np.intp]:
        """The lattice index of each row's winner, shape (n_rows, len(shape)): the value of the Kohonen function."""
        winners = self._winners(X)
        return self.lattice_.index(winners)

    def topographic_error(self, X: Any) -> float:
        """The share of rows whose two nearest units do not touch. On a rectangular lattice, diagonals touch."""
        check_is_fitted(self)
        units = self.nearest(X, min(2, self.lattice_.n_units), distances=False).units
        return quality.topographic_error(units, self.lattice_) if units.shape[1] == 2 else 0.0

    def u_matrix(self) -> NDArray[np.float64]:
        """Each prototype's mean distance to those of the units at lattice distance 1, in the lattice's shape."""
        check_is_fitted(self)
        return quality.u_matrix(self.prototypes_, self.lattice_, self.metric)

    def hits(self, X: Any) -> NDArray[np.intp]:
        """How many rows each unit wins, in the lattice's shape."""
        return quality.count_hits(self._winners(X), self.lattice_.n_units).reshape(self.lattice_.shape)

    def _lattice(self, survey: Survey) -> Lattice:
        if is_auto(self.shape):
            return choose_lattice(survey, self.topology, self.periodic)
        return Lattice(self.shape, self.topology, self.periodic)  # type: ignore[arg-type]

    def _start(self, source: Source, seed: int) -> tuple[Survey, Lattice, NDArray[np.float64]]:
        survey = Survey(source, seed, self.metric)
        lattice = self._lattice(survey)
        return survey, lattice, initial_prototypes(self.init, lattice, survey)

    def _batch_training(self, survey: Survey, lattice: Lattice, start: NDArray, bookmark: Bookmark) -> Training:
        self._refuse_online_settings()
        neighborhood = resolve_neighborhood(self.neighborhood)
        sigmas = batch_sigmas(self.sigma, given_epochs(self) or auto_epochs(lattice), lattice, neighborhood)
        epochs = train_batch(
            survey.source,
            start,
            sigmas,
            lattice,
            neighborhood=neighborhood,
            metric=self.metric,
            subsample=self._subsamples(),
            seed=survey.seed,
            restart=lambda: initial_prototypes("pca", lattice, survey),
            bookmark=bookmark,
        )
        return Training(lattice, epochs, sigmas)

    def _plan(self, lattice: Lattice, epochs: int | None, n_steps: int, head_start: int | None) -> Plan:
        neighborhood = resolve_neighborhood(self.neighborhood)
        rate = rate_schedule(self.learning_rate, epochs, lattice.n_units, n_steps, head_start)
        sigma = sigma_schedule(self.sigma, epochs, lattice, neighborhood, n_steps, head_start)
        return Plan(lattice, rate, sigma, neighborhood, self.metric)

    def _keep(self, training: Training, prototypes: NDArray[np.float64], errors: list[float]) -> None:
        super()._keep(training, prototypes, errors)
        self.sigmas_ = training.sigmas[: len(errors)]

    def _warn_if_collapsed(self, survey: Survey) -> None:
        if self.lattice_.n_units == 1 or not survey.varies:
            return
        on_one_point = (self.prototypes_ == self.prototypes_[0]).all()
        in_one_unit = isinstance(self.labels_, np.ndarray) and (self.labels_ == self.labels_[0]).all()
        if on_one_point or in_one_unit:
            message = "The map collapsed: one unit wins every row. Try the default init and sigma."
            warn(message)

    @property
    def _n_features_out(self) -> int:
        return self.lattice_.ndim

    def _check_loaded(self) -> None:
        super()._check_loaded()
        if self.sigmas_.shape != self.learning_curve_.shape:
            raise ValueError("the learning curve does not match the sigmas")
