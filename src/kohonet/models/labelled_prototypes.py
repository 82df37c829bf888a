"""What LVQ and GLVQ share: prototypes that each belong to a class, of which the nearest decides."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from kohonet.checks import check_choice, check_count
from kohonet.errors import ParameterError
from kohonet.models.estimator import RowEstimator
from kohonet.models.targets import places_among, read_complete_labels
from kohonet.training.blocks import map_blocks
from kohonet.training.glvq import project
from kohonet.training.initialization import check_prototypes
from kohonet.training.lvq import class_starts
from kohonet.training.rows import Rows
from kohonet.training.scaling import column_factors
from kohonet.training.search import nearest, winners


class LabelledPrototypes(ClassifierMixin, RowEstimator):
    """The base of LVQ and GLVQ."""

    prototypes_per_class: int
    scale: str
    init: Any
    n_jobs: int | None
    classes_: NDArray
    prototypes_: NDArray[np.float64]
    projection_: NDArray[np.float64]  # into the space where distance is Euclidean
    _owners: NDArray[np.int64]  # each prototype's place in classes_
    _class_sizes: NDArray[np.int64]

    @property
    def prototype_labels_(self) -> NDArray:
        return self.classes_[self._owners]

    def predict(self, X: Any) -> NDArray:
        """The class of each row's nearest prototype. A row with no values at all gets the commonest class."""
        codes = self._nearest_codes(self._read_rows(X))
        return self.classes_[codes]

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """A score from -1 to 1 for each row and class, above 0 for the predicted one; for two classes, the second's.

        It is (b - a) / (b + a), for squared distances a to the class's nearest prototype and b to any other class's.
        """
        scores = map_blocks(lambda block: _margins(self._class_distances(block)).T, self._read_rows(X))
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _nearest_codes(self, rows: Rows) -> NDArray[np.int64]:
        prototypes = self._project(self.prototypes_)
        units = map_blocks(lambda block: winners(self._project(block), prototypes, n_jobs=self.n_jobs), rows)
        return np.append(self._owners, self._class_sizes.argmax())[units]

    def _project(self, points: NDArray) -> NDArray:
        is_identity = self.projection_.ndim == 1 and (self.projection_ == 1).all()
        return points if is_identity else project(points, self.projection_)

    def _class_distances(self, block: NDArray) -> NDArray[np.float64]:
        """From each class's nearest prototype to each row, shape (n_classes, n_rows)."""
        rows, prototypes = Rows(self._project(block)), self._project(self.prototypes_)
        distances = np.full((len(self.classes_), len(rows)), np.inf)
        for code in np.unique(self._owners):
            distances[code] = nearest(rows, prototypes[self._owners == code], n_jobs=self.n_jobs).distances[:, 0]
        blank = np.isnan(distances).any(axis=0)
        distances[:, blank] = 1
        distances[self._class_sizes.argmax(), blank] = 1 - 1e-9
        return distances

    def _read_classes(self, y: ArrayLike, n_rows: int, classes: ArrayLike | None = None) -> NDArray[np.int64]:
        """Set classes_, and give each row's place in it. A labelled start may know more classes than y shows."""
        labels, codes = read_complete_labels(y, n_rows)
        if classes is None and self._start_is_labelled and set(labels.tolist()) < set(np.ravel(self.init[1]).tolist()):
            classes = np.ravel(self.init[1])
        self.classes_ = labels if classes is None else read_complete_labels(classes, np.size(classes))[0]
        return places_among(self.classes_, labels)[codes]

    @property
    def _start_is_labelled(self) -> bool:
        return isinstance(self.init, tuple | list) and len(self.init) == 2 and np.ndim(self.init[0]) == 2

    def _column_factors(self, rows: Rows, codes: NDArray) -> NDArray[np.float64]:
        """With a start of the user's own, "auto" scales nothing, so that the rule is the textbook's."""
        return column_factors(self.scale, rows, codes if isinstance(self.init, str) else None)

    def _start(
        self, rows: Rows, codes: NDArray, factors: NDArray, rng: np.random.Generator
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The first prototypes, and their places in classes_."""
        counts = np.full(len(self.classes_), check_count("prototypes_per_class", self.prototypes_per_class))
        if isinstance(self.init, str):
            method = check_choice("init", self.init, ("kmeans", "sample"))
            return class_starts(rows, codes, counts, method, factors, rng)
        if self._start_is_labelled:
            given, owners = self.init[0], places_among(self.classes_, np.ravel(self.init[1]))
        else:
            given, owners = self.init, np.repeat(np.arange(len(counts)), counts)
        try:
            return check_prototypes("init", given, (len(owners), rows.shape[1])), owners
        except ParameterError as error:
            remedy = "Give prototypes_per_class rows for each class, or (prototypes, labels) with a label for each row."
            raise ParameterError(f"{error} {remedy}") from error

    def _check_loaded(self) -> None:
        owners, n_classes, n_features = self._owners, self._class_sizes.size, self.n_features_in_
        self._check_classes(n_classes)
        self._check_arrays(prototypes_=(len(owners), n_features))
        if owners.ndim != 1 or owners.dtype != np.int64 or not 0 <= owners.min() <= owners.max() < n_classes:
            raise ValueError("the prototypes do not match the classes")


def _margins(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """(b - a) / (b + a), written with the ratio of the distances, which cannot overflow as their squares can."""
    is_nearest = np.arange(len(distances))[:, None] == distances.argmin(axis=0)
    rivals = np.where(is_nearest, distances.min(axis=0, where=~is_nearest, initial=np.inf), distances.min(axis=0))
    with np.errstate(all="ignore"):
        return np.where(distances == rivals, 0, 2 / (1 + (distances / rivals) ** 2) - 1)
