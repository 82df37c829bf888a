"""What only a real process shows: imports, signals, pipes and a disk that fills."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

# Stops for good when the report is written, which is after the drafts of the other three files.
STALLING = """
import time
from kohonet.cli import main
from kohonet.views.report import Report
Report.write = lambda *_: (print("stalled", flush=True), time.sleep(30))
main()
"""


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *map(str, arguments)], **pipes, **options)


def test_help_imports_nothing_heavy():
    out, imports = start("-X", "importtime", "-m", "kohonet", "fit", "--help").communicate()
    assert "--supplementary" in out
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in modules
    assert not modules & {"numba", "sklearn", "polars", "numpy"}


@posix_only
def test_a_closed_pipe_ends_it_quietly(shop, fitted):
    pl.concat([shop] * 20).write_csv("long.csv")
    with start("-m", "kohonet", "predict", fitted, "long.csv") as process:
        assert process.stdout.readline().startswith("id,age")
        process.stdout.close()
        assert "rror" not in process.stderr.read()
    assert process.returncode == 141


@posix_only
def test_the_first_run_says_that_it_compiles_and_can_be_interrupted(shop, tmp_path_factory):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
    hearing = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start("-m", "kohonet", "fit", "shop.csv", env=cold, **hearing) as process:
        assert "Compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "Interrupted."
    assert (process.returncode, os.listdir()) == (130, ["shop.csv"])  # noqa: PTH208


@posix_only
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL"])
def test_an_end_during_a_save_leaves_earlier_results_whole(shop, fitted, snapshot, ending):
    shutil.copytree(fitted, "out")
    before = snapshot()
    with start("-c", STALLING, "fit", "shop.csv", "-o", "out", "--force", "--shape", "3x3") as process:
        assert process.stdout.readline() == "stalled\n"
        process.send_signal(getattr(signal, ending))
    drafts = list(Path("out").glob(".kohonet-*"))
    assert bool(drafts) == (ending == "SIGKILL")
    for draft in drafts:
        shutil.rmtree(draft)
    assert snapshot() == before


@posix_only
@pytest.mark.parametrize("format", ["csv", "parquet", "xlsx"])
def test_a_full_disk_gets_one_message_and_leaves_earlier_results_whole(cli, shop, snapshot, format):
    resource = pytest.importorskip("resource")
    cli(f"fit shop.csv -o out --format {format}")
    before, limits = snapshot(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
    try:
        message = cli(f"fit shop.csv -o out --format {format} --force --seed 1", fails=True).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message.startswith("Error: Cannot write the results in out: ")
    assert "too large" in message
    assert (message.count("\n"), snapshot()) == (1, before)
