"""The map's speed against the processor's, and away from the plain case. Run by benchmarks.performance."""

import json
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import ROOT, best_time, geometric_mean, publish, seconds, table
from benchmarks.workloads import LARGE, cells, load
from kohonet import SOM
from kohonet.training.search import nearest

PAGE = "performance.md"
WIDE = ["patches", "fashion", "bigmap"]
AS_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "OPENBLAS_CORETYPE": "Haswell"}


def quick_time(call):
    call()
    return best_time(call, repeats=200, patience=0.8)


def sheet(shape, **settings):
    return SOM(shape, **{"topology": "rectangular", "random_state": 0} | settings)


def search_time(X, prototypes, prune):
    return quick_time(lambda: nearest(X, prototypes, distances=False, prune=prune))


def gigaflops():
    """Of the unpruned search on each wide workload, and last of a float32 matrix product."""
    rates = []
    for X, shape in map(load, WIDE):
        prototypes = sheet(shape).fit(X).prototypes_
        rates.append(2 * X.size * len(prototypes) / search_time(X, prototypes, prune=False) / 1e9)
    square = np.ones((4096, 4096), np.float32)
    return [*rates, 2 * len(square) ** 3 / best_time(lambda: square @ square) / 1e9]


def share_of_peak():
    rows = []
    for label, settings in {"This processor": {}, "Both held to AVX2": AS_AVX2}.items():
        command, environment = [sys.executable, "-m", "benchmarks.corners"], os.environ | settings
        *rates, peak = json.loads(subprocess.check_output(command, cwd=ROOT, env=environment))
        rows.append([label, f"{peak:.0f}", *(f"{rate:.0f} ({rate / peak:.0%})" for rate in rates)])
    publish(PAGE, "peak", table(["GFLOP/s", "Matrix product", *WIDE], rows))


def variant_ratios(name):
    """For each variant, its times as multiples of the plain case's."""
    (X, shape), rng = load(name), np.random.default_rng(0)
    with_gaps = np.where(rng.random(X.shape, np.float32) < 0.1, np.float32("nan"), X)

    def times(rows=X, weights=None, **settings):
        som = sheet(shape, **settings)
        return np.array([quick_time(partial(som.fit, rows, None, weights)), quick_time(partial(som.predict, rows))])

    som, plain = sheet(shape).fit(X), times()
    unpruned = search_time(X, som.prototypes_, prune=False)
    against_plain = {
        "Hexagonal": times(topology="hexagonal"),
        "Torus": times(periodic=True),
        "Bubble": times(neighborhood="bubble"),
        "Cosine": times(metric="cosine"),
        "Sample weights": times(weights=rng.random(len(X))),
        "float64": times(X.astype(np.float64)),
        "int16": times(X.astype(np.int16)),
        "Fortran order": times(np.asfortranarray(X)),
        "pandas frame": times(pd.DataFrame(X)),
        "polars frame": times(pl.DataFrame(X)),
    }
    methods = [som.hits, som.quantization_error, som.topographic_error]
    against_unpruned = {
        "10% missing": times(with_gaps)[1],
        "Manhattan": times(metric="manhattan")[1],
        "Chebyshev": times(metric="chebyshev")[1],
        "`impute`, 10% missing": quick_time(partial(som.impute, with_gaps)),
    }
    return (
        {label: each / plain for label, each in against_plain.items()}
        | {f"`{method.__name__}`": [quick_time(partial(method, X)) / plain[1]] for method in methods}
        | {f"{label} (unpruned)": [time / unpruned] for label, time in against_unpruned.items()}
    )


def variants():
    results = [variant_ratios(name) for name in LARGE]
    rows = [[label, *(" / ".join(f"{x:.2f}" for x in each[label]) for each in results)] for label in results[0]]
    publish(PAGE, "variants", table(["Variant", *LARGE], rows))


def pruning_on_noise():
    rng, rows = np.random.default_rng(0), []
    for n_columns, side in [(6, 16), (12, 16), (12, 32), (24, 24), (64, 32)]:
        X, prototypes = rng.standard_normal((300_000, n_columns), np.float32), rng.normal(size=(side**2, n_columns))
        chosen, plain = (search_time(X, prototypes, prune) for prune in (None, False))
        rows.append([n_columns, side**2, seconds(plain), seconds(chosen), f"{chosen / plain:.2f}"])
    publish(PAGE, "noise", table(["Columns", "Units", "Unpruned", "As chosen", "Ratio"], rows))


def rare_groups():
    rng, rows = np.random.default_rng(0), []
    for side, distance in [(10, 2), (10, 4), (20, 2), (20, 4)]:
        X = cells(200_000)
        group = rng.choice(len(X), len(X) // 2000, replace=False)
        X[group] = X.std() * (distance * rng.choice([-1, 1], X.shape[1]) + rng.normal(0, 0.3, X[group].shape))
        ratios = []
        for sigma in "auto", ("auto", 0.25):
            sampled, full = (
                geometric_mean(
                    sheet((side, side), sigma=sigma, subsample=subsample, random_state=seed)
                    .fit(X)
                    .quantization_error(X[group])
                    for seed in range(10)
                )
                for subsample in ("auto", None)
            )
            ratios.append(f"{sampled / full:.2f}")
        rows.append([f"{side}x{side}", distance, *ratios])
    publish(PAGE, "rare", table(["Map", "Offset in deviations", "Default sigma", "Final sigma 0.25"], rows))


if __name__ == "__main__":
    print(json.dumps(gigaflops()))
