"""What a large table and a large map cost: python -m benchmarks.large_table"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.commands import kohonet, measure
from benchmarks.harness import best_time, machine, publish, table
from kohonet import SOM
from kohonet.analysis.clusters import cluster_units

COPY = """
import sys, time, polars
start = time.perf_counter()
polars.read_csv(sys.argv[1]).write_csv(sys.argv[2])
open(sys.argv[3], "w").write(str(time.perf_counter() - start))
"""


def customers(n_rows, seed=0):
    """20 columns: an identifier, a date, 12 numbers (some skewed, whole or with gaps) and 6 categories."""
    rng = np.random.default_rng(seed)
    kinds = rng.integers(6, size=n_rows)
    numbers = rng.normal(size=(6, 12))[kinds] + rng.normal(size=(n_rows, 12))
    numbers[:, :3] = np.exp(numbers[:, :3] + 5)
    numbers[:, :2][rng.random((n_rows, 2)) < 0.03] = np.nan
    columns = {
        "id": pl.select(pl.format("C{}", pl.int_range(n_rows))).to_series(),
        "joined": np.datetime64("2015-01-01") + rng.integers(3000, size=n_rows),
        **{f"amount{i}": pl.Series(numbers[:, i].round(2), nan_to_null=True) for i in range(9)},
        **{f"count{i}": (10 * numbers[:, i] + 50).astype(int) for i in range(9, 12)},
    }
    for i, n_categories in enumerate([2, 3, 4, 5, 8, 12]):
        codes = np.where(rng.random(n_rows) < 0.6, kinds % n_categories, rng.integers(n_categories, size=n_rows))
        columns[f"kind{i}"] = pl.Series([f"type {code}" for code in range(n_categories)]).gather(codes)
    return pl.DataFrame(columns)


def whole_job(folder):
    large, small, seconds = folder / "large.csv", folder / "small.csv", folder / "seconds.txt"
    customers(1_000_000).write_csv(large)
    customers(100).write_csv(small)
    copies = []
    for _ in range(3):
        measure("-c", COPY, large, folder / "copy.csv", seconds)
        copies.append(float(seconds.read_text()))
    start_up, _ = min(kohonet("fit", small, "-o", folder / "small", "--force") for _ in range(3))
    took, memory = min(kohonet("fit", large, "-o", folder / "large", "--force") for _ in range(3))
    row = [*(f"{each:.2f} s" for each in (took, start_up, min(copies))), f"{(took - start_up) / min(copies):.1f}"]
    header = ["`kohonet fit`", "Start-up", "polars, read and write", "Ratio without start-up", "Peak memory"]
    return table(header, [[*row, f"{memory / 1e9:.2f} GB"]])


def large_map(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = (2 * rng.normal(size=(8, n_columns)))[rng.integers(8, size=n_rows)] + rng.normal(size=(n_rows, n_columns))
    som = SOM((100, 100), random_state=0)
    training = best_time(lambda: som.fit(X), repeats=3)
    clustering = best_time(lambda: cluster_units(X, som.prototypes_), repeats=3)
    return [f"{n_rows:,} x {n_columns}", f"{training:.2f} s", f"{clustering:.2f} s"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        publish("clusters.md", "large_table", f"{whole_job(Path(name))}\n\n{machine()}")
    maps = [large_map(*shape) for shape in [(20_000, 8), (200_000, 16)]]
    publish("clusters.md", "large_map", table(["Rows", "Training a 100x100 map", "Clustering it"], maps))
