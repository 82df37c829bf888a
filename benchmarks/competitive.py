"""The online step against other online trainers, and the batch quantizer against faiss and scikit-learn.

Usage: python -m benchmarks.competitive
"""

import json
import math
import os
import subprocess
from typing import NamedTuple

import numpy as np

from benchmarks.harness import CACHE, ROOT, best_time, geometric_mean, machine, peer_python, publish, table
from benchmarks.workloads import LARGE, WORKLOADS, data_file, load
from kohonet import SOM, VectorQuantizer

PEERS = ["numbasom", "minisom", "faiss-cpu", "scikit-learn"]
MINISOM_STEPS = 10_000
PATIENCE = 15  # seconds that scikit-learn gets beyond faiss's time, after which it cannot be the faster
SCORED_ROWS = 50_000


class Result(NamedTuple):
    seconds: float
    prototypes: np.ndarray
    version: str


def run_peer(peer, workload, n_steps=0, timeout=None, env=None):
    result_file = CACHE / "competitive_result.npy"
    arguments = [peer, data_file(workload), *WORKLOADS[workload][1], n_steps, result_file]
    command = [peer_python("competitive", PEERS), "-m", "benchmarks.competitive_peers", *map(str, arguments)]
    output = subprocess.run(command, cwd=ROOT, env=env, timeout=timeout, check=True, stdout=subprocess.PIPE).stdout
    return Result(prototypes=np.load(result_file), **json.loads(output.splitlines()[-1]))


def faiss_environment():
    """faiss bundles an old OpenBLAS, which falls back to slow SSE code on processors that are newer than it."""
    probe = [peer_python("competitive", PEERS), "-m", "threadpoolctl", "-i", "faiss"]
    libraries = subprocess.run(probe, check=True, capture_output=True, text=True).stdout
    fell_back = "AVX" in machine() and ("Barcelona" in libraries or "Prescott" in libraries)
    return {**os.environ, "OPENBLAS_CORETYPE": "Haswell"} if fell_back else None


def squared_distances(X, prototypes):
    """From evenly spaced rows to their nearest prototypes, in plain NumPy."""
    rows, w = X[:: max(len(X) // SCORED_ROWS, 1)], prototypes.astype(np.float32)
    half_squares = (w**2).sum(axis=1) / 2
    winners = [(block @ w.T - half_squares).argmax(axis=1) for block in np.array_split(rows, 100)]
    return np.square(rows - w[np.concatenate(winners)]).sum(axis=1, dtype=np.float64)


def time_fit(model, X):
    model.fit(X)  # compiles, or loads the compiled kernels
    return best_time(lambda: model.fit(X), repeats=3, patience=3)


def online():
    rows = []
    for name in "cells", "patches":
        X, shape = load(name)
        som = SOM(shape, topology="rectangular", algorithm="online", epochs=1, random_state=0)
        double, single = (time_fit(som, X.astype(dtype)) / len(X) for dtype in (np.float64, np.float32))
        numbasom, minisom = run_peer("numbasom", name, len(X)), run_peer("minisom", name, MINISOM_STEPS)
        peers = numbasom.seconds / len(X), minisom.seconds / MINISOM_STEPS
        ours, theirs = (np.sqrt(squared_distances(X, w)).mean() for w in (som.prototypes_, numbasom.prototypes))
        times = [f"{1e6 * seconds:.2f}" for seconds in (single, double, *peers)]
        rows.append([name, *times, f"**{min(peers) / single:.1f}x**", f"{ours / theirs:.3f}"])
    header = ["Workload", "kohonet", "kohonet, float64", f"numbasom {numbasom.version}", f"MiniSom {minisom.version}"]
    header += ["Speed-up", "Quantization error over numbasom's"]
    publish("online.md", "online-step", f"{table(header, rows)}\n\nMicroseconds a step on {machine()}")


def kmeans():
    rows, speedups, versions, env = [], [], {}, faiss_environment()
    for name in LARGE:
        X, shape = load(name)
        quantizer = VectorQuantizer(math.prod(shape), random_state=0)
        seconds, distortion = time_fit(quantizer, X), squared_distances(X, quantizer.prototypes_).mean()
        peers = {"faiss": run_peer("faiss-cpu", name, env=env)}
        limit = peers["faiss"].seconds + PATIENCE
        try:
            peers["scikit-learn"] = run_peer("scikit-learn", name, timeout=limit)
        except subprocess.TimeoutExpired:
            print(f"scikit-learn was stopped on {name} after {limit:.0f} s")
        versions |= {peer: result.version for peer, result in peers.items()}
        speedups.append(min(result.seconds for result in peers.values()) / seconds)
        times = [f"{result.seconds:.3g}" for result in peers.values()] + ["stopped"]
        ratios = [f"{distortion / squared_distances(X, result.prototypes).mean():.3f}" for result in peers.values()]
        rows.append([name, math.prod(shape), f"{seconds:.3g}", *times[:2], f"{speedups[-1]:.1f}x", *[*ratios, ""][:2]])
    rows.append(["Geometric mean", "", "", "", "", f"**{geometric_mean(speedups):.1f}x**", "", ""])
    header = ["Workload", "Units", "kohonet", "faiss", "scikit-learn", "Speed-up"]
    header += ["Distortion over faiss's", "Over scikit-learn's"]
    peers = ", ".join(f"{peer} {version}" for peer, version in versions.items())
    publish("quantization.md", "kmeans", f"{table(header, rows)}\n\nSeconds on {machine()} Peers: {peers}.")


if __name__ == "__main__":
    online()
    kmeans()
