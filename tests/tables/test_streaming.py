"""Reading many files in batches, and writing batches as one file."""

import csv
import io
import zipfile

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from kohonet import read_table
from kohonet.errors import DataError
from kohonet.tables.formats import text
from kohonet.tables.reading import read_cells
from kohonet.tables.streaming import estimate_cells, find_files, stream_cells
from kohonet.tables.writing import FORMATS, write_batches

TABLE = pl.DataFrame({"n": range(0, 3000, 3), "note": ['two\n"lines", here', "plain"] * 500})


def joined(paths, **settings):
    return pl.concat(cells.frame for cells in stream_cells(paths, **settings))


def written(frame, format="csv"):
    write_batches(frame.iter_slices(300), file := io.BytesIO(), format)
    return file.getvalue()


def test_folders_and_globs(saved, tmp_path):
    tables = [saved("a\n1\n", name) for name in ("a.csv", "b[1].CSV", "deep/c.tsv")]
    for name in ("README.txt", ".hidden.csv", "_SUCCESS", "~$open.xlsx", "picture.png"):
        saved("x", name)
    assert find_files(tmp_path) == tables
    assert find_files(tmp_path / "*.csv") == tables[:1]
    assert find_files(tables[1]) == tables[1:2]
    with pytest.raises(DataError, match="No such file"):
        find_files(tmp_path / "*.parquet")


def test_parquet_comes_in_bounded_batches(saved):
    paths = [saved(written(part, "parquet"), f"{at}.parquet") for at, part in enumerate([TABLE, TABLE[:, ::-1]])]
    batches = list(stream_cells(paths, batch_cells=140))
    assert max(batch.frame.height for batch in batches) == 70
    assert [batches[0].source, batches[-1].source] == paths
    assert_frame_equal(joined(paths, batch_cells=140), pl.concat([TABLE, TABLE]))
    assert estimate_cells(paths) == 4000


@pytest.mark.parametrize("block_length", [1000, 1013, 4099])
def test_blocks_of_text_never_cut_a_row(saved, monkeypatch, block_length):
    monkeypatch.setattr(text, "BLOCK_LENGTH", block_length)
    path = saved(b"Title\n" + written(TABLE) + f"{TABLE['n'].sum()},Total\n".encode())
    assert len(list(stream_cells([path]))) > 2
    assert_frame_equal(joined([path]), TABLE.cast(pl.String))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (written(TABLE.drop("n"), "parquet"), "lacks 'n'"),
        (written(TABLE.with_columns(more=1), "parquet"), "also has 'more'"),
        (written(TABLE.with_columns(n=0.5), "parquet"), "'n' holds Float64"),
        (written(TABLE, "parquet")[:-40], "damaged"),
    ],
    ids=["lacking", "extra", "type", "damaged"],
)
def test_one_bad_file_among_many_is_named(saved, other, cause):
    with pytest.raises(DataError, match=f"b.parquet.*{cause}"):
        joined([saved(written(TABLE, "parquet"), "a.parquet"), saved(other, "b.parquet")])


@pytest.mark.parametrize("format", FORMATS)
def test_batches_are_written_as_one_table(saved, format):
    assert_frame_equal(read_table(saved(written(TABLE, format), f"a.{format}")), TABLE)


@pytest.mark.parametrize("format", FORMATS)
def test_a_failing_batch_keeps_its_error(format):
    def batches():
        yield TABLE
        raise DataError("the second file is damaged")

    with pytest.raises(DataError, match="second file"):
        write_batches(batches(), io.BytesIO(), format)


FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\N{FULLWIDTH EQUALS SIGN}1", "-inf", "{=1}"]


def test_formulas_stay_text_in_csv():
    harmless = ["-5", "-1,5", "+3", "-1e-3", "-$4", "-", "007", "a=b"]
    frame = pl.DataFrame({"plain": "x", "=name": FORMULAS[:-1] + harmless})
    cells = [row[1] for row in csv.reader(io.StringIO(written(frame).decode()))]
    assert cells == ["'=name", *(f"'{cell}" for cell in FORMULAS[:-1]), *harmless]


def test_formulas_stay_text_in_a_workbook(saved):
    frame = pl.DataFrame({"=name": FORMULAS, "code": "007"})
    path = saved(written(frame, "xlsx"), "a.xlsx")
    with zipfile.ZipFile(path) as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
    assert_frame_equal(read_cells(path, header=True).frame, frame)


CELLS = st.text(st.sampled_from("ab1 ,;\t\"'\n.é東"), max_size=6).map(lambda cell: f"x{cell}")


@given(st.lists(st.tuples(CELLS, CELLS, st.integers().map(str)), min_size=1, max_size=8), st.sampled_from(",;\t|"))
def test_any_cells_survive_reading_and_writing(tmp_path_factory, rows, separator):
    rows = [("first", "second", "number"), *rows]
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    output = written(read_cells(path, skip_footer=0).frame).decode()
    assert list(map(tuple, csv.reader(io.StringIO(output)))) == rows
