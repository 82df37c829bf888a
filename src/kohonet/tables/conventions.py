"""Reading each of a table's files by its own decimal mark and date order.

A schema reads a column in one way, as the cells at hand show. That goes wrong where those come from files that differ,
or from a stretch of a file that shows nothing. Such columns are read here first, and reach the schema as values.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.errors import DataError
from kohonet.tables.columns import Column
from kohonet.tables.inference import text_kind
from kohonet.tables.numerals import mark_in
from kohonet.tables.parsing import REMEDIES, Clue, find_clues, parse_column, with_signs
from kohonet.tables.words import match_names, quoted

Pieces = Iterable[tuple[int, pl.DataFrame]]  # each with the number of its file


@dataclass
class Conventions:
    """How each file spells its numbers and dates.

    Attributes
    ----------
    names : list of str
        The files' names.
    chosen : dict
        The user's choice for each kind of column: "number" and "date".
    declared : list of Column
        What a model or the user says of some columns.
    wanted : tuple of str
        The kinds of column to look for among the others.
    notes : list of str
        On the files whose own cells did not settle a spelling.
    """

    names: Sequence[str]
    chosen: dict[str, str | None]
    declared: Sequence[Column] = ()
    wanted: tuple[str, ...] = tuple(REMEDIES)
    notes: list[str] = field(default_factory=list)
    _columns: dict[str, Column] = field(default_factory=dict)  # those whose text spells numbers or dates
    _settled: dict[str, dict[int, str | None]] | None = None  # by column and file, from all the rows
    _seen: set[str] = field(default_factory=set)
    _converted: set[str] = field(default_factory=set)

    def keep_to(self, columns: Sequence[Column]) -> None:
        """From now on, look at a model's columns alone."""
        self.declared, self.wanted = columns, ()

    def read(
        self, cells: pl.DataFrame, files: NDArray[np.uint32], whole_table: Pieces | None = None
    ) -> tuple[pl.DataFrame, list[str]]:
        """The cells, with values in place of the columns that a schema could misread; and notes on those.

        `files` has each row's file. If the rows are only part of the table, `whole_table` is all of it. It is
        read only if a cell is in doubt.
        """
        starts = [0, *(np.flatnonzero(np.diff(files)) + 1).tolist(), len(files)]
        pieces = [(int(files[start]), cells[start:stop]) for start, stop in pairwise(starts)]
        self._learn_kinds(cells)
        at_hand = [self._find(piece) for _, piece in pieces]
        if any(clue.doubtful for clues in at_hand for clue in clues.values()):
            self.survey(whole_table or pieces)
        settled = self._settled or {}
        spellings = {
            name: [
                settled[name].get(file) if clues[name].doubtful else clues[name].shown
                for (file, _), clues in zip(pieces, at_hand, strict=True)
            ]
            for name in at_hand[0]
        }
        used: dict[str, set[str]] = defaultdict(set)
        for name, each in spellings.items():
            used[self._columns[name].kind].update(filter(None, each))
        values, notes = [], list[str]()
        for name, each in spellings.items():
            column, distinct = self._columns[name], set(filter(None, each))
            # With no cell to go by, a schema would follow the other columns or its record.
            unshown = distinct and not any(clues[name].shown for clues in at_hand)
            has_rival = any(
                {*used[column.kind], column.decimal, column.date_order, self.chosen[column.kind]} - distinct
            )
            if len(distinct) > 1 or (unshown and (has_rival or whole_table)):
                self._converted.add(name)
            if name in self._converted:
                values.append(_parse_each(column, cells[name], each, np.diff(starts), notes))
        return cells.with_columns(values) if values else cells, notes

    def survey(self, pieces: Pieces) -> None:
        """Settle each file's spellings from all its rows, unless that is done."""
        if self._settled is not None or not self._columns:
            return
        clues: dict[str, dict[int, Clue]] = {name: {} for name in self._columns}
        marks: dict[str, dict[int, str]] = {name: defaultdict(str) for name in self._columns}
        for file, piece in pieces:
            for name, clue in self._find(piece).items():
                before = clues[name].get(file, clue)
                clues[name][file] = Clue(*(first or second for first, second in zip(before, clue, strict=True)))
                if clue.shown or clue.doubtful:
                    marks[name][file] += with_signs(self._columns[name], piece[name], clue.doubtful).signs
        styles = {
            (self._columns[name].kind, clue.common) for name in clues for clue in clues[name].values() if clue.common
        }
        are_alike = len(styles) == len(dict(styles))
        self._settled = {
            name: self._settle(column, clues[name], marks[name], are_alike) for name, column in self._columns.items()
        }

    def of_file(self, file: int) -> Conventions:
        """What a survey has settled for one file, as for a table of that file alone."""
        settled = {name: {0: spellings.get(file)} for name, spellings in (self._settled or {}).items()}
        return deepcopy(replace(self, names=[self.names[file]], _settled=settled))

    def _learn_kinds(self, cells: pl.DataFrame) -> None:
        texts = [name for name, dtype in cells.schema.items() if dtype == pl.String and name not in self._seen]
        names = match_names([column.name for column in self.declared], cells.columns) if texts else {}
        declared = {names[column.name]: column for column in self.declared if column.name in names}
        for name in texts:
            if name in declared:
                column = replace(declared[name], name=name)
            elif self.wanted and len(present := cells[name].drop_nulls()) and (present != present[0]).any():
                kind = text_kind(present)
                column = Column(name, kind, "trained") if kind in self.wanted else Column(name, "text")
            else:
                continue  # not wanted, or empty or constant so far
            self._seen.add(name)
            # No cell can show that its year comes first, so one file's cells must not overrule that.
            year_first = column.kind == "date" and "ymd" in (self.chosen["date"], column.date_order)
            if column.kind in REMEDIES and column.role != "carried" and not year_first:
                self._columns[name], self._settled = column, None

    def _find(self, cells: pl.DataFrame) -> dict[str, Clue]:
        clues: dict[str, Clue] = {}
        for kind in REMEDIES:
            pairs = [(column, cells[name]) for name, column in self._columns.items() if column.kind == kind]
            clues |= dict(zip((column.name for column, _ in pairs), find_clues(kind, pairs), strict=True))
        return clues

    def _settle(
        self, column: Column, clues: dict[int, Clue], marks: dict[int, str], are_alike: bool
    ) -> dict[int, str | None]:
        """A column's spelling in each file that has `marks` in it: as the file shows, or else as the others do.

        Files that differ in one spelling may differ in any, so they speak for each other only if they `are_alike`.
        """
        if len(self.names) == 1:  # the schema's own rules do the rest
            return {file: clues[file].shown for file in marks}
        chosen, own = self.chosen[column.kind], {file: clues[file].usual or clues[file].common for file in marks}
        # Among files that differ, the user's choice is meant for those that show nothing.
        overruling = chosen if len(set(own.values())) == 1 else None
        spellings = {file: clues[file].shown or overruling or own[file] or chosen for file in marks}
        recorded = column.date_order or (None if "?" in column.signs else column.decimal)
        witnesses = {(spellings[file], marks[file]) for file in marks}
        witnesses |= {(recorded, column.signs)} if recorded else set()
        guessed: dict[str, str] = {}
        for file, spelling in spellings.items():
            if spelling is None and (cell := clues[file].doubtful):
                spellings[file] = _vouched_for(column, cell, self.names[file], witnesses if are_alike else set())
                guessed |= {} if recorded and spellings[file] == recorded else {self.names[file]: cell}
        if guessed:
            self.notes.append(
                f"In {quoted(guessed)}, column {column.name!r} is ambiguous ({quoted(guessed.values(), 1)}), and was "
                f"read like the rest of the table. {REMEDIES[column.kind]}"
            )
        return spellings


def _vouched_for(column: Column, cell: str, file: str, witnesses: set[tuple[str | None, str]]) -> str | None:
    """The spelling of a doubtful cell, by those of the files and the training rows, each given with its marks."""
    # Where a comma is in doubt, rows without commas cannot vouch for it.
    mark = mark_in(cell) if column.kind == "number" else ""
    spellings = {spelling for spelling, marks in witnesses if spelling and mark in marks}
    if len(spellings) == 1:
        return spellings.pop()
    if witnesses and not spellings and mark and all(mark in marks for _, marks in witnesses):
        return None  # the files are alike, and the schema's guess holds for them all
    raise DataError(
        f"In {file}, {cell!r} in column {column.name!r} is ambiguous: no cell of that file shows how to read it, and "
        f"the other files do not settle it. {REMEDIES[column.kind]}"
    )


def _parse_each(
    column: Column, cells: pl.Series, spellings: list[str | None], lengths: NDArray[np.intp], notes: list[str]
) -> pl.Series:
    """The values of cells that come in runs of the given lengths, each run in its own spelling."""
    distinct = list(dict.fromkeys(spellings))
    groups = np.repeat([distinct.index(spelling) for spelling in spellings], lengths)
    column = with_signs(column, cells) if column.kind == "number" else column
    setting = "decimal" if column.kind == "number" else "date_order"
    parts = [
        parse_column(replace(column, **{setting: spelling}), cells.set(pl.Series(groups != group), None), notes)  # type: ignore[arg-type]
        for group, spelling in enumerate(distinct)
    ]
    return pl.select(pl.coalesce(parts)).to_series().alias(column.name)
