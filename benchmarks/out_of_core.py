"""`kohonet fit` on Parquet files larger than memory, beside polars streaming them in and out once.

python -m benchmarks.out_of_core [ROWS]      50 million rows by default, which need 15 GB of disk for a while
"""

import os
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
folder, kind, n_files, n_rows, n_columns = *sys.argv[1:3], *map(int, sys.argv[3:])
rows, rng = cells(n_rows, n_columns), numpy.random.default_rng(1)
for number in range(n_files):
    part = rng.standard_normal(rows.shape, "f4") if kind == "noise" else rows + (rng.random(rows.shape, "f4") - 0.5)
    polars.DataFrame(part, orient="row").write_parquet(f"{folder}/part-{number:03}.parquet")
"""
COPY = "import sys, polars; polars.scan_parquet(sys.argv[1]).sink_parquet(sys.argv[2])"


def compare(kind, n_rows):
    with TemporaryDirectory(dir=CACHE) as home:
        data, copy, out = (Path(home, name) for name in ("data", "copy.parquet", "out"))
        data.mkdir()
        measure("-c", MAKE, data, kind, N_FILES, n_rows // N_FILES, N_COLUMNS)
        os.sync()  # so that writing the input does not slow what is timed
        theirs, _ = measure("-c", COPY, data, copy)
        copy.unlink()
        ours, peak = kohonet("fit", data, "-o", out, "--format", "parquet")
    return f"{theirs:.1f} s", f"{ours:.1f} s", f"{ours / theirs:.1f}", f"{peak / 1e9:.2f} GB"


def main(n_rows=50_000_000):
    CACHE.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(CACHE).free < 2.3 * n_rows * N_COLUMNS * 4:
        sys.exit(f"There is too little free disk in {CACHE}.")
    header = ["Rows", "polars, in and out once", "`kohonet fit --format parquet`", "Ratio", "Its peak memory"]
    lines = [("24 populations", *compare("groups", n_rows)), ("Pure noise", *compare("noise", n_rows))]
    about = (
        f"{n_rows:,} synthetic rows of {N_COLUMNS} float32 columns in {N_FILES} Parquet files, "
        f"default settings, one run, from `python -m benchmarks.out_of_core`. {machine()}"
    )
    publish("scaling.md", "out-of-core", f"{table(header, lines)}\n\n{about}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
