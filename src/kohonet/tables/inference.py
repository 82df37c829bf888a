"""Guessing what kind of thing a column holds."""

import math
import re
from itertools import pairwise

import numpy as np
import polars as pl

from kohonet.errors import ParameterError
from kohonet.tables.categories import MAX_CATEGORIES, MIN_ROWS, OTHER, choose_categories, count_categories
from kohonet.tables.columns import Column, missing_spellings
from kohonet.tables.dates import MICROSECONDS_A_DAY, is_date, parse_dates
from kohonet.tables.frames import SAMPLE_SIZE, as_text, spread
from kohonet.tables.numerals import find_unit, parse_numbers, without_unit
from kohonet.tables.words import quoted

_MAX_STRAY_SHARE = 0.2
_MIN_READ_SHARE = 0.1  # where the other cells repeat a word or two, such as "unknown"
_MIN_NAMED_SHARE = 0.1  # with less in its common values, a column only tells rows apart
_CODE_WORDS = {"id", "uid", "uuid", "guid", "code", "zip", "zipcode", "postcode", "plz", "ssn", "iban", "sku"}
_CODE_WORDS |= {"phone", "telephone", "tel", "fax", "customerid", "userid", "rowid"}
_KEY_WORDS = {"no", "nr", "number", "key", "index", "idx", "row", "num", "ref"}
_KEY_NAME = re.compile(r"^(?:id[_ ]|unnamed:)|(?:nr|nummer)\.?$", re.IGNORECASE)
_CONTACT_WORDS = {"mobile", "cell", "telefon", "contact", "whatsapp", "account", "card", "passport", "isbn"}
_PERSONAL_WORDS = {"name", "surname", "email", "mail", "address", "user", "username", "customer"}


def infer_column(cells: pl.Series, declared: str | None = None) -> Column:
    """The kind of a column, with its categories. `declared` is "number" or "category" if the user has said so."""
    present = _without_gaps(cells)
    if present.is_empty():
        return Column(cells.name, "empty")
    if declared == "category" or cells.dtype in (pl.Categorical, pl.Enum, pl.Boolean):
        return _infer_words(as_text(present), declared=declared == "category")
    # The mean of so few values would all but give them away, and they would teach the map nothing.
    fewest = 0 if declared else min(MIN_ROWS, len(cells) / 10)
    if len(present) < fewest:
        return Column(cells.name, "scarce")
    if cells.dtype in (pl.Date, pl.Datetime):
        return _infer_dates(present)
    if cells.dtype.is_numeric() or cells.dtype.is_temporal():
        return _infer_numbers(present, declared=declared == "number")
    if cells.dtype != pl.String:
        return Column(cells.name, "text")
    return _infer_text(present, declared == "number", fewest)


def text_kind(cells: pl.Series) -> str:
    """Whether text without nulls spells a "number", a "date" or "words", or is "empty"."""
    sample = spread(cells)
    all_numbers = not sample.cast(pl.Float64, strict=False).has_nulls()
    if not all_numbers:
        sample = sample.filter(~sample.is_in(missing_spellings(sample)))
        if len(sample) < min(len(cells), SAMPLE_SIZE) / 10:
            sample = spread(cells.filter(~cells.is_in(missing_spellings(cells))))
    if sample.is_empty():
        return "empty"
    if (not all_numbers and sample.str.contains(r"\d").sum() < _MIN_READ_SHARE * len(sample)) or _are_codes(sample):
        return "words"
    few = spread(sample, 50).to_list()
    if all_numbers or _mostly(_numbers(sample), sample):
        is_compact_date = all(len(cell) == 8 and cell.isdigit() and is_date(cell) for cell in few)
        return "date" if is_compact_date else "number"
    return "date" if 3 * sum(map(is_date, few)) > len(few) and _mostly(_either_order(sample), sample) else "words"


def _are_codes(cells: pl.Series) -> bool:
    """Whether digits have a zero or a phone's plus in front, often enough and not among fractions."""
    n_padded = cells.str.contains(r"^\s*(?:'?0[0-9]+|\+[0-9 ]{10,})\s*$").sum()
    return n_padded > len(cells) / 500 and cells.str.contains("[0-9][.,][0-9]").sum() < n_padded


def typed_numbers(cells: pl.Series) -> pl.Series:
    """A column of any numeric type as Float64, with durations and times of day in seconds."""
    if cells.dtype in (pl.Duration, pl.Time):
        return cells.cast(pl.Duration("us")).to_physical() / 1e6
    return cells.cast(pl.Float64)


def _without_gaps(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float() and math.isnan(cells.sum()):
        cells = cells.drop_nans()
    return cells.drop_nulls() if cells.has_nulls() else cells


def _numbers(cells: pl.Series) -> pl.Series:
    return parse_numbers(without_unit(cells, find_unit(spread(cells))))


def _either_order(cells: pl.Series) -> pl.Series:
    moments = parse_dates(cells, "dmy")
    return moments.fill_null(parse_dates(cells, "mdy")) if moments.has_nulls() else moments


def _mostly(values: pl.Series, cells: pl.Series) -> bool:
    """Whether the cells that could not be read are a few strays, and not part of a list such as 1, 2, 3, 4+."""
    n_strays = values.null_count()
    if n_strays == 0:
        return True
    if n_strays == 1 and len(values) >= 3:
        return True
    few_values = values.n_unique() <= min(10, len(values) / 10)
    if few_values and cells.filter(values.is_null()).str.contains(r"\d").sum() >= max(2, len(values) / 50):
        return False
    words_repeat = cells.filter(values.is_null()).n_unique() <= 3 and values.n_unique() > 10
    return n_strays <= (1 - _MIN_READ_SHARE if words_repeat else _MAX_STRAY_SHARE) * len(values)


def _infer_text(cells: pl.Series, declared: bool, fewest: float) -> Column:
    kind = "number" if declared else text_kind(cells)
    if kind in ("words", "empty"):
        return _infer_words(cells)
    read = _numbers if kind == "number" else _either_order
    values = _without_gaps(read(spread(cells)))
    # A sample settles the usual case. What looks constant or scarce, or may count the rows, takes every cell.
    if len(cells) > SAMPLE_SIZE:
        n_distinct = values.n_unique()
        may_count = kind == "number" and n_distinct == len(values) and _are_whole(values.to_numpy())
        if n_distinct <= 1 or len(values) < fewest or may_count:
            values = _without_gaps(read(cells))
    if values.is_empty():
        if declared and text_kind(cells) != "empty":
            raise ParameterError(f"numeric names {cells.name!r}, which holds no number ({quoted(cells.head(4))}).")
        return Column(cells.name, "empty")
    if len(values) < fewest:
        return Column(cells.name, "scarce")
    if kind == "date":
        return _infer_dates(values)
    column = _infer_numbers(values, declared)
    return _infer_words(cells) if column.kind == "category" else column


def _infer_dates(moments: pl.Series) -> Column:
    ticks = moments.dt.epoch("us").drop_nulls().to_numpy()
    if np.all(ticks == ticks[:1]):
        return Column(moments.name, "constant")
    return Column(moments.name, "date", whole=not np.any(ticks % MICROSECONDS_A_DAY))


def _infer_numbers(numbers: pl.Series, declared: bool) -> Column:
    name = numbers.name
    plain = numbers.dtype.is_float() or numbers.dtype in (pl.UInt8, pl.Int32, pl.Int64)
    values = (numbers if plain else typed_numbers(numbers)).to_numpy()
    lowest, highest = float(values.min()), float(values.max())
    if lowest == highest and np.isfinite(lowest):
        return Column(name, "constant")
    whole = float(values[0]).is_integer() and _are_whole(values)
    if whole and not declared:
        last_word = _last_word(name)
        if _is_key(name, last_word, values):
            return Column(name, "identifier")
        if last_word in _CODE_WORDS:
            return _infer_words(as_text(numbers.cast(pl.Int128)))
        if lowest > 10_000 and highest < 80_000 and _names_date(name):  # a spreadsheet's count of days
            return Column(name, "date", whole=True)
        if lowest > 19_000_000 and highest < 21_000_000 and all(is_date(str(int(day))) for day in values[:50]):
            return Column(name, "date", whole=True)
    return Column(name, "number", whole=whole)


def _are_whole(values: np.ndarray) -> bool:
    return values.dtype.kind in "iu" or bool(np.all((values == np.rint(values)) & (np.abs(values) < 1e20)))


def _is_key(name: str, last_word: str, values: np.ndarray) -> bool:
    """Whether integers only tell the rows apart: they differ, and they count the rows or are named like a key."""
    is_contact = values.min() >= 1e7 and last_word in _CONTACT_WORDS
    if is_contact or last_word in _CODE_WORDS | _KEY_WORDS or _KEY_NAME.search(name):
        return pl.Series(values).n_unique() > 0.95 * len(values)
    if len(values) < 20 or re.fullmatch(r"[a-z]\d*", name) or last_word in ("year", "age"):
        return False
    if name == "column_1" and np.all(values[1:] > values[:-1]):  # the keys of a table without a header
        return True
    return float(values.max()) - float(values.min()) == len(values) - 1 and pl.Series(values).n_unique() == len(values)


def _words(name: str) -> list[str]:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+", name.replace("#", " no").replace("№", " no"))
    return [word.lower() for word in words]


def _names_date(name: str) -> bool:
    words = _words(name)
    return "date" in words and ("to", "date") not in pairwise(words[1:])  # not "sales to date"


def _last_word(name: str) -> str:
    """The word that says what a column holds, as in "zip code"; but not in "lines of code" or "calls per phone"."""
    words = _words(name)
    return words[-1] if words and not {"of", "per", "by"}.intersection(words) else ""


def _infer_words(cells: pl.Series, declared: bool = False) -> Column:
    name = cells.name
    sample = spread(cells)
    if not declared and len(sample) > 20 and sample.n_unique() > 0.95 * len(sample):
        return _unique_to_rows(sample)
    counts = count_categories(cells)
    if len(counts) <= 1:
        return Column(name, "constant" if counts else "empty")
    categories = choose_categories(counts, declared)
    n_named = sum(counts[label] for label in categories if label != OTHER)
    if n_named == 0:
        return _unique_to_rows(sample)
    if not declared:
        mostly_distinct = len(counts) > max(MIN_ROWS, counts.total() / 2)
        names_things = len(counts) > MAX_CATEGORIES and _last_word(name) in _CODE_WORDS | _PERSONAL_WORDS
        if mostly_distinct or names_things or n_named < _MIN_NAMED_SHARE * counts.total():
            return _unique_to_rows(sample)
    return Column(name, "category", "trained", categories) if len(categories) > 1 else Column(name, "constant")


def _unique_to_rows(sample: pl.Series) -> Column:
    n_words = sample.str.count_matches(r"\S+").sum()
    return Column(sample.name, "text" if n_words > 2.5 * len(sample) else "identifier")
