"""What the commands say about tables, maps and clusters."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from kohonet.analysis.wording import format_share
from kohonet.cli.options import Format
from kohonet.cli.terminal import show, show_heading, show_table, tell
from kohonet.tables.words import counted

if TYPE_CHECKING:
    import polars as pl

    from kohonet.jobs.labelling import Labeller
    from kohonet.jobs.tasks import Study
    from kohonet.lattice import Lattice
    from kohonet.models.table_map import TableMap

MAX_NOTES = 20
MAX_LISTED_COLUMNS = 30  # more are grouped by how they were read
MAX_NAMES = 12
_PURPOSES = ("the model, for kohonet predict", "each row with its cluster", "what sets each cluster apart")


def tell_notes(labeller: Labeller, study: Study | None = None, drift: bool = False) -> None:
    notes = [*dict.fromkeys(labeller.files.conventions.notes), *labeller.notes]
    for note in [*labeller.files.notes, *notes[:MAX_NOTES]]:
        tell(note)
    if len(notes) > MAX_NOTES:
        tell(f"{counted(len(notes) - MAX_NOTES, 'more note')} of such kinds not shown.")
    if study and study.is_sample:
        tell(f"Cluster sizes count every row. The other figures rest on a random sample of {len(study.batch):,} rows.")
    if drift and labeller.drift:
        tell(labeller.drift)


def show_study(title: str, study: Study, labeller: Labeller, paths: Sequence[Path], with_columns: bool = False) -> None:
    model, files = study.model, study.files
    where = f" in {counted(len(files.paths), 'file')}" if len(files.paths) > 1 else ""
    show(f"{title}: {counted(files.n_rows, 'row')} and {counted(study.batch.cells.width, 'column')}{where}")
    if with_columns:
        _show_columns(model, study.placed.typed)
    _show_map(model, f"{_outliers(labeller)}.")
    for stale in {path for kind in get_args(Format) if (path := paths[1].with_suffix(f".{kind}")).exists()} - {*paths}:
        if not any(stale.samefile(path) for path in files.paths):
            tell(f"{stale} is from an earlier run, and does not go with these results.")
    show_heading("Wrote")
    purposes = (*_PURPOSES, "the report: open it in a browser")
    for path, purpose in zip(paths, purposes, strict=True):
        show(f"{path!s:{max(len(str(each)) for each in paths)}}  {purpose}", "  ")


def show_labelled(labeller: Labeller, path: Path) -> None:
    outliers = f" {_outliers(labeller)}." if len(labeller.hits) else ""
    show(f"Wrote {counted(labeller.files.n_rows, 'row')} to {path}.{outliers}")


def show_model(path: Path, model: Any) -> None:
    if hasattr(model, "schema_"):
        show(f"{path}: TableMap, trained on {counted(model.quality_.n_rows, 'row')}")
        _show_columns(model)
        _show_map(model)
    else:
        show(f"{path}: {type(model).__name__}")
        show_heading("Holds")
        show_table(_facts(model))
    defaults = inspect.signature(type(model)).parameters
    settings = {name: value for name in defaults if repr(value := getattr(model, name)) != repr(defaults[name].default)}
    if settings := settings | getattr(model, "fcs_options_", {}):
        show_heading("Settings, other than defaults")
        show_table((name, _setting(value)) for name, value in settings.items())


def _outliers(labeller: Labeller) -> str:
    count, share = labeller.n_outliers, format_share(labeller.n_outliers / labeller.files.n_rows)
    return f"Outliers: {counted(count, 'row')} ({share})" if count else "No row is an outlier"


def _show_columns(model: TableMap, typed: pl.DataFrame | None = None) -> None:
    show_heading("Columns")
    readings = {column.name: column.describe() for column in model.schema_.columns}
    if len(readings) > MAX_LISTED_COLUMNS:
        groups: dict[str, list[str]] = {}
        for name, reading in readings.items():
            groups.setdefault(reading, []).append(name)
        for reading, names in groups.items():
            show(f"{reading}: {_some(names)}", "  ")
        return
    for values in () if typed is None else typed:
        if values.has_nulls():
            readings[values.name] += f"; {format_share(values.null_count() / len(values))} missing"
    show_table(readings.items())


def _show_map(model: TableMap, *more: str) -> None:
    show_heading(f"Map: {_lattice(model.som_.lattice_)}")
    for sentence in (model.quality_.describe(), *model.quality_.advice(), *more):
        show(sentence, "  ")
    show_heading("Clusters")
    show(model.structure_.describe(), "  ")
    show()
    profiles = model.profiles()
    lines = zip(*(list(profiles[name]) for name in ("cluster", "size", "share", "description")), strict=True)
    rows = [
        (str(cluster), f"{size:,}", format_share(float(share)), str(words)) for cluster, size, share, words in lines
    ]
    show_table([("cluster", "rows", "share", "description"), *rows], right=True)
    if model.target_:
        show_heading("Target")
        show(model.target_.describe(), "  ")


def _facts(model: Any) -> list[tuple[str, str]]:
    som, facts = getattr(model, "som_", model), []
    if hasattr(model, "n_features_in_"):
        names = f": {_some(model.feature_names_in_)}" if hasattr(model, "feature_names_in_") else ""
        facts.append(("columns", f"{model.n_features_in_:,}{names}"))
    if hasattr(som, "u_matrix"):
        facts.append(("map", _lattice(som.lattice_)))
    elif hasattr(model, "prototypes_"):
        facts.append(("prototypes", f"{len(model.prototypes_):,}"))
    if hasattr(model, "classes_"):
        facts.append(("classes", _some(model.classes_)))
    if labels := sorted({label for words in getattr(model, "unit_labels_", ()) for label in words}):
        facts.append(("labels", _some(labels)))
    return facts


def _lattice(lattice: Lattice) -> str:
    wraps = ", periodic" if any(lattice.periodic) else ""
    if lattice.ndim == 1:
        return f"a chain of {counted(lattice.n_units, 'unit')}{wraps}"
    return f"{'x'.join(map(str, lattice.shape))} {lattice.topology}{wraps}, {counted(lattice.n_units, 'unit')}"


def _some(names: Sequence[Any]) -> str:
    more = f" and {len(names) - MAX_NAMES:,} more" if len(names) > MAX_NAMES else ""
    return ", ".join(map(str, names[:MAX_NAMES])) + more


def _setting(value: Any) -> str:
    if isinstance(value, list | tuple):
        return _some([_setting(each) for each in value])
    return f"an array of shape {value.shape}" if getattr(value, "shape", ()) else str(value)
