"""How estimators take their input."""

from copy import copy
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from kohonet.errors import DataError
from kohonet.foreign import is_dask
from kohonet.training.devices import check_device
from kohonet.training.rows import Rows
from kohonet.training.sources import Source, source_of


def training_rows(estimator: BaseEstimator, X: Any) -> Rows:
    """X as rows to fit on. The estimator records the number and the names of the columns."""
    rows = Rows.of(X)
    _record_columns(estimator, X, rows.shape[1])
    return rows


def training_source(estimator: BaseEstimator, X: Any, sample_weight: Any = None) -> Source:
    """X as a source for the batch loop, on the estimator's device. It may be one already."""
    source = _source(estimator, X, sample_weight)
    _record_columns(estimator, X, source.shape[1])
    return source


def new_rows(estimator: BaseEstimator, X: Any) -> Rows:
    """X as rows for a fitted estimator. A frame's columns are matched by name, if it was fitted on named ones."""
    rows = Rows.of(trained_columns(estimator, X))
    check_width(estimator, rows.shape[1])
    return rows


def new_source(estimator: BaseEstimator, X: Any) -> Source:
    """Like `new_rows`, but the rows stay where they are, and are searched on the estimator's device."""
    source = _source(estimator, trained_columns(estimator, X))
    check_width(estimator, source.shape[1])
    return source


def trained_columns(estimator: BaseEstimator, X: Any) -> Any:
    """Of a frame, the columns that the estimator was fitted on, in their order."""
    if not hasattr(estimator, "prototypes_"):  # asking scikit-learn would take longer than a row's search
        check_is_fitted(estimator)
    if isinstance(X, np.ndarray) or not hasattr(estimator, "feature_names_in_"):
        return X
    frame, names = _as_frame(X), list(estimator.feature_names_in_)
    if not hasattr(frame, "columns") or list(frame.columns) == names:
        return X
    present = set(frame.columns)
    if absent := [name for name in names if name not in present]:
        raise DataError(f"The model was trained on columns that X lacks: {', '.join(map(repr, absent[:10]))}.")
    return frame[:, names].to_native() if isinstance(frame, nw.DataFrame) else frame[names]


def check_width(estimator: BaseEstimator, n_columns: int) -> None:
    name, expected = type(estimator).__name__, estimator.n_features_in_
    if n_columns != expected:
        raise DataError(f"X has {n_columns} features, but {name} is expecting {expected} features as input.")


def _as_frame(X: Any) -> Any:
    """X in a form whose `columns`, if it has any, are their names."""
    return X if isinstance(X, np.ndarray) or is_dask(X) else nw.from_native(X, eager_only=True, pass_through=True)


def _record_columns(estimator: BaseEstimator, X: Any, n_columns: int) -> None:
    """scikit-learn's `validate_data` would miss the names of a Dask frame, and in some releases of a polars one."""
    names = list(getattr(_as_frame(X), "columns", ()))
    named = [isinstance(name, str) for name in names]
    if any(named) and not all(named):
        raise DataError("Some of X's columns are named by text and some are not. Use X.rename(columns=str).")
    estimator.n_features_in_ = n_columns
    vars(estimator).pop("feature_names_in_", None)
    if any(named):
        estimator.feature_names_in_ = np.array(names, dtype=object)


def _source(estimator: BaseEstimator, X: Any, sample_weight: Any = None) -> Source:
    device = check_device(estimator.device)
    if is_dask(X):
        from kohonet.training.dask_source import DaskSource

        source: Source = DaskSource.of(X, sample_weight)
    elif not isinstance(X, Source):
        return source_of(X, sample_weight, estimator.n_jobs, device=device)
    elif sample_weight is None:
        source = copy(X)
    else:
        raise DataError("sample_weight cannot go with rows that are streamed from files.")
    source.n_jobs, source.device = source.n_jobs or estimator.n_jobs, device
    return source
