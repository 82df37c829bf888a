"""Fits on a GPU, beside fastersom on the same GPU and beside our own CPU path. Rows start in main memory for all.

Usage: python -m benchmarks.gpu [--device cuda] [WORKLOAD]...
"""

import argparse
import json
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import ROOT, best_time, machine, peer_python, publish, table
from benchmarks.quality import is_equal_quality, map_errors
from benchmarks.workloads import WORKLOADS, cells
from kohonet import SOM
from kohonet.errors import KohonetError
from kohonet.training.devices import TORCH_CPU, check_device

ALL = WORKLOADS | {"huge": (partial(cells, 5_000_000, 60), (200, 200))}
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


def run_peer(python, device, X, shape):
    with TemporaryDirectory() as folder:
        rows, result = Path(folder, "rows.npy"), Path(folder, "result.npy")
        np.save(rows, X)
        command = [python, "-m", "benchmarks.gpu_peer", device.removeprefix("torch:"), rows, *map(str, shape), result]
        report = json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)
        return report, quality(X, np.load(result), shape)


def time_fit(X, shape, **settings):
    som = SOM(shape, topology="rectangular", random_state=0, **settings)
    SOM(shape, epochs=1, device=som.device).fit(X[:2000])  # starts the device, or loads the kernels
    return best_time(partial(som.fit, X), 3, patience=5), som


def measure(name, device, python):
    make, shape = ALL[name]
    X = np.ascontiguousarray(make(), np.float32)
    peer, theirs = run_peer(python, device, X, shape)
    full, _ = time_fit(X, shape, device=device, epochs=10, subsample=None)
    for sigma in FINAL_SIGMAS:
        default, som = time_fit(X, shape, device=device, sigma=("auto", sigma))
        ours = quality(X, som.prototypes_, shape)
        if equal := is_equal_quality(ours, theirs):
            break
    on_cpu, _ = time_fit(X, shape, sigma=("auto", sigma))
    times = [text for each in (full, default) for text in (f"{each:.3g}", f"{peer['seconds'] / each:.2g}x")]
    errors = [f"{our:.4g} / {their:.4g}" for our, their in zip(ours, theirs, strict=True)]
    return [name, f"{peer['seconds']:.3g}", *times, sigma, *errors, "yes" if equal else "no", f"{on_cpu:.3g}"], peer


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

    python = peer_python("gpu", ["fastersom", f"torch=={torch.__version__.partition('+')[0]}"])
    rows, peers = zip(*(measure(name, device, python) for name in options.workloads), strict=True)
    if not device.startswith("cuda"):
        print(table(HEADER, rows))
        return
    setting = f"{torch.cuda.get_device_name(device)}, PyTorch {torch.__version__}, fastersom {peers[0]['version']}"
    publish("gpu.md", "gpu", f"{table(HEADER, rows)}\n\n{setting}. {machine()}")


if __name__ == "__main__":
    main()
