"""New rows are read as the schema recorded, whatever their order, number and spelling."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from polars.testing import assert_frame_equal

from kohonet.errors import DataError
from kohonet.tables.frames import to_polars, with_columns
from kohonet.tables.reading import read_cells
from kohonet.tables.schema import InfiniteCell, Schema
from kohonet.tables.writing import write_table

TRAINING = pl.DataFrame(
    {
        "id": [f"C{i}" for i in range(30)],
        "Price": ["1.250", "7,5", "980"] * 10,
        "Day": ["01/02/2024", "01/31/2024", "12/11/2023"] * 10,
        "Region": ["NA", "EU", "AS"] * 10,
        "Branch": ["007", "012", "113"] * 10,
    }
)
SCHEMA = Schema.infer(TRAINING)
TYPED = SCHEMA.parse(TRAINING).frame


def test_columns_are_matched_by_name():
    new = TRAINING[:, ::-1].drop("id").rename({"Price": " price", "Day": "day_"}).with_columns(extra=1)
    assert_frame_equal(SCHEMA.parse(new).frame, TYPED)


def test_an_absent_column_is_named():
    with pytest.raises(DataError, match="lacks 'Day'"):
        SCHEMA.parse(TRAINING.drop("Day"))


@pytest.mark.parametrize("row", range(3))
def test_one_row_alone_is_read_as_in_the_whole_table(row):
    assert_frame_equal(SCHEMA.parse(TRAINING[row]).frame, TYPED[row])


def test_an_unseen_category_is_missing_and_counted():
    typed, notes = SCHEMA.parse(TRAINING[:3].with_columns(Region=pl.Series(["Mars", "eu ", "Mars"])))
    assert typed["Region"].to_list() == [None, "EU", None]
    assert "2 cells" in notes[0]
    assert "'Mars'" in notes[0]


def test_a_file_saved_again_in_another_spelling():
    new = {"Price": ["1,250", "7.5", "980"], "Day": ["01/02/2024", "31/01/2024", "45271"], "Branch": [7, 12, 113]}
    typed, notes = SCHEMA.parse(pl.DataFrame(new | {"Region": ["NA", "EU", "AS"]}))
    assert_frame_equal(typed.drop("Day"), TYPED[:3].drop("Day"))
    assert typed["Day"].to_list() == [19754, *TYPED["Day"][1:3]]
    assert len(notes) == 2


@pytest.mark.parametrize(
    ("trained", "new"), [([0.5, 1.25], "1,250"), (["0.5", "1.25"], "1,250"), (["980", "1250"], "1.250")]
)
def test_a_doubtful_number_unlike_training_is_refused(trained, new):
    schema = Schema.infer(pl.DataFrame({"a": trained}))
    with pytest.raises(DataError, match=r"ambiguous.*--decimal"):
        schema.parse(pl.DataFrame({"a": [new]}))
    assert schema.preferring(decimal=new[1]).parse(pl.DataFrame({"a": [new]})).frame.item() == 1.25


def test_an_infinite_cell_is_named():
    with pytest.raises(InfiniteCell, match="Row 2 of column 'Price'"):
        SCHEMA.parse(TRAINING[:2].with_columns(Price=pl.Series([1.0, np.inf])))


COLUMNS = {"a": [1.5, None, 3.0], "b": ["x", "y", None], "c": [1, 2, 3]}


@pytest.mark.parametrize(
    "make",
    [dict, pl.LazyFrame, pa.table, pd.DataFrame, lambda columns: pd.DataFrame(columns).convert_dtypes()],
)
def test_every_library_gives_the_same_frame(make):
    assert to_polars(make(COLUMNS)).fill_nan(None).to_dict(as_series=False) == COLUMNS


def test_results_keep_the_callers_index_and_leave_the_input_alone():
    frame = pd.DataFrame(COLUMNS, index=[30, 10, 20])
    result = with_columns(frame, pl.DataFrame({"unit": [4, 5, 6]}))
    assert result["unit"].to_dict() == {30: 4, 10: 5, 20: 6}
    assert list(frame) == ["a", "b", "c"]


@pytest.mark.parametrize("data", [scipy.sparse.dok_array((2, 2)), np.ones(3), np.ones((2, 2), complex), "table.csv"])
def test_what_is_no_table(data):
    with pytest.raises(DataError):
        to_polars(data)


def test_labelled_rows_are_read_back_as_they_were(tmp_path):
    frame = pl.DataFrame({"rhesus": ["+ve", "-ve"] * 5, "version": ["1.50", "2.10"] * 5})
    schema = Schema.infer(frame, categorical="version")
    write_table(frame.with_columns(pl.col("version").cast(pl.Float64)), tmp_path / "rows.csv")
    assert_frame_equal(schema.parse(read_cells(tmp_path / "rows.csv").frame).frame, schema.parse(frame).frame)


def test_replaced_arrow_columns_keep_their_types():
    table = pa.table({"a": ["x", None], "b": pa.array([7, None]).dictionary_encode()})
    new = pl.DataFrame({"a": ["x", "y"], "b": [7, 8]})
    assert with_columns(table, new).schema == table.schema


@pytest.mark.filterwarnings("error")
def test_results_join_columns_of_several_levels():
    frame = pd.DataFrame({("a", "x"): [1], ("a", "y"): [2]})
    assert with_columns(frame, pl.DataFrame({"unit": [4]}))["unit"].tolist() == [4]
