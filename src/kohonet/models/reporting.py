"""From a fitted TableMap and a table to the plain data of a report."""

import inspect
import math
import shlex
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.analysis.placement import Placement
from kohonet.analysis.quality import count_hits, edge_lengths
from kohonet.analysis.statistics import group_totals
from kohonet.analysis.wording import format_share
from kohonet.errors import DataError
from kohonet.tables.categories import MIN_ROWS
from kohonet.tables.columns import Column
from kohonet.tables.frames import as_text, spread
from kohonet.tables.parallel import map_parts
from kohonet.tables.words import distinct_names
from kohonet.views.captions import caption_clusters, split_phrases
from kohonet.views.findings import Findings, Partition, Rows, Verdict
from kohonet.views.planes import ColumnTotals, pool_planes
from kohonet.views.pooling import rank_links
from kohonet.views.report import Report, render

if TYPE_CHECKING:
    from kohonet.models.table_map import TableMap

MOST_CLUSTERS = 12  # that the control offers; it also offers two on either side of the model's own number
MAX_ROWS = 20_000
MAX_CELLS = 500_000
UNREPEATED = ("n_jobs", "checkpoint", "verbose")  # settings that change no result


def build_report(
    model: TableMap,
    frame: Any,
    *,
    include_rows: bool = False,
    title: str | None = None,
    model_path: str = "model.kohonet",
    data_path: str = "DATA",
    command: str | None = None,
    all_hits: NDArray[np.integer] | None = None,
) -> Report:
    """The report on a table, or a `Placement` of one.

    The page shows `title`, the `command` that made the model, and the two paths in the commands that it suggests.
    If the table is a sample, `all_hits` has the rows that each unit wins in all.
    """
    placed = model.place(frame)
    som, lattice, own = model.som_, model.som_.lattice_, model.n_clusters_
    hits = count_hits(placed.units, lattice.n_units)
    if not hits.any():
        raise DataError("No row has a value in any trained column, so there is nothing to report.")
    fewest_rows = 1 if include_rows else MIN_ROWS
    cuts = _cuts(model, placed)
    distances = edge_lengths(som.prototypes_, lattice, som.metric)
    links = rank_links(lattice, distances, cuts[own], np.array(list(cuts.values())))
    totals = map_parts(lambda values: _totals(model, values, placed.units), placed.typed.get_columns(), len(placed))
    planes, pools = pool_planes(totals, hits, links, fewest_rows)

    captions = caption_clusters(placed, model.schema_, planes, list(cuts.values()), fewest_rows)
    chosen = list(cuts).index(own)
    if not any(_has_a_few(column.counts, cuts[own]) for column in totals):
        captions[chosen] = split_phrases(model.descriptions_, planes)
    recluster = shlex.join(["kohonet", "recluster", model_path, data_path, "--clusters"])
    partitions = [
        Partition(clusters, phrases, f"{recluster} {count}")
        for (count, clusters), phrases in zip(cuts.items(), captions, strict=True)
    ]
    findings = Findings(
        title=title,
        n_rows=len(placed) if all_hits is None else int(all_hits.sum()),
        n_sampled=None if all_hits is None else len(placed),
        fewest_rows=fewest_rows,
        lattice=lattice,
        hits=hits if all_hits is None else all_hits.ravel(),
        u_matrix=som.u_matrix().ravel(),
        planes=planes,
        pools=pools,
        n_withheld=len(totals) - len(planes),
        partitions=partitions,
        chosen=chosen,
        verdict=_verdict(model, placed),
        learning_curve=som.learning_curve_,
        readings=_readings(model, placed.typed),
        recipes=[*filter(None, [command]), _python_call(model)],
        rows=_rows(model, placed) if include_rows else None,
    )
    return render(findings)


def _cuts(model: TableMap, placed: Placement) -> dict[int, NDArray[np.integer]]:
    """Each unit's cluster for each count on offer: what `recluster` would give, and the model's own."""
    ways, own = model.map_clusters(placed), model.n_clusters_
    counts = {*range(2, MOST_CLUSTERS + 1), *range(own - 2, own + 3)}
    others = {count: ways.partition(count) for count in counts - {own} if 2 <= count <= ways.max_clusters}
    return dict(sorted((others | {own: model.unit_clusters_}).items()))


def _totals(model: TableMap, values: pl.Series, units: NDArray[np.integer]) -> ColumnTotals:
    column = model.schema_[values.name]
    counts, sums = group_totals(values, units, len(model.unit_clusters_))
    deviation = 0.0 if column.categories else _deviation(values)
    supplementary = column.role == "supplementary"
    return ColumnTotals(column.name, column.kind, supplementary, column.categories, counts, sums, deviation)


def _deviation(values: pl.Series) -> float:
    deviation: Any = values.std(ddof=0) or 0.0
    return deviation if math.isfinite(deviation) else _deviation(values / 1e160) * 1e160  # the squares overflowed


def _has_a_few(counts: NDArray[np.integer], clusters: NDArray[np.integer]) -> bool:
    """Whether some cluster has so few values that it is pooled with another, whose exact figures would then tell."""
    sizes = np.bincount(clusters, counts)
    return bool(((sizes > 0) & (sizes < MIN_ROWS)).any())


def _verdict(model: TableMap, placed: Placement) -> Verdict:
    quality = model.quality_
    figures = [
        (quality.variance_explained, "of the variance explained", "What is kept when each row is replaced by its unit"),
        (quality.topographic_error, "topographic error", "Rows whose two nearest units do not touch"),
        (quality.empty_share, "of the units are empty", "Units that won no training row"),
    ]
    drift = model.outlier_limit_.drift(placed.outlier_scores)
    target = model.target_.describe() if model.target_ else None
    sentences = [drift, model.structure_.describe(), *quality.advice(), target]
    return Verdict(
        quality.grade,
        model.structure_.natural,
        [(format_share(share), name, meaning) for share, name, meaning in figures],
        list(filter(None, sentences)),
    )


def _readings(model: TableMap, typed: pl.DataFrame) -> list[tuple[str, str, int | None]]:
    encoder = model.encoder_
    skewed = {column.name for column, cofactor in zip(encoder.columns, encoder.cofactors, strict=True) if cofactor}
    gaps = {values.name: values.null_count() for values in typed}

    def reading(column: Column) -> str:
        return column.describe() + "; skewed, so trained on its arcsinh" * (column.name in skewed)

    return [(column.name, reading(column), gaps.get(column.name)) for column in model.schema_.columns]


def _python_call(model: TableMap) -> str:
    settings = [
        f"{name}={_literal(value)}"
        for name, parameter in inspect.signature(type(model)).parameters.items()
        if name not in UNREPEATED and _literal(value := getattr(model, name)) not in (repr(parameter.default), "[]")
    ]
    return f"{type(model).__name__}({', '.join(settings)}).fit(table)"


def _literal(value: Any) -> str:
    """A setting as code. Starting prototypes may be rows, and are left out along with functions and generators."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    flat = isinstance(value, list | tuple) and not any(map(np.ndim, value))
    plain = flat or is_dataclass(value) or isinstance(value, str | int | float | dict | None)
    return repr(value) if plain else "..."


def _rows(model: TableMap, placed: Placement) -> Rows:
    """All the rows or, past the cap, the worst outliers and an even sample of the rest."""
    most = max(1, min(MAX_ROWS, MAX_CELLS // placed.cells.width))
    outliers = np.flatnonzero(placed.outliers)
    outliers = outliers[np.argsort(-placed.outlier_scores[outliers], kind="stable")]
    ranks = np.zeros(len(placed), np.intp)
    ranks[outliers] = np.arange(len(outliers)) + 1
    worst = (ranks > 0) & (ranks <= most // 4)
    rest = spread(pl.Series(np.flatnonzero(~worst)), most - int(worst.sum()))
    numbers = np.union1d(np.flatnonzero(worst), rest.to_numpy())
    held = placed.take(numbers)
    return Rows(
        added_names=distinct_names([*held.cells.columns, "unit", "cluster", "distance", "outlier"])[-4:],
        cells=pl.DataFrame([as_text(column) for column in held.cells]),
        numbers=(numbers + 1).tolist(),
        units=held.units.tolist(),
        distances=pl.Series(held.distances, nan_to_null=True).round_sig_figs(6).to_list(),
        outlier_ranks=ranks[numbers].tolist(),
        blame=model.blame(held).to_list(),
    )
