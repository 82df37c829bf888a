"""Numbers as people write them: either decimal mark, thousands marks, currency and percent signs."""

import re
from collections import Counter
from typing import NamedTuple

import polars as pl

OTHER_MARK = {".": ",", ",": "."}
CURRENCY_CODES = "USD|EUR|GBP|CHF|JPY|CNY|RUB|INR|CAD|AUD|BRL|PLN|SEK|NOK|DKK|CZK|UAH|MXN"

_CURRENCY = rf"(?:US|[ACR])?\p{{Sc}}|{CURRENCY_CODES}|zł|Kč|(?:kr|Rs|руб)\.?"  # noqa: RUF001
_EITHER_WAY = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*$"  # 1,234 is a thousand and more, or one and a bit
_MARKED = re.compile(r"\D*?(?P<digits>[\d\s'\u2019]*[.,][\d.,]*\d)(?:[eE][-+]?\d+)?\D*")
_WITNESSES = 100
_UNITS = (
    "kg g mg lb oz km m cm mm mile ft inch m² m2 sqft L ml mL ms s sec min h hr hour day week month year yr "
    "Hz kHz MHz GHz V W kW kWh kB KB MB GB TB km/h mph bpm kcal °C °F ° pcs"
)


class Marks(NamedTuple):
    """What the cells of a column show of their decimal mark."""

    decimal: str | None = None  # the mark, if some cell can be read in one way only
    doubtful: str | None = None  # otherwise, a cell that can be read in two


def mark_in(doubtful: str) -> str:
    return "," if "," in doubtful else "."


def parse_numbers(cells: pl.Series, decimal: str = ".") -> pl.Series:
    """Text as Float64, null where it is no number. `decimal` decides only the cells that can be read in two ways."""
    numbers = cast_numbers(cells, decimal)
    if numbers.null_count() == cells.null_count():
        return numbers
    rest = numbers.is_null().arg_true()
    rest = rest.filter(cells.gather(rest).str.contains(r"[\d\p{Sc}]"))
    if rest.is_empty():
        return numbers
    dressed = _undress(cells.gather(rest))
    values = _read(dressed, decimal)
    if values.has_nulls():
        values = values.fill_null(_read(dressed, OTHER_MARK[decimal]))
    return numbers.scatter(rest, values)


def cast_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Bare numbers as Float64, and null for all else."""
    plain = cells if decimal == "." else cells.str.replace_many([",", "."], [".", "_"])
    return plain.cast(pl.Float64, strict=False)


def find_unit(cells: pl.Series) -> str:
    """The unit that most cells of a sample end in, as in 75 kg; or ""."""
    endings = cells.str.extract(r"^\s*-?[0-9][0-9.,]*\s*([\p{L}°]\S*)\s*$").drop_nulls()
    if 2 * len(endings) <= cells.count():
        return ""
    ending = Counter(endings).most_common(1)[0][0]
    return next((unit for unit in (ending, ending.removesuffix("s")) if unit in _UNITS.split()), "")


def without_unit(cells: pl.Series, unit: str) -> pl.Series:
    """Cells in another unit keep theirs, and so are no numbers."""
    plural = "s?" if unit not in ("m", "s") else ""
    return cells.str.replace(rf"\s*{pl.escape_regex(unit)}{plural}\s*$", "") if unit else cells


def find_marks(cells: pl.Series) -> Marks:
    if decimal := _vote(cells.head(_WITNESSES)):
        return Marks(decimal)
    if cells.cast(pl.Int64, strict=False).null_count() == cells.null_count():
        return Marks()
    marked = cells.filter(cells.str.contains_any([".", ","]))
    either_way = marked.str.contains(_EITHER_WAY)
    if decimal := _vote(marked.filter(~either_way).head(_WITNESSES)):
        return Marks(decimal)
    return Marks(doubtful=marked.filter(either_way)[0] if either_way.any() else None)


def sets_off_thousands(cells: pl.Series, mark: str) -> bool:
    """Whether marks that all have three digits after them set off thousands, as in 850, 1.200, 13.475.

    That takes many such cells beside bare hundreds: decimals cut to three places would not be mixed with those.
    """
    if mark == "," and cells.str.contains("[$£][0-9]").any():  # dollars and pounds have no decimal comma
        return True
    has_hundreds = cells.str.contains("^[^0-9.,]*[0-9]{3}[^0-9]*$").any()
    if not has_hundreds or cells.str.contains("[0-9]{4}").any():
        return False
    return cells.filter(cells.str.contains(f"[0-9][{mark}][0-9]")).n_unique() >= 5


def _vote(cells: pl.Series) -> str | None:
    """The decimal mark of most of the first cells that show one."""
    votes: Counter[str] = Counter()
    for cell in cells.to_list():
        if cell and not cell.isdigit() and (number := _MARKED.fullmatch(cell[:60])) and not re.match(_EITHER_WAY, cell):
            marks = re.findall("[.,]", number["digits"])
            votes[OTHER_MARK[marks[-1]] if marks.count(marks[-1]) > 1 else marks[-1]] += 1
            if votes.total() == 9:
                break
    return votes.most_common(1)[0][0] if votes else None


def _undress(cells: pl.Series) -> pl.Series:
    """Without currency or padding, with a plain minus in front, and with percent as an exponent."""
    text = cells.str.normalize("NFKC").str.replace_all(_CURRENCY, "").str.strip_chars(" \t\r\n\0'")
    text = text.str.replace_many(["\N{MINUS SIGN}", "\N{EN DASH}", "\N{RIGHT SINGLE QUOTATION MARK}"], ["-", "-", "'"])
    text = text.str.replace("^-$", "0")  # a currency sign and a dash are an accountant's zero
    text = text.str.replace(r"^\( *(.*?) *\)$|^(.*?) *-$|^- +(.*)$", "-${1}${2}${3}")
    return text.str.replace(" *%$", "e-2")


def _read(text: pl.Series, decimal: str) -> pl.Series:
    thousands = f"[{OTHER_MARK[decimal]} ']"
    lakhs = "(?:,[0-9]{2})*" if decimal == "." else ""
    whole = f"(?:[0-9]*|[1-9][0-9]{{0,2}}{lakhs}(?:{thousands}[0-9]{{3}})+)"
    well_formed = text.str.contains(f"^[-+]?{whole}(?:[{decimal}][0-9]*)?(?:[eE][-+]?[0-9]+)?$")
    plain = text.str.replace_many([OTHER_MARK[decimal], " ", "'", decimal], ["", "", "", "."])
    return plain.cast(pl.Float64, strict=False).set(~well_formed, None)
