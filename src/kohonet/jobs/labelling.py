"""Giving each row of some files its place on a model."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.analysis.placement import Placement
from kohonet.analysis.quality import count_hits
from kohonet.errors import DataError, ParameterError
from kohonet.jobs.inputs import Batch, TableFiles, ahead
from kohonet.models.som import SOM
from kohonet.models.table_map import TableMap
from kohonet.models.table_model import map_columns
from kohonet.tables.columns import Column
from kohonet.tables.inference import infer_column, text_kind
from kohonet.tables.schema import Schema, bookkeeping, find_columns
from kohonet.tables.words import counted, distinct_names, free_name, quoted

DRIFT_ROWS = 1_000_000  # about how many rows are asked whether the table has drifted
_COUNT = re.compile(r"(?:^|(?<=: ))([0-9][0-9,]*) (cell|row)s? ")
_EXAMPLES = re.compile(r""" \(['"].*\),""")


class Labeller:
    """Adds a model's answers to batches of a table, and keeps count over all of them."""

    def __init__(self, model: Any, files: TableFiles) -> None:
        if not hasattr(model, "predict"):
            raise ParameterError(f"A {type(model).__name__} does not predict rows of a table. Load it in Python.")
        self.model, self.files = model, files
        self.hits = np.zeros(len(getattr(model, "unit_clusters_", ())), np.int64)
        self.n_outliers = 0
        self._scores: list[NDArray[np.float64]] = []
        self._notes: dict[str, str] = {}
        self._schema: Schema | None = None

    @property
    def notes(self) -> list[str]:
        return list(self._notes.values())

    @property
    def drift(self) -> str | None:
        return self.model.outlier_limit_.drift(np.concatenate(self._scores)) if self._scores else None

    def label_all(self) -> Iterator[pl.DataFrame]:
        """Read and label the files, a batch at a time if they are streamed."""
        return ahead(map(self.label, self._batches("Labelling")))

    def count_all(self) -> None:
        for batch in self._batches("Counting"):
            self.place(batch)

    def label(self, batch: Batch, placed: Placement | None = None) -> pl.DataFrame:
        """The batch's cells and the model's columns. Give its placement if that is at hand."""
        if isinstance(self.model, TableMap):
            frame = self.model.annotate(self.place(batch, placed))
        else:
            frame = self._label_numbers(batch)
        if len(self.files.paths) == 1:
            return frame
        names = pl.Series(free_name("source_file", frame.columns), self.files.names)
        return frame.with_columns(names.gather(batch.files))

    def place(self, batch: Batch, placed: Placement | None = None) -> Placement:
        with self.files.locating(batch):
            placed = as_typed(self.model.place(batch.legible), batch) if placed is None else self.model.place(placed)
        self.hits += count_hits(placed.units, len(self.hits))
        self.n_outliers += int(np.count_nonzero(placed.outliers))
        stride = 1 + self.files.n_cells // batch.cells.width // DRIFT_ROWS
        self._scores.append(placed.outlier_scores[::stride].copy())
        own_drift = self.model.outlier_limit_.drift(placed.outlier_scores)
        self._note(note for note in (*batch.notes, *placed.notes) if note != own_drift)
        return placed

    def _batches(self, activity: str) -> Iterable[Batch]:
        if not self.files.streamed:
            return [self.files.read()]
        return self.files.batches(activity, getattr(self.model, "som_", self.model).n_features_in_)

    def _note(self, notes: Iterable[str]) -> None:
        """Keep one note of each kind, with the count of all the batches' cells or rows."""
        for note in notes:
            kind = _EXAMPLES.sub("", _COUNT.sub("", note, 1))
            earlier = self._notes.get(kind)
            if earlier and (before := _COUNT.search(earlier)) and (now := _COUNT.search(note)):
                total = sum(int(match[1].replace(",", "")) for match in (before, now))
                note = _COUNT.sub(f"{counted(total, now[2])} ", earlier, 1)
            self._notes[kind] = note

    def _label_numbers(self, batch: Batch) -> pl.DataFrame:
        """For a model that takes a matrix, and not a table."""
        if self._schema is None:
            names = input_columns(self.model, batch.cells, self.files)
            self._schema = Schema(tuple(Column(name, "number", "trained") for name in names), **self.files.spellings)
        with self.files.locating(batch):
            typed, notes = self._schema.parse(batch.legible)
        self._note([*batch.notes, *notes])
        added = _answers(self.model, typed.to_numpy())
        names = distinct_names([*batch.cells.columns, *added])[batch.cells.width :]
        return batch.cells.with_columns(pl.DataFrame(dict(zip(names, added.values(), strict=True))))


def as_typed(placed: Placement, batch: Batch) -> Placement:
    """The placement of a batch's legible cells, with those that were typed in their place."""
    return placed if batch.legible is batch.cells else replace(placed, cells=placed.cells.with_columns(batch.cells))


def input_columns(model: Any, cells: pl.DataFrame, files: TableFiles) -> list[str]:
    """The columns that a model of plain numbers takes: by name or, if it knows none, the table's columns of numbers."""
    if hasattr(model, "feature_names_in_"):
        return list(find_columns("The model", model.feature_names_in_, cells.columns).values())
    names, wanted = cells.columns, model.n_features_in_
    no_measures = {*files.carried, *bookkeeping(cells), "label"}
    for is_plausible in (
        lambda name: cells[name].dtype.is_numeric() or _spells_numbers(cells[name]),
        lambda name: name not in no_measures,
        lambda name: infer_column(cells[name]).kind != "identifier",
    ):
        names = list(filter(is_plausible, names)) if len(names) > wanted else names
    if len(names) != wanted:
        raise DataError(
            f"The model takes {counted(wanted, 'column')} of numbers, in order, but {files.paths[0]} has "
            f"{len(names)}: {quoted(names, 10)}."
        )
    return names


def _spells_numbers(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and text_kind(cells.drop_nulls()) in ("number", "empty")


def _answers(model: Any, matrix: NDArray[np.float64]) -> dict[str, Any]:
    if not hasattr(model, "nearest"):
        predicted = model.predict(matrix).reshape(len(matrix), -1)
        names = distinct_names(["predicted"] * predicted.shape[1])
        return {name: pl.Series(values.tolist()) for name, values in zip(names, predicted.T, strict=True)}
    units, distances = (found[:, 0] for found in model.nearest(matrix))
    answers = {"unit": units, **(map_columns(model.lattice_, units) if isinstance(model, SOM) else {})}
    answers["distance"] = pl.Series(distances, nan_to_null=True)
    if any(labels := getattr(model, "unit_labels_", ())):
        answers["unit_label"] = pl.Series([*(" ".join(words) or None for words in labels), None]).gather(units)
    return answers
