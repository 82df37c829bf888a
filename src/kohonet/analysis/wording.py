"""Values as a reader wants to see them."""

import math
from datetime import date, timedelta

_EPOCH = date(1970, 1, 1)


def format_value(value: float, kind: str = "number", resolution: float = 0) -> str:
    """A date (given in days since 1970), or a number to three digits: more if `resolution` would not show otherwise."""
    if kind == "date":
        days = min(max(math.floor(value), (date.min - _EPOCH).days), (date.max - _EPOCH).days)
        return (_EPOCH + timedelta(days)).isoformat()
    size = min(abs(value), 10 * resolution or math.inf)
    if size == 0:
        return "0"
    decimals = 2 - math.floor(math.log10(size))
    if decimals > 7 or abs(value) >= 1e15:
        return f"{value:.3g}"
    if decimals > 0:
        return f"{value:,.{decimals}f}".rstrip("0").rstrip(".")
    return f"{value:.0f}" if abs(value) < 10_000 else f"{value:,.0f}"  # years take no comma


def format_range(low: float, high: float, kind: str = "number") -> str:
    first, last = (format_value(value, kind, high - low) for value in (low, high))
    if first == last:
        return first
    return f"{first} to {last}" if "-" in first + last else f"{first}-{last}"


def format_share(share: float) -> str:
    """A percentage that is 0% or 100% only if it is exactly so."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < min(share, 1 - share) < 0.01 else f"{share:.0%}"
