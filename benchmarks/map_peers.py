"""Runs in the peers' environment: times their fit and search on one workload, and prints the seconds as JSON.

Usage: python -m benchmarks.map_peers ROWS.npy CODEBOOK.npy N_ROWS N_COLUMNS RESULT.npy
"""

import json
import sys
from importlib.metadata import version

import numpy as np

from benchmarks.harness import best_time


def time_kmeans(X, codebook):
    from sklearn.cluster import KMeans

    kmeans = KMeans(len(codebook), init=codebook, n_init=1, max_iter=1).fit(codebook)
    kmeans.cluster_centers_ = codebook
    return best_time(lambda: kmeans.predict(X), patience=3)


def time_faiss(X, codebook):
    import faiss

    index = faiss.IndexFlatL2(codebook.shape[1])
    index.add(codebook)
    return best_time(lambda: index.search(X, 1), patience=3)


def time_fastersom(X, codebook, shape, result):
    from fastersom import SOM

    given = SOM.from_weights(codebook, *shape, device="cpu")
    search = best_time(lambda: given.predict(X), patience=3)
    som = SOM(*shape, n_epochs=10, sigma_final=0.5, random_state=0, device="cpu")
    fit = best_time(lambda: som.fit(X), patience=5)
    np.save(result, som.weights_.reshape(codebook.shape))
    return fit, search


if __name__ == "__main__":
    rows_file, codebook_file, n_rows, n_columns, result_file = sys.argv[1:]
    X, codebook = np.load(rows_file), np.load(codebook_file).astype(np.float32)
    searches = {"scikit-learn": time_kmeans(X, codebook), "faiss-cpu": time_faiss(X, codebook)}
    fit, searches["fastersom"] = time_fastersom(X, codebook, (int(n_rows), int(n_columns)), result_file)
    versions = {name: version(name) for name in (*searches, "torch")}
    print(json.dumps({"fit": fit, "searches": searches, "versions": versions}))
