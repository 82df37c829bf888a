"""What the map and the vector quantizer share: fitting epoch by epoch, and learning from a stream."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_choice, check_count, is_auto
from kohonet.errors import DataError, ParameterError
from kohonet.kernels.distances import METRICS
from kohonet.lattice import Lattice
from kohonet.models.base import new_rows, training_rows, training_source
from kohonet.models.epochs import epoch_length, given_epochs, warn_if_spent
from kohonet.models.estimator import all_or_nothing
from kohonet.models.identity import identify_fit
from kohonet.models.prototypes import PrototypeModel
from kohonet.schedules import evaluate_schedule, listed_epochs
from kohonet.storage.checkpoint import Checkpoint
from kohonet.storage.files import PathLike
from kohonet.training.batch import Epoch
from kohonet.training.bookmark import Bookmark
from kohonet.training.codebook import unit_length
from kohonet.training.devices import CPU
from kohonet.training.initialization import Survey
from kohonet.training.learner import Learner, Plan, Progress
from kohonet.training.online import auto_epochs, train_online, usual_steps, working_precision
from kohonet.training.progress import with_progress
from kohonet.training.rows import check_weights
from kohonet.training.sampling import draw_seed
from kohonet.training.search import winners
from kohonet.training.sources import MemorySource, Source
from kohonet.training.threads import serial_blas

Callback = Callable[[Any, int], object]


class Training(NamedTuple):
    """A fit that is ready to run."""

    lattice: Lattice
    epochs: Iterator[Epoch]
    sigmas: NDArray[np.float64]  # at the end of each epoch that is planned
    learner: Learner | None = None


class OnlineModel(PrototypeModel):
    """A prototype model that can take online steps. Subclasses say how it starts and what the step's settings are."""

    algorithm: str
    init: Any
    learning_rate: Any
    epochs: str | int
    steps_per_epoch: int | None
    subsample: str | None
    shuffle: bool
    checkpoint: PathLike | None
    random_state: Any
    verbose: bool | int | None
    lattice_: Lattice
    learning_curve_: NDArray[np.float64]
    progress_: Progress | None

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take one online step for each row, in order. `labels_` then holds these rows' winners.

        The schedules and the random ties carry on from the last call, also after saving and loading, so it does not
        matter how a stream is cut. The first call chooses the start from its own rows.
        """
        self._learn(X, sample_weight)
        return self

    def _start(self, source: Source, seed: int) -> tuple[Survey, Lattice, NDArray[np.float64]]:
        raise NotImplementedError

    def _batch_training(self, survey: Survey, lattice: Lattice, start: NDArray, bookmark: Bookmark) -> Training:
        raise NotImplementedError

    def _plan(self, lattice: Lattice, epochs: int | None, n_steps: int, head_start: int | None) -> Plan:
        """The step's settings. `head_start` is None for a fit, and a number of steps for a stream."""
        raise NotImplementedError

    def _keep(self, training: Training, prototypes: NDArray[np.float64], errors: list[float]) -> None:
        """Become the model that some epochs have made."""
        self.lattice_, self.prototypes_, self.learning_curve_ = training.lattice, prototypes, np.array(errors)
        self.progress_ = training.learner.progress if training.learner else None
        for outdated in ("labels_", "unit_labels_"):
            self.__dict__.pop(outdated, None)

    def _subsamples(self) -> bool:
        return check_choice("subsample", self.subsample, ("auto", None)) is not None

    def _refuse_online_settings(self, **others: Any) -> None:
        rate = None if is_auto(self.learning_rate) else self.learning_rate
        for name, value in {"learning_rate": rate, "steps_per_epoch": self.steps_per_epoch, **others}.items():
            if value is not None:
                raise ParameterError(f"{name} needs algorithm='online'; batch training has no use for it.")

    def _refuse_device(self) -> None:
        if str(self.device) != CPU:
            raise ParameterError(
                f"Online training takes one row at a time, which device {str(self.device)!r} cannot do. "
                "Use device 'cpu', or fit with algorithm='batch'."
            )

    def _train(self, X: Any, sample_weight: Any, callback: Callback | None) -> Survey:
        """Run the epochs of a fit: all of them, or those that its checkpoint lacks."""
        online = check_choice("algorithm", self.algorithm, ("batch", "online")) == "online"
        check_choice("metric", self.metric, METRICS)
        if not (callback is None or callable(callback)):
            raise ParameterError(f"callback must be a function of (model, epoch); got {callback!r}.")
        if online:
            self._refuse_device()
        seed = draw_seed(self.random_state)
        checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint, seed)
        seed = checkpoint.seed if checkpoint and self.random_state is None else seed
        bookmark = checkpoint.bookmark if checkpoint else Bookmark()

        survey, lattice, prototypes = self._start(training_source(self, X, sample_weight), seed)
        training = (self._online_training if online else self._batch_training)(survey, lattice, prototypes, bookmark)
        if checkpoint:
            n_steps = training.learner.origin.n_steps if training.learner else len(training.sigmas)
            checkpoint.claim(identify_fit(self, survey.source, seed, n_steps))
        for epoch in with_progress(training.epochs, max(len(training.sigmas) - len(bookmark.errors), 0), self.verbose):
            prototypes = bookmark.prototypes = epoch.prototypes
            bookmark.errors.append(epoch.error)
            if checkpoint:
                checkpoint.save()
            if callback:
                self._keep(training, prototypes, bookmark.errors)
                callback(self, len(bookmark.errors) - 1)
        self._keep(training, bookmark.resume(prototypes), bookmark.errors)
        return survey

    def _online_training(self, survey: Survey, lattice: Lattice, start: NDArray, bookmark: Bookmark) -> Training:
        source = survey.source
        if not isinstance(source, MemorySource):
            raise DataError(
                "algorithm='online' draws rows at random, so they must be in memory or in a memory map. "
                "Use algorithm='batch', or pass the rows to partial_fit a block at a time."
            )
        n_rows = len(source) if source.weights is None else int(np.count_nonzero(source.weights))
        length = epoch_length(self, n_rows)
        n_epochs = given_epochs(self) or auto_epochs(lattice.n_units, length)
        n_steps = n_epochs * length
        plan = self._plan(lattice, n_epochs, n_steps, None)
        if source.weights is not None and is_auto(self.learning_rate):
            plan = plan._replace(usual_weight=source.weights.sum() / n_rows)
        start = self._online_start(start, survey)
        dtype = working_precision(source, survey, start, plan, n_steps)
        learner = Learner(start, plan, Progress.begin(plan, n_steps, survey.seed), dtype)
        epochs = train_online(learner, source, n_epochs, length, self.shuffle, survey.seed, bookmark)
        sigmas = evaluate_schedule("sigma", plan.sigma, np.arange(length - 1, n_steps, length), n_steps)
        return Training(lattice, epochs, sigmas, learner)

    def _online_start(self, start: NDArray[np.float64], survey: Survey | None) -> NDArray[np.float64]:
        """A few steps do not wipe out the start, as a batch epoch does, so it must not reach beyond the rows."""
        if survey and isinstance(self.init, str) and self.init == "pca":
            start = np.clip(start, survey.rows.min(axis=0), survey.rows.max(axis=0))
        return unit_length(start) if self.metric == "cosine" else start

    def _learn(self, X: Any, sample_weight: Any = None) -> NDArray[np.int32]:
        """Each row's winner at the moment when the row arrived. If this fails, the model stays as it was."""
        with all_or_nothing(self):
            return self._take_steps(X, sample_weight)

    def _take_steps(self, X: Any, sample_weight: Any) -> NDArray[np.int32]:
        check_choice("metric", self.metric, METRICS)
        self._refuse_device()
        fitted = self.__sklearn_is_fitted__()
        rows = new_rows(self, X) if fitted else training_rows(self, X)
        weights = check_weights(sample_weight, len(rows))
        if fitted:
            survey, lattice, prototypes, progress = None, self.lattice_, self.prototypes_, self.progress_
        else:
            source, progress = MemorySource(rows, weights, self.n_jobs), None
            with serial_blas():
                survey, lattice, prototypes = self._start(source, draw_seed(self.random_state))
        if progress is None:
            prototypes, progress = self._online_start(prototypes, survey), self._begin_stream(lattice, fitted)

        plan = self._plan(lattice, given_epochs(self), progress.n_steps, progress.head_start)
        learner = Learner(prototypes, plan, progress)
        answers, _ = learner.learn(rows, np.arange(len(rows)) if weights is None else np.flatnonzero(weights), weights)
        prototypes = learner.prototypes
        labels = winners(rows, prototypes, metric=self.metric, n_jobs=self.n_jobs)
        if not fitted:
            self._keep(Training(lattice, iter(()), np.empty(0)), prototypes, [])
        self.prototypes_, self.progress_, self.labels_ = prototypes, learner.progress, labels
        warn_if_spent(plan.rate, learner.step, progress.n_steps)
        return answers

    def _begin_stream(self, lattice: Lattice, fitted: bool) -> Progress:
        """A fit's schedules have run their course. Prototypes that were handed in skip the default ones' start."""
        after_fit = fitted and len(self.learning_curve_) > 0
        epochs, n_steps = given_epochs(self), usual_steps(lattice.n_units)
        if self.steps_per_epoch is not None:
            length = check_count("steps_per_epoch", self.steps_per_epoch)
            n_steps = length * (epochs or auto_epochs(lattice.n_units, length))
        elif listed_epochs(self.learning_rate, getattr(self, "sigma", None)) and not after_fit:
            raise ParameterError("A value for each epoch needs steps_per_epoch, since a stream has no passes.")
        progress = Progress.begin(self._plan(lattice, epochs, n_steps, 0), n_steps, draw_seed(self.random_state))
        if after_fit:
            return replace(progress, step=n_steps)
        return replace(progress, head_start=n_steps) if fitted else progress

    def _check_loaded(self) -> None:
        super()._check_loaded()
        if self.lattice_.n_units != len(self.prototypes_):
            raise ValueError("the lattice does not match the number of prototypes")
        if self.learning_curve_.ndim != 1:
            raise ValueError("the learning curve is not a list of numbers")
        if self.progress_ is not None:
            self.progress_.check(len(self.prototypes_))
