"""A file as people save or type it gives the same table as a clean one, or a message that names the cause."""

import gzip

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from kohonet import read_table
from kohonet.errors import DataError, KohonetWarning, ParameterError
from kohonet.tables.reading import read_cells

pytestmark = pytest.mark.filterwarnings("ignore::kohonet.errors.KohonetWarning")

NAMES = ("name", "age", "income", "town")
ROWS = [(f"n{i}", 20 + i * 7 % 31, 1000.25 + i * 37 % 900, ("Köln", "Ulm", "Bonn")[i % 3]) for i in range(30)]
CLEAN = pl.DataFrame(ROWS, schema=NAMES, orient="row")


def lines(rows, separator=",", spell=str):
    return "".join(separator.join(map(spell, row)) + "\n" for row in rows)


def total(label, rows=ROWS, last=""):
    return f"{label},{sum(row[1] for row in rows)},{sum(row[2] for row in rows)},{last}\n"


def german(cell):
    return f"{cell:_}".replace(".", ",").replace("_", ".") if isinstance(cell, float) else str(cell)


HEADER, BODY, TABLE = lines([NAMES]), lines(ROWS), [NAMES, *ROWS]
TEXT = HEADER + BODY
STACKED = TEXT + "\nShops\nshop,staff\nA,4\nB,7\nC,9\n"
FIXED_WIDTH = "town      mean age  n\n" + "New York      31.5  7\nEl Paso       28.0  9\n" * 5
SAME_ROWS = {
    "lined up": lines(TABLE, " ", lambda cell: f"{cell:>9}"),
    **{f"separator {mark!r}": lines(TABLE, mark) for mark in ("\t", ";", "|", "^", "~", " ", "   ", ", ", " ; ")},
    **{f"line end {end!r}": TEXT.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", ",\n", ",,,\n")},
    **{name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "gzipped": gzip.compress(TEXT.encode()),
    "no final line end": TEXT.rstrip(),
    "NUL padding": TEXT + "\0" * 50,
    "decimal commas": lines(TABLE, ";", german),
    "quoted decimal commas": lines(TABLE, ",", lambda cell: f'"{german(cell)}"'),
    "money": lines(TABLE, ",", lambda cell: f'"${cell:,}"' if isinstance(cell, float) else str(cell)),
    "quotes after spaces": lines(TABLE, ", ", lambda cell: f'"{cell}"'),
    "quoted lines": "".join(f'"{line}"\n' for line in TEXT.splitlines()),
    "sep line": "sep=:\n" + lines(TABLE, ":"),
    "padded names": " name , age,income ,  town\n" + BODY,
    "empty first column": "".join(f",{line}\n" for line in TEXT.splitlines()),
    "commented header": "# " + lines(TABLE, " "),
}
LEFT_OUT = {
    "title": "Customers\n" + TEXT,
    "padded title": "Customers,,,\n,,,\n" + TEXT,
    "title with commas": "Report for A, B, C, D, E and F\n\n" + TEXT,
    "settings": "Exported,2024-01-01\nUser,bob\n\n" + TEXT,
    "comments": "# made by: x\n# version: 2\n" + TEXT,
    "column groups": "Person,,Money,\n" + TEXT,
    "units": HEADER + ",years,EUR,\n" + BODY,
    "blank rows": HEADER + "\n" + lines(ROWS[:9]) + ",,,\n \n" + lines(ROWS[9:]),
    "joined files": HEADER + lines(ROWS[:9]) + "\N{BYTE ORDER MARK}" + HEADER + lines(ROWS[9:]),
    "comment between": HEADER + lines(ROWS[:9]) + "# second batch\n" + lines(ROWS[9:]),
    **{label: TEXT + total(label) for label in ("Total", "GRAND TOTAL:", "Total customers", "Razem", "")},
    "total with a word": TEXT + total("Total", last="All"),
    "total first": HEADER + total("Total") + BODY,
    "subtotals": HEADER + "".join(lines(part) + total("Subtotal", part) for part in (ROWS[:9], ROWS[9:])),
    "statistics": TEXT + total("Total") + "Average,33,1400,\nMin,20,1000,\nMax,50,1900,\n",
    "named average": TEXT + "Class average,33,1400,\n",
    "sections": HEADER + lines(ROWS[:9]) + "\n" + HEADER + lines(ROWS[9:]),
    "source": TEXT + "\nSource: Office of Statistics, 2024\n",
    "long note": TEXT + "Notes: rounded, provisional, unaudited, in euros, not dollars\n",
    "database shell": lines([NAMES], " | ") + "-----+----+----\n" + lines(ROWS, " | ") + "(30 rows)\n",
    "markdown": "".join(f"| {' | '.join(map(str, row))} |\n" for row in [NAMES, ["---"] * 4, *ROWS]),
}


@pytest.mark.parametrize("variant", SAME_ROWS)
def test_spellings_give_the_clean_table(saved, variant):
    assert_frame_equal(read_table(saved(SAME_ROWS[variant])), CLEAN)


@pytest.mark.parametrize("variant", LEFT_OUT)
def test_rows_that_are_no_data_are_left_out_aloud(saved, variant):
    with pytest.warns(KohonetWarning, match="Left out"):
        assert_frame_equal(read_table(saved(LEFT_OUT[variant])), CLEAN)


@pytest.mark.parametrize(
    "last", ["Total,31,1200.5,Ulm", "Alien: Romulus,31,9,Ulm", "n99,,,", ",31,1200.5,", "Max,31,1200.5,Ulm", "#7,31,,"]
)
def test_an_unusual_last_row_is_still_data(saved, last):
    assert read_table(saved(TEXT + last + "\n")).height == 31


@pytest.mark.parametrize("last", ["Total,39", "Average,2"])
def test_a_summary_that_does_not_add_up_is_known_by_its_name(saved, last):
    assert read_table(saved("who,n\n" + lines((f"w{i}", i % 5) for i in range(20)) + last)).height == 20


def test_total_as_a_category_is_data(saved):
    rows = [(town, sex, n) for town in "ABCD" for sex, n in [("Men", 3), ("Women", 4), ("Total", 7)]]
    assert read_table(saved(lines([("town", "sex", "n"), *rows]))).rows() == rows


def test_no_header(saved):
    cells = read_cells(saved(BODY))
    assert cells.frame.columns == ["column_1", "column_2", "column_3", "column_4"]
    assert cells.frame.height == 30
    assert "--header" in cells.guesses[0]


@pytest.mark.parametrize("names", [["0", "1", "2"], ["2019", "2020", "2021"], ["2024-01", "2024-02", "2024-03"]])
def test_numbers_as_column_names(saved, names):
    assert read_table(saved(lines([names, *((i * 1.5, i % 4, 9 - i) for i in range(9))]))).columns == names


def test_repeated_and_lacking_names(saved):
    assert read_table(saved("a,a,,a_2\n1,2,3,4\n5,6,7,9\n")).columns == ["a", "a_2_2", "column_3", "a_2"]


def test_r_leaves_out_the_name_of_its_row_names(saved):
    frame = read_table(saved('"a" "b"\n"x" 1 2.5\n"y" 3 4.5\n"z" 7 1\n'))
    assert frame.to_dict(as_series=False) == {"column_1": ["x", "y", "z"], "a": [1, 3, 7], "b": [2.5, 4.5, 1]}


@pytest.mark.parametrize(
    ("word", "encoding"), [("Москва", "cp1251"), ("São €", "cp1252"), ("2 ℃ µ № 東", "utf-8"), ("Łódź", "utf-8")]
)
def test_encodings(saved, word, encoding):
    assert read_table(saved(TEXT.replace("Köln", word), encoding=encoding))["town"][0] == word


def test_cells_stay_as_typed(saved):
    frame = read_cells(saved('a,b,c\n007, 1.50,"x, ""y""\nz"\n012,NA,5" disk\n')).frame
    assert frame["a"].to_list() == ["007", "012"]
    assert frame["b"].str.strip_chars().to_list() == ["1.50", "NA"]
    assert frame["c"].to_list() == ['x, "y"\nz', '5" disk']


@pytest.mark.parametrize(
    ("content", "overrides"),
    [
        (lines(TABLE, ":"), {"separator": ":"}),
        (lines(TABLE, "\t"), {"separator": "tab"}),
        (TEXT.encode("utf-16-le"), {"encoding": "utf-16-le"}),
        ("a,b,c,d\n1,2,3,4\n5,6,7,8\n" + TEXT, {"skip_rows": 3}),
        (STACKED, {"skip_footer": 5}),
        (TEXT.encode("utf-8-sig"), {"encoding": "UTF8"}),
        (TEXT + "x,1,2,y\n1,2,3,4,5,6\n\n", {"skip_footer": 2}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_overrides(saved, content, overrides):
    assert_frame_equal(read_table(saved(content), **overrides), CLEAN)


def test_overrides_keep_what_a_guess_would_leave_out(saved):
    assert read_table(saved(TEXT + total("Total")), skip_footer=0).height == 31
    assert read_table(saved(TEXT), header=False).height == 31
    assert read_table(saved(BODY), header=True).height == 29


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (HEADER, "no rows of data"),
        (TEXT + "a,1,2,b,c\n" + BODY, "Line 32 has 5 fields, where 4"),
        (lines([*TABLE, ("a", 1, "b"), *ROWS], " "), "Line 32 has 3 fields"),
        (TEXT + '"a,1,2,b\n' + BODY, "Line 32 opens a quote"),
        (STACKED, "second table.*'shop', 'staff'.*--skip-footer 5 "),
        (TEXT + "\nshop,a,b,c,d,e\nA,4,1,2,3,4\nB,7,5,6,7,8\n", "Line 33 has 6 fields"),
        (FIXED_WIDTH, "fixed widths.*'New York'"),
        (TEXT + '"a,1', "Line 32 opens a quote"),
        (TEXT.encode("utf-16-le"), "--encoding"),
        (gzip.compress(TEXT.encode())[:-30], "cut short"),
        ('[{"a": 1}]', "JSON"),
        (b"\xd0\xcf\x11\xe0 and so on", "old or password-protected Excel"),
    ],
    ids=lambda value: repr(value)[-20:],
)
def test_refusals_name_the_file_and_the_cause(saved, content, cause):
    with pytest.raises(DataError, match=f"table.csv.*{cause}"):
        read_table(saved(content))


def test_a_file_cut_in_its_last_line_is_noted(saved):
    with pytest.warns(KohonetWarning, match="Line 32.*cut short"):
        read_table(saved(TEXT + "n31,2"))


@pytest.mark.parametrize(
    "overrides",
    [{"separator": ";;"}, {"encoding": "klingon"}, {"header": 0}, {"skip_rows": -1}, {"decimal": "x"}, {"arcsinh": 5}],
)
def test_bad_overrides(saved, overrides):
    with pytest.raises(ParameterError, match=next(iter(overrides))):
        read_table(saved(TEXT), **overrides)
