"""Runs in the peers' environment, and prints its answer as JSON: python -m benchmarks.map_peers TASK ROWS.npy ..."""

import json
import sys
from importlib.metadata import version

import faiss
import numpy as np
from fastersom import SOM
from sklearn.cluster import KMeans

from benchmarks.harness import best_time


def fit(X, n_rows, n_columns, epochs, result_file):
    som = SOM(int(n_rows), int(n_columns), n_epochs=int(epochs), sigma_final=0.5, random_state=0, device="cpu")
    time = best_time(lambda: som.fit(X), repeats=300, patience=6)
    np.save(result_file, som.weights_.reshape(-1, X.shape[1]))
    return time


def search(X, n_rows, n_columns, codebook_file):
    codebook = np.load(codebook_file).astype(np.float32)
    kmeans = KMeans(len(codebook), init=codebook, n_init=1, max_iter=1).fit(codebook)
    kmeans.cluster_centers_ = codebook
    index = faiss.IndexFlatL2(codebook.shape[1])
    index.add(codebook)
    som = SOM.from_weights(codebook, int(n_rows), int(n_columns), device="cpu")
    calls = {"scikit-learn": kmeans.predict, "faiss": lambda X: index.search(X, 1), "fastersom": som.predict}
    return {name: best_time(lambda call=call: call(X), repeats=5000, patience=1) for name, call in calls.items()}


def versions(_):
    return {name: version(name) for name in ("fastersom", "torch", "faiss-cpu", "scikit-learn")}


if __name__ == "__main__":
    task, rows_file, *arguments = sys.argv[1:]
    print(json.dumps({"fit": fit, "search": search, "versions": versions}[task](np.load(rows_file), *arguments)))
