"""Runs in the peer's environment: times fastersom on one workload, saves its map, and prints the result as JSON.

Usage: python -m benchmarks.gpu_peer DEVICE ROWS.npy N_ROWS N_COLUMNS RESULT.npy
"""

import json
import sys
from importlib.metadata import version

import numpy as np
from fastersom import SOM

from benchmarks.harness import best_time

if __name__ == "__main__":
    device, rows_file, n_rows, n_columns, result_file = sys.argv[1:]
    X = np.load(rows_file)
    som = SOM(int(n_rows), int(n_columns), n_epochs=10, sigma_final=0.5, random_state=0, device=device)
    som.fit(X)  # compiles its kernels
    seconds = best_time(lambda: np.asarray(som.fit(X).weights_), 3, patience=5)
    np.save(result_file, som.weights_.reshape(-1, X.shape[1]))
    print(json.dumps({"seconds": seconds, "version": version("fastersom")}))
