"""Reading y: class labels in the caller's own type, and numeric targets."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array
from sklearn.utils.validation import column_or_1d

from kohonet.errors import DataError

UNLABELLED = -1


def read_labels(y: ArrayLike | None, n_rows: int, unlabelled: Any = None) -> tuple[NDArray, NDArray]:
    """The sorted classes, in y's own type, and each row's place among them: -1 for None, NaN or `unlabelled`."""
    labels, known = _known_labels(_required(y))
    if unlabelled is not None:
        known[known] = labels != unlabelled
        labels = labels[labels != unlabelled]
    _check_length(len(known), n_rows)
    if not known.any():
        raise DataError("Input y contains NaN or None in every row. Give at least one row a label.")
    if labels.dtype.kind in "fc" and not np.all(np.isfinite(labels) & (labels == labels.real.round())):
        raise DataError(
            "Unknown label type: y is continuous. Give classes as whole numbers or text, or use a regressor."
        )
    try:
        classes = np.array(sorted(set(labels)), object) if labels.dtype == object else np.unique(labels)
    except TypeError as error:
        raise DataError("The labels in y are of mixed types. Make them all text or all numbers.") from error
    codes = np.full(n_rows, UNLABELLED, dtype=np.int64)
    codes[known] = np.searchsorted(classes, labels)
    return classes, codes


def read_complete_labels(y: ArrayLike | None, n_rows: int) -> tuple[NDArray, NDArray]:
    """As `read_labels`, for a model that has no use for a row without a label."""
    classes, codes = read_labels(y, n_rows)
    if codes.min() == UNLABELLED:
        raise DataError(
            f"y has no label in row {codes.argmin()}. Drop such rows, or use SOMClassifier, which learns from them."
        )
    return classes, codes


def places_among(classes: ArrayLike, labels: NDArray) -> NDArray:
    """The index in `classes` of each label."""
    place_of = {label: place for place, label in enumerate(np.asarray(classes).tolist())}
    try:
        return np.array([place_of[label] for label in labels.tolist()], dtype=np.int64)
    except KeyError as error:
        raise DataError(f"The label {error} is not one of the model's classes, {list(place_of)[:20]}.") from None


def read_targets(y: ArrayLike | None, n_rows: int, *, gaps: bool = False) -> tuple[NDArray, bool]:
    """Numeric targets with a column for each output, and whether y was flat, as predictions then must be."""
    try:
        targets = check_array(_required(y), dtype=np.float64, ensure_2d=False, ensure_all_finite=False, input_name="y")
    except (TypeError, ValueError) as error:
        raise DataError(f"y must hold a number, or a row of numbers, for each row of X: {error}") from error
    _check_length(len(targets), n_rows)
    columns = np.ascontiguousarray(targets.reshape(n_rows, -1))
    if (bad := np.isinf(columns) if gaps else ~np.isfinite(columns)).any():
        row = bad.any(axis=1).argmax()
        raise DataError(f"Input y contains NaN or infinity in row {row} (counting from 0). Mend or drop that row.")
    return columns, targets.ndim == 1


def _required(y: ArrayLike | None) -> ArrayLike:
    if y is None:
        raise DataError("This estimator requires y to be passed, but the target y is None.")
    return y


def _known_labels(y: Any) -> tuple[NDArray, NDArray]:
    """The labels that are there, and which rows have one."""
    series = nw.from_native(y, series_only=True, pass_through=True)
    if isinstance(series, nw.Series) and series.null_count():  # as an array, whole numbers would become floats
        labels, known = _known_labels(series.drop_nulls().to_numpy())
        present = np.logical_not(series.is_null().to_numpy())
        present[present] = known
        return labels, present
    listed = isinstance(y, list | tuple)
    try:
        values = column_or_1d(np.asarray(y, dtype=object if listed else None), warn=True)
    except ValueError as error:
        raise DataError(f"Give y one label for each row: {error}") from error
    known = values == values
    if values.dtype == object:
        known &= np.not_equal(values, np.array(None))
    labels = values[known]
    if labels.dtype == object:
        is_text = {issubclass(kind, str) for kind in set(map(type, labels))}
        if is_text == {False} or (listed and is_text == {True}):
            labels = np.array(labels.tolist())
    return labels, known


def _check_length(n_targets: int, n_rows: int) -> None:
    if n_targets != n_rows:
        raise DataError(f"X and y have inconsistent numbers of samples: {n_rows} and {n_targets}. Give y one for each.")
