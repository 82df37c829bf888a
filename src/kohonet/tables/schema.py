"""The schema: what each column of a table is, guessed once at training and then applied to every later table."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple, Self

import polars as pl

from kohonet.checks import check_choice
from kohonet.errors import DataError, ParameterError
from kohonet.tables.columns import USABLE_KINDS, Column
from kohonet.tables.dates import DATE_ORDERS, to_days
from kohonet.tables.frames import as_text
from kohonet.tables.inference import infer_column
from kohonet.tables.numerals import OTHER_MARK
from kohonet.tables.parallel import map_parts
from kohonet.tables.parsing import parse_column, settle_spellings
from kohonet.tables.wide import plain_numbers
from kohonet.tables.words import match_names, quoted

Names = str | Iterable[str] | None


class Parsed(NamedTuple):
    frame: pl.DataFrame
    notes: list[str]


class InfiniteCell(DataError):
    """A number that is infinite, with its row counted from 0."""

    def __init__(self, row: int, column: str) -> None:
        super().__init__(row, column)
        self.row, self.column = row, column

    def __str__(self) -> str:
        return (
            f"Row {self.row + 1:,} of column {self.column!r} is infinite (counting from 1, below the header). "
            "Empty that cell, or ignore the column."
        )


@dataclass(frozen=True)
class Schema:
    """The columns of a table, and how each is read.

    Attributes
    ----------
    columns : tuple of Column
        All the columns of the training table, in its order.
    decimal, date_order : str or None
        The user's choice for cells that can be read in two ways.
    """

    columns: tuple[Column, ...]
    decimal: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        check_spellings(self.decimal, self.date_order)
        if not all(isinstance(column, Column) for column in self.columns) or len(self._by_name) != len(self.columns):
            raise ValueError("A schema needs columns with distinct names.")

    @classmethod
    def infer(
        cls,
        frame: pl.DataFrame,
        *,
        supplementary: Names = (),
        ignore: Names = (),
        categorical: Names = (),
        numeric: Names = (),
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> Self:
        """Guess the schema of a frame of text or of typed values. It needs rows, and a column to train on."""
        check_spellings(decimal, date_order)
        if frame.height == 0:
            raise DataError("The table has no rows.")
        roles = assign(frame, ignore=(ignore, "carried"), supplementary=(supplementary, "supplementary"))
        kinds = assign(frame, categorical=(categorical, "category"), numeric=(numeric, "number"))
        roles = dict.fromkeys(bookkeeping(frame) - set(kinds), "carried") | roles
        plain = plain_numbers([cells for cells in frame if cells.name not in kinds], decimal)
        table = [plain.columns.get(cells.name, cells) for cells in frame]
        guesses = map_parts(lambda cells: infer_column(cells, kinds.get(cells.name)), table, frame.height)
        columns = [_with_role(column, roles.get(column.name)) for column in guesses]
        if not any(column.role == "trained" for column in columns):
            raise DataError(_why_nothing_trains(frame.height, columns))
        used = [(column, cells) for column, cells in zip(columns, table, strict=True) if column.role != "carried"]
        settled = {column.name: column for column in settle_spellings(used, plain.decimal, date_order, is_new=True)}
        if plain.decimal == ",":
            fractions = (column for column, _ in used if column.name in plain.columns and not column.whole)
            settled |= {column.name: replace(column, decimal=",", signs=",") for column in fractions}
        return cls(tuple(settled.get(column.name, column) for column in columns))

    def __getitem__(self, name: str) -> Column:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def trained(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role == "trained")

    @property
    def supplementary(self) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.role == "supplementary")

    def preferring(self, decimal: str | None = None, date_order: str | None = None) -> Self:
        """This schema for a file whose doubtful numbers or dates are spelled otherwise than in training."""
        return replace(self, decimal=decimal, date_order=date_order)

    def locate(self, frame: pl.DataFrame) -> dict[str, str]:
        """The name in `frame` of each column that it has, whatever the letter case, spaces and underscores."""
        return match_names(self._by_name, frame.columns)

    def parse(self, frame: pl.DataFrame) -> Parsed:
        """The trained columns, and the supplementary ones that are present, with notes on cells that were not read.

        Numbers are Float64, dates Float64 days since 1970, categories Enum and gaps null.
        """
        names = self.locate(frame)
        if absent := [column.name for column in self.trained if column.name not in names]:
            remedy = " It needs a header row; see --header." if frame.columns[:2] == ["column_1", "column_2"] else ""
            raise DataError(
                f"The table lacks {quoted(absent, 10)}, which the map was trained on. "
                f"Its columns are {quoted(frame.columns, 10)}.{remedy}"
            )
        used = [column for column in self.columns if column.role != "carried" and column.name in names]
        pairs = [(column, frame[names[column.name]]) for column in used]
        bare = [cells for column, cells in pairs if column.kind == "number" and column.signs in ("", column.decimal)]
        plain = plain_numbers(bare, self.decimal)
        table = [plain.columns.get(cells.name, cells) for _, cells in pairs]
        settled = settle_spellings(list(zip(used, table, strict=True)), plain.decimal, self.date_order, is_new=False)
        parsed = map_parts(lambda pair: _parse(*pair), list(zip(settled, table, strict=True)), frame.height)
        notes = [note for pair in zip(used, settled, strict=True) for note in _respelling_notes(*pair)]
        notes += [note for _, column_notes in parsed for note in column_notes]
        return Parsed(pl.DataFrame([values for values, _ in parsed]), notes)


def check_spellings(decimal: str | None, date_order: str | None) -> None:
    check_choice("decimal", decimal, (None, ".", ","))
    check_choice("date_order", date_order, (None, *DATE_ORDERS))


def find_columns(setting: str, names: Names, present: list[str]) -> dict[str, str]:
    """The column that each name in a setting stands for, or an error that suggests one."""
    wanted = [names] if isinstance(names, str) else [] if names is None else [str(name) for name in names]
    found = match_names(wanted, present)
    for name in wanted:
        if name not in found:
            near = get_close_matches(name, present, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"The columns are {quoted(present, 20)}."
            raise ParameterError(f"{setting} names {name!r}, which is not among the columns. {hint}")
    return found


def assign(frame: pl.DataFrame, **settings: tuple[Names, str]) -> dict[str, str]:
    """For each column named in one of some rival settings, the value that goes with that setting."""
    values: dict[str, str] = {}
    for setting, (names, value) in settings.items():
        for name in find_columns(setting, names, frame.columns).values():
            if values.setdefault(name, value) != value:
                raise ParameterError(f"Column {name!r} is named in both {' and '.join(settings)}. Choose one.")
    return values


def _with_role(column: Column, role: str | None) -> Column:
    if role == "carried" or column.kind not in USABLE_KINDS:
        return Column(column.name, column.kind)
    return replace(column, role=role or "trained")


def bookkeeping(frame: pl.DataFrame) -> set[str]:
    """The columns that say where a row came from and nothing of it: a cytometer's Time, and a pandas index."""
    from_cytometer = any(name.upper().startswith(("FSC", "SSC", "EVENT_LENGTH")) for name in frame.columns)
    clocks = {name for name in frame.columns if from_cytometer and name.lower() == "time"}
    index = {name for name in frame.columns if name.startswith("__index_level_")}
    if frame.width > 1 and frame.columns[0] == "column_1" and frame.columns[1] != "column_2":  # it alone has no name
        numbers = as_text(frame.to_series(0)).cast(pl.UInt64, strict=False)
        index |= {"column_1"} if not numbers.has_nulls() and numbers.is_unique().all() else set()
    return clocks | index


def _why_nothing_trains(n_rows: int, columns: list[Column]) -> str:
    if n_rows == 1:
        return "The table has only one row (1 sample), so no column varies and there is nothing to train on."
    reasons = "; ".join(f"{column.name!r}: {column.describe().partition(';')[0]}" for column in columns[:10])
    remedy = " If it has more columns, give --separator." if len(columns) == 1 else ""
    return (
        f"The table has no usable column to train on ({reasons or 'no columns'}). Each is ignored, supplementary, an "
        f"identifier, free text, constant or empty. --numeric and --categorical overrule a guess.{remedy}"
    )


def _respelling_notes(recorded: Column, now: Column) -> list[str]:
    if now is recorded:
        return []
    new_unit = now.unit != recorded.unit or set(now.currencies) - set(recorded.currencies)
    new_thousands = OTHER_MARK.get(now.decimal or "", "") in set(now.signs) - set(recorded.signs)
    new_percent = now.signs and ("%" in now.signs) != ("%" in recorded.signs)
    new_decimal = now.decimal and now.decimal != (recorded.decimal or ".")
    new_order = now.date_order and now.date_order != recorded.date_order
    if new_unit or new_thousands or new_percent or new_decimal or new_order:
        return [f"Column {now.name!r} is spelled otherwise than in training, and was read as: {now.describe()}."]
    return []


def _parse(column: Column, cells: pl.Series) -> tuple[pl.Series, list[str]]:
    notes: list[str] = []
    values = parse_column(column, cells, notes).alias(column.name)
    if column.kind == "date":
        return to_days(values), notes
    return _finite(column, values) if column.kind == "number" and not cells.dtype.is_integer() else values, notes


def _finite(column: Column, numbers: pl.Series) -> pl.Series:
    """The numbers with NaN as null. An infinite one is refused."""
    if math.isfinite(numbers.sum()):
        return numbers
    if len(infinite := numbers.is_infinite().arg_true()):
        raise InfiniteCell(infinite[0], column.name)
    return numbers.fill_nan(None)
