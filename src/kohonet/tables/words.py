"""Words as people type them: which spellings are the same, and which mean "no value"."""

import re
import unicodedata
from collections.abc import Collection, Iterable

_SPREADSHEET_ERRORS = "#n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #error! #nv #wert! #н/д #дел/0!"
_PLACEHOLDERS = "na n/a n.a nan -nan null nat <na> \\n ? - -- --- \N{EM DASH} \N{EN DASH} (blank) (null)"
MISSING_WORDS = frozenset(["", *_PLACEHOLDERS.split(), *_SPREADSHEET_ERRORS.split()])
# Among numbers or dates these can only be gaps. Among words they may be answers.
MISSING_AMONG_NUMBERS = MISSING_WORDS | {"none", "nil", "missing", "nd", "n.d", "0000-00-00", "0000-00-0000:00:00"}

PADDING = " \t\n\xa0\x1a\0\u200b\ufeff"  # spaces, and what else no editor shows
_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)  # polars takes such a name for a selector, unless a space follows
_INVISIBLE = re.compile(r"[\s\x00\u200b\ufeff]+")


def fold(text: str) -> str:
    """What is left of a spelling without its case, spaces, Unicode form and final period."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold().rstrip(".")


def match_names(wanted: Iterable[str], present: Collection[str]) -> dict[str, str]:
    """Each wanted name that is present, with its spelling there. A loose match counts if it is the only one."""
    wanted, exact = list(wanted), set(present)
    spellings: dict[str, list[str]] = {}
    for name in exact.difference(wanted):
        spellings.setdefault(_name_key(name), []).append(name)
    matches = {}
    for name in wanted:
        candidates = [name] if name in exact else spellings.pop(_name_key(name), [])
        if len(candidates) == 1:
            matches[name] = candidates[0]
    return matches


def _name_key(name: str) -> str:
    return fold(name).replace("_", "")


def free_name(name: str, taken: Collection[str]) -> str:
    """The name itself, or the first of name_2, name_3, ... that is not taken."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def distinct_names(names: Iterable[str]) -> list[str]:
    """The names, with a suffix on each repeat. A name that stands once keeps its spelling."""
    names = [name + " " if _PATTERN.fullmatch(name) else name for name in names]
    taken = set(names)
    repeats: dict[str, int] = {}
    for position, name in enumerate(names):
        repeats[name] = repeats.get(name, 0) + 1
        if repeats[name] > 1:
            names[position] = free_name(f"{name}_{repeats[name]}", taken)
            taken.add(names[position])
    return names


def quoted(texts: Iterable[object], limit: int = 3) -> str:
    """The first few texts for a message: shortened, in quotes, with control characters escaped."""
    texts = list(texts)
    shown = [repr(text if len(text) <= 40 else text[:37] + "...") for text in map(str, texts[:limit])]
    return ", ".join(shown + ["..."] * (len(texts) > limit))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
