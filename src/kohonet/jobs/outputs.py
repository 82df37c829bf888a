"""Where results go. All is checked before the work starts, and nothing is replaced until all is written."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kohonet.checks import require
from kohonet.errors import KohonetError, ParameterError
from kohonet.jobs.receipts import RECEIPTS, is_own_result, write_receipts
from kohonet.storage.files import making_folder, replacing_all


@contextmanager
def plain_os_errors() -> Iterator[None]:
    """Raise a failed write as Python would. polars and xlsxwriter wrap it, and keep its number only in their text."""
    try:
        yield
    except KohonetError:
        raise
    except Exception as error:
        if number := re.search(r"(?:\(os error|\[Errno) ([0-9]+)", str(error)):
            raise OSError(int(number[1]), os.strerror(int(number[1]))) from error
        raise


@dataclass(frozen=True)
class Outputs:
    """Files to be written in one folder. Unless `force` is set, none may exist."""

    paths: Sequence[Path]
    force: bool = False
    inputs: Collection[Path] = ()  # which are never replaced
    among_data: Collection[Path] = ()  # paths in a folder of data, where only our own results may be replaced

    def __post_init__(self) -> None:
        self._check()
        if any(path.suffix.lower() == ".xlsx" for path in self.paths):
            require("xlsxwriter", "xlsx")

    @property
    def folder(self) -> Path:
        return self.paths[0].parent

    @contextmanager
    def writing(self) -> Iterator[list[Path]]:
        """A draft for each path. They take their places together if the block succeeds."""
        paths = [*self.paths, self.folder / RECEIPTS] if self.among_data else self.paths
        try:
            with making_folder(self.folder), replacing_all(paths) as drafts, plain_os_errors():
                yield drafts[: len(self.paths)]
                self._check()  # another run may have finished meanwhile
                if self.among_data:
                    files = {path: new for path, new in zip(self.paths, drafts, strict=False) if new.is_file()}
                    write_receipts(self.folder, files, drafts[-1])
        except BrokenPipeError:
            raise
        except OSError as error:
            place = self.paths[0] if len(self.paths) == 1 else f"the results in {self.folder}"
            raise KohonetError(f"Cannot write {place}: {error.strerror or error}. Nothing was changed.") from error

    def _check(self) -> None:
        for path in self.paths:
            home = next(folder for folder in (*path.parents, *path.absolute().parents) if folder.exists())
            if not home.is_dir():
                raise ParameterError(f"Cannot write in {home}: it is a file, not a folder. Choose another with -o.")
            if path.is_dir():
                raise ParameterError(f"Cannot write {path}: it is a folder. Name a file.")
            if any(_is_same_file(path, each) for each in self.inputs):
                raise ParameterError(f"{path} is both an input and the result. Choose another name with -o.")
            if path.is_file() and path in self.among_data and not is_own_result(path):
                raise ParameterError(
                    f"{path} lies among the data, and kohonet has no record of writing it as it is now. "
                    "Choose another place for results with -o."
                )
            is_device = path.exists() and not path.is_file()
            if not is_device and not os.access(home, os.W_OK | os.X_OK):
                raise ParameterError(f"Cannot write in {home}: permission denied. Choose another place with -o.")
        for path in self.paths:  # last, so that --force is advised only where it would do
            if path.is_file() and not self.force:
                raise ParameterError(f"{path} already exists. Add --force to replace it, or choose another with -o.")


def _is_same_file(path: Path, other: Path) -> bool:
    """Also through a link, and for a file that is yet to be written, such as a checkpoint."""
    if path.exists():
        return path.is_file() and other.exists() and path.samefile(other)
    return not other.exists() and path.resolve() == other.resolve()
