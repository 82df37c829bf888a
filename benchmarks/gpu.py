"""Fits on a GPU, beside fastersom on the same GPU and beside our own CPU path. Rows start in main memory for all.

Usage: pip install fastersom; python -m benchmarks.gpu [--device cuda] [WORKLOAD]...
"""

import argparse
from functools import partial
from importlib.metadata import version

import numpy as np

from benchmarks.harness import best_time, machine, publish, table
from benchmarks.quality import is_equal_quality, map_errors
from benchmarks.workloads import WORKLOADS, cells
from kohonet import SOM
from kohonet.errors import KohonetError
from kohonet.training.devices import TORCH_CPU, check_device

ALL = WORKLOADS | {
    "medium": (partial(cells, 480_000, 34), (30, 30)),  # the sizes for which fastersom publishes times
    "large": (partial(cells, 480_000, 34), (100, 100)),
    "huge": (partial(cells, 5_000_000, 60), (200, 200)),
}
FINAL_SIGMAS = (0.5, 0.6, 0.7)
SCORED_ROWS = 20_000
HEADER = [
    "Workload",
    "fastersom, s",
    "Ten full epochs, s",
    "Speed-up",
    "Default fit, s",
    "Speed-up",
    "Final sigma",
    "Quantization error, ours / theirs",
    "Topographic error, ours / theirs",
    "Equal quality",
    "Default fit on the CPU, s",
]


def quality(X, prototypes, shape):
    """Both errors, on a sample."""
    return map_errors(X[:: max(len(X) // SCORED_ROWS, 1)], prototypes, shape)


def time_peer(X, shape, device):
    import fastersom

    som = fastersom.SOM(*shape, n_epochs=10, sigma_final=0.5, random_state=0, device=device.removeprefix("torch:"))
    som.fit(X)  # compiles its kernels
    seconds = best_time(lambda: np.asarray(som.fit(X).weights_), 3, patience=5)
    return seconds, quality(X, som.weights_.reshape(-1, X.shape[1]), shape)


def time_fit(X, shape, **settings):
    som = SOM(shape, topology="rectangular", random_state=0, **settings)
    SOM(shape, epochs=1, device=som.device).fit(X[:2000])  # starts the device, or loads the kernels
    return best_time(partial(som.fit, X), 3, patience=5), som


def measure(name, device):
    make, shape = ALL[name]
    X = np.ascontiguousarray(make(), np.float32)
    peer, theirs = time_peer(X, shape, device)
    full, _ = time_fit(X, shape, device=device, epochs=10, subsample=None)
    for sigma in FINAL_SIGMAS:
        default, som = time_fit(X, shape, device=device, sigma=("auto", sigma))
        ours = quality(X, som.prototypes_, shape)
        if equal := is_equal_quality(ours, theirs):
            break
    on_cpu, _ = time_fit(X, shape, sigma=("auto", sigma))
    times = [text for each in (full, default) for text in (f"{each:.3g}", f"{peer / each:.2g}x")]
    errors = [f"{our:.4g} / {their:.4g}" for our, their in zip(ours, theirs, strict=True)]
    return [name, f"{peer:.3g}", *times, sigma, *errors, "yes" if equal else "no", f"{on_cpu:.3g}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help=f"with {TORCH_CPU}, a dry run that publishes nothing")
    parser.add_argument("workloads", nargs="*", default=list(ALL), help=f"some of {', '.join(ALL)}")
    options = parser.parse_args()
    try:
        device = check_device(options.device)
    except KohonetError as error:
        parser.exit(1, f"{error}\n")

    import torch

    rows = [measure(name, device) for name in options.workloads]
    if not device.startswith("cuda"):
        print(table(HEADER, rows))
        return
    setting = f"{torch.cuda.get_device_name(device)}, PyTorch {torch.__version__}, fastersom {version('fastersom')}"
    publish("gpu.md", "gpu", f"{table(HEADER, rows)}\n\n{setting}. {machine()}")


if __name__ == "__main__":
    main()
