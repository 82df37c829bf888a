"""The groups of options that commands share, and how their values are spelled."""

import inspect
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from kohonet.errors import ParameterError


def option(panel: str | None, metavar: str | None, help: str, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar or " ", show_default=False, rich_help_panel=panel)


reading, columns, training = (partial(option, panel) for panel in ("Reading", "Columns", "Training"))
Names = list[str] | None


class Group:
    def given(self) -> dict[str, Any]:
        """The options that the user set. The library has the defaults."""
        return {name: value for name, value in asdict(self).items() if value is not None}  # type: ignore[call-overload]


@dataclass
class Reading(Group):
    sheet: Annotated[str | None, reading("NAME|N", "The sheet of a workbook, by name or from 1.")] = None
    separator: Annotated[str | None, reading("CHAR", "What parts the fields, such as ';' or tab.")] = None
    encoding: Annotated[str | None, reading("NAME", "The text encoding, such as utf-8 or cp1251.")] = None
    header: Annotated[bool | None, reading(None, "Whether the first row names the columns.")] = None
    skip_rows: Annotated[int | None, reading("N", "Rows to leave out above the header.")] = None
    skip_footer: Annotated[int | None, reading("N", "Rows to leave out below the data.")] = None
    decimal: Annotated[str | None, reading(".|,", "The decimal mark, where 1,234 is ambiguous.")] = None
    date_order: Annotated[str | None, reading("dmy|mdy|ymd", "How to read 01/02/2024.")] = None
    compensate: Annotated[bool | None, reading(None, "FCS: apply the file's spillover matrix.")] = None
    arcsinh: Annotated[float | None, reading("COFACTOR", "FCS: transform markers; 150 for flow, 5 for mass.")] = None
    stream: Annotated[bool | None, reading(None, "Read in batches. Very large tables are by default.")] = None


@dataclass
class Columns(Group):
    ignore: Annotated[Names, columns("COL", "Only carry this column along. Repeat for more.")] = None
    supplementary: Annotated[Names, columns("COL", "Describe clusters by it, but do not train on it.")] = None
    target: Annotated[str | None, columns("COL", "Also learn to predict this column.")] = None
    categorical: Annotated[Names, columns("COL", "Read it as categories, whatever it looks like.")] = None
    numeric: Annotated[Names, columns("COL", "Read it as numbers, whatever it looks like.")] = None
    weight: Annotated[Names, columns("COL=FACTOR", "Multiply this column's differences.")] = None
    scale: Annotated[str | None, columns("NAME", "auto (default), standard, minmax or none.")] = None

    def given(self) -> dict[str, Any]:
        settings = super().given()
        if weights := settings.pop("weight", None):
            settings["weights"] = dict(map(_weight, weights))
        return settings


@dataclass
class Training(Group):
    shape: Annotated[str | None, training("ROWSxCOLS", "Such as 20x30; 50 is a chain. Automatic by default.")] = None
    topology: Annotated[str | None, training("NAME", "hexagonal (default for a sheet) or rectangular.")] = None
    periodic: Annotated[bool | None, training(None, "Wrap every axis: a ring or a torus.", "--periodic")] = None
    periodic_axis: Annotated[list[int] | None, training("N", "Wrap this axis, counting from 0.")] = None
    algorithm: Annotated[str | None, training("NAME", "batch (default) or online.")] = None
    neighborhood: Annotated[str | None, training("NAME", "gaussian (default), bubble, triangle and more.")] = None
    sigma: Annotated[str | None, training("VALUES", "A width, START,END or one for each epoch.")] = None
    learning_rate: Annotated[str | None, training("VALUES", "Online: a rate, START,END or one for each epoch.")] = None
    epochs: Annotated[str | None, training("N", "Passes over the rows.")] = None
    steps_per_epoch: Annotated[int | None, training("N", "Online: corrections in an epoch.")] = None
    subsample: Annotated[bool | None, training(None, "Whether early epochs may use a sample (default).")] = None
    shuffle: Annotated[bool | None, training(None, "Online: take rows in random order (default).")] = None
    init: Annotated[str | None, training("START", "pca (default), sample, uniform, a number or a file.")] = None
    metric: Annotated[str | None, training("NAME", "euclidean (default), cosine, manhattan or chebyshev.")] = None
    outlier_share: Annotated[float | None, training("SHARE", "Of ordinary rows to flag; 0.01 by default.")] = None
    checkpoint: Annotated[Path | None, training("FILE", "Save after each epoch, and resume from it.")] = None

    def given(self) -> dict[str, Any]:
        settings = super().given()
        readers: dict[str, Callable[[Any], Any]] = {
            "shape": _shape,
            "sigma": self._schedule,
            "learning_rate": self._schedule,
            "epochs": number_or_word,
            "subsample": lambda allowed: "auto" if allowed else None,
            "init": _start,
        }
        settings |= {name: read(settings[name]) for name, read in readers.items() if name in settings}
        if axes := settings.pop("periodic_axis", None):
            n_axes = len(shape) if isinstance(shape := settings.get("shape"), tuple) else 2
            if not set(axes) <= set(range(n_axes)):
                raise ParameterError(f"--periodic-axis must be from 0 to {n_axes - 1}; got {axes}.")
            settings.setdefault("periodic", tuple(axis in axes for axis in range(n_axes)))
        return settings

    def files(self) -> list[Path]:
        """Those that training reads."""
        start = [Path(self.init)] if self.init and Path(self.init).is_file() else []
        return [*start, *([self.checkpoint.expanduser()] if self.checkpoint else [])]

    def _schedule(self, text: str) -> Any:
        """Two values are a start and an end, unless there are two epochs."""
        values = [number_or_word(word) for word in re.split("[,:]", text)]
        if len(values) == 1:
            return values[0]
        return tuple(values) if len(values) == 2 and self.epochs != "2" else values


@dataclass
class Machine(Group):
    n_jobs: Annotated[int | None, option("Machine", "N", "Threads for the map; all cores by default.", "--jobs")] = None
    device: Annotated[str | None, option("Machine", "NAME", "cpu (default), cuda or cuda:N.")] = None


Format = Literal["csv", "parquet", "xlsx"]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each group among a command's parameters, and hand the command the groups."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def flat(**values: Any) -> None:
        built = {name: groups[name](**{field: values.pop(field) for field in fields[name]}) for name in groups}
        command(**built, **values)

    spread = [each for name in parameters for each in fields.get(name, {name: parameters[name]}).values()]
    flat.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in spread])  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in spread}
    return flat


def number_or_word(text: str) -> Any:
    """A number if the text spells one. The library refuses a word that it does not know, by name."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text.strip()


def _shape(text: str) -> Any:
    if not re.fullmatch(r"auto|[0-9]{1,9}(\s*[xX×,]\s*[0-9]{1,9})*", text):  # noqa: RUF001
        raise ParameterError(f"--shape must be like 20x30, 50 for a chain, 8x8x8 for a cube, or auto; got {text!r}.")
    return tuple(map(int, re.findall("[0-9]+", text))) or text


def _weight(text: str) -> tuple[str, Any]:
    name, _, factor = text.rpartition("=")
    if not name:
        raise ParameterError(f"--weight must be a column and a factor, like Age=2; got {text!r}.")
    return name, number_or_word(factor)


def _start(text: str) -> Any:
    value = number_or_word(text)
    if value in ("pca", "sample", "uniform") or not isinstance(value, str):
        return value
    if not Path(text).is_file():
        raise ParameterError(f"--init must be pca, sample, uniform, a number or a file that exists; got {text!r}.")
    from kohonet import load, read_table

    return load(text).prototypes_ if text.lower().endswith(".cod") else read_table(text).to_numpy()
