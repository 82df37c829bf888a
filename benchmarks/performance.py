"""The map's speed beside its peers', and all else in docs/performance.md: python -m benchmarks.performance"""

import json
import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np

from benchmarks import corners, resources
from benchmarks.harness import CACHE, ROOT, best_time, geometric_mean, machine, peer_python, publish, seconds, table
from benchmarks.quality import is_equal_quality, map_errors
from benchmarks.workloads import LARGE, UNTUNED, WORKLOADS, data_file, load
from kohonet import SOM

PAGE = "performance.md"
PEERS = ["fastersom", "faiss-cpu", "scikit-learn"]
NUDGES = [1, 1.05, 0.95, 1.1, 0.9, 1.2, 0.8]  # of the default final sigma, tried in turn until quality is equal
CURVE_WORKLOAD, CURVE_EPOCHS = "patches", [3, 5, 10, 20]


class Fit(NamedTuple):
    time: float
    quantization: float
    topographic: float
    sigma: float | None = None

    def equals(self, peer):
        return is_equal_quality((self.quantization, self.topographic), (peer.quantization, peer.topographic))

    def beside(self, peer):
        errors = [f"{fit.quantization:.4g} / {fit.topographic:.3f}" for fit in (peer, self)]
        return seconds(peer.time), seconds(self.time), *errors


def our_fit(X, shape, **settings):
    som = SOM(shape, topology="rectangular", random_state=0, **settings).fit(X)
    time = best_time(lambda: som.fit(X), repeats=1000, patience=2)
    return Fit(time, *map_errors(X, som.prototypes_, shape), som.sigmas_[-1]), som


def ask_peers(task, name, *arguments, **variables):
    command = [peer_python("maps", PEERS), "-m", "benchmarks.map_peers", task, data_file(name), *map(str, arguments)]
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=os.environ | variables))


def peer_fit(name, X, shape, epochs=10):
    time = ask_peers("fit", name, *shape, epochs, CACHE / "peer.npy")
    return Fit(time, *map_errors(X, np.load(CACHE / "peer.npy"), shape))


def peer_searches(name, shape, prototypes):
    """Each peer's best time. faiss's OpenBLAS does not know recent processors, so it is also told which code to use."""
    np.save(CACHE / "ours.npy", prototypes)
    told = {"OPENBLAS_CORETYPE": "SkylakeX" if "AVX-512" in machine() else "Haswell"} if "AVX" in machine() else {}
    runs = [ask_peers("search", name, *shape, CACHE / "ours.npy", **variables) for variables in ({}, told)]
    return {peer: min(run[peer] for run in runs) for peer in runs[0]}


def fit_at_equal_quality(X, shape, peer):
    """The default fit, with its final sigma moved if that is what equal quality takes."""
    default, som = our_fit(X, shape)
    for nudge in NUDGES:
        fit = default if nudge == 1 else our_fit(X, shape, sigma=("auto", default.sigma * nudge))[0]
        if fit.equals(peer):
            return fit, som, "default" if nudge == 1 else "moved"
    return default, som, "**not equal**"


def measure(name):
    """One workload's rows in the three tables, each with its ratio."""
    X, shape = load(name)
    peer = peer_fit(name, X, shape)
    fit, som, verdict = fit_at_equal_quality(X, shape, peer)
    ten, _ = our_fit(X, shape, epochs=10, subsample=None)
    searches = peer_searches(name, shape, som.prototypes_)
    search = best_time(lambda: som.predict(X), repeats=5000, patience=1)
    print(f"{name} is done", file=sys.stderr)
    return {
        "fit": (peer.time / fit.time, *fit.beside(peer), f"{fit.sigma:.2f}, {verdict}"),
        "ten-epochs": (peer.time / ten.time, *ten.beside(peer)),
        "predict": (min(searches.values()) / search, *map(seconds, searches.values()), seconds(search)),
    }


def publish_ratios(results):
    fits = ["fastersom", "kohonet", "fastersom's errors", "kohonet's errors"]
    headers = {
        "fit": [*fits, "Final sigma"],
        "ten-epochs": fits,
        "predict": ["scikit-learn", "faiss", "fastersom", "kohonet"],
    }
    for part, header in headers.items():
        rows = {name: [name, f"{result[part][0]:.1f}x", *result[part][1:]] for name, result in results.items()}
        mean = geometric_mean(results[name][part][0] for name in LARGE)
        summary = ["**Mean of the five**", f"**{mean:.1f}x**", *[""] * len(header)]
        ordered = [*(rows.pop(name) for name in LARGE), summary, *rows.values()]
        publish(PAGE, part, table(["Workload", "Speed-up", *header], ordered))


def plot_quality_against_time():
    from matplotlib.figure import Figure

    X, shape = load(CURVE_WORKLOAD)
    curves = {
        "kohonet": [our_fit(X, shape, epochs=epochs)[0] for epochs in CURVE_EPOCHS],
        "kohonet, subsample=None": [our_fit(X, shape, epochs=epochs, subsample=None)[0] for epochs in CURVE_EPOCHS],
        "fastersom": [peer_fit(CURVE_WORKLOAD, X, shape, epochs) for epochs in CURVE_EPOCHS],
    }
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, error in zip(figure.subplots(1, 2), ["quantization", "topographic"], strict=True):
        for (label, fits), color in zip(curves.items(), ["#0072b2", "#56b4e9", "#d55e00"], strict=True):
            points = [(fit.time, getattr(fit, error)) for fit in fits]
            axes.plot(*zip(*points, strict=True), "o-", color=color, label=label)
            for epochs, point in zip(CURVE_EPOCHS, points, strict=True):
                axes.annotate(epochs, point, xytext=(4, 4), textcoords="offset points", color=color, size=8)
        axes.set(xscale="log", xlabel="Seconds to fit (labels: epochs)", ylabel=f"{error.title()} error")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(ROOT / "docs" / "images" / "quality-against-time.png", dpi=100)


def compare_with_peers():
    versions = ", ".join(f"{name} {version}" for name, version in ask_peers("versions", "digits").items())
    publish(PAGE, "machine", f"{machine()} Peers: {versions}.")
    publish_ratios({name: measure(name) for name in WORKLOADS | UNTUNED})


PARTS = {
    "peers": compare_with_peers,
    "curve": plot_quality_against_time,
    "peak": corners.share_of_peak,
    "variants": corners.variants,
    "pruning": corners.pruning_on_noise,
    "rare": corners.rare_groups,
    "memory": resources.memory,
    "growth": resources.growth,
    "latency": resources.latency,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
