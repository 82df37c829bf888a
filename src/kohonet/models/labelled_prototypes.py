"""What LVQ and GLVQ share: prototypes that each belong to a class, of which the nearest decides."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from kohonet.checks import check_choice, check_count
from kohonet.models.supervision import check_classes, check_stored, places_among
from kohonet.training.initialization import check_prototypes
from kohonet.training.lvq import class_starts
from kohonet.training.rows import Rows
from kohonet.training.search import nearest, winners


class LabelledPrototypes(ClassifierMixin, BaseEstimator):
    """The base of LVQ and GLVQ."""

    prototypes_per_class: int
    init: Any
    n_jobs: int | None
    classes_: NDArray
    prototypes_: NDArray[np.float64]
    _owners: NDArray[np.int64]  # each prototype's place in classes_
    _class_sizes: NDArray[np.int64]

    @property
    def prototype_labels_(self) -> NDArray:
        return self.classes_[self._owners]

    def predict(self, X: Any) -> NDArray:
        """The class of each row's nearest prototype. A row with no values at all gets the commonest class."""
        rows = self._new_rows(X)
        prototypes = self._project(self.prototypes_)
        units = [winners(self._project(block), prototypes, n_jobs=self.n_jobs) for _, block in rows.blocks()]
        return self.classes_[np.append(self._owners, self._class_sizes.argmax())][np.concatenate(units)]

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """A score from -1 to 1 for each row and class, above 0 for the predicted one; for two classes, the second's.

        It is (b - a) / (b + a), for squared distances a to the class's nearest prototype and b to any other class's.
        """
        rows = self._new_rows(X)
        scores = np.vstack([_margins(self._class_distances(block)) for _, block in rows.blocks()])
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _new_rows(self, X: Any) -> Rows:
        raise NotImplementedError

    def _project(self, points: NDArray) -> NDArray:
        """Points in the space where distance is Euclidean."""
        return points

    def _class_distances(self, block: NDArray) -> NDArray[np.float64]:
        rows, prototypes = Rows(self._project(block)), self._project(self.prototypes_)
        distances = np.full((len(rows), len(self.classes_)), np.inf)
        for code in np.unique(self._owners):
            distances[:, code] = nearest(rows, prototypes[self._owners == code], n_jobs=self.n_jobs).distances[:, 0]
        blank = np.isnan(distances).any(axis=1)
        distances[blank] = np.where(np.arange(len(self.classes_)) == self._class_sizes.argmax(), 1 - 1e-9, 1)
        return distances

    def _start(
        self, rows: Rows, codes: NDArray, rng: np.random.Generator, factors: NDArray | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The first prototypes, and their places in classes_."""
        n_classes = len(self.classes_)
        per_class = check_count("prototypes_per_class", self.prototypes_per_class)
        if isinstance(self.init, str):
            method = check_choice("init", self.init, ("kmeans", "sample"))
            return class_starts(rows, codes, np.full(n_classes, per_class), method, rng, factors)
        if not (isinstance(self.init, tuple) and len(self.init) == 2 and np.ndim(self.init[0]) == 2):
            prototypes = check_prototypes("init", self.init, (n_classes * per_class, rows.shape[1]))
            return prototypes, np.repeat(np.arange(n_classes), per_class)
        labels = np.ravel(self.init[1])
        prototypes = check_prototypes("init[0], with a row for each label,", self.init[0], (len(labels), rows.shape[1]))
        return prototypes, places_among(self.classes_, labels)

    def _check_loaded(self) -> None:
        owners, n_classes = self._owners, check_classes(self.classes_)
        check_stored(self, prototypes_=(len(owners), self.n_features_in_))
        in_range = owners.ndim == 1 and owners.dtype == np.int64 and 0 <= owners.min() <= owners.max() < n_classes
        if not in_range or self._class_sizes.shape != (n_classes,):
            raise ValueError("the prototypes do not match the classes")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _margins(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    two_least = np.sort(np.column_stack([distances, np.full(len(distances), np.inf)]), axis=1)[:, :2]
    rivals = np.where(distances == two_least[:, :1], two_least[:, 1:], two_least[:, :1])
    nearer, farther = np.minimum(distances, rivals), np.maximum(distances, rivals)
    squared_ratio = np.divide(nearer, farther, out=np.ones_like(nearer), where=nearer < farther) ** 2
    return np.where(distances < rivals, 1, -1) * (1 - squared_ratio) / (1 + squared_ratio)
