"""Predicting one column of a table from the unit that each row falls on: counter-propagation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.analysis.filling import natural_values
from kohonet.analysis.wording import format_value
from kohonet.errors import DataError
from kohonet.tables.categories import MIN_ROWS
from kohonet.tables.columns import Column
from kohonet.tables.numerals import parse_numbers
from kohonet.training.output_layer import OutputLayer, Outstar

N_FOLDS = 5
MAX_NUMBERED_CLASSES = 12


@dataclass(frozen=True, eq=False)
class Target:
    """What each unit answers for one column, and how well that predicts rows whose answer it has not seen.

    Attributes
    ----------
    column : Column
    layer : OutputLayer
    score, baseline : float
        The accuracy for categories, or the root mean squared error for numbers, in five-fold cross-validation of the
        output layer. The baseline always answers with the commonest category, or the mean.
    """

    column: Column
    layer: OutputLayer
    score: float
    baseline: float

    @classmethod
    def fit(
        cls, column: Column, values: pl.Series, prototypes: NDArray, units: NDArray, metric: str, seed: int
    ) -> Self:
        """From a column that `Schema.parse` gave, and its rows' winners. Rows without a value are left out."""
        known = values.is_not_null().to_numpy() & (units >= 0)
        truth, units = values.to_physical().filter(known).to_numpy(), units[known]
        if len(truth) < 2 * MIN_ROWS:
            raise DataError(f"The target {column.name!r} has {len(truth)} values; it needs {2 * MIN_ROWS} or more.")

        def trained_on(rows: NDArray[np.bool_] | slice) -> OutputLayer:
            outstar = Outstar(prototypes, units[rows], metric, least_rows=MIN_ROWS)
            if column.categories:
                return outstar.for_classes(truth[rows].astype(np.intp), len(column.categories))
            return outstar.for_numbers(truth[rows, None])

        folds = np.random.default_rng(seed).permutation(len(truth)) % N_FOLDS
        answers, guesses = np.empty((2, len(truth)))
        for held_out in folds == np.arange(N_FOLDS)[:, None]:
            layer = trained_on(~held_out)
            answers[held_out] = _answers(column, layer, units[held_out])
            guesses[held_out] = _answers(column, layer, np.array([-1]))
        return cls(column, trained_on(slice(None)), _score(column, answers, truth), _score(column, guesses, truth))

    def predict(self, units: NDArray[np.integer]) -> pl.Series:
        """The answer for rows with these winners. A row with no winner gets the baseline's."""
        each = _answers(self.column, self.layer, np.arange(-1, len(self.layer.values)))
        labels = pl.Series(self.column.categories).gather(each) if self.column.categories else pl.Series(each)
        return natural_values(self.column, labels).gather(units + 1)

    def describe(self) -> str:
        if self.column.categories:
            found = f"accuracy is {self.score:.1%}, against {self.baseline:.1%} for the baseline (the commonest class)"
        else:
            score, baseline = (format_value(error) + " days" * (self.column.kind == "date") for error in self._scores)
            found = f"RMSE is {score}, against {baseline} for the baseline (the mean)"
        helps = self.score > self.baseline if self.column.categories else self.score < self.baseline
        return f"Predicting {self.column.name}: held-out {found}.{'' if helps else ' The map does not predict it.'}"

    @property
    def _scores(self) -> tuple[float, float]:
        return self.score, self.baseline

    def _check_loaded(self) -> None:
        if len(self.layer.overall) != (len(self.column.categories) or 1) or not min(self._scores) >= 0:
            raise ValueError("the output layer does not match the target")


def numbers_classes(cells: pl.Series) -> bool:
    """Whether a column's numbers are a few whole ones that repeat, as when classes are numbered."""
    distinct = cells.unique().drop_nulls()
    if len(distinct) > 2 * MAX_NUMBERED_CLASSES or not (cells.dtype.is_numeric() or cells.dtype == pl.String):
        return False
    numbers = (parse_numbers(distinct) if cells.dtype == pl.String else distinct.cast(pl.Float64)).drop_nans()
    numbers = numbers.drop_nulls().unique()
    return 1 < len(numbers) <= min(MAX_NUMBERED_CLASSES, len(cells) / MIN_ROWS) and (numbers % 1 == 0).all()


def _answers(column: Column, layer: OutputLayer, units: NDArray[np.integer]) -> NDArray:
    return layer.likeliest(units) if column.categories else layer.answer(units)[:, 0]


def _score(column: Column, answers: NDArray[np.float64], truth: NDArray) -> float:
    return float(np.mean(answers == truth) if column.categories else np.sqrt(np.mean((answers - truth) ** 2)))
