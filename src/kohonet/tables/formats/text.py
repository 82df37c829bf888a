"""Opening a text file, gzipped or not, in blocks of whole lines."""

import codecs
import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from kohonet.errors import DataError, ParameterError
from kohonet.tables.limits import MAX_FIELD_LENGTH, MAX_LINE_LENGTH, check_limit, check_packing

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251"]
_CODECS = {"utf-8": "utf-8-sig"}
_NAME_IT = "Name its encoding with --encoding, such as utf-16-le or cp1250."
_SAMPLE_BYTES = 1 << 24
BLOCK_LENGTH = 1 << 23


def guess_encoding(path: Path) -> str:
    with path.open("rb") as file:
        sample = _unpacked(file).read(_SAMPLE_BYTES + 1)
    end = _SAMPLE_BYTES
    while 0 < end < len(sample) and sample[end] > 127:  # do not cut a character in two
        end -= 2
    matches = from_bytes(sample[:end], cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not matches:
        raise DataError(f"It is not text in UTF-8, UTF-16 or a Windows code page. {_NAME_IT}")
    # Its ranking alone takes some valid UTF-8 for cp1251.
    return min(matches, key=lambda match: match.encoding != "utf_8").encoding


def read_blocks(path: Path, encoding: str) -> Iterator[str]:
    """The text in blocks that end where a line does, outside quotes. Every kind of line end becomes a line feed."""
    with path.open("rb") as file:
        try:
            text = io.TextIOWrapper(_unpacked(file), _CODECS.get(codecs.lookup(encoding).name, encoding))
        except LookupError:
            raise ParameterError(f"encoding must be a name such as utf-8 or cp1251; got {encoding!r}.") from None
        n_read = 0
        try:
            while block := text.read(BLOCK_LENGTH):
                block += _rest_of_row(text, block)
                n_read += len(block)
                check_packing(file.tell(), n_read)
                yield block
        except UnicodeError as error:
            raise DataError(f"It is not text in {encoding} throughout. {_NAME_IT}") from error


def _unpacked(file: Any) -> Any:
    return gzip.open(file) if file.peek(2)[:2] == b"\x1f\x8b" else file


def _rest_of_row(text: IO[str], block: str) -> str:
    lines = [text.readline(MAX_LINE_LENGTH + 1)]
    check_limit(len(block) - block.rfind("\n") + len(lines[0]), MAX_LINE_LENGTH, "characters in a line")
    n_quotes = (block.count('"') if '"' in block else 0) + lines[0].count('"')
    length = 0
    # A stray quote, as in 5" disk, is never closed: give up after the longest field that there may be.
    while n_quotes % 2 and lines[-1] and length < MAX_FIELD_LENGTH:
        lines.append(text.readline(MAX_LINE_LENGTH + 1))
        check_limit(len(lines[-1]), MAX_LINE_LENGTH, "characters in a line")
        n_quotes += lines[-1].count('"')
        length += len(lines[-1])
    return "".join(lines)
