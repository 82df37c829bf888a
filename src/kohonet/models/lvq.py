"""Kohonen's learning vector quantization."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from kohonet.checks import check_choice, check_count, check_number, is_auto
from kohonet.errors import DataError
from kohonet.kernels.lvq import RULES, Rule
from kohonet.models.labelled_prototypes import LabelledPrototypes
from kohonet.models.supervision import all_or_nothing, check_stored, places_among, read_complete_labels, read_rows
from kohonet.schedules import Constant, Exponential, Linear, Schedule, resolve_schedule
from kohonet.training.course import count_steps, runs
from kohonet.training.lvq import class_starts, train_lvq
from kohonet.training.rows import Rows
from kohonet.training.sampling import draw_seed

STREAM_EPOCH = 10_000
STREAM_RATE = Linear(0.05, 0.005)
OLVQ_RATE = Constant(0.3)
FIT_PLANS: dict[str, tuple[int, Schedule]] = {  # steps for each prototype, and the rate
    "lvq1": (300, Linear(0.1)),
    "olvq1": (40, OLVQ_RATE),
    "lvq2.1": (300, Linear(0.1)),
    "lvq3": (300, Exponential(0.2, 0.003)),
}


class LVQ(LabelledPrototypes):
    """Learning vector quantization: a nearest-prototype classifier that learns row by row.

    A step pulls a near prototype of the row's class towards the row, and pushes one of another class away.
    Columns are not scaled, and NaN in X is a gap.

    Parameters
    ----------
    rule : {"lvq1", "olvq1", "lvq2.1", "lvq3"}
        "lvq1" moves the winner. "olvq1" does so at a rate of each prototype's own. "lvq2.1" moves the two nearest
        if just one is right and the row is near their border. "lvq3" also pulls them gently if both are right.
    prototypes_per_class : int
        A class with fewer distinct rows gets one prototype for each.
    learning_rate : "auto", float, (start, end), list or schedule
        In `fit`, "auto" falls linearly from 0.1 to 0 or, for LVQ3, geometrically from 0.2 to 0.003; in a stream,
        from 0.05 to 0.005. For OLVQ1 it is the first and highest rate, 0.3 by default.
    epochs : "auto" or int
        "auto" makes at least 300 steps for each prototype (40 for OLVQ1), or is one epoch of `steps_per_epoch`.
    steps_per_epoch : int, optional
        Steps in an epoch, cycling through the rows. One pass by default.
    window : float
        LVQ2.1 and LVQ3 act if the ratio of the two nearest squared distances is above (1 - window) / (1 + window).
    epsilon : float
        The share of the rate with which LVQ3 pulls two right prototypes.
    init : {"kmeans", "sample"}, array or (array, labels)
        Each class's k-means centres, rows of it that lie far apart, or your own prototypes: `prototypes_per_class`
        for each class in sorted order, or any number with their labels.
    shuffle : bool
        Whether `fit` takes the rows in a new random order in each pass.
    n_jobs : int, optional
        Threads for prediction; all available cores by default.
    random_state : int, numpy.random.Generator or None

    Attributes
    ----------
    prototypes_ : array of shape (n_prototypes, n_features)
    prototype_labels_ : array of shape (n_prototypes,)
    classes_ : array of shape (n_classes,)
    n_steps_ : int

    Examples
    --------
    >>> model = LVQ(prototypes_per_class=1, random_state=0).fit([[0], [2], [8], [10]], ["low", "low", "high", "high"])
    >>> model.predict([[3], [7]]).tolist()
    ['low', 'high']
    """

    _stored: ClassVar[tuple[str, ...]] = (
        *("prototypes_", "classes_", "n_steps_"),
        *("_owners", "_class_sizes", "_own_rates", "_planned_steps", "_seed"),
    )

    def __init__(
        self,
        rule: str = "lvq3",
        prototypes_per_class: int = 4,
        *,
        learning_rate: Any = "auto",
        epochs: str | int = "auto",
        steps_per_epoch: int | None = None,
        window: float = 0.3,
        epsilon: float = 0.1,
        init: Any = "kmeans",
        shuffle: bool = True,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.rule = rule
        self.prototypes_per_class = prototypes_per_class
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.steps_per_epoch = steps_per_epoch
        self.window = window
        self.epsilon = epsilon
        self.init = init
        self.shuffle = shuffle
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Start the prototypes, and train them."""
        with all_or_nothing(self):
            rows = read_rows(self, X, reset=True, gaps=True)
            self.classes_, codes = read_complete_labels(y, len(rows))
            rng = self._begin(rows, codes)
            steps_each, rate = FIT_PLANS[check_choice("rule", self.rule, RULES)]
            epochs, self._planned_steps = self._count_steps(len(rows), steps_each * len(self.prototypes_))
            schedule = self._schedule(rate, epochs)
            self._learn(rows, codes, self._planned_steps, schedule, rng if self.shuffle else None)
        return self

    def partial_fit(self, X: Any, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Take one step for each row, in order. The first call needs `classes`, unless its y has them all.

        A class that is short of prototypes takes them from these rows. The schedule carries on from the last call.
        It runs over `epochs` times `steps_per_epoch` steps, 10,000 by default, and then keeps its last value.
        """
        with all_or_nothing(self):
            first = not hasattr(self, "prototypes_")
            rows = read_rows(self, X, reset=first, gaps=True)
            labels, codes = read_complete_labels(y, len(rows))
            if first:
                self.classes_ = labels if classes is None else read_complete_labels(classes, np.size(classes))[0]
            codes = places_among(self.classes_, labels)[codes]
            if first:
                self._begin(rows, codes)
                self._planned_steps = self._count_steps(STREAM_EPOCH, STREAM_EPOCH)[1]
            elif isinstance(self.init, str):
                self._recruit(rows, codes)
            schedule = self._schedule(OLVQ_RATE if self.rule == "olvq1" else STREAM_RATE, None)
            self._learn(rows, codes, len(rows), schedule, None)
        return self

    def _begin(self, rows: Rows, codes: NDArray) -> np.random.Generator:
        self._seed, self.n_steps_ = draw_seed(self.random_state), 0
        rng = np.random.default_rng(self._seed)
        self.prototypes_, self._owners = self._start(rows, codes, rng)
        self._own_rates = np.ones(len(self.prototypes_))
        self._class_sizes = np.zeros(len(self.classes_), np.int64)
        return rng

    def _recruit(self, rows: Rows, codes: NDArray) -> None:
        lacking = np.maximum(self.prototypes_per_class - np.bincount(self._owners, minlength=len(self.classes_)), 0)
        candidates = np.flatnonzero(lacking[codes])
        candidates = candidates[~np.isnan(rows.take(candidates)).all(axis=1)]
        if len(candidates):
            rng = np.random.default_rng([self._seed, self.n_steps_])
            prototypes, owners = class_starts(Rows(rows.take(candidates)), codes[candidates], lacking, self.init, rng)
            self.prototypes_, self._owners = np.vstack([self.prototypes_, prototypes]), np.append(self._owners, owners)
            self._own_rates = np.append(self._own_rates, np.ones(len(owners)))

    def _count_steps(self, n_rows: int, enough: int) -> tuple[int, int]:
        return count_steps(self.epochs, self.steps_per_epoch, self.learning_rate, n_rows, enough)

    def _schedule(self, automatic: Schedule, epochs: int | None) -> Schedule:
        if is_auto(self.learning_rate):
            return automatic
        return resolve_schedule("learning_rate", self.learning_rate, epochs, rate=True)

    def _learn(
        self, rows: Rows, codes: NDArray, n_steps: int, schedule: Schedule, rng: np.random.Generator | None
    ) -> None:
        window = check_number("window", self.window, high=1, above=True)
        epsilon = check_number("epsilon", self.epsilon, high=1)
        rule = Rule(RULES[check_choice("rule", self.rule, RULES)], (1 - window) / (1 + window), epsilon)
        steps = range(self.n_steps_, self.n_steps_ + n_steps)
        course = runs(rows, steps, self._planned_steps, schedule, rng, len(self.prototypes_))
        self.prototypes_, self._own_rates = train_lvq(
            rows, codes, self.prototypes_, self._owners, self._own_rates, rule, course
        )
        if not np.isfinite(self.prototypes_).all():
            raise DataError("Prototypes were pushed away without bound. Lower learning_rate, or use rule='lvq3'.")
        self.n_steps_ = steps.stop
        self._class_sizes = self._class_sizes + np.bincount(codes, minlength=len(self.classes_))

    def _new_rows(self, X: Any) -> Rows:
        return read_rows(self, X, gaps=True)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        check_stored(self, _own_rates=self._owners.shape)
        for name, minimum in [("n_steps_", 0), ("_seed", 0), ("_planned_steps", 1)]:
            check_count(name, getattr(self, name), minimum)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
