"""How long the commands take, start-up included, beside importing the libraries that they need."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import kohonet, measure
from benchmarks.harness import ROOT, machine, publish, table

CREDIT = ROOT.parent / "shared" / "data" / "customers" / "credit_data.csv"
SAVE_FASHION = (
    "import sys, polars; from benchmarks.workloads import fashion; "
    "polars.DataFrame(fashion(), orient='row').write_parquet(sys.argv[1])"
)


def main():
    with TemporaryDirectory() as home:
        out, fashion = Path(home, "out"), Path(home, "fashion.parquet")
        measure("-c", SAVE_FASHION, fashion)
        fit = ("fit", CREDIT, "--supplementary", "Status", "-o", out, "--force")
        jobs = {
            '`python -c "import sklearn.cluster, numba, polars"`': lambda: measure(
                "-c", "import sklearn.cluster, numba, polars"
            ),
            "`kohonet --help`": lambda: kohonet("--help"),
            "`fit`, credit data (4,454 x 14)": lambda: kohonet(*fit),
            "`predict`, credit data": lambda: kohonet("predict", out, CREDIT),
            "`report`, credit data": lambda: kohonet("report", out, CREDIT, "-o", out / "report.html", "--force"),
            "`fit`, Fashion-MNIST as Parquet (60,000 x 784)": lambda: kohonet("fit", fashion, "-o", out, "--force"),
        }
        results = {name: min(job() for _ in range(3)) for name, job in jobs.items()}
        results["The first `fit` ever, credit data"] = kohonet(*fit, env=os.environ | {"NUMBA_CACHE_DIR": home})
    baseline = next(iter(results.values()))[0]
    lines = [
        (name, f"{time:.2f} s", f"{time / baseline:.2f}", f"{peak / 1e9:.2f} GB")
        for name, (time, peak) in results.items()
    ]
    about = f"The best of three runs (one for the first `fit`), from `python -m benchmarks.command_line`. {machine()}"
    publish(
        "command-line.md",
        "timings",
        f"{table(['Command', 'Time', 'Against the import', 'Peak memory'], lines)}\n\n{about}",
    )


if __name__ == "__main__":
    main()
