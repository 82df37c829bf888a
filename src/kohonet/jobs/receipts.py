"""Telling kohonet's own results from a user's files, where both lie in a folder of data.

Neither a name nor a look at the columns can tell them apart, so a hidden file beside the results has their checksums.
"""

from collections.abc import Mapping
from hashlib import file_digest
from pathlib import Path

RECEIPTS = ".kohonet.sha256"


def is_own_result(path: Path) -> bool:
    """Whether kohonet wrote the file, and nobody has changed it since."""
    recorded = _read(path.with_name(RECEIPTS)).get(bytes(Path(path.name)))
    return recorded is not None and recorded == _checksum(path)


def write_receipts(folder: Path, results: Mapping[Path, Path], draft: Path) -> None:
    """Draft a folder's receipts: those that it has, and one for each result, given with its own draft."""
    checksums = _read(folder / RECEIPTS) | {bytes(Path(path.name)): _checksum(new) for path, new in results.items()}
    draft.write_bytes(b"".join(b"%b  %b\n" % (checksum, name) for name, checksum in checksums.items()))


def _read(path: Path) -> dict[bytes, bytes]:
    lines = path.read_bytes().splitlines() if path.is_file() else []
    return {name: checksum for checksum, _, name in (line.partition(b"  ") for line in lines)}


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest().encode()
