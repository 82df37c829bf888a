"""Each file of a table is read by its own decimal mark and date order."""

import io
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import kohonet
from kohonet.jobs import inputs
from kohonet.tables.formats import text

STYLES = {
    "iso": {"date_format": "%Y-%m-%d"},
    "us": {"date_format": "%m/%d/%Y"},
    "european": {"date_format": "%d/%m/%Y", "separator": ";", "decimal_comma": True},
}


@pytest.fixture
def rows(rng):
    """Every weight can be read in two ways, and so can the days up to the twelfth."""
    return pl.DataFrame(
        {
            "weight": rng.uniform(10, 90, 300).round(3),
            "length": rng.uniform(1, 9, 300).round(3),
            "day": [date(2024, 1, 1) + timedelta(int(day)) for day in rng.integers(366, size=300)],
        }
    )


def write(name, rows, style, shows_mark=True):
    """With `shows_mark`, the file's last length can be read in one way only."""
    Path(name).parent.mkdir(exist_ok=True)
    *lines, last = rows.write_csv(float_precision=3, **STYLES[style]).splitlines()
    separator = STYLES[style].get("separator", ",")
    weight, length, day = last.split(separator)
    last = separator.join([weight, length + "0" * shows_mark, day])
    Path(name).write_text("\n".join([*lines, last, ""]))


def distances(result):
    return pl.read_csv(io.StringIO(result.out), infer_schema=False)["distance"].cast(float).to_numpy()


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(inputs, "BATCH_BYTES", 700)
    monkeypatch.setattr(inputs, "SAMPLE_ROWS", (120, 120))
    monkeypatch.setattr(text, "BLOCK_LENGTH", 1000)


@pytest.mark.parametrize("route", ["--no-stream", "--stream"])
@pytest.mark.parametrize("styles", [("us", "european", "us"), ("european", "us", "iso"), ("european",) * 3])
def test_files_that_differ_give_the_result_of_clean_ones(cli, rows, small_batches, styles, route):
    for number, style in enumerate(styles):
        write(f"mixed/{number}.csv", rows[100 * number : 100 * number + 100], style)
        write(f"clean/{number}.csv", rows[100 * number : 100 * number + 100], "iso")
    assert "ambiguous" not in cli(f"fit mixed -o from-mixed --shape 4x4 {route}").err
    cli(f"fit clean -o from-clean --shape 4x4 {route}")
    mixed, clean = (kohonet.load(f"from-{name}/model.kohonet") for name in ("mixed", "clean"))
    np.testing.assert_allclose(mixed.encoder_.centers, clean.encoder_.centers)
    np.testing.assert_allclose(mixed.som_.prototypes_, clean.som_.prototypes_, atol=1e-6)

    expected = clean.place(rows).distances
    for model in ("from-mixed", "from-clean"):
        np.testing.assert_allclose(distances(cli(f"predict {model} mixed {route}")), expected, atol=1e-5)
    cli(f"recluster from-clean mixed --clusters 2 -o two {route}")
    for folder in ("from-mixed", "two"):
        labelled = pl.read_csv(f"{folder}/rows.csv", infer_schema=False)
        np.testing.assert_allclose(labelled["distance"].cast(float), expected, atol=1e-5)
        assert labelled["weight"].str.contains(",").sum() == 100 * styles.count("european")  # as typed


def test_a_model_of_plain_numbers_reads_each_file_by_its_own_mark(cli, rows):
    write("data/a.csv", rows[:150], "us")
    write("data/b.csv", rows[150:], "european")
    som = kohonet.SOM((3, 3), random_state=0).fit(rows["weight", "length"])
    kohonet.save(som, "map.kohonet")
    expected = som.nearest(rows).distances[:, 0]
    np.testing.assert_allclose(distances(cli("predict map.kohonet data")), expected)
    cli("recluster map.kohonet data --clusters 2 -o out")
    np.testing.assert_allclose(pl.read_csv("out/rows.csv", columns=["distance"])["distance"], expected, atol=1e-4)


def test_workers_read_each_file_as_the_caller_does(rows, small_batches, tmp_path):
    write(tmp_path / "a.csv", rows[:150], "us")
    write(tmp_path / "b.csv", rows[150:], "european")
    files = inputs.TableFiles.find([str(tmp_path)], {}, stream=True)
    files.read()
    weights = [batch.legible["weight"] for part in files.apart() for batch in part.batches()]
    np.testing.assert_allclose(pl.concat(weights), rows["weight"])


def test_a_stretch_of_a_streamed_file_is_read_as_the_whole_file_shows(cli, rows, small_batches):
    write("us.csv", rows, "us")
    cli("fit us.csv -o out --shape 4x4")
    rows = rows.sort(pl.col("day").dt.day())
    write("european.csv", rows, "european")
    expected = kohonet.load("out/model.kohonet").place(rows).distances
    found = distances(cli("predict out european.csv --stream --decimal ,"))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("route", ["--no-stream", "--stream"])
def test_a_file_that_could_be_either_is_named(cli, rows, route):
    early = rows.filter(pl.col("day").dt.day() <= 12)
    write("data/a.csv", rows, "us")
    write("data/b.csv", rows, "european", shows_mark=False)
    message = cli(f"fit data -o out {route}", fails=True).err
    assert all(words in message for words in ("In b.csv", "ambiguous", "--decimal"))
    cli(f"fit data -o out --decimal , {route}")
    assert kohonet.load("out/model.kohonet").encoder_.centers[0] == pytest.approx(rows["weight"].mean())

    write("data/b.csv", rows, "european")
    write("data/c.csv", early, "european")
    for command in ("fit data -o again", "predict out data"):
        message = cli(f"{command} {route}", fails=True).err
        assert all(words in message for words in ("In c.csv", "ambiguous", "--date-order"))
    expected = kohonet.load("out/model.kohonet").place(pl.concat([rows, rows, early])).distances
    np.testing.assert_allclose(distances(cli(f"predict out data --date-order dmy {route}")), expected, atol=1e-5)
    assert "--date-order" in cli("predict out data/c.csv", fails=True).err  # training favoured neither order


def test_a_file_that_shows_nothing_follows_files_that_agree_and_is_named(cli, rows):
    early = rows.filter(pl.col("day").dt.day() <= 12)
    write("data/a.csv", rows, "european")
    write("data/b.csv", early, "european")
    assert "In 'b.csv', column 'day' is ambiguous" in cli("fit data -o out --shape 4x4").err
    model = kohonet.load("out/model.kohonet")
    expected = model.place(pl.concat([rows, early])).distances
    np.testing.assert_allclose(pl.read_csv("out/rows.csv")["distance"], expected, atol=1e-5)
    assert model.schema_["day"].date_order == "dmy"
    assert "ambiguous" not in cli("predict out data").err


def test_a_file_with_another_decimal_mark_does_not_borrow_the_date_order(cli, rows):
    write("data/a.csv", rows, "us")
    write("data/b.csv", rows.filter(pl.col("day").dt.day() <= 12), "european")
    assert "In b.csv" in cli("fit data", fails=True).err


def test_columns_that_are_not_read_as_values_are_never_in_doubt(cli, rows):
    write("data/a.csv", rows, "us")
    write("data/b.csv", rows, "european")
    write("data/c.csv", rows.filter(pl.col("day").dt.day() <= 12), "us")
    cli("fit data -o out --shape 4x4 --ignore day")
    rows.drop("day").write_csv("numbers.csv")
    cli("fit numbers.csv -o numbers --shape 4x4")
    kohonet.save(kohonet.SOM((3, 3)).fit(rows.drop("day")), "map.kohonet")
    for model in ("out", "numbers", "map.kohonet"):
        assert "ambiguous" not in cli(f"predict {model} data").err


def test_dates_with_the_year_first_hold_for_a_file_of_one_day(cli, rows):
    Path("data").mkdir()
    rows.write_csv("data/a.csv", date_format="%y/%m/%d")
    rows[:1].write_csv("data/b.csv", date_format="%y/%m/%d")
    cli("fit data -o out --shape 4x4 --date-order ymd")
    found = distances(cli("predict out data"))
    np.testing.assert_allclose(found, kohonet.load("out/model.kohonet").place(pl.concat([rows, rows[:1]])).distances)


def test_thousands_marks_beside_a_typed_file_are_not_taken_for_decimals(cli, rows):
    Path("data").mkdir()
    rows.select("weight").write_parquet("data/a.parquet")
    Path("data/b.csv").write_text("weight\n850\n1.200\n13.475\n2.100\n3.050\n990\n4.000\n")
    assert "b.csv does not match" in cli("fit data", fails=True).err
