"""The map's memory, growth and latency. Run by benchmarks.performance. The memory figures need Linux."""

import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.harness import ROOT, best_time, publish, seconds, table
from benchmarks.workloads import LARGE, cells, load
from kohonet import SOM

PAGE = "performance.md"


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def measure_fit(name, side=None):
    """The input's size, the growth of peak memory beyond the labels, and the time. It needs a process of its own."""
    X, shape = load(name)
    SOM((16, 16)).fit(X[:50_000])
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, start = megabytes("VmRSS"), time.perf_counter()
    som = SOM((int(side),) * 2 if side else shape, topology="rectangular", random_state=0).fit(X)
    return X.nbytes / 1e6, megabytes("VmHWM") - before - som.labels_.nbytes / 1e6, time.perf_counter() - start


def memory():
    rows = []
    for label, arguments in ({name: [name] for name in LARGE} | {"cells, 300x300": ["cells", "300"]}).items():
        output = subprocess.check_output([sys.executable, "-m", "benchmarks.resources", *arguments], cwd=ROOT)
        size, growth, duration = map(float, output.split())
        rows.append([label, f"{size:.0f} MB", f"{growth:.0f} MB", f"{size / 4 + 150:.0f} MB", seconds(duration)])
    publish(PAGE, "memory", table(["Workload", "Input", "Peak growth", "A quarter of the input + 150 MB", "Fit"], rows))


def growth():
    X, som, rows = cells(10_000_000), SOM((20, 20), random_state=0), []
    for n_rows in 100_000, 1_000_000, 10_000_000:
        times = [best_time(partial(method, X[:n_rows])) for method in (som.fit, som.predict)]
        rows.append([f"{n_rows:,}", *map(seconds, times)])
    publish(PAGE, "growth", table(["Rows", "`fit`", "`predict`"], rows))


def one_row_times(name):
    X, shape = load(name)
    som = SOM(shape, random_state=0).fit(X)
    codebook = som.prototypes_.astype(np.float32)
    kmeans = KMeans(len(codebook), init=codebook, n_init=1, max_iter=1).fit(codebook)
    return [best_time(partial(model.predict, X[:1]), repeats=1000) for model in (som, kmeans)]


def latency():
    times = {name: one_row_times(name) for name in LARGE}
    rows = [[name, seconds(ours), seconds(theirs)] for name, (ours, theirs) in times.items()]
    publish(PAGE, "latency", table(["One row of", "`SOM.predict`", "`KMeans.predict`"], rows))


if __name__ == "__main__":
    print(*measure_fit(*sys.argv[1:]))
