"""A fit's bookmark in a file, with enough about the fit to refuse any other. It uses the model file's container."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kohonet.errors import ModelFileError, ParameterError
from kohonet.storage.files import PathLike
from kohonet.storage.manifest import Record
from kohonet.storage.model_file import read_model_file, write_model_file
from kohonet.training.bookmark import Bookmark

AFRESH = "To start afresh, name another file."


class Checkpoint:
    """The file in which one fit keeps its place. If it exists, `seed` and `bookmark` come from it."""

    def __init__(self, path: PathLike, seed: int) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ParameterError(f"checkpoint must be None or the path of a file; got {path!r}.")
        self.path, self.seed, self.bookmark = Path(path).expanduser(), seed, Bookmark()
        self._fit: dict[str, str] | None = None
        if self.path.is_file():
            self._read()
        elif self.path.exists() or not self.path.parent.is_dir():
            raise ParameterError(f"checkpoint must name a file in a folder that exists; got {str(path)!r}.")

    def claim(self, fit: Mapping[str, str]) -> None:
        """Take the file for a fit, which is given as a digest of each thing that decides its result."""
        if self._fit is not None and (changed := [name for name in fit if self._fit.get(name) != fit[name]]):
            raise ModelFileError(
                f"The checkpoint {self.path} is from another fit, which differed in: {', '.join(changed[:5])}. "
                f"To resume it, use the same data and settings. {AFRESH}"
            )
        self._fit = dict(fit)

    def save(self) -> None:
        """Write the bookmark, whole or not at all."""
        try:
            content = {"fit": self._fit, "seed": self.seed, "bookmark": vars(self.bookmark)}
            write_model_file(self.path, content, lambda _: None, _refuse_object)
        except OSError as error:
            raise ModelFileError(
                f"Cannot write the checkpoint {self.path}: {error.strerror}. "
                "Mend that and run again; the fit goes on from the last epoch that was saved."
            ) from error

    def _read(self) -> None:
        try:
            content = read_model_file(self.path, _refuse_object)
            self._fit, self.seed = dict(content["fit"]), int(content["seed"])
            self.bookmark = Bookmark(**content["bookmark"])
        except (ValueError, TypeError, LookupError) as error:
            raise ModelFileError(f"{self.path} is damaged or is not a checkpoint. {AFRESH}") from error


def _refuse_object(record: Record) -> Any:
    raise ValueError(f"it holds a {record.name}")
