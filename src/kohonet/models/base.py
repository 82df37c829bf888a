"""How estimators take their input."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from kohonet.errors import DataError
from kohonet.training.rows import Rows
from kohonet.training.sources import MemorySource, Source


def training_rows(estimator: BaseEstimator, X: Any) -> Rows:
    """X as rows to fit on. The estimator records the number and the names of the columns."""
    rows = Rows.of(X)
    validate_data(estimator, X if hasattr(X, "shape") else rows, skip_check_array=True)
    return rows


def training_source(estimator: BaseEstimator, X: Any, sample_weight: Any = None) -> Source:
    """X as a source for the batch loop. It may be one already."""
    if not isinstance(X, Source):
        return MemorySource(training_rows(estimator, X), sample_weight, estimator.n_jobs)
    if sample_weight is not None:
        raise DataError("sample_weight needs rows that are in memory, or a memory map.")
    validate_data(estimator, X, skip_check_array=True)
    return X


def new_rows(estimator: BaseEstimator, X: Any) -> Rows:
    """X as rows for a fitted estimator. A frame's columns are matched by name, if it was fitted on named ones."""
    name = type(estimator).__name__
    check_is_fitted(estimator)
    if hasattr(estimator, "feature_names_in_") and not isinstance(X, np.ndarray):
        X = _trained_columns(X, list(estimator.feature_names_in_))
    rows = Rows.of(X)
    if rows.shape[1] != estimator.n_features_in_:
        raise DataError(
            f"X has {rows.shape[1]} features, but {name} is expecting {estimator.n_features_in_} features as input."
        )
    return rows


def _trained_columns(X: Any, names: list[str]) -> Any:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or frame.columns == names:
        return X
    present = set(frame.columns)
    if absent := [name for name in names if name not in present]:
        raise DataError(f"The model was trained on columns that X lacks: {', '.join(map(repr, absent[:10]))}.")
    return frame[:, names].to_native()
