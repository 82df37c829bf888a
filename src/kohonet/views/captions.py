"""Words for the clusters of each partition. Their means and shares are the page's pooled ones, so they add no leak."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kohonet.analysis.grouping import stratified_rows
from kohonet.analysis.placement import Placement
from kohonet.analysis.profiles import describe_clusters
from kohonet.analysis.statistics import ColumnProfile, profile_columns
from kohonet.tables.schema import Schema
from kohonet.views.planes import Plane, cluster_offsets, first_clusters

MOST_ROWS = 5000  # for the ranges, and the choice of what to mention
MOST_COLUMNS = 24  # of a wider table, only each cluster's few most telling columns are looked at
TELLING_COLUMNS = 4
FIGURES = re.compile(r" \([^()]*\d[^()]*\)$")


def caption_clusters(
    placed: Placement,
    schema: Schema,
    planes: list[Plane],
    partitions: list[NDArray[np.integer]],
    fewest_rows: int,
) -> list[list[list[str]]]:
    """For each partition, the phrases that describe each cluster."""
    pieces = np.unique(partitions, axis=1, return_inverse=True)[1]  # that no partition divides
    rows = stratified_rows(np.append(pieces, -1)[placed.units], MOST_ROWS, at_least=20)
    typed, units = placed.typed[rows], placed.units[rows]
    captions = []
    for clusters, telling in zip(partitions, _telling(planes, partitions), strict=True):
        n_clusters = int(clusters.max()) + 1
        columns = [schema[plane.name] for plane in telling]
        exact = profile_columns(typed, columns, clusters[units], n_clusters, fewest_rows)
        pooled = [_pooled(profile, plane, clusters) for profile, plane in zip(exact, telling, strict=True)]
        sizes = np.bincount(clusters[units], minlength=n_clusters)
        captions.append(describe_clusters(sizes, pooled, fewest_rows).phrases)
    return captions


def split_phrases(descriptions: list[str], planes: list[Plane]) -> list[list[str]]:
    """The phrases of a model's own descriptions. A comma within a name ends none."""
    names = [name for plane in planes for name in (plane.name, *plane.categories) if ", " in name]
    phrase = re.compile(f"((?:{'|'.join([*map(re.escape, names), '.'])})+?)(?:, |\\Z)", re.DOTALL)
    return [phrase.findall(description) for description in descriptions]


def short_labels(phrases: list[list[str]]) -> list[str]:
    """Each cluster's first phrase that no larger cluster has taken, without its figures."""
    labels: list[str] = []
    for options in phrases:
        words = [FIGURES.sub("", phrase) for phrase in options]
        labels.append(next((word for word in words if word not in labels), words[0]))
    return labels


def _telling(planes: list[Plane], partitions: list[NDArray[np.integer]]) -> list[list[Plane]]:
    """For each partition, the planes that its descriptions may mention."""
    if len(planes) <= MOST_COLUMNS:
        return [planes] * len(partitions)
    strengths = np.column_stack([np.abs(offsets).max(axis=1) for offsets, _ in cluster_offsets(planes, partitions)])
    strongest = np.split(np.argsort(-strengths, axis=1)[:, :TELLING_COLUMNS], first_clusters(partitions)[1:])
    supplementary = [place for place, plane in enumerate(planes) if plane.supplementary][:TELLING_COLUMNS]
    return [[planes[place] for place in sorted({*places.flat, *supplementary})] for places in strongest]


def _pooled(profile: ColumnProfile, plane: Plane, clusters: NDArray[np.integer]) -> ColumnProfile:
    """A profile with the plane's means, and only the categories that the plane names."""
    slots = {category: slot for slot, category in enumerate(profile.categories)}
    spare = np.column_stack([profile.contrasts, np.zeros(len(profile.contrasts))])
    contrasts = spare[:, [slots.get(category, -1) for category in plane.categories] or [0]]
    means = np.vstack([plane.cluster_means(clusters), plane.means])
    means[np.isnan(profile.means[:, 0])] = np.nan
    return replace(profile, categories=plane.categories, means=means, contrasts=contrasts)
