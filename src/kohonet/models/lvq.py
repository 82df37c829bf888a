"""Kohonen's learning vector quantization."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kohonet.checks import check_choice, check_count, check_number, is_auto
from kohonet.errors import DataError
from kohonet.kernels.lvq import RULES, Rule
from kohonet.models.epochs import STREAM_EPOCH, count_steps, warn_if_spent
from kohonet.models.estimator import all_or_nothing
from kohonet.models.labelled_prototypes import LabelledPrototypes
from kohonet.models.targets import places_among, read_complete_labels
from kohonet.schedules import Constant, Exponential, Linear, Schedule, resolve_schedule
from kohonet.training.course import runs
from kohonet.training.lvq import Prototypes, class_starts, train_lvq
from kohonet.training.rows import Rows
from kohonet.training.sampling import draw_seed

STREAM_RATE = Linear(0.05, 0.005)
OLVQ_RATE = Constant(0.3)
AUTO_RULES = ("lvq3", "lvq1")  # LVQ3 draws finer borders, but can drift away where classes overlap
FIT_PLANS: dict[str, tuple[int, Schedule]] = {  # steps for each prototype, and the rate
    "lvq1": (300, Linear(0.1)),
    "olvq1": (40, OLVQ_RATE),
    "lvq2.1": (300, Linear(0.1)),
    "lvq3": (300, Exponential(0.2, 0.003)),
}


class LVQ(LabelledPrototypes):
    """Learning vector quantization: a nearest-prototype classifier that learns row by row.

    A step pulls a near prototype of the row's class towards the row, and pushes one of another class away.
    NaN in X is a gap.

    Parameters
    ----------
    rule : {"auto", "lvq1", "olvq1", "lvq2.1", "lvq3"}
        "lvq1" moves the winner. "olvq1" does so at a rate of each prototype's own. "lvq2.1" moves the two nearest
        if just one is right and the row is near their border. "lvq3" also pulls them gently if both are right.
        "auto" fits both LVQ3 and LVQ1, and keeps the one that gets more training rows right. A stream takes LVQ3.
    prototypes_per_class : int
        A class with fewer distinct rows gets one prototype for each.
    learning_rate : "auto", float, (start, end), list or schedule
        In `fit`, "auto" falls linearly from 0.1 to 0 or, for LVQ3, geometrically from 0.2 to 0.003; in a stream,
        from 0.05 to 0.005. For OLVQ1 it is the first and highest rate, 0.3 by default.
    epochs : "auto" or int
        "auto" makes at least 300 steps for each prototype, or 40 for OLVQ1.
    steps_per_epoch : int, optional
        Steps in an epoch, cycling through the rows. One pass by default.
    window : float
        LVQ2.1 and LVQ3 act if the ratio of the two nearest squared distances is above (1 - window) / (1 + window).
    epsilon : float
        The share of the rate with which LVQ3 pulls two right prototypes.
    scale : {"auto", "standard", "none"}
        Whether distances are in each column's standard deviations. "auto" makes them so if that brings rows of one
        class clearly closer together, and `init` is not an array.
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
        In the units of X.
    prototype_labels_ : array of shape (n_prototypes,)
    classes_ : array of shape (n_classes,)
    projection_ : array of shape (n_features,)
        What each column is multiplied by before distances are taken.
    rule_ : str
        The rule that trained the prototypes.
    n_steps_ : int

    Examples
    --------
    >>> model = LVQ(prototypes_per_class=1, random_state=0).fit([[0], [2], [8], [10]], ["low", "low", "high", "high"])
    >>> model.predict([[3], [7]]).tolist()
    ['low', 'high']
    """

    _takes_gaps = True

    def __init__(
        self,
        rule: str = "auto",
        prototypes_per_class: int = 4,
        *,
        learning_rate: Any = "auto",
        epochs: str | int = "auto",
        steps_per_epoch: int | None = None,
        window: float = 0.3,
        epsilon: float = 0.1,
        scale: str = "auto",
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
        self.scale = scale
        self.init = init
        self.shuffle = shuffle
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Start the prototypes, and train them."""
        with all_or_nothing(self):
            rows = self._read_rows(X, reset=True)
            codes = self._read_classes(y, len(rows))
            rng = self._begin(rows, codes)
            rivals = [copy(self)._train(rule, rows, codes, rng) for rule in self._rules()]
            if len(rivals) > 1:
                rivals.sort(key=lambda rival: np.count_nonzero(rival._nearest_codes(rows) != codes))
            self.__dict__ = rivals[0].__dict__
        return self

    def partial_fit(self, X: Any, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Take one step for each row, in order. The first call needs `classes`, unless y or `init` has them all.

        A class that is short of prototypes takes them from these rows. The schedule carries on from the last call.
        It runs over `epochs` times `steps_per_epoch` steps, 10,000 by default, and then keeps its last value.
        """
        with all_or_nothing(self):
            if hasattr(self, "prototypes_"):
                rows = self._read_rows(X)
                labels, codes = read_complete_labels(y, len(rows))
                codes = places_among(self.classes_, labels)[codes]
                self._recruit(rows, codes)
            else:
                rows = self._read_rows(X, reset=True)
                codes = self._read_classes(y, len(rows), classes)
                self._begin(rows, codes)
                _, self._planned_steps = count_steps(self, STREAM_EPOCH, STREAM_EPOCH)
            if not (is_auto(self.rule) and hasattr(self, "rule_")):
                self.rule_ = self._rules()[0]
            schedule = self._schedule(OLVQ_RATE if self.rule_ == "olvq1" else STREAM_RATE, None)
            self._learn(rows, codes, len(rows), schedule, None)
        warn_if_spent(schedule, self.n_steps_, self._planned_steps)
        return self

    def _rules(self) -> tuple[str, ...]:
        return AUTO_RULES if check_choice("rule", self.rule, ("auto", *RULES)) == "auto" else (self.rule,)

    def _begin(self, rows: Rows, codes: NDArray) -> np.random.Generator:
        self._seed, self.n_steps_ = draw_seed(self.random_state), 0
        rng = np.random.default_rng(self._seed)
        self.projection_ = self._column_factors(rows, codes)
        self.prototypes_, self._owners = self._start(rows, codes, self.projection_, rng)
        self._own_rates = np.ones(len(self.prototypes_))
        self._class_sizes = np.zeros(len(self.classes_), np.int64)
        return rng

    def _train(self, rule: str, rows: Rows, codes: NDArray, rng: np.random.Generator) -> Self:
        self.rule_, (steps_each, rate) = rule, FIT_PLANS[rule]
        epochs, self._planned_steps = count_steps(self, len(rows), steps_each * len(self.prototypes_))
        self._learn(rows, codes, self._planned_steps, self._schedule(rate, epochs), rng if self.shuffle else None)
        return self

    def _recruit(self, rows: Rows, codes: NDArray) -> None:
        """Give prototypes from these rows to the classes that are short of them."""
        lacking = np.maximum(self.prototypes_per_class - np.bincount(self._owners, minlength=len(self.classes_)), 0)
        if not (isinstance(self.init, str) and lacking[codes].any()):
            return
        candidates = np.flatnonzero(lacking[codes])
        candidates = candidates[~np.isnan(rows.take(candidates)).all(axis=1)]
        if len(candidates):
            rng, offered = np.random.default_rng([self._seed, self.n_steps_]), Rows(rows.take(candidates))
            prototypes, owners = class_starts(offered, codes[candidates], lacking, self.init, self.projection_, rng)
            self.prototypes_, self._owners = np.vstack([self.prototypes_, prototypes]), np.append(self._owners, owners)
            self._own_rates = np.append(self._own_rates, np.ones(len(owners)))

    def _schedule(self, automatic: Schedule, epochs: int | None) -> Schedule:
        if is_auto(self.learning_rate):
            return automatic
        return resolve_schedule("learning_rate", self.learning_rate, epochs, rate=True)

    def _learn(
        self, rows: Rows, codes: NDArray, n_steps: int, schedule: Schedule, rng: np.random.Generator | None
    ) -> None:
        window = check_number("window", self.window, high=1, above=True)
        epsilon = check_number("epsilon", self.epsilon, high=1)
        rule = Rule(RULES[self.rule_], (1 - window) / (1 + window), epsilon)
        steps = range(self.n_steps_, self.n_steps_ + n_steps)
        course = runs(rows, steps, self._planned_steps, schedule, rng, len(self.prototypes_))
        start = Prototypes(self.prototypes_, self._owners, self._own_rates)
        self.prototypes_, _, self._own_rates = train_lvq(rows, codes, start, self.projection_, rule, course)
        if not np.isfinite(self.prototypes_).all():
            raise DataError("Prototypes were pushed away without bound. Lower learning_rate.")
        self.n_steps_ = steps.stop
        self._class_sizes = self._class_sizes + np.bincount(codes, minlength=len(self.classes_))

    def _check_loaded(self) -> None:
        super()._check_loaded()
        check_choice("rule_", self.rule_, RULES)
        self._check_arrays(_own_rates=self._owners.shape, projection_=(self.n_features_in_,))
        for name, minimum in [("n_steps_", 0), ("_seed", 0), ("_planned_steps", 1)]:
            check_count(name, getattr(self, name), minimum)
