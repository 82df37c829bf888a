"""Numeric input of any kind, handed out a block at a time in the one layout that kernels read."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_polars_lazyframe
from numpy.typing import NDArray
from scipy import sparse

from kohonet.errors import DataError
from kohonet.foreign import in_memory
from kohonet.kernels.copying import copy_columns

BLOCK_BYTES = 16 << 20  # of a converted block; input no larger than two of these is converted once and for all
FEW_VALUES = 1 << 20  # up to here, a kernel to copy them is not worth compiling
ALL = np.empty(0, np.intp)  # in place of a list of picked rows


class Rows:
    """A matrix of numbers: an array of any type and order, a memory map, a sparse matrix, a frame, or nested lists.

    Blocks are read-only, row-major, and float32 where that holds the values exactly, else float64. NaN is a gap.
    """

    def __init__(self, data: Any) -> None:
        self._data, dtype = _accept(in_memory(data))
        self.dtype = np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)
        self.shape: tuple[int, int] = self._data.shape
        self.row_bytes = self.shape[1] * self.dtype.itemsize
        self._picks = ALL
        if len(self) * self.row_bytes <= 2 * BLOCK_BYTES and not self.in_place:
            self._data = self._convert(self._data)

    @classmethod
    def of(cls, data: Any) -> Rows:
        return data if isinstance(data, cls) else cls(data)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def in_place(self) -> bool:
        """Whether kernels can read the rows where they lie."""
        data = self._data
        return (
            isinstance(data, np.ndarray) and data.dtype == self.dtype and data.flags.c_contiguous and data.flags.aligned
        )

    @property
    def block_size(self) -> int:
        """How many rows can be located at once in bounded memory."""
        return len(self) if self.in_place else max(BLOCK_BYTES // self.row_bytes, 1)

    def pick(self, numbers: NDArray[np.intp]) -> Rows:
        """Some of the rows, without a copy of them."""
        picked = copy(self)
        picked._picks, picked.shape = self.origins(numbers), (len(numbers), self.shape[1])
        return picked

    def origins(self, numbers: NDArray[np.intp]) -> NDArray[np.intp]:
        """The numbers that these rows had before any were picked."""
        return self._picks[numbers] if len(self._picks) else numbers

    def locate(self, start: int, stop: int) -> tuple[NDArray, NDArray[np.intp]]:
        """A matrix that holds a range of the rows, and their numbers in it, or ALL."""
        if not self.in_place:
            return self.block(start, stop), ALL
        return read_only(self._data if len(self._picks) else self._data[start:stop]), self._picks[start:stop]

    def block(self, start: int, stop: int) -> NDArray:
        return self._convert(self._data[self._picks[start:stop] if len(self._picks) else slice(start, stop)])

    def blocks(self) -> Iterator[tuple[int, NDArray]]:
        """Every row, in blocks of bounded size, each with the number of its first row."""
        size = max(BLOCK_BYTES // self.row_bytes, 1)
        for start in range(0, len(self), size):
            yield start, self.block(start, start + size)

    def take(self, numbers: NDArray[np.intp]) -> NDArray:
        data, numbers = self._data, self.origins(numbers)
        row_major = isinstance(data, np.ndarray) and data.flags.c_contiguous
        return self._convert(data.take(numbers, axis=0) if row_major else data[numbers])

    def _convert(self, piece: Any) -> NDArray:
        if isinstance(piece, nw.DataFrame):
            piece = _frame_values(piece, self.dtype)
        elif sparse.issparse(piece):
            piece = piece.toarray()
        if (
            self.shape[0] * self.shape[1] > FEW_VALUES
            and piece.strides[0] < piece.strides[1]
            and piece.dtype == self.dtype
        ):
            block = np.empty(piece.shape, self.dtype)
            copy_columns(read_only(piece), block)
            return read_only(block)
        block = np.ascontiguousarray(piece, self.dtype)
        return read_only(block if block.flags.aligned else block.copy())


def read_only(array: NDArray) -> NDArray:
    """A view that cannot be written to. Numba compiles once for each kind of array, so kernels get only this kind."""
    view = array.view()
    view.flags.writeable = False
    return view


def refuse_infinite(block: NDArray, first_row: int | NDArray[np.intp] = 0) -> None:
    """Raise an error that names a block's first infinite cell, given the number of its first row, or of each."""
    infinite = np.isinf(block)
    if infinite.any():
        row, column = np.argwhere(infinite)[0]
        number = first_row[row] if isinstance(first_row, np.ndarray) else first_row + row
        raise DataError(
            f"Row {number}, column {column} (counting from 0) holds an infinite value. "
            "Replace it with a number, or with NaN to mark it as missing."
        )


def check_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    if sample_weight is None:
        return None
    weights = np.asarray(in_memory(sample_weight), dtype=np.float64)
    if weights.shape not in {(), (n_rows,)}:
        raise DataError(f"sample_weight needs one value for each of {n_rows} rows; got shape {weights.shape}.")
    if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise DataError("sample_weight must be finite and not negative, and its weights cannot all be zero.")
    return np.full(n_rows, weights) if weights.ndim == 0 else np.ascontiguousarray(weights)


def _accept(data: Any) -> tuple[Any, np.dtype]:
    """The data in a form that slices by rows, and the type of its values."""
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.result_type(data, np.float32)), np.nan)
    if sparse.issparse(data):
        data = data.tocsr()
    elif not isinstance(data, np.ndarray):
        frame = nw.from_native(data, eager_only=True, pass_through=True)
        if is_polars_lazyframe(data):
            raise DataError("X is a LazyFrame. Call .collect() on it, or give its files to `kohonet fit` to stream.")
        if isinstance(frame, nw.DataFrame) and 0 not in frame.shape:
            return frame, _frame_type(frame)
    if getattr(data, "ndim", 0) == 2 and 0 not in data.shape and getattr(data.dtype, "kind", "O") in "biuf":
        return data if sparse.issparse(data) else np.asarray(data), data.dtype

    from sklearn.utils import check_array  # slow to import, and it words the usual complaints

    try:
        array = check_array(data, dtype=[np.float64, np.float32], ensure_all_finite=False, accept_sparse="csr")
    except ValueError as error:
        raise DataError(f"X must be a table of numbers with at least one row and one column. {error}") from error
    return array, array.dtype


def _frame_type(frame: nw.DataFrame[Any]) -> np.dtype:
    schema = frame.schema
    for name, dtype in schema.items():
        if not (dtype.is_numeric() or dtype == nw.Boolean or frame.get_column(name).null_count() == len(frame)):
            raise DataError(
                f"Column {name!r} holds {dtype} values, not numbers. "
                "Convert or drop it, or use TableMap, which takes any table."
            )
    narrow = (nw.Float32, nw.Int16, nw.UInt16, nw.Int8, nw.UInt8, nw.Boolean)
    return np.dtype(np.float32 if all(dtype in narrow for dtype in schema.values()) else np.float64)


def _frame_values(frame: nw.DataFrame[Any], dtype: np.dtype) -> NDArray:
    native = frame.to_native()
    if frame.implementation.is_pandas():
        is_plain = all(isinstance(each, np.dtype) and each.kind != "O" for each in set(native.dtypes))
        return native.to_numpy(dtype) if is_plain else native.to_numpy(dtype, na_value=np.nan)
    if frame.implementation.is_polars() and all(each.is_float() for each in set(native.dtypes)):
        return native.to_numpy()  # on a wide frame, even a cast that changes nothing is slow
    return frame.select(nw.all().cast(nw.Float32 if dtype == np.float32 else nw.Float64)).to_numpy()
