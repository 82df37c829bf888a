"""The commands. Each imports what it needs when it runs, so that help and refusals come at once."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import kohonet
from kohonet.cli import summary
from kohonet.cli.options import Columns, Format, Machine, Reading, Training, number_or_word, option, with_groups
from kohonet.cli.terminal import CONTROLS, plain, show, tell
from kohonet.errors import ParameterError

if TYPE_CHECKING:
    import polars as pl

    from kohonet.jobs.inputs import TableFiles
    from kohonet.jobs.outputs import Outputs

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Data = Annotated[
    list[str], typer.Argument(metavar="DATA", help="CSV, xlsx, Parquet, .npy, FCS or .dat files, a folder or a glob.")
]
Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A .kohonet file, fit's folder, or a .cod map.")]
Folder = Annotated[Path | None, option(None, "DIR", "Where to write; NAME-kohonet by default.", "--output", "-o")]
Force = Annotated[bool, option(None, None, "Replace files that exist.", "--force")]
IncludeRows = Annotated[bool, option(None, None, "Put the raw rows in the report.", "--include-rows")]
RowsFormat = Annotated[Format, option(None, "csv|parquet|xlsx", "Of the labelled rows; csv by default.", "--format")]
Clusters = Annotated[str, option(None, "auto|N", "How many clusters.", "--clusters")]


def _show_version(wanted: bool) -> None:
    if wanted:
        show(f"kohonet {version('kohonet')}")
        raise typer.Exit


@app.callback()
def about(
    _: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    """Self-organizing maps: from a table to clusters and a report. Start with: kohonet fit DATA"""


@app.command()
@with_groups
def fit(
    *,
    context: typer.Context,
    data: Data,
    output: Folder = None,
    clusters: Clusters = "auto",
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The same seed gives the same result.")] = 0,
    format: RowsFormat = "csv",
    include_rows: IncludeRows = False,
    force: Force = False,
    columns: Columns,
    reading: Reading,
    training: Training,
    machine: Machine,
    scheduler: Annotated[str | None, option("Machine", "ADDRESS", "A Dask scheduler, or local to start one.")] = None,
) -> None:
    """Train a map on a table. Write the model, the labelled rows, the clusters and a report."""
    settings = columns.given() | training.given() | machine.given()
    settings |= {"n_clusters": number_or_word(clusters), "random_state": seed}
    reading.stream = True if scheduler else reading.stream
    results = _results(output or Path(f"{_stem(data)}-kohonet"), format)
    files, outputs = _prepare(data, reading, results, force, *training.files())
    from kohonet.jobs import tasks

    with _announcing():
        study = tasks.fit(files, settings, scheduler)
        command = shlex.join(["kohonet", *context.obj])
        page = _page(outputs.paths[0], data, include_rows)
        labeller = study.write_all(outputs, format, command=command, **page)
    summary.tell_notes(labeller, study)
    summary.show_study(_title(data), study, labeller, outputs.paths, with_columns=True)


@app.command()
@with_groups
def predict(
    *,
    model: Model,
    data: Data,
    output: Annotated[Path | None, option(None, "FILE", "A .csv, .parquet or .xlsx file.", "--output", "-o")] = None,
    format: Annotated[
        Format | None, option(None, "csv|parquet|xlsx", "By default, as FILE's name says.", "--format")
    ] = None,
    force: Force = False,
    reading: Reading,
    machine: Machine,
) -> None:
    """Give each row of a table its unit and cluster. Without -o, write CSV to standard output."""
    from kohonet.jobs.outputs import plain_os_errors
    from kohonet.tables.writing import format_of, write_batches

    paths = [] if output in (None, Path("-")) else [output]
    kind = format or (format_of(paths[0]) if paths else "csv")
    on_screen = not paths and sys.stdout.isatty()
    if on_screen and kind != "csv":
        raise ParameterError(f"A terminal cannot show {kind}. Name a file with -o.")
    files, outputs = _prepare(data, reading, paths, force, _model_file(model))
    from kohonet.jobs import tasks

    with _announcing():
        labeller, frames = tasks.predict(_load(model, machine), files)
        if paths:
            with outputs.writing() as (draft,):
                write_batches(frames, draft, kind)
        else:
            with plain_os_errors():
                write_batches(_for_screen(frames) if on_screen else frames, sys.stdout.buffer, kind)
                sys.stdout.flush()
    summary.tell_notes(labeller, drift=True)
    if paths:
        summary.show_labelled(labeller, paths[0])


@app.command()
@with_groups
def report(
    *,
    model: Model,
    data: Data,
    output: Annotated[Path, option(None, "FILE", "report.html by default.", "--output", "-o")] = Path("report.html"),
    include_rows: IncludeRows = False,
    force: Force = False,
    reading: Reading,
    machine: Machine,
) -> None:
    """Write the interactive page for a table, on a map that is already trained."""
    files, outputs = _prepare(data, reading, [output], force, _model_file(model))
    from kohonet.jobs import tasks

    with _announcing():
        study = tasks.examine(_load(model, machine), files)
        labeller = study.write_report(outputs, **_page(model, data, include_rows))
    summary.tell_notes(labeller, study, drift=True)
    show(f"Wrote {output}. Open it in a browser.")


@app.command()
@with_groups
def recluster(
    *,
    model: Model,
    data: Data,
    clusters: Clusters,
    output: Annotated[Path | None, option(None, "DIR", "NAME-kohonet-N by default.", "--output", "-o")] = None,
    format: RowsFormat = "csv",
    include_rows: IncludeRows = False,
    force: Force = False,
    reading: Reading,
    machine: Machine,
) -> None:
    """Divide a trained map into another number of clusters, and write the same files as fit."""
    folder = output or Path(f"{_stem(data)}-kohonet-{clusters}")
    files, outputs = _prepare(data, reading, _results(folder, format), force, _model_file(model))
    from kohonet.jobs import tasks

    with _announcing():
        study = tasks.examine(_load(model, machine), files, number_or_word(clusters))
        labeller = study.write_all(outputs, format, **_page(outputs.paths[0], data, include_rows))
    summary.tell_notes(labeller, study, drift=True)
    summary.show_study(_title(data), study, labeller, outputs.paths)


@app.command()
def info(model: Model) -> None:
    """Say what a model holds: its columns, map, clusters and settings."""
    summary.show_model(model, _load(model))


@app.command()
def export(
    model: Model,
    output: Annotated[Path | None, option(None, "FILE", "MODEL's name as .onnx by default.", "--output", "-o")] = None,
    format: Annotated[
        Literal["onnx", "cod", "kohonet"] | None,
        option(None, "onnx|cod|kohonet", "By default, as FILE's name says.", "--format"),
    ] = None,
    force: Force = False,
) -> None:
    """Write a model as an ONNX graph, or as a .cod file for SOM_PAK and LVQ_PAK."""
    from kohonet.jobs.outputs import Outputs

    source = _model_file(model)
    output = output or source.with_suffix(f".{format or 'onnx'}")
    writers = {"onnx": "to_onnx", "cod": "write_cod", "kohonet": "save"}
    if (kind := format or output.suffix.lower().removeprefix(".")) not in writers:
        raise ParameterError(f"Cannot write {output}: end its name in .onnx, .cod or .kohonet, or give --format.")
    with Outputs([output], force, [source]).writing() as (draft,):
        getattr(kohonet, writers[kind])(_load(model), draft)
    show(f"Wrote {output}.")


def _results(folder: Path, format: str) -> list[Path]:
    return [folder / name for name in ("model.kohonet", f"rows.{format}", "clusters.csv", "report.html")]


def _title(data: list[str]) -> str:
    """The name of the file or folder, or of the folder that a glob or several files start in."""
    fixed = [Path(each) if Path(each).exists() else Path(re.split(r"[*?[]", each)[0] + "_").parent for each in data]
    return Path(os.path.commonpath([os.path.normpath(path.absolute()) for path in fixed])).name or "table"


def _stem(data: list[str]) -> str:
    return Path(_title(data).removesuffix(".gz")).stem


def _prepare(
    data: list[str], reading: Reading, paths: list[Path], force: bool, *other_inputs: Path
) -> tuple[TableFiles, Outputs]:
    """The files to read and to write, both checked before the slow imports."""
    from kohonet.jobs.inputs import TableFiles
    from kohonet.jobs.outputs import Outputs
    from kohonet.tables.streaming import covers

    options = reading.given()
    among_data = [path for path in paths if any(covers(pattern, path) for pattern in data)]
    files = TableFiles.find(data, options, options.pop("stream", None), among_data)
    outputs = Outputs(paths, force, [*files.paths, *other_inputs], among_data)
    if files.streamed and reading.stream is None:
        tell("The table is large, so it is streamed in batches (--no-stream reads it whole).")
    return files, outputs


def _model_file(path: Path) -> Path:
    return path / "model.kohonet" if path.is_dir() else path


def _load(path: Path, machine: Machine | None = None) -> Any:
    model = kohonet.load(_model_file(path))
    searcher = getattr(model, "som_", model)
    for name, value in (machine.given() if machine else {}).items():
        if not hasattr(searcher, name):
            raise ParameterError(f"A {type(model).__name__} has no setting {name}.")
        setattr(searcher, name, value)
    return model


def _page(model: Path, data: list[str], include_rows: bool) -> dict[str, Any]:
    paths = {"model_path": str(model), "data_path": data[0] if len(data) == 1 else "DATA"}
    return {"title": _title(data), "include_rows": include_rows, **paths}


def _announcing() -> AbstractContextManager[None]:
    from kohonet.kernels.compiling import announcing

    note = "Compiling for this processor. Later runs skip this, unless no cache can be written (see NUMBA_CACHE_DIR)."
    return announcing(lambda: tell(note))


def _for_screen(frames: Iterable[pl.DataFrame]) -> Iterable[pl.DataFrame]:
    import polars as pl

    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    harmless = text.str.replace_all(f"[{CONTROLS}]", "\N{REPLACEMENT CHARACTER}")
    return (frame.with_columns(harmless).rename(plain) for frame in frames)
