"""Printing. Results go to standard output, and all else to standard error. No text is taken as markup or a command."""

import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

import typer

CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"  # they move the cursor, or worse
MAX_CELL_WIDTH = 40
_COLOURS = {"Error": "red", "Note": "yellow"}


def plain(text: str) -> str:
    """Text on one line, with its control characters spelled out."""
    return re.sub(rf"[\t\n{CONTROLS}]", lambda control: ascii(control[0])[1:-1], text)


def tell(message: str, label: str = "Note") -> None:
    typer.echo(f"{typer.style(f'{label}:', fg=_COLOURS[label], bold=True)} {plain(message)}", err=True)


def show(text: str = "", indent: str = "") -> None:
    """A paragraph, which starts with `indent` and hangs below it. Only a terminal gets it wrapped."""
    text = plain(text)
    width = shutil.get_terminal_size().columns - _width(indent)
    lines = textwrap.wrap(text, width, break_on_hyphens=False) if sys.stdout.isatty() and width > 20 else [text]
    typer.echo((indent + f"\n{' ' * _width(indent)}".join(lines)).rstrip())


def show_heading(text: str) -> None:
    typer.secho(f"\n{plain(text)}", bold=True)


def show_table(rows: Iterable[Sequence[str]], right: bool = False) -> None:
    """Rows in aligned columns. The last column is running text."""
    cells = [([_shortened(plain(cell)) for cell in row[:-1]], row[-1]) for row in rows]
    widths = [max(map(_width, column)) for column in zip(*(first for first, _ in cells), strict=True)]
    for first, last in cells:
        spaces = [" " * (width - _width(cell)) for cell, width in zip(first, widths, strict=True)]
        padded = [space + cell if right else cell + space for cell, space in zip(first, spaces, strict=True)]
        show(last, "  ".join(["", *padded, ""]))


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_CELL_WIDTH else text[: MAX_CELL_WIDTH - 3] + "..."


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)
