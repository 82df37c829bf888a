"""Which categories a column has, which of them a model may name, and which cells belong to each."""

import re
from collections import Counter
from collections.abc import Collection

import polars as pl

from kohonet.tables.words import MISSING_WORDS, fold

OTHER = "(other)"
MAX_CATEGORIES = 30
MIN_ROWS = 5  # fewer could point at a person, so no model file or report names or averages them
_MIN_SHARE = 0.001
_MIN_POOL_SHARE = 0.05
_MAX_LABEL_LENGTH = 200
_NUMBER = re.compile(r"(?P<whole>-?\d+)(?:[.,](?P<fraction>\d+))?")


def category_key(cell: str) -> str:
    """The same for all spellings of a category; also for 1 and 1.0, and with the apostrophe of a CSV file's text."""
    key = fold(cell).removeprefix("'")
    return key.replace(",", ".").removesuffix(".0") if _NUMBER.fullmatch(key) else key


def _saved_again(key: str) -> str:
    """What a spreadsheet leaves of a code such as 007 or 3.10."""
    number = _NUMBER.fullmatch(key)
    return f"{number['whole'].lstrip('0')}.{(number['fraction'] or '').rstrip('0')}" if number else key


def missing_words(spellings: Collection[str]) -> frozenset[str]:
    """The words that mean a gap in a column of text: NA is a code among codes, and - a sign beside +."""
    words = [word.strip() for word in spellings if fold(word) not in MISSING_WORDS]
    capital_na = any(word.strip() == "NA" for word in spellings)
    codes = [word for word in words if len(word) == 2 and word.isalpha() and (word.isupper() or not capital_na)]
    among_codes = 2 * len(codes) >= len(words) and any(code.lower() != "no" for code in codes)
    among_regions = not {"EMEA", "APAC", "LATAM"}.isdisjoint(words)
    return MISSING_WORDS - {"na" if among_codes or among_regions else None, "-" if "+" in words else None}


def count_categories(cells: pl.Series) -> Counter[str]:
    """The rows in each category, under its commonest spelling, in the order of the keys. Gaps are left out."""
    spellings = dict(cells.drop_nulls().alias("cell").value_counts().iter_rows())
    missing = missing_words(spellings)
    labels: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for spelling in sorted(spellings, key=lambda spelling: (-spellings[spelling], spelling)):
        if (key := category_key(spelling)) not in missing:
            labels.setdefault(key, spelling.strip())
            counts[key] += spellings[spelling]
    return Counter({labels[key]: counts[key] for key in sorted(counts)})


def choose_categories(counts: Counter[str], declared: bool) -> tuple[str, ...]:
    """The categories that get a name, then OTHER if the rest fill enough rows to be one together.

    A short list of values that the user has `declared` to be categories is named in full.
    """
    if declared and len(counts) <= MAX_CATEGORIES:
        return tuple(sorted(counts, key=lambda label: label == OTHER))
    n_rows = counts.total()
    in_small_table = max(2, n_rows / 10)
    enough = max(min(MIN_ROWS, in_small_table), _MIN_SHARE * n_rows)
    common = {label for label, count in counts.most_common(MAX_CATEGORIES) if count >= enough}
    named = [label for label in counts if label in common and label != OTHER and len(label) <= _MAX_LABEL_LENGTH]
    n_pooled = n_rows - sum(counts[label] for label in named)
    return (*named, OTHER) if n_pooled >= _MIN_POOL_SHARE * n_rows else tuple(named)


def parse_categories(cells: pl.Series, categories: tuple[str, ...]) -> tuple[pl.Series, list[str]]:
    """Text as an Enum of the categories, and the spellings that belong to none of the named ones."""
    enum = pl.Enum(categories)
    exact = cells.cast(enum, strict=False)
    if exact.null_count() == cells.null_count():
        return exact, []
    labels = {category_key(label): label for label in categories}
    loose = {_saved_again(key): label for key, label in labels.items()}
    keys = {cell: category_key(cell) for cell in cells.filter(exact.is_null()).drop_nulls().unique(maintain_order=True)}
    matches = {cell: labels.get(key) or loose.get(_saved_again(key)) for cell, key in keys.items()}
    known = {cell: label for cell, label in matches.items() if label}
    unknown = [cell for cell, key in keys.items() if cell not in known and key not in MISSING_WORDS]
    if OTHER in categories:
        known |= dict.fromkeys(unknown, OTHER)
    if known:
        exact = exact.fill_null(cells.replace_strict(known, default=None, return_dtype=enum))
    return exact, unknown
