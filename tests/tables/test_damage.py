"""Files past a limit, and damaged ones, give a table or a clear error: never a crash."""

import gzip
import io
import os
import subprocess
import sys
import zipfile
from contextlib import suppress

import flowio
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohonet import read_table
from kohonet.errors import DataError, KohonetError
from kohonet.tables import parallel
from kohonet.tables.encoding import Encoder
from kohonet.tables.formats import workbook_size
from kohonet.tables.schema import Schema

pytestmark = pytest.mark.filterwarnings("ignore::kohonet.errors.KohonetWarning")

SMALL = pl.DataFrame({"a": [1.5, 2, 7], "b": ["x", "y", "x"]})


def in_memory(write):
    write(file := io.BytesIO())
    return file.getvalue()


def workbook(rows, texts="<sst/>"):
    parts = {
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        "xl/sharedStrings.xml": texts,
    }
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(in_memory(SMALL.write_excel))) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, parts.get(name) or old.read(name))
    return file.getvalue()


CORNER = '<row r="1"><c r="A1"><v>1</v></c></row>'
TOO_LARGE = {
    "100,000 columns": lambda: ("a," * 100_001 + "\n") * 3,
    "field of more than 1,000,000": lambda: "a,b\n1,2\n" + "x" * 1_000_001 + ",3\n",
    "1,000,000 characters in a field": lambda: "a,b\n" + "1,2\n" * 200 + '"' + "xyz\n" * 300_000 + '",3\n',
    "16,000,000 characters in a line": lambda: "x" * 17_000_000,
    "250 times its size": lambda: gzip.compress((b"1" * 999 + b"\n") * 30_000),
    "far fewer": lambda: ("1," * 999 + "1\n") * 100 + "1\n" * 100_000,
    "25,000,000 cells": lambda: workbook(CORNER + '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'),
    "cells in a sheet": lambda: workbook(CORNER + "<row r='1048576'>" + "<c/>" * 999 + "<c><v>1</v></c></row>"),
    "16,384 columns": lambda: workbook(CORNER + '<row r="8"><c r="dateG8"><v>1</v></c></row>'),
    "different texts": lambda: workbook(CORNER, '<sst uniqueCount="4000000000"><si><t>x</t></si></sst>'),
    "characters in a sheet": lambda: workbook(
        '<row><c t="s"><v>1</v></c></row>' * 20_000, f"<sst><si><t>x</t></si><si><t>{'x' * 32_000}</t></si></sst>"
    ),
}


@pytest.mark.parametrize("limit", TOO_LARGE)
def test_limits(saved, limit):
    with pytest.raises(DataError, match=limit):
        read_table(saved(TOO_LARGE[limit]()))


def test_a_workbooks_unpacked_size(saved, monkeypatch):
    monkeypatch.setattr(workbook_size, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(DataError, match="1,000 bytes when unpacked"):
        read_table(saved(in_memory(SMALL.write_excel)))


def test_a_som_pak_dimension_past_the_limit(saved):
    with pytest.raises(DataError, match="100,000 columns"):
        read_table(saved("999999999\n1 2\n", "a.dat"))


def test_a_forked_process_is_told_to_spawn(saved, monkeypatch):
    monkeypatch.setattr(parallel, "_owning_process", lambda: -1)
    with pytest.raises(KohonetError, match="spawn"):
        read_table(saved("a\n1\n"))


FORK_AFTER_OWN_USE = """
import os, polars as pl
from kohonet.tables import parallel
parallel._PATIENCE_SECONDS = 0.5
pl.DataFrame({"a": [2, 1], "b": [3, 4]})[[1, 0]]
if os.fork() == 0:
    try:
        parallel.check_process()
    except Exception as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_after_the_users_own_use_of_polars_does_not_hang():
    assert "spawn" in subprocess.check_output([sys.executable, "-c", FORK_AFTER_OWN_USE], text=True, timeout=60)


def encode(path):
    frame = read_table(path)
    schema = Schema.infer(frame)
    typed = schema.parse(frame).frame
    return Encoder.fit(typed, schema).encode(typed)


def check_no_crash(folder, content, suffix):
    path = folder.getbasetemp() / f"fuzzed.{suffix}"
    path.write_bytes(content)
    with suppress(KohonetError):
        assert not np.isinf(encode(path)).any()


SOUND = {
    "csv": in_memory(SMALL.write_csv),
    "gz": gzip.compress(in_memory(SMALL.write_csv), mtime=0),
    "parquet": in_memory(SMALL.write_parquet),
    "xlsx": workbook(CORNER + '<row r="2"><c r="A2"><v>5</v></c></row>'),
    "npy": in_memory(lambda file: np.save(file, np.eye(3))),
    "fcs": in_memory(lambda file: flowio.create_fcs(file, [1, 2, 3, 5, 8, 9], ["FSC-A", "CD3"])),
    "dat": b"2 hexa 2 2 bubble\n# c\n1 2 a\n4 x # weight=2\n7 8e3 fixed=1,2\n",
}
WORDS = '|1|-2.5|1,234|007|1e308|nan|NA|Total|a|x y|"|# c|Source: x|2024-01-05|13/02/24|5%|$|3 kg|²|\0|---|*'


@pytest.mark.parametrize("suffix", SOUND)
@given(st.floats(0, 1), st.integers(0, 4), st.binary(max_size=4))
def test_damaged_files(tmp_path_factory, suffix, place, n_lost, inserted):
    start = int(place * len(SOUND[suffix]))
    check_no_crash(tmp_path_factory, SOUND[suffix][:start] + inserted + SOUND[suffix][start + n_lost :], suffix)


@given(st.lists(st.lists(st.sampled_from(WORDS.split("|")), max_size=3), max_size=8), st.sampled_from(",; "))
def test_jumbled_text(tmp_path_factory, rows, separator):
    check_no_crash(tmp_path_factory, "\n".join(map(separator.join, rows)).encode(), "csv")


@pytest.mark.parametrize("name", ["*", "^a$"])
def test_a_name_that_polars_takes_for_a_pattern(saved, name):
    assert encode(saved(f"{name},b\n1,2\n3,5\n")).tolist() == [[-1, -1], [1, 1]]


def test_a_date_past_the_year_9999(saved):
    frame = pl.DataFrame({"day": pl.Series([0, 50_000_000]).cast(pl.Date)})
    assert encode(saved(in_memory(frame.write_parquet))).tolist() == [[-1], [1]]


@pytest.mark.parametrize(("old", "new"), [(b"$PAR/2", b"$PAR/3"), (b"$TOT/3", b"$TOT/4"), (b"$P2N", b"$P2X")])
def test_an_fcs_file_that_contradicts_itself(saved, old, new):
    with pytest.raises(DataError, match="damaged"):
        read_table(saved(SOUND["fcs"].replace(old, new)))
