"""What a model records of one column. It holds no cell, except the names of common categories."""

from dataclasses import dataclass

import polars as pl

from kohonet.tables.categories import OTHER, parse_categories
from kohonet.tables.dates import DATE_ORDERS
from kohonet.tables.frames import as_text
from kohonet.tables.words import MISSING_AMONG_NUMBERS, fold

USABLE_KINDS = ("number", "date", "category")
_CARRIED_KINDS = {
    "identifier": "identifier",
    "text": "free text",
    "constant": "constant",
    "scarce": "too few values",
    "empty": "empty",
}
_ROLES = {"trained": "", "supplementary": "; supplementary", "carried": "; carried along, not trained on"}


@dataclass(frozen=True)
class Column:
    """How one column is read, and what part it takes.

    Attributes
    ----------
    name : str
    kind : {"number", "date", "category", "identifier", "text", "constant", "scarce", "empty"}
    role : {"trained", "supplementary", "carried"}
    categories : tuple of str
        The named categories, then ``"(other)"`` if the rare ones are pooled.
    whole : bool
        Whether its numbers are integers, or its dates have no time of day.
    decimal : {".", ",", None}
        The decimal mark, if the numbers came as text with a point or a comma.
    signs : str
        The points, commas, percent and currency signs that those numbers had; and ``?`` if the mark is a mere guess.
    unit : str
        What followed them, such as ``kg``.
    date_order : {"dmy", "mdy", "ymd", None}
        How 01/02/2024 is read, if the dates came in such a spelling.
    """

    name: str
    kind: str
    role: str = "carried"
    categories: tuple[str, ...] = ()
    whole: bool = False
    decimal: str | None = None
    signs: str = ""
    unit: str = ""
    date_order: str | None = None

    def __post_init__(self) -> None:
        sound = (
            all(isinstance(text, str) for text in (self.name, self.signs, self.unit, *self.categories))
            and self.role in _ROLES
            and (self.kind in USABLE_KINDS or (self.kind in _CARRIED_KINDS and self.role == "carried"))
            and len(set(self.categories)) == len(self.categories)
            and bool(self.categories) == (self.kind == "category" and self.role != "carried")
            and self.decimal in (None, ".", ",")
            and self.date_order in (None, *DATE_ORDERS)
        )
        if not sound:
            raise ValueError(f"The record of column {self.name!r} contradicts itself.")

    @property
    def currencies(self) -> str:
        return self.signs.strip(".,%?")

    def describe(self) -> str:
        """How the column was read, in words."""
        details = {
            "decimal comma": self.decimal == "," and "," in self.signs,
            "1,234 read as 1234": self.decimal == "." and "," in self.signs,
            "1.234 read as 1234": self.decimal == "," and "." in self.signs,
            "1.234 read with a decimal point": self.decimal == "." and "?" in self.signs and "," not in self.signs,
            "a guess (see --decimal)": "?" in self.signs,
            "5% read as 0.05": "%" in self.signs,
            f"in {self.unit}": self.unit,
            f"in {self.currencies}": len(self.currencies) == 1,
            f"in {' and '.join(self.currencies)}, not converted": len(self.currencies) > 1,
            "day first": self.date_order == "dmy",
            "month first": self.date_order == "mdy",
            "year first": self.date_order == "ymd",
            "the rare ones pooled": OTHER in self.categories,
        }
        kind = f"{len(self.categories)} categories" if self.categories else _CARRIED_KINDS.get(self.kind, self.kind)
        return ", ".join([kind, *(detail for detail, applies in details.items() if applies)]) + _ROLES[self.role]

    def gaps(self, cells: pl.Series) -> pl.Series:
        """Which cells hold no value. A stray word or an unknown category is a value, though it is not trained on."""
        if cells.dtype.is_numeric() or cells.dtype.is_temporal():
            return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null()
        text = as_text(cells)
        if self.categories:
            known, unknown = parse_categories(text, self.categories)
            return known.is_null() & ~text.is_in(unknown).fill_null(False)
        return text.is_in(missing_spellings(text)).fill_null(True)


def missing_spellings(cells: pl.Series) -> list[str]:
    """The cells that mean a gap in a column of numbers or dates."""
    wordy = cells.filter(~cells.str.contains("[1-9]")).unique()
    return [cell for cell in wordy if fold(cell) in MISSING_AMONG_NUMBERS]
