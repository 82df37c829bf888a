"""Writing files whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

PathLike = str | os.PathLike[str]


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
        for draft, path in moves.items():
            draft.replace(path)


@contextmanager
def making_folder(folder: Path) -> Iterator[None]:
    """Make a folder and its parents. Those that are new go away again if the block fails."""
    new = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for path in new:
            with suppress(OSError):
                path.rmdir()
        raise


@contextmanager
def _draft_for(path: Path) -> Iterator[Path]:
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        yield path
        return
    try:
        folder = TemporaryDirectory(prefix=".kohonet-", dir=path.resolve().parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    with folder:
        yield Path(folder.name, path.name)
