"""No command replaces, or advises deleting, a file that it reads or that it did not write in a folder of data."""

import re
import shutil
from pathlib import Path

import polars as pl
import pytest


@pytest.fixture
def months(shop, fitted):
    Path("data").mkdir()
    shop[:300].write_csv("data/jan.csv")
    shop[300:].write_csv("data/feb.csv")
    shutil.copytree(fitted, "model")


def assert_refused(cli, snapshot, line, name):
    before = snapshot()
    for force in ("", "--force"):
        message = cli(f"{line} {force}", fails=True).err
        assert name in message
        assert not re.search("--force|delet|remov", message, re.IGNORECASE)
        assert snapshot() == before


@pytest.mark.parametrize("command", ["predict model", "report model"])
@pytest.mark.parametrize(
    "data", ["data/jan.csv data/feb.csv", "data", "'data/*.csv'", "'**/???.csv'", "data/../data", "data/jan.csv data"]
)
def test_a_data_file_is_never_the_result(cli, months, snapshot, command, data):
    assert_refused(cli, snapshot, f"{command} {data} -o data/feb.csv", "feb.csv")


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize("data", ["data", "data/jan.csv data/feb.csv"])
def test_a_link_to_a_data_file_is_never_the_result(cli, months, snapshot, link, data):
    link(Path("link.csv"), Path("data/feb.csv").absolute())
    assert_refused(cli, snapshot, f"predict model {data} -o link.csv", "link.csv")


@pytest.mark.parametrize("command", ["fit", "recluster model --clusters 2"])
@pytest.mark.parametrize("name", ["rows.csv", "clusters.csv", "report.html", "model.kohonet"])
def test_a_user_s_file_with_the_name_of_a_result_stays(cli, months, snapshot, command, name):
    shutil.copy("data/jan.csv", f"data/{name}")
    assert_refused(cli, snapshot, f"{command} data -o data", name)


def test_labelled_rows_that_were_brought_in_as_data_stay(cli, months, snapshot):
    shutil.copy("model/rows.csv", "data/rows.csv")
    assert_refused(cli, snapshot, "fit data -o data", "rows.csv")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("recluster model data --clusters 2 -o model", "model.kohonet"),
        ("fit model/rows.csv data/jan.csv -o model", "rows.csv"),
        ("fit data -o model --init model/clusters.csv --shape 3", "clusters.csv"),
        ("fit data -o new --checkpoint new/model.kohonet", "model.kohonet"),
        ("fit data --checkpoint data/jan.csv", "jan.csv"),
        ("fit data --checkpoint model/model.kohonet", "model.kohonet"),
        ("export model -o model/model.kohonet", "model.kohonet"),
    ],
)
def test_every_other_input_stays(cli, months, snapshot, line, name):
    assert_refused(cli, snapshot, line, name)


def test_earlier_results_among_the_data_are_replaced_until_someone_changes_them(cli, months, snapshot):
    cli("fit data -o data --shape 3x3")
    assert "--force" in cli("fit data -o data --shape 3x3", fails=True).err
    cli("report data data/jan.csv -o data/jan.html")
    assert "600 rows and 5 columns in 2 files" in cli("fit data -o data --shape 3x4 --force").out
    pl.read_csv("data/rows.csv").with_columns(remark=pl.lit("called")).write_csv("data/rows.csv")
    assert_refused(cli, snapshot, "fit data -o data", "rows.csv")


@pytest.mark.parametrize("data", ["data", "'data/*.csv'"])
def test_labelled_rows_can_be_written_among_the_data_again(cli, months, snapshot, data):
    cli(f"predict model {data} -o data/all.csv")
    cli("report model data/jan.csv -o data/jan.html")
    assert "600 rows" in cli(f"predict model {data} -o data/all.csv --force").out
    assert_refused(cli, snapshot, "predict model data data/all.csv -o data/all.csv", "all.csv")


def test_a_user_s_rows_are_not_called_an_earlier_run_s(cli, months):
    Path("data/feb.csv").rename("data/rows.csv")
    result = cli("fit data -o data --shape 3x3 --format parquet")
    assert "600 rows" in result.out
    assert "earlier run" not in result.err
