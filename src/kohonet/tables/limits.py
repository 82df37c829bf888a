"""Sizes past which a file is refused. They lie above what real tables need, and below what would exhaust memory."""

from kohonet.errors import DataError

MAX_COLUMNS = 100_000
MAX_FIELD_LENGTH = 1_000_000
MAX_LINE_LENGTH = 16_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 25_000_000
MAX_PACKING_RATIO = 250
SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_LENGTH = 1_048_576, 16_384, 32_767  # Excel's own
_ALWAYS_FINE = 20_000_000


def check_limit(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DataError(f"It has more than {limit:,} {unit}, which is the limit.")


def check_packing(packed: int, unpacked: int) -> None:
    if unpacked > max(MAX_PACKING_RATIO * packed, _ALWAYS_FINE):
        raise DataError(
            f"It unpacks to more than {MAX_PACKING_RATIO} times its size, which is the limit. "
            "If it is a real table, save it as plain CSV."
        )


def check_padding(n_rows: int, n_columns: int, n_characters: int) -> None:
    """Short lines are padded to the table's width, which must not turn a small file into a huge frame."""
    if n_rows * n_columns > max(2 * n_characters, _ALWAYS_FINE):
        raise DataError(f"Most of its lines have far fewer than the {n_columns:,} fields of the longest.")
