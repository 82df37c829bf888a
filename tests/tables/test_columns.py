"""What a column is taken for, and the values that its cells are read as."""

from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohonet import read_table
from kohonet.errors import DataError, KohonetWarning, ParameterError
from kohonet.tables.dates import parse_dates
from kohonet.tables.numerals import parse_numbers
from kohonet.tables.schema import Schema


def table(cells, name="value"):
    return pl.DataFrame({name: cells, "other": np.arange(len(cells)) % 2})


def read(cells, **settings):
    """The column's record, its values and the notes."""
    frame = table(cells)
    schema = Schema.infer(frame, **settings)
    typed, notes = schema.parse(frame)
    return schema["value"], typed["value"].to_list(), notes


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "2", "-0,25"], [1.5, 2, -0.25]),
        (["1.234,5", "1.000", "12"], [1234.5, 1000, 12]),
        (["1,234.5", "1,000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1 234,5", "1\xa0000", "2'000"], [1234.5, 1000, 2000]),
        (["850", "1.200", "13.475", "2.010", "7.000", "9.999"], [850, 1200, 13475, 2010, 7000, 9999]),
        (["850", "1,200", "13,475", "2,010", "7,000", "9,999"], [850, 1200, 13475, 2010, 7000, 9999]),
        (["$1,200", "$52,000"], [1200, 52000]),
        (["$5", "-$1,200.50", "$(7.00)", " $ -  ", "9 USD"], [5, -1200.5, -7, 0, 9]),
        (["5%", "12.5 %", "-1%"], [0.05, 0.125, -0.01]),
        (["\N{MINUS SIGN}3", "4-", "+5", " 6 ", "1.5E+3"], [-3, -4, 5, 6, 1500]),
        (["75 kg", "80.5kg", "62"], [75, 80.5, 62]),
        (["1", "NA", "n/a", "#DIV/0!", "None", "-", ".", " ", "NaN", "2"], [1, *[None] * 8, 2]),
    ],
)
def test_numbers(cells, numbers):
    assert read(cells)[1:] == (numbers, [])


@given(st.lists(st.integers(-(10**13), 10**13), min_size=1), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_money_round_trip(cents, marks):
    cells = [f"{cent / 100:,.2f} €".translate(str.maketrans(",.", marks)) for cent in cents]
    assert parse_numbers(pl.Series(cells), marks[1]).to_list() == [cent / 100 for cent in cents]


@pytest.mark.parametrize("cell", ["1,23,4", "10.0.0.1", "1-5", "1/2", "12 34", "0x1F", "$", "1e"])
def test_what_is_no_number(cell):
    assert parse_numbers(pl.Series([cell]))[0] is None


def test_a_late_fraction_is_kept():
    column, values, _ = read(["3", "7"] * 5000 + ["29999,5"])
    assert (column.kind, values[-1]) == ("number", 29999.5)


def test_a_sorted_column_is_judged_by_all_its_parts():
    assert read([str(i % 7) for i in range(2000)] + [f"shop {i % 9}" for i in range(1999)])[0].kind == "category"


def test_strays_are_counted_and_shown():
    column, values, notes = read([str(i * i) for i in range(30)] + ["ask Bob", "ask Bob", "<5"])
    assert column.kind == "number"
    assert values[-4:] == [841, None, None, None]
    assert notes == ["Column 'value': 3 cells with no number ('ask Bob', '<5'), treated as missing."]


def test_another_unit_is_not_taken_for_the_usual_one():
    _, values, notes = read([f"{i * 3} kg" for i in range(20)] + ["500 g"])
    assert values[-2:] == [57, None]
    assert "'500 g'" in notes[0]


def test_a_doubtful_mark_is_settled_by_other_columns_or_said_aloud(saved):
    assert read_table(saved("a;b\n1,200;0,5\n2,850;7\n"))["a"].to_list() == [1.2, 2.85]
    path = saved("a;b\n1,200;5\n2,850;7\n")
    with pytest.warns(KohonetWarning, match="ambiguous.*1,234 was read as 1234.*--decimal"):
        assert read_table(path)["a"].to_list() == [1200, 2850]
    assert read_table(path, decimal=",")["a"].to_list() == [1.2, 2.85]


@pytest.mark.parametrize(
    ("cells", "doubt"),
    [
        (["1,200", "2,850"], "1,234 was read as 1234"),
        (["1.200", "2.850"], "with a decimal point"),
        (["$5", "€7", "$12"], "$ and €, which were not converted"),
        (["5%", "7", "12%"], "a bare 5 as 5"),
    ],
)
def test_doubts_are_said_aloud(cells, doubt):
    (note,) = read(cells)[2]
    assert doubt in note


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%Y", "%d-%b-%y", "%d %B %Y", "%A, %b %d, %Y"],
)
def test_dates(spelling):
    days = [date(2023, 12, 31), date(2024, 2, 1), date(1999, 7, 4)]
    column, values, _ = read([day.strftime(spelling) for day in days])
    assert column.kind == "date"
    assert values == [(day - date(1970, 1, 1)).days for day in days]


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f", "%b %d, %Y %I:%M:%S.%f %p"]),
)
def test_moments_round_trip(moments, spelling):
    assert parse_dates(pl.Series([moment.strftime(spelling) for moment in moments])).to_list() == moments


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024-01-15T10:00:00+02:00", datetime(2024, 1, 15, 8)),
        ("2024/01/15 12:30:00 AM GMT-5", datetime(2024, 1, 15, 5, 30)),
        ("2024-01-15T10:00:00Z", datetime(2024, 1, 15, 10)),
        ("1. März 2024", datetime(2024, 3, 1)),
        ("3 de enero de 2024", datetime(2024, 1, 3)),
        ("Dec-11", datetime(2011, 12, 1)),
        ("2023-02-30", None),
        ("1.2.10", None),
    ],
)
def test_single_dates(cell, moment):
    assert parse_dates(pl.Series([cell]))[0] == moment


@pytest.mark.parametrize(
    ("cells", "order", "first"),
    [
        (["01/02/2024", "03/04/2024"], "dmy", datetime(2024, 2, 1, tzinfo=UTC)),
        (["01/02/2024", "03/04/2024"], "mdy", datetime(2024, 1, 2, tzinfo=UTC)),
        (["24-01-15", "24-03-20", "23-12-31"], "ymd", datetime(2024, 1, 15, tzinfo=UTC)),
    ],
)
def test_ambiguous_dates_need_an_order(cells, order, first):
    with pytest.raises(DataError, match=f"{cells[0]}.*ambiguous.*--date-order"):
        read(cells)
    assert read(cells, date_order=order)[1][0] == first.timestamp() / 86400


SCATTERED = [100_000 + i * i * 991 for i in range(40)]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("who", [f"C{i}" for i in range(40)], "identifier"),
        ("line", list(range(1, 41)), "identifier"),
        ("CustomerId", SCATTERED, "identifier"),
        ("order no", [*SCATTERED, SCATTERED[0]], "identifier"),
        ("column_1", SCATTERED, "identifier"),
        ("contact", [f"+49171{n}" for n in SCATTERED], "identifier"),
        ("Kundennr.", SCATTERED, "identifier"),
        ("Mobile", [7_000_000_000 + n for n in SCATTERED], "identifier"),
        ("mobile", SCATTERED, "number"),
        ("sales to date", [45000 + i * i for i in range(40)], "number"),
        ("pupil", [*"ABCDEFGH", "A", "B"], "identifier"),
        ("salary", SCATTERED, "number"),
        ("lines of code", SCATTERED, "number"),
        ("year", list(range(1980, 2020)), "number"),
        ("age", ["unknown"] * 30 + [str(i * 3) for i in range(15)], "number"),
        ("start date", [45000 + i * i for i in range(40)], "date"),
        ("remark", [f"called on day {i}" for i in range(40)], "text"),
        ("same", ["Yes", "yes ", None] * 9, "constant"),
        ("none", ["", "NA", None] * 9, "empty"),
        ("branch", ["007", "012", "113"] * 9, "category"),
        ("region code", [1, 2, 7] * 9, "category"),
        ("children", ["0", "1", "2", "3+"] * 9, "category"),
        ("paid", [True, False] * 9, "category"),
    ],
)
def test_kinds(name, cells, kind):
    column = Schema.infer(table(cells, name))[name]
    assert column.kind == kind
    assert (column.role == "trained") == (kind in ("number", "date", "category"))


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["None", "Some", "N/A", "NA"], {"None", "Some"}),
        (["NA", "EU", "AS"], {"NA", "EU", "AS"}),
        (["NA", "EMEA", "APAC"], {"NA", "EMEA", "APAC"}),
        (["+", "-"], {"+", "-"}),
        (["3.1", "3.10", "1", "1", "1.0", "1,000", "x"], {"3.1", "3.10", "1", "1,000", "x"}),
        (["Café", "Café", "CAFE\N{COMBINING ACUTE ACCENT} ", "New York", "New York", "newyork"], {"Café", "New York"}),
    ],
)
def test_categories(cells, categories):
    assert set(read(cells * 9, categorical="value")[0].categories) == categories


def test_rare_categories_are_pooled(rng):
    cells = [f"shop {n}" for n in rng.zipf(1.2, 50_000) % 10_000]
    column, values, _ = read(cells)
    assert len(column.categories) == 31
    assert values == [cell if cell in column.categories else "(other)" for cell in cells]


def test_declared_kinds():
    assert read(["1", "2", "3"] * 2, categorical="value")[1] == ["1", "2", "3"] * 2
    assert read(["007", "012", "113"], numeric=["VALUE"])[1] == [7, 12, 113]
    with pytest.raises(ParameterError, match="Did you mean 'value'"):
        read(["1", "2"], numeric="valu")
    with pytest.raises(ParameterError, match="holds no number"):
        read(["low", "high"], numeric="value")
    with pytest.raises(ParameterError, match="both"):
        read(["1", "2"], numeric="value", categorical="value")


@pytest.mark.parametrize("decimal", ".,")
def test_a_wide_table_is_read_like_a_narrow_one(rng, decimal):
    numbers = rng.normal(0, 50, (30, 80)).round(2)
    columns = {f"v{at}": [str(x).replace(".", decimal) for x in column] for at, column in enumerate(numbers.T)}
    columns["v3"][4], columns["v5"][6] = "NA", "oops"
    numbers[4, 3] = numbers[6, 5] = np.nan
    frame = pl.DataFrame(columns | {"branch": ["007", "012", "113"] * 10, "doubtful": [f"1{decimal}250", "2"] * 15})
    schema = Schema.infer(frame)
    typed, notes = schema.parse(frame)
    np.testing.assert_array_equal(typed[:, :80].to_numpy(), numbers)
    assert typed.row(0)[80:] == ("007", 1.25)
    assert len(notes) == 1
    assert ("decimal comma" in schema["v0"].describe()) == (decimal == ",")
    assert schema.parse(frame[:1]).frame.equals(typed[:1])


@pytest.mark.parametrize("gap", [None, "NA"])
def test_a_column_of_under_five_numbers_is_not_trained_on(gap):
    def kind(n_values, n_rows):
        values = [str(1234567.5 + step) for step in range(n_values)]
        table = pl.DataFrame({"x": np.arange(n_rows) / 7, "bonus": [gap] * (n_rows - n_values) + values})
        return Schema.infer(table)["bonus"].kind

    assert [kind(3, 3000), kind(5, 3000), kind(3, 6)] == ["scarce", "number", "number"]
