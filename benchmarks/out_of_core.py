"""`kohonet fit` on Parquet files larger than memory, beside polars streaming them in and out once.

python -m benchmarks.out_of_core [ROWS]      50 million rows by default, which need 15 GB of disk for a while
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import kohonet, measure
from benchmarks.harness import CACHE, machine, publish, table

N_FILES, N_COLUMNS = 50, 32

# In a process of its own: a child's peak memory starts from its parent's.
MAKE = """
import sys, numpy, polars
from benchmarks.workloads import cells
folder, n_files, n_rows, n_columns = sys.argv[1], *map(int, sys.argv[2:])
rows, rng = cells(n_rows, n_columns), numpy.random.default_rng(1)
for number in range(n_files):
    jittered = rows + (rng.random(rows.shape, numpy.float32) - 0.5)
    polars.DataFrame(jittered, orient="row").write_parquet(f"{folder}/part-{number:03}.parquet")
"""
COPY = "import sys, polars; polars.scan_parquet(sys.argv[1]).sink_parquet(sys.argv[2])"


def main(n_rows=50_000_000):
    CACHE.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(CACHE).free < 2.3 * n_rows * N_COLUMNS * 4:
        sys.exit(f"There is too little free disk in {CACHE}.")
    with TemporaryDirectory(dir=CACHE) as home:
        data, copy, out = (Path(home, name) for name in ("data", "copy.parquet", "out"))
        data.mkdir()
        measure("-c", MAKE, data, N_FILES, n_rows // N_FILES, N_COLUMNS)
        size = sum(path.stat().st_size for path in data.iterdir())
        results = {"polars, in and out once": measure("-c", COPY, data, copy)}
        copy.unlink()
        results["`kohonet fit --format parquet`"] = kohonet("fit", data, "-o", out, "--format", "parquet")
    baseline = next(iter(results.values()))[0]
    lines = [
        (name, f"{time:.1f} s", f"{time / baseline:.2f}", f"{peak / 1e9:.2f} GB")
        for name, (time, peak) in results.items()
    ]
    about = (
        f"{n_rows:,} synthetic rows of {N_COLUMNS} float32 columns in {N_FILES} Parquet files ({size / 1e9:.1f} GB), "
        f"default settings, one run, from `python -m benchmarks.out_of_core`. {machine()}"
    )
    publish("scaling.md", "out-of-core", f"{table(['Job', 'Time', 'Against polars', 'Peak memory'], lines)}\n\n{about}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
