"""What every model that maps a row to its nearest prototype can do."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from kohonet.analysis.imputation import impute
from kohonet.checks import check_choice
from kohonet.errors import DataError
from kohonet.foreign import in_memory, is_dask
from kohonet.kernels.distances import METRICS
from kohonet.models.base import check_width, new_rows, new_source, trained_columns
from kohonet.training.devices import check_device
from kohonet.training.search import Nearest


class PrototypeModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The base of SOM and VectorQuantizer. In every method NaN is a gap, and distance is by the model's metric."""

    metric: str
    n_jobs: int | None
    device: str
    prototypes_: NDArray[np.float64]
    labels_: NDArray[np.int32]

    def nearest(self, X: Any, k: int = 1, *, distances: bool = True) -> Nearest:
        """Each row's `k` nearest units and the distances to them, as two arrays of shape (n_rows, k)."""
        source = new_source(self, X)
        return source.nearest(self.prototypes_, self.metric, distances, k)

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Each row's winner, as a flat index; -1 for a row with no values at all. For Dask input it is lazy."""
        if not is_dask(X):
            return self._winners(X)
        from kohonet.training.dask_source import lazy_winners, whole_rows

        X = whole_rows(trained_columns(self, X))
        check_width(self, X.shape[1])
        return lazy_winners(X, self.prototypes_, self.metric, self.n_jobs, check_device(self.device))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[np.int32]:
        """Fit, and return each row's winner."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def quantization_error(self, X: Any) -> float:
        """The mean distance from a row to its winner."""
        return float(self._distances(X).mean())

    def representation_error(self, X: Any) -> float:
        """The mean squared distance from a row to its winner."""
        return float(np.square(self._distances(X)).mean())

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the quantization error. It ignores the map's order, so it favours many units and a sigma of 0."""
        return -self.quantization_error(X)

    def impute(self, X: Any, n_neighbors: int = 5) -> Any:
        """X with each gap filled from a blend of the nearest units. A frame comes back as a frame."""
        X = in_memory(X)
        filled = impute(new_rows(self, X), self.prototypes_, n_neighbors, metric=self.metric, n_jobs=self.n_jobs)
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            return filled
        names = getattr(self, "feature_names_in_", frame.columns)
        columns = [
            nw.new_series(name, values, backend=frame.implementation)
            for name, values in zip(names, filled.T, strict=True)
        ]
        return frame.with_columns(columns).to_native()

    def _winners(self, X: Any) -> NDArray[np.int32]:
        return self.nearest(X, distances=False).units[:, 0]

    def _distances(self, X: Any) -> NDArray[np.float64]:
        units, distances = self.nearest(X)
        if units.max() < 0:
            raise DataError("Every value in X is missing, so there is no distance to measure.")
        return distances if units.min() >= 0 else distances[units >= 0]

    def _check_loaded(self) -> None:
        check_choice("metric", self.metric, METRICS)
        prototypes = self.prototypes_
        if prototypes.dtype != np.float64 or prototypes.shape[1:] != (self.n_features_in_,) or prototypes.size == 0:
            raise ValueError("the prototypes do not match the number of columns")
        if not np.isfinite(prototypes).all():
            raise ValueError("a prototype is not finite")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "prototypes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []
        return tags
