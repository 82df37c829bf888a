"""Whether the parts of a TableMap that came from a file agree with each other. Each check raises ValueError."""

from typing import Any

import numpy as np
import polars as pl


def check_parts(model: Any) -> None:
    n_units, n_features = model.som_.prototypes_.shape
    if set(model.encoder_.columns) != set(model.schema_.trained) or model.encoder_.n_features != n_features:
        raise ValueError("the columns do not match the map")
    answers = [model.target_.layer.values[:, 0]] if model.target_ else []
    if any(values.shape != (n_units,) for values in [model.unit_clusters_, model.outlier_limit_.anchors, *answers]):
        raise ValueError("the analysis does not match the map")
    numbers = np.unique(model.unit_clusters_)
    if numbers.dtype != np.int32 or not np.array_equal(numbers, range(model.n_clusters_)):
        raise ValueError("the clusters are not numbered from 0")
    if not set(model.fcs_options_) <= {"compensate", "arcsinh"}:
        raise ValueError("the FCS options are unknown")
    _check_profiles(model._shareable_profiles, model.n_clusters_)


def _check_profiles(profiles: dict[str, list[Any]], n_clusters: int) -> None:
    if {len(cells) for cells in profiles.values()} != {n_clusters}:
        raise ValueError("the profiles do not match the clusters")
    schema = pl.DataFrame(profiles).schema
    if [schema.get(name) for name in ("size", "share", "description")] != [pl.Int64, pl.Float64, pl.String]:
        raise ValueError("the profiles lack sizes or descriptions")
