"""Two Dask worker processes against two threads on the same 10 million rows, and what that implies for a cluster.

Usage: python -m benchmarks.distributed
"""

import math
from functools import partial
from importlib.metadata import version
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
from distributed import Client, wait

from benchmarks.harness import best_time, machine, publish, table
from benchmarks.workloads import cells
from kohonet import SOM
from kohonet.training.cluster import local_cluster
from kohonet.training.dask_graphs import FAN_IN
from kohonet.training.dask_source import DaskSource
from kohonet.training.sampling import POOL_VALUES

N_ROWS, N_COLUMNS, PARTITION_ROWS, N_WORKERS = 10_000_000, 32, 1_000_000, 2
SHAPES = [(10, 10), (30, 30)]
SETTINGS = {"`epochs=10, subsample=None`": {"epochs": 10, "subsample": None}, "default": {}}
MANY_ROWS, MANY_WORKERS, BYTES_A_SECOND = 10**9, 100, 125e6


def load_on_workers(client, X):
    """X in the workers' memory, in equal shares, each read from a file by the worker that holds it."""
    with TemporaryDirectory() as folder:
        futures, workers = [], cycle(client.nthreads())
        for number, part in enumerate(np.split(X, len(X) // PARTITION_ROWS)):
            np.save(path := Path(folder, f"{number}.npy"), part)
            futures.append(client.submit(np.load, path, workers=[next(workers)]))
        rows = da.concatenate([da.from_delayed(future, part.shape, X.dtype) for future in futures]).persist()
        wait(rows)
    return rows


def fit_and_label(som, rows):
    wait(som.fit(rows).labels_.persist())  # a fit in memory labels its rows too


def compare(X, rows, shape, name):
    here = SOM(shape, random_state=0, n_jobs=N_WORKERS, **SETTINGS[name])
    there = SOM(shape, random_state=0, **SETTINGS[name])
    threads = best_time(partial(here.fit, X), 3, patience=5)
    fit = best_time(partial(there.fit, rows), 3, patience=5)
    labelled = best_time(partial(fit_and_label, there, rows), 3, patience=5)
    gap = np.abs(here.prototypes_ - there.prototypes_).max()
    workers = (f"{seconds:.2f} ({seconds / threads:.2f}x)" for seconds in (fit, labelled))
    return "{}x{}".format(*shape), name, f"{threads:.2f}", *workers, f"{gap:.0e}"


def estimate(X, rows, shape):
    """One pass on the large cluster, as the sum of three costs that in truth overlap."""
    prototypes = SOM(shape, random_state=0).fit(X[:PARTITION_ROWS]).prototypes_
    n_partitions = MANY_ROWS // PARTITION_ROWS
    slivers = da.random.default_rng(0).random((n_partitions, N_COLUMNS), chunks=(1, N_COLUMNS)).persist()
    wait(slivers)
    two_workers, overhead = (
        best_time(partial(DaskSource.of(each).totals, prototypes, "euclidean"), 2) for each in (rows, slivers)
    )
    per_row = two_workers * N_WORKERS / N_ROWS
    search = per_row * MANY_ROWS / MANY_WORKERS
    messages = MANY_WORKERS + FAN_IN * math.ceil(math.log(n_partitions, FAN_IN))
    network = messages * prototypes.nbytes / BYTES_A_SECOND
    one_pass = search + overhead + network
    # The default fit draws rows twice, which searches nothing, trains on its sample as it does here, and passes once.
    default = one_pass + 2 * overhead + POOL_VALUES * X.itemsize / BYTES_A_SECOND
    default += best_time(partial(SOM(shape, n_jobs=N_WORKERS).fit, X[:PARTITION_ROWS]), 1)
    seconds = overhead, search, network, one_pass, 10 * one_pass + overhead, default
    return f"{per_row * 1e9:.0f} ns", *(f"{each:.2g} s" if each < 10 else f"{each:.0f} s" for each in seconds)


def main():
    X = cells(N_ROWS, N_COLUMNS)
    with local_cluster(N_WORKERS, threads_per_worker=1) as cluster, Client(cluster) as client:
        rows = load_on_workers(client, X)
        for shape in SHAPES:  # loads the kernels, here and on the workers
            SOM(shape).fit(X[:PARTITION_ROWS])
            fit_and_label(SOM(shape), rows)
        times = [compare(X, rows, shape, name) for shape in SHAPES for name in SETTINGS]
        header = ["Map", "Fit", "2 threads, s", "2 workers, s", "With labels, s", "Largest difference in a prototype"]
        publish("scaling.md", "dask", f"{table(header, times)}\n\n{machine()} Dask {version('dask')}.")
        costs = [estimate(X, rows, shape) for shape in SHAPES]
    labels = [
        "Measured: one row on one worker",
        "Measured: scheduling 1,000 partitions",
        "Estimate: searching 10 million rows on each worker",
        "Estimate: prototypes out and sums back",
        "Estimate: one pass, the last three together",
        "**Estimate: `epochs=10, subsample=None`**",
        "**Estimate: default fit**",
    ]
    header = ["", *("{}x{} map".format(*shape) for shape in SHAPES)]
    publish("scaling.md", "billion", table(header, zip(labels, *costs, strict=True)))


if __name__ == "__main__":
    main()
