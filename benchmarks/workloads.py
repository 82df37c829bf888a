"""The data sets and map shapes on which speed is measured. All are float32."""

import gzip
import os
from pathlib import Path

import numpy as np

from benchmarks.harness import CACHE

FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def digits():
    from sklearn.datasets import load_digits

    return load_digits().data


def photo_patches(n_rows, side):
    """Random square patches of scikit-learn's two sample photographs."""
    from sklearn.datasets import load_sample_images

    photos = np.array(load_sample_images().images)
    windows = np.lib.stride_tricks.sliding_window_view(photos, (side, side), axis=(1, 2))
    picks = np.random.default_rng(0).integers(windows.shape[:3], size=(n_rows, 3))
    return windows[tuple(picks.T)].reshape(n_rows, -1)


def cells(n_rows=1_000_000, n_columns=32):
    """24 Gaussian populations, from a quarter of the rows down to a few in ten thousand."""
    rng = np.random.default_rng(0)
    shares = 0.75 ** np.arange(24)
    population = rng.choice(24, n_rows, p=shares / shares.sum())
    centres = rng.normal(scale=2, size=(24, n_columns)).astype(np.float32)
    spreads = rng.uniform(0.5, 1.5, size=(24, n_columns)).astype(np.float32)
    return centres[population] + spreads[population] * rng.standard_normal((n_rows, n_columns), np.float32)


def fashion():
    """Fashion-MNIST (Zalando Research), from Debian's dataset-fashion-mnist or the folder in $FASHION_MNIST."""
    pixels = gzip.decompress((FASHION / "train-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784)


def strokes():
    """Random 10x10 crops of Fashion-MNIST's images, many of them partly or wholly blank."""
    windows = np.lib.stride_tricks.sliding_window_view(fashion().reshape(-1, 28, 28), (10, 10), axis=(1, 2))
    picks = np.random.default_rng(0).integers(windows.shape[:3], size=(150_000, 3))
    return windows[tuple(picks.T)].reshape(len(picks), -1)


def friedman():
    """Friedman's first regression problem, inputs and target: 12 columns with next to no structure to exploit."""
    from sklearn.datasets import make_friedman1

    X, y = make_friedman1(300_000, 11, noise=1.0, random_state=0)
    table = np.column_stack([X, y])
    return (table - table.mean(axis=0)) / table.std(axis=0)


WORKLOADS = {
    "digits": (digits, (15, 15)),
    "pixels": (lambda: photo_patches(500_000, 1), (16, 16)),
    "cells": (cells, (10, 10)),
    "patches": (lambda: photo_patches(200_000, 4), (32, 32)),
    "fashion": (fashion, (30, 30)),
    "bigmap": (lambda: photo_patches(200_000, 4), (100, 100)),
}
# Named before their first run, and never used for tuning.
UNTUNED = {
    "strokes": (strokes, (40, 25)),
    "friedman": (friedman, (24, 24)),
}
LARGE = ["pixels", "cells", "patches", "fashion", "bigmap"]


def data_file(name):
    """The workload's rows as a .npy file, which peers in other environments read too."""
    path = CACHE / f"{name}.npy"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, np.ascontiguousarray((WORKLOADS | UNTUNED)[name][0](), dtype=np.float32))
    return path


def load(name):
    """A workload's rows and the shape of its map."""
    return np.load(data_file(name)), (WORKLOADS | UNTUNED)[name][1]
