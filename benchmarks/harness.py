"""What all benchmarks share: timing, the peers' environments, and writing tables into the docs."""

import os
import platform
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
CACHE = Path(os.environ.get("KOHONET_BENCHMARK_CACHE", ROOT / "benchmarks" / ".cache"))


def best_time(call, repeats=5, patience=10.0):
    """The shortest of several runs, in seconds. It stops repeating once `patience` seconds are spent."""
    times = []
    while len(times) < repeats and sum(times) < patience:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def seconds(time):
    """A time in a unit that suits it."""
    factor, unit = (1, "s") if time >= 1 else (1e3, "ms") if time >= 1e-4 else (1e6, "µs")
    return f"{time * factor:.3g} {unit}"


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def peer_python(name, packages):
    """The interpreter of a virtual environment that holds the packages. It is made on first use."""
    home = CACHE / "environments" / name
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    installed = home / "installed.txt"
    if not installed.exists() or installed.read_text() != " ".join(packages):
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        installed.write_text(" ".join(packages))
    return python


def machine():
    """One line on the hardware and the main libraries."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    vectors = " with AVX-512" if "avx512f" in text else " with AVX2" if "avx2" in text else ""
    libraries = ", ".join(f"{library} {version(library)}" for library in ("numpy", "numba", "scikit-learn", "polars"))
    processor = name[1] if name else platform.processor()
    return f"{os.cpu_count()} cores of {processor}{vectors}; Python {platform.python_version()}, {libraries}."


def table(header, rows):
    """A Markdown table."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page, name, markdown):
    """Print a result, and put it between `<!-- name -->` and `<!-- /name -->` in a page such as "clusters.md"."""
    print(markdown, end="\n\n", flush=True)
    path = ROOT / "docs" / Path(page).name
    before, opening, rest = path.read_text(encoding="utf-8").partition(f"<!-- {name} -->")
    _, closing, after = rest.partition(f"<!-- /{name} -->")
    if not closing:
        raise ValueError(f"{path} has no place marked {name}")
    path.write_text(f"{before}{opening}\n\n{markdown}\n\n{closing}{after}", encoding="utf-8")
