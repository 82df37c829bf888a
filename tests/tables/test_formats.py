"""Workbooks, Parquet, NumPy, FCS and SOM_PAK files."""

from datetime import date, datetime

import flowio
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from kohonet import read_table
from kohonet.errors import DataError, KohonetWarning
from kohonet.tables.reading import read_cells
from kohonet.tables.schema import Schema

TABLE = pl.DataFrame(
    {
        "code": ["007", "012", "113"],
        "count": [1, 20, 300],
        "size": [1.5e-12, 0.1 + 0.2, -1234.56789012345],
        "day": [date(2024, 2, 1), date(2023, 1, 2), None],
        "moment": [datetime(2024, 2, 1), datetime(2024, 2, 1, 10, 30, 5), datetime(1999, 12, 31, 23, 59)],
    }
)


def test_a_workbook_keeps_its_values(tmp_path):
    TABLE.write_excel(tmp_path / "a.xlsx")
    assert_frame_equal(read_table(tmp_path / "a.xlsx"), TABLE, abs_tol=0, rel_tol=1e-14)


def test_a_workbook_as_people_lay_it_out(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Cover").write("A1", "Sales")
        sheet = book.add_worksheet("Data")
        sheet.merge_range("B1:C1", "Sales in 2024")
        sheet.write_row("B3", ["shop", "sales"])
        sheet.write_column("B4", [f"s{i}" for i in range(1500)] + ["Total"])
        sheet.write_column("C4", [*range(1498), "closed"])
        sheet.write_formula("C1503", "=1/0", value="#DIV/0!")
        sheet.write_formula("C1504", "=SUM(C4:C1501)", value=sum(range(1498)))
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    with pytest.warns(KohonetWarning) as notes:
        frame = read_table(tmp_path / "a.xlsx")
    assert frame.columns == ["shop", "sales"]
    assert frame["sales"].to_list() == [*range(1498), None, None]
    assert all(word in str([str(note.message) for note in notes]) for word in ("Sales in 2024", "Total", "closed"))


def test_a_cell_merged_down_a_column_counts_for_each_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Cover").merge_range("D5:D9", "Sales")
        sheet = book.add_worksheet("Data")
        for cells, text in {"C3:C4": "region", "D3:E3": "2024", "C5:C7": "North", "C8:C9": "South"}.items():
            sheet.merge_range(cells, text)
        sheet.write_row("D4", ["sales", "staff"])
        sheet.write_column("D5", range(6))
        sheet.write_column("E5", range(6))
    frame = read_cells(tmp_path / "a.xlsx", sheet="Data").frame
    assert frame["region"].to_list() == ["North"] * 3 + ["South"] * 2 + [None]
    assert frame["sales"].to_list() == list("012345")


def test_choosing_a_sheet(tmp_path):
    path = tmp_path / "a.xlsx"
    with xlsxwriter.Workbook(path) as book:
        for name in ("First", "Second"):
            pl.DataFrame({name: [1, 2]}).write_excel(book, name)
    assert [read_table(path, sheet=sheet).columns[0] for sheet in (None, "second", 2)] == ["First", "Second", "Second"]
    assert "--sheet" in read_cells(path).guesses[0]
    with pytest.raises(DataError, match=r"no sheet 'Third'\. Give one of 'First', 'Second'"):
        read_table(path, sheet="Third")


def test_parquet_whatever_its_name(tmp_path):
    TABLE.write_parquet(tmp_path / "a[1].csv")
    assert_frame_equal(read_table(tmp_path / "a[1].csv"), TABLE)


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, pd.DataFrame.to_csv])
def test_a_pandas_index_is_carried(tmp_path, save):
    save(pd.DataFrame({"a": [1, 2, 4]}, index=[30, 10, 25]), tmp_path / "a")
    for frame in read_table(tmp_path / "a"), read_cells(tmp_path / "a").frame:
        assert [column.name for column in Schema.infer(frame).trained] == ["a"]


@pytest.mark.parametrize(("shape", "dtype"), [((6, 4), ">f4"), ((24,), "u1"), ((2, 3, 4), "f2")])
def test_arrays(tmp_path, shape, dtype):
    array = np.asfortranarray(np.arange(24).reshape(shape).astype(dtype))
    np.save(tmp_path / "a.npy", array)
    np.testing.assert_array_equal(read_table(tmp_path / "a.npy").to_numpy(), array.reshape(shape[0], -1))


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}]]))
    with pytest.raises(DataError, match="Python objects"):
        read_table(tmp_path / "a.npy")


def write_fcs(path, events, **keywords):
    with path.open("wb") as file:
        flowio.create_fcs(file, events.ravel().tolist(), ["FSC-A", "CD3", "CD4", "Time"], metadata_dict=keywords)
    return path


def test_fcs_is_compensated_and_transformed_on_request(tmp_path, rng):
    true = rng.uniform(0, 50_000, (100, 4))
    measured = true.copy()
    measured[:, 1:3] = true[:, 1:3] @ [[1, 0.2], [0.05, 1]]
    path = write_fcs(tmp_path / "a.fcs", measured, spill="2,CD3,CD4,1,0.2,0.05,1")
    with pytest.warns(KohonetWarning, match="look raw"):
        np.testing.assert_allclose(read_table(path).to_numpy(), measured, rtol=1e-6)
    true[:, 1:3] = np.arcsinh(true[:, 1:3] / 150)
    frame = read_table(path, compensate=True, arcsinh=150)
    np.testing.assert_allclose(frame.to_numpy(), true, rtol=1e-4)
    assert Schema.infer(frame)["Time"].role == "carried"


def test_compensating_needs_a_matrix(tmp_path, rng):
    with pytest.raises(DataError, match="no spillover matrix"):
        read_table(write_fcs(tmp_path / "a.fcs", rng.random((5, 4))), compensate=True)


def test_real_fcs_files(reference_data):
    raw = reference_data / "flow" / "68983.fcs"
    events = np.frombuffer(raw.read_bytes(), ">f4", 19225 * 18, 5481).reshape(-1, 18)
    cells = read_cells(raw)
    np.testing.assert_array_equal(cells.frame.drop("Time").to_numpy(), events[:, 1:])
    assert "look raw" in cells.warnings[0]
    assert "PE-Cy7-A is CD3" in cells.guesses[0]
    assert not read_cells(reference_data / "flow" / "ff_preprocessed.fcs").warnings


def test_som_pak_data(saved):
    frame = read_table(saved("# comment\n2\n1 2 A\n\n# another\nx 4.5 # weight=3\n5 6 fixed=2,5\n", "a.dat"))
    assert frame.rows() == [(1, 2, "A", 1), (None, 4.5, "#", 3), (5, 6, None, 1)]


def test_a_short_som_pak_line_is_named(saved):
    with pytest.raises(DataError, match="Line 3 should start with 2 numbers"):
        read_table(saved("2\n1 2\n3\n", "a.dat"))


def test_another_programs_dat_file(saved):
    assert read_table(saved("a b\n1 2\n3 5\n", "a.dat")).rows() == [(1, 2), (3, 5)]


def test_real_som_pak_files(reference_data):
    path = reference_data / "som_pak" / "ex.dat"
    np.testing.assert_array_equal(read_table(path).to_numpy(), np.loadtxt(path, skiprows=1))
    speech = read_table(reference_data / "lvq_pak" / "ex1.dat")
    assert (speech.shape, speech["label"].n_unique()) == ((1962, 21), 20)


@pytest.mark.parametrize(
    ("name", "shape", "n_gaps"),
    [("credit_data", (4454, 14), 455), ("bank", (4521, 17), 0), ("telco_churn", (7043, 21), 11)],
)
def test_real_customer_tables(reference_data, name, shape, n_gaps):
    frame = read_table(reference_data / "customers" / f"{name}.csv")
    assert (frame.shape, sum(frame.null_count().row(0))) == (shape, n_gaps)
