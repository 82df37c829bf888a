"""Runs in the peers' environment: trains one peer on one workload, saves its prototypes, and prints the seconds.

Usage: python -m benchmarks.competitive_peers PEER ROWS.npy N_ROWS N_COLUMNS N_STEPS RESULT.npy
"""

import json
import math
import sys
from importlib.metadata import version

import numpy as np

from benchmarks.harness import best_time


def numbasom(X, shape, n_steps):
    from numbasom import SOM

    return SOM(shape).train(X, n_steps).reshape(-1, X.shape[1])


def minisom(X, shape, n_steps):
    from minisom import MiniSom

    som = MiniSom(*shape, X.shape[1], sigma=max(shape) / 4, random_seed=0)
    som.train(X, n_steps, random_order=True)
    return som.get_weights().reshape(-1, X.shape[1])


def faiss(X, shape, _):
    from faiss import Kmeans

    kmeans = Kmeans(X.shape[1], math.prod(shape), min_points_per_centroid=1)
    kmeans.train(X)
    return kmeans.centroids


def sklearn(X, shape, _):
    from sklearn.cluster import KMeans

    return KMeans(math.prod(shape), random_state=0).fit(X).cluster_centers_


PEERS = {"numbasom": numbasom, "minisom": minisom, "faiss-cpu": faiss, "scikit-learn": sklearn}

if __name__ == "__main__":
    peer, rows_file, n_rows, n_columns, n_steps, result_file = sys.argv[1:]
    X, shape, train = np.load(rows_file), (int(n_rows), int(n_columns)), PEERS[peer]
    train(X[:1000], (4, 4), 100)  # imports and compilation are not timed
    results = []
    seconds = best_time(lambda: results.append(train(X, shape, int(n_steps))), repeats=3, patience=2)
    np.save(result_file, results[-1])
    print(json.dumps({"seconds": seconds, "version": version(peer)}))
