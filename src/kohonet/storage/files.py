"""Writing files whole or not at all."""

import errno
import os
import shutil
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

PathLike = str | os.PathLike[str]

_unfinished: list[Callable[[], None]] = []  # what would undo each write in progress
_finishing = threading.RLock()  # a second Ctrl-C may come while the first is handled


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a draft to write, of the same name as `path`. It takes the place of `path` if the block succeeds."""
    with replacing_all([path]) as (draft,):
        yield draft


@contextmanager
def replacing_all(paths: Sequence[PathLike]) -> Iterator[list[Path]]:
    """Give a draft for each path. No path is touched until every draft is safely on the disk."""
    with ExitStack() as cleanup:
        drafts = {Path(path): cleanup.enter_context(_draft_for(Path(path))) for path in paths}
        yield list(drafts.values())
        moves = {draft: path.resolve() for path, draft in drafts.items() if draft != path}
        for draft, path in moves.items():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if path.exists():
                shutil.copymode(path, draft)
        with _finishing:
            for draft, path in moves.items():
                draft.replace(path)


@contextmanager
def making_folder(folder: Path) -> Iterator[None]:
    """Make a folder and its parents. Those that are new go away again if the block fails."""
    new = [path for path in (folder, *folder.parents) if not path.exists()]
    with _undone_on_failure(partial(_remove_empty, new)):
        folder.mkdir(parents=True, exist_ok=True)
        yield


def discard_unfinished() -> None:
    """Remove every thread's drafts, and let no write finish from now on. For a process that is about to end at once."""
    _finishing.acquire()
    for undo in _unfinished[::-1]:
        undo()


@contextmanager
def _undone_on_failure(undo: Callable[[], None]) -> Iterator[None]:
    _unfinished.append(undo)
    try:
        yield
    except BaseException:
        undo()
        raise
    finally:
        _unfinished.remove(undo)


def _remove_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def _draft_for(path: Path) -> Iterator[Path]:
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        yield path
        return
    try:
        folder = TemporaryDirectory(prefix=".kohonet-", dir=path.resolve().parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    with folder, _undone_on_failure(folder.cleanup):
        yield Path(folder.name, path.name)
