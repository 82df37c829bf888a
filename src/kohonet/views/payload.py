"""The data that the page's scripts read. No unit's own totals pass through here, only pooled means."""

import base64
import math
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from kohonet.tables.writing import defuse
from kohonet.views import palette
from kohonet.views.captions import short_labels
from kohonet.views.findings import Findings, Rows
from kohonet.views.layout import Layout
from kohonet.views.planes import Plane, separations, similarity_ranks

PLANE_BYTES = 1_000_000  # planes get coarser, down to 2 bytes a number and 1 a share, to stay within this

Json = dict[str, Any]


def build_payload(findings: Findings) -> Json:
    lattice, hits = findings.lattice, findings.hits
    layout = Layout.of(lattice)
    partitions = [partition.unit_clusters for partition in findings.partitions]
    u_matrix = np.nan_to_num(findings.u_matrix)
    return {
        "nRows": findings.n_rows,
        "nUnits": lattice.n_units,
        "fewestRows": findings.fewest_rows,
        "shape": lattice.shape,
        "strides": [math.prod(lattice.shape[axis + 1 :]) for axis in range(lattice.ndim)],
        "layout": _layout(layout),
        "hits": _pack_integers(hits),
        "pools": _pack_integers(findings.pools),
        "distances": _pack(_stretch(u_matrix), 1),
        "partitions": _partitions(findings, layout),
        "chosen": findings.chosen,
        "columns": _columns(findings.planes, partitions),
        "ramps": palette.RAMPS,
        "inks": palette.INKS,
        "rows": findings.rows and _rows(findings.rows),
    }


def _layout(layout: Layout) -> Json:
    return {
        "x": _pack(layout.centers[:, 0], 4),
        "y": _pack(layout.centers[:, 1], 4),
        "corners": layout.corners.tolist(),
        "across": _pack_integers(layout.across.ravel()),
        "captions": layout.captions,
        "width": layout.size[0],
        "height": layout.size[1],
    }


def _partitions(findings: Findings, layout: Layout) -> list[Json]:
    colors = palette.steady_colors([partition.unit_clusters for partition in findings.partitions], findings.chosen)
    packed = []
    for partition, cluster_colors in zip(findings.partitions, colors, strict=True):
        sizes = np.bincount(partition.unit_clusters, findings.hits)
        labels = short_labels(partition.phrases)
        clusters = [
            {
                "size": int(sizes[cluster]),
                "phrases": partition.phrases[cluster],
                "label": labels[cluster] if sizes[cluster] >= findings.fewest_rows else "",
                "color": cluster_colors[cluster],
                "anchor": anchor,
            }
            for cluster, anchor in layout.anchors(partition.unit_clusters).items()
        ]
        units = _pack_integers(partition.unit_clusters)
        packed.append({"unitClusters": units, "clusters": clusters, "command": partition.command})
    return packed


def _columns(planes: list[Plane], partitions: list[NDArray[np.integer]]) -> list[Json]:
    n_values = sum(plane.values.size for plane in planes)
    width = next((width for width in (4, 2) if width * n_values <= PLANE_BYTES), 1)
    return [
        {
            "name": plane.name,
            "kind": plane.kind,
            "supplementary": plane.supplementary,
            "filled": _pack(plane.filled, min(width, 2)) if plane.filled.min() < 1 else None,
            "similarityRank": rank,
            "layers": _layers(plane, separation, width),
        }
        for plane, separation, rank in zip(
            planes, separations(planes, partitions), similarity_ranks(planes), strict=True
        )
    ]


def _layers(plane: Plane, separation: NDArray[np.float64], width: int) -> list[Json]:
    layers = []
    for index, (low, high) in enumerate(plane.scales()):
        values = plane.values[index]
        wild = np.ptp(values) > 100 * (high - low)  # a few far units would use up all the steps
        layers.append(
            {
                "category": plane.categories[index] if plane.categories else None,
                "values": _pack(values, width if plane.categories else 4 if wild else max(width, 2)),
                "low": low,
                "mean": float(plane.means[index]),
                "high": high,
                "spread": float(plane.spreads[index]),
                "separation": separation[index].round(4).tolist(),
            }
        )
    return layers


def _rows(rows: Rows) -> Json:
    texts = pl.concat([pl.Series(rows.cells.columns), *rows.cells]).unique().sort()
    return {
        "formulas": texts.filter(defuse(texts) != texts).to_list(),
        "names": rows.cells.columns,
        "addedNames": rows.added_names,
        "cells": rows.cells.rows(),
        "numbers": rows.numbers,
        "units": rows.units,
        "distances": rows.distances,
        "outliers": rows.outlier_ranks,
        "blame": rows.blame,
    }


def _stretch(values: NDArray[np.floating]) -> NDArray[np.floating]:
    """The values from 0 to 1, with the highest hundredth cut off."""
    low, high = np.quantile(values, [0, 0.99], method="higher")
    return (np.minimum(values, high) - low) / (high - low or 1)


def _pack(values: NDArray[np.floating], width: int) -> Json:
    """Numbers as `width` bytes each, in even steps from the lowest to the highest."""
    low = float(values.min())
    step = (float(values.max()) - low) / (256**width - 1)
    return _packed(np.rint((values - low) / (step or 1)), low, step, width)


def _pack_integers(values: NDArray[np.integer]) -> Json:
    low = int(values.min())
    return _packed(values - low, low, 1, np.min_scalar_type(int(values.max()) - low).itemsize)


def _packed(codes: ArrayLike, low: float, step: float, width: int) -> Json:
    text = base64.b64encode(np.asarray(codes).astype(f"<u{width}").tobytes()).decode()
    return {"low": low, "step": step, "width": width, "codes": text}
