"""Vector quantization: competitive learning in which the winner takes all."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.utils.validation import check_is_fitted

from kohonet.checks import check_choice, check_count
from kohonet.errors import DataError, ParameterError
from kohonet.lattice import MAX_UNITS, Lattice
from kohonet.models.epochs import given_epochs
from kohonet.models.estimator import all_or_nothing
from kohonet.models.online import Callback, OnlineModel, Training
from kohonet.storage.files import PathLike
from kohonet.training.bookmark import Bookmark
from kohonet.training.conscience import Conscience, resolve_conscience
from kohonet.training.initialization import Survey, initial_prototypes
from kohonet.training.kmeans import kmeans_plus_plus, pool_size, train_kmeans
from kohonet.training.learner import Plan
from kohonet.training.online import rate_schedule
from kohonet.training.sources import Source
from kohonet.training.threads import serial_blas

STARTS = ("k-means++", "sample", "uniform", "pca")
USUAL_EPOCHS = 30  # for the progress bar, when convergence decides


class VectorQuantizer(OnlineModel):
    """A codebook of prototypes, of which only the nearest answers and learns. In batch form it is k-means.

    Parameters
    ----------
    n_units : int
    algorithm : {"batch", "online"}
    conscience : {None, "sleep", "potential", "frequency", "desieno"} or an object from `kohonet.training.conscience`
        Online only: a handicap on units that win too often. It plays no part in `predict`.
    prune : bool or "never_won"
        Whether `fit` removes the units that end without a training row, or only those that never won a step.
    init : {"k-means++", "sample", "uniform", "pca"}, float or array of shape (n_units, n_features)
    learning_rate : "auto", float, (start, end), list or schedule
        Online only.
    epochs : "auto" or int
        Passes over the rows. In batch training, "auto" goes on while an epoch's gain is worth its cost.
    steps_per_epoch : int, optional
        Online only: corrections in an epoch, cycling through the rows. One pass by default.
    subsample : "auto" or None
        With "auto", early batch epochs see a sample. With None, all see every row.
    metric : {"euclidean", "cosine", "manhattan", "chebyshev"}
    shuffle : bool
        Online only: whether each pass takes the rows in a new random order.
    n_jobs, device, checkpoint, random_state, verbose
        As for `SOM`.

    Attributes
    ----------
    prototypes_ : array of shape (n_units_, n_features)
    n_units_ : int
        The units that are left after pruning.
    wins_ : array of shape (n_units_,)
        The online steps that each unit has won or, after a batch fit, its training rows.
    labels_ : array of shape (n_rows,)
        The winner of each training row. It is not saved.
    learning_curve_ : array of shape (n_epochs,)
        The mean distance from each epoch's rows to their winners.

    Examples
    --------
    >>> codec = VectorQuantizer(2, init=[[0], [9]]).fit([[0], [1], [10], [11]])
    >>> codec.decode(codec.encode([[2], [8]])).tolist()
    [[0.5], [10.5]]
    """

    def __init__(
        self,
        n_units: int = 8,
        algorithm: str = "batch",
        conscience: str | Conscience | None = None,
        prune: bool | str = True,
        *,
        init: Any = "k-means++",
        learning_rate: Any = "auto",
        epochs: str | int = "auto",
        steps_per_epoch: int | None = None,
        subsample: str | None = "auto",
        metric: str = "euclidean",
        shuffle: bool = True,
        n_jobs: int | None = None,
        device: str = "cpu",
        checkpoint: PathLike | None = None,
        random_state: Any = None,
        verbose: bool | int | None = None,
    ) -> None:
        self.n_units = n_units
        self.algorithm = algorithm
        self.conscience = conscience
        self.prune = prune
        self.init = init
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.steps_per_epoch = steps_per_epoch
        self.subsample = subsample
        self.metric = metric
        self.shuffle = shuffle
        self.n_jobs = n_jobs
        self.device = device
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.verbose = verbose

    @serial_blas()
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, callback: Callback | None = None) -> Self:
        """Train the codebook. `callback(model, epoch)` is called after each epoch, with a model that can be used."""
        if not isinstance(self.prune, bool | np.bool_) and self.prune != "never_won":
            raise ParameterError(f"prune must be True, False or 'never_won'; got {self.prune!r}.")
        with all_or_nothing(self):
            self._finish(self._train(X, sample_weight, callback).source)
        return self

    def answer_and_learn(self, X: Any) -> NDArray[np.int32]:
        """For each row in turn, name the winner, under the conscience if any, and then learn from the row."""
        return self._learn(X)

    def one_hot(self, X: Any, *, sparse: bool = False) -> Any:
        """The layer's output, shape (n_rows, n_units_): 1 at each row's winner. A row with no values is all 0."""
        units = self._winners(X)
        rows = np.flatnonzero(units >= 0)
        output = csr_array((np.ones(len(rows)), (rows, units[rows])), shape=(len(units), self.n_units_))
        return output if sparse else output.toarray()

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The same as `one_hot`."""
        return self.one_hot(X)

    def encode(self, X: Any) -> NDArray[np.unsignedinteger]:
        """Each row's winner, in the smallest integer type that holds every unit's number."""
        units = self._winners(X)
        if units.min() < 0:
            raise DataError(
                f"Row {units.argmin()} (counting from 0) has no values, so it has no code. Drop or fill it."
            )
        return units.astype(np.min_scalar_type(self.n_units_ - 1))

    def decode(self, codes: ArrayLike) -> NDArray[np.float64]:
        """The prototype for each code, on a new last axis."""
        codes, n_units = np.asarray(codes), self.n_units_
        if codes.size and (codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= n_units):
            raise DataError(f"codes must be integers from 0 to {n_units - 1}, as encode gives them.")
        return self.prototypes_.take(codes.astype(np.intp), axis=0)

    def distortion(self, X: Any) -> float:
        """The mean squared distance from a row to its decoded code: the representation error, by its name in coding."""
        return self.representation_error(X)

    def bits_per_vector(self, X: Any = None) -> float:
        """log2 of the number of units or, given rows, the entropy of their codes: what an ideal compressor needs."""
        if X is None:
            return math.log2(self.n_units_)
        counts = np.bincount(self.encode(X))
        shares = counts[counts > 0] / counts.sum()
        return float(shares @ np.log2(1 / shares))

    @property
    def n_units_(self) -> int:
        check_is_fitted(self)
        return len(self.prototypes_)

    @property
    def _n_features_out(self) -> int:
        return self.n_units_

    def _start(self, source: Source, seed: int) -> tuple[Survey, Lattice, NDArray[np.float64]]:
        if check_count("n_units", self.n_units) > MAX_UNITS:
            raise ParameterError(f"n_units must be at most {MAX_UNITS:,}; got {self.n_units:,}.")
        lattice = Lattice((self.n_units,))
        if isinstance(self.init, str) and check_choice("init", self.init, STARTS) == "k-means++":
            survey = Survey(source, seed, self.metric, pool_size(self.n_units, source.shape[1]))
            return survey, lattice, kmeans_plus_plus(survey, self.n_units)
        survey = Survey(source, seed, self.metric)
        return survey, lattice, initial_prototypes(self.init, lattice, survey)

    def _batch_training(self, survey: Survey, lattice: Lattice, start: NDArray, bookmark: Bookmark) -> Training:
        self._refuse_online_settings(conscience=self.conscience)
        n_epochs = given_epochs(self)
        epochs = train_kmeans(survey.source, start, n_epochs, self.metric, self._subsamples(), survey.seed, bookmark)
        return Training(lattice, epochs, np.zeros(n_epochs or USUAL_EPOCHS))

    def _plan(self, lattice: Lattice, epochs: int | None, n_steps: int, head_start: int | None) -> Plan:
        rate = rate_schedule(self.learning_rate, epochs, lattice.n_units, n_steps, head_start)
        return Plan(lattice, rate, metric=self.metric, handicap=resolve_conscience(self.conscience, lattice.n_units))

    def _keep(self, training: Training, prototypes: NDArray[np.float64], errors: list[float]) -> None:
        super()._keep(training, prototypes, errors)
        self.wins_ = self.progress_.wins if self.progress_ else np.zeros(len(prototypes), np.int64)

    def _learn(self, X: Any, sample_weight: Any = None) -> NDArray[np.int32]:
        answers = super()._learn(X, sample_weight)
        self.wins_ = self.progress_.wins  # type: ignore[union-attr]
        return answers

    def _finish(self, source: Source) -> None:
        """Label the rows, count the wins, and remove dead units."""
        labels = source.labels(self.prototypes_, self.metric)
        if isinstance(labels, np.ndarray) or source.weights is not None:
            counted = labels if source.weights is None else np.asarray(labels)[source.weights > 0]
            hits = np.bincount(counted + 1, minlength=self.n_units_ + 1)[1:]
        else:
            hits = source.totals(self.prototypes_, self.metric).hits.round().astype(np.int64)
        self.wins_ = self.progress_.wins if self.progress_ else hits
        alive = (self.wins_ if self.prune == "never_won" else hits) > 0
        if self.prune and alive.any() and not alive.all():
            self.prototypes_, self.wins_ = self.prototypes_[alive], self.wins_[alive]
            self.lattice_ = Lattice((self.n_units_,))
            if self.progress_:
                self.progress_ = replace(self.progress_, wins=self.wins_, credit=self.progress_.credit[alive])
            labels = source.labels(self.prototypes_, self.metric)
        self.labels_ = labels

    def _check_loaded(self) -> None:
        super()._check_loaded()
        if self.wins_.shape != (self.n_units_,):
            raise ValueError("the win counts do not match the units")
