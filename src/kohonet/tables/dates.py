"""Dates and times in their usual spellings."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import date

import polars as pl

DATE_ORDERS = ("dmy", "mdy", "ymd")
MICROSECONDS_A_DAY = 86_400_000_000

_EPOCH = date(1970, 1, 1)
_SERIAL_OF_EPOCH = 25_569  # spreadsheets count days from 30 December 1899
_ISO_FORMATS = {
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?": "%Y-%m-%d %H:%M:%S%.f",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?": "%Y-%m-%dT%H:%M:%S%.f",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z": "%Y-%m-%dT%H:%M:%S%.fZ",
}
_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
)
_MONTHS = {"mrz": 3} | {
    name[:length]: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for length in (3, 4, None)
}

_CLOCK_PART = "[T ,]+[0-9]{1,2}:[0-9]{2}.*$"
_CLOCK = re.compile(
    r"[t ,]+(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)? ?"
    r"(?:z|utc|[a-z]{2,3}t)? ?(?:(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_YEAR_LAST = re.compile(rf"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?{_YEAR}")
_SPELLINGS = [
    re.compile(pattern.replace("[a-z]", r"[^\W\d_]"))
    for pattern in (
        r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?|[a-z]+)[-/.月] ?(?P<day>\d\d?)[.日]?",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?|[a-z]+)[-/ ](?P<year>(?:19|20)\d\d)",
        r"(?P<month>[a-z]+)-(?P<year>\d\d)",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.| de\b)?[-/ ]?(?P<month>[a-z]+)(?: de)?[-/., ]*{_YEAR}",
        rf"(?P<month>[a-z]+)[-/. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+{_YEAR}",
    )
]
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+")


def parse_dates(cells: pl.Series, order: str = "dmy") -> pl.Series:
    """Text as Datetime, null where it is no date. `order` says how to read 01/02/2024. Zones are turned into UTC."""
    if iso_format := _iso_format(cells):
        moments = cells.str.to_datetime(iso_format, time_unit="us", strict=False).dt.replace_time_zone(None)
        rest = ((moments.is_null() | ~cells.str.contains("^[0-9]{4}-")) & cells.is_not_null()).arg_true()
        return moments.scatter(rest, _parse_spellings(cells.gather(rest), order)) if len(rest) else moments
    return _parse_spellings(cells, order)


def is_date(cell: str) -> bool:
    day = _day_part(cell)
    return any(_day_number(day, order) is not None for order in ("dmy", "mdy"))


def find_order(cells: pl.Series) -> tuple[str | None, str | None]:
    """Whether day or month comes first, if the cells show it; and if not, a cell that can be read in two ways."""
    if _iso_format(cells) and cells.str.contains("^[0-9]{4}").all():
        return None, None
    distinct = cells.str.replace(_CLOCK_PART, "").unique(maintain_order=True)
    days = distinct.filter(distinct.str.contains(r"^\s*[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.]")).to_list()
    if _may_start_with_year(days):
        return None, days[0]
    votes: Counter[str] = Counter()
    doubtful = None
    for day in days:
        day_first, month_first = _day_number(day, "dmy"), _day_number(day, "mdy")
        if (day_first is None) != (month_first is None):
            votes["mdy" if day_first is None else "dmy"] += 1
        elif day_first != month_first:
            doubtful = doubtful or day
    return (votes.most_common(1)[0][0], None) if votes else (None, doubtful)


def _may_start_with_year(days: list[str]) -> bool:
    """Whether dates such as 24-01-15 vary in their last part as days do, and in their first as years do."""
    if not days or not all(len(day) == 8 and _day_number(day, "ymd") is not None for day in days):
        return False
    firsts = {day[:2] for day in days}
    return min(firsts) > "12" and len(firsts) < len({day[-2:] for day in days})


def from_numbers(numbers: pl.Series) -> pl.Series:
    """Numbers that stand where dates should, as Datetime: 20240131, or a spreadsheet's count of days (45322)."""
    serials = numbers.set(~numbers.is_between(10_000, 80_000), None)
    milliseconds = ((serials - _SERIAL_OF_EPOCH) * 86_400_000).round().cast(pl.Int64)
    spelled = numbers.cast(pl.Int64, strict=False).cast(pl.String).set(serials.is_not_null(), None)
    return (milliseconds * 1000).cast(pl.Datetime("us")).fill_null(parse_dates(spelled))


def to_days(moments: pl.Series) -> pl.Series:
    """Dates or datetimes as days since 1970."""
    return pl.Series(moments.name, moments.dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY, nan_to_null=True)


def _iso_format(cells: pl.Series) -> str | None:
    first = next((cell for cell in cells.head(20) if cell and cell[0].isdigit()), "")
    return next((form for pattern, form in _ISO_FORMATS.items() if re.fullmatch(pattern, first)), None)


def _parse_spellings(cells: pl.Series, order: str) -> pl.Series:
    # Days and times of day repeat even where moments do not, so each is read once.
    days = _map_distinct(cells.str.replace(_CLOCK_PART, ""), lambda day: _day_number(day, order))
    clocks = _map_distinct(cells.str.extract(_CLOCK_PART, 0).fill_null(" 0:00"), _microseconds)
    return (days * MICROSECONDS_A_DAY + clocks).cast(pl.Datetime("us"))


def _map_distinct(cells: pl.Series, read: Callable[[str], int | None]) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    values = pl.Series([read(cell) for cell in distinct], dtype=pl.Int64)
    return cells.replace_strict(distinct, values, default=None, return_dtype=pl.Int64)


def _day_part(cell: str) -> str:
    return re.sub(_CLOCK_PART, "", cell[:80])


def _day_number(text: str, order: str) -> int | None:
    text = _WEEKDAY.sub("", " ".join(text[:80].lower().split()))
    if found := _YEAR_LAST.fullmatch(text):
        if found["mark"] == "." and len(text) < 8:  # a version, such as 1.2.10
            return None
        parts = dict(zip(order, found.group("first", "second", "year"), strict=True))
        return _days_since_epoch(parts["y"], parts["m"], parts["d"])
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            return _days_since_epoch(**found.groupdict())
    return None


def _days_since_epoch(year: str, month: str, day: str = "1") -> int | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900
    try:
        return (date(century + int(year), int(_MONTHS.get(month, month)), int(day)) - _EPOCH).days
    except ValueError:
        return None


def _microseconds(text: str) -> int | None:
    clock = _CLOCK.fullmatch(" " + " ".join(text.lower().split()))
    if clock is None or int(clock["hour"]) > 24:
        return None
    hour = int(clock["hour"]) % 12 + 12 * (clock["half"] == "p") if clock["half"] else int(clock["hour"])
    zone = int(clock["zone_hours"] or 0) * 60 + int(clock["zone_minutes"] or 0)
    minutes = hour * 60 + int(clock["minute"]) + (zone if clock["sign"] == "-" else -zone)
    return minutes * 60_000_000 + round(float((clock["second"] or "0").replace(",", ".")) * 1e6)
