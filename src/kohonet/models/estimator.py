"""What estimators share: they stay whole if training fails, read checked rows, and check what a file gives them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from kohonet.errors import DataError
from kohonet.models.base import new_rows, training_rows
from kohonet.training.rows import Rows, refuse_infinite


@contextmanager
def all_or_nothing(estimator: Any) -> Iterator[None]:
    """Put an estimator's attributes back if training fails. They must be replaced, not changed in place."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


class RowEstimator(BaseEstimator):
    """The base of the supervised and neuron models, which take dense or sparse rows of numbers."""

    _takes_gaps: ClassVar[bool] = False

    def _read_rows(self, X: Any, *, reset: bool = False) -> Rows:
        """X as finite rows. With `reset`, its columns become the model's."""
        rows = training_rows(self, X) if reset else new_rows(self, X)
        for start, block in rows.blocks():
            if np.isfinite(block).all():
                continue
            refuse_infinite(block, start)
            if not self._takes_gaps:
                row, column = np.argwhere(np.isnan(block))[0]
                raise DataError(
                    f"Row {start + row}, column {column} (counting from 0) is NaN, and {type(self).__name__} "
                    "takes no gaps. Fill them first, as SOM.impute does."
                )
        return rows

    def _check_arrays(self, **shapes: tuple[int, ...]) -> None:
        """Raise ValueError unless each named attribute of a loaded model is a finite float64 array of that shape."""
        for name, shape in shapes.items():
            value = getattr(self, name)
            if not isinstance(value, np.ndarray) or value.dtype != np.float64 or value.shape != shape:
                raise ValueError(f"{name} must be a float64 array of shape {shape}")
            if not np.isfinite(value).all():
                raise ValueError(f"{name} is not finite")

    def _check_classes(self, n_classes: int) -> None:
        if not isinstance(self.classes_, np.ndarray) or self.classes_.shape != (n_classes,) or n_classes == 0:
            raise ValueError(f"classes_ must be a flat array of {n_classes} labels")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self._takes_gaps
        return tags
