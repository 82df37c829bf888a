import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kohonet
from kohonet.jobs import inputs


@pytest.fixture
def parts(shop, monkeypatch):
    """The table as three Parquet files, with limits so low that it is streamed and sampled."""
    monkeypatch.setattr(inputs, "MAX_CELLS_IN_MEMORY", 1000)
    monkeypatch.setattr(inputs, "BATCH_CELLS", 400)
    monkeypatch.setattr(inputs, "BATCH_BYTES", 4000)
    monkeypatch.setattr(inputs, "SAMPLE_ROWS", (200, 200))
    Path("parts").mkdir()
    for name, rows in {"a": shop[:250], "b": shop[250:251], "c": shop[251:]}.items():
        rows.write_parquet(f"parts/{name}.parquet")


def test_a_large_table_streams_by_itself_and_every_row_counts(cli, shop, parts):
    result = cli("fit parts -o out --format parquet --ignore left")
    assert "streamed" in result.err
    assert "sample of 200 rows" in result.err
    rows = pl.read_parquet("out/rows.parquet")
    assert_frame_equal(rows[shop.columns], shop)
    assert rows["source_file"].to_list() == ["a.parquet"] * 250 + ["b.parquet"] + ["c.parquet"] * 349
    assert rows.select("plan", "cluster").n_unique() == rows["cluster"].n_unique() == 3
    assert pl.read_csv("out/clusters.csv")["size"].to_list() == np.bincount(rows["cluster"]).tolist()
    assert kohonet.load("out/model.kohonet").predict(shop).tolist() == rows["cluster"].to_list()
    cli("predict out 'parts/*.parquet' -o again.parquet")
    assert_frame_equal(pl.read_parquet("again.parquet"), rows)
    cli("recluster out parts/a.parquet parts/c.parquet --clusters 4")
    assert pl.read_csv("parts-kohonet-4/clusters.csv")["size"].sum() == 599
    cli("report out parts")


def test_streamed_sums_are_those_of_all_rows(cli, shop, parts):
    start = [[20, 20], [40, 80], [60, 40]]
    np.savetxt("start.csv", start, delimiter=",")
    training = "--shape 3 --init start.csv --no-subsample --sigma 1,0.3 --epochs 4"
    cli(f"fit parts -o out --ignore plan --ignore left --scale none {training}")
    expected = kohonet.SOM((3,), init=start, subsample=None, sigma=(1, 0.3), epochs=4).fit(shop["age", "spend"])
    np.testing.assert_allclose(kohonet.load("out/model.kohonet").som_.prototypes_, expected.prototypes_, rtol=1e-12)


def test_the_sample_is_fair_and_does_not_depend_on_the_files(shop, parts, monkeypatch):
    sample = inputs.TableFiles.find(["parts"], {}).read(seed=3).cells["id"]
    monkeypatch.setattr(inputs, "BATCH_CELLS", 10**6)
    assert inputs.TableFiles.find(["shop.csv"], {}).read(seed=3).cells["id"].equals(sample)
    assert (sample.is_sorted(), sample.n_unique()) == (True, 200)
    assert 80 < (sample < "00300").sum() < 120


def test_batches_shrink_as_the_encoding_widens(shop, parts):
    batches = list(inputs.TableFiles.find(["parts"], {}).batches(n_features=100))
    assert max(map(len, batches)) <= 2 * inputs.BATCH_BYTES / 400 + 1
    assert_frame_equal(inputs.Batch.joined(batches).cells, shop)


def test_notes_count_the_cells_of_all_batches(cli, shop, parts, fitted):
    shop.with_columns(pl.col("plan").replace({"gold": "new"})).write_parquet("new.parquet")
    notes = [line for line in cli(f"predict {fitted} new.parquet").err.splitlines() if "'plan'" in line]
    assert len(notes) == 1
    assert f"{(shop['plan'] == 'gold').sum()} cells" in notes[0]


def test_rows_that_have_drifted_get_one_note(cli, shop, parts, fitted):
    shop.with_columns(pl.col("age") + 200).write_parquet("old.parquet")
    assert cli(f"predict {fitted} old.parquet").err.count("clearly worse") == 1
    assert "clearly worse" not in cli(f"predict {fitted} parts").err


@pytest.mark.parametrize("route", ["--stream", "--no-stream"])
@pytest.mark.parametrize("command", ["fit parts -o out", "predict out parts -o out/rows.csv"])
def test_one_bad_file_among_many_is_named_and_earlier_results_stay(cli, shop, parts, snapshot, route, command):
    cli("fit shop.csv -o out --shape 3x3")
    whole = io.BytesIO()
    shop.write_parquet(whole)
    for spoil, cause in [
        (lambda path: path.write_bytes(whole.getvalue()[:-200]), "damaged"),
        (shop.drop("age").write_parquet, "lacks 'age'"),
        (shop.with_columns(shop["spend"].clone().scatter(433, np.inf)).write_parquet, "Row 434 of column 'spend'"),
    ]:
        spoil(Path("parts/d.parquet"))
        before = snapshot()
        message = cli(f"{command} {route} --force", fails=True).err.splitlines()[-1]
        assert "d.parquet" in message
        assert cause in message
        assert snapshot() == before


def test_results_inside_the_folder_are_not_read_as_data(cli, shop):
    cli("fit . -o out --shape 3x3")
    assert "600 rows and 5 columns\n" in cli("fit . -o out --shape 3x3 --force").out


def test_a_checkpoint_gives_the_same_model_and_is_refused_for_other_settings(cli, parts):
    for name, more in [("plain", ""), ("first", "--checkpoint first/state"), ("resumed", "--checkpoint first/state")]:
        cli(f"fit parts -o {name} --shape 4x4 {more}")
        assert Path(name, "model.kohonet").read_bytes() == Path("plain/model.kohonet").read_bytes()
    assert "checkpoint" in cli("fit parts -o other --shape 4x5 --checkpoint first/state", fails=True).err


def test_a_dask_cluster_gives_the_same_map(cli, parts):
    distributed = pytest.importorskip("distributed")
    cli("fit parts -o alone --shape 4x4 --epochs 3")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp://", **local) as cluster:
        cli(f"fit parts -o shared --shape 4x4 --epochs 3 --scheduler {cluster.scheduler_address}")
    alone, shared = (kohonet.load(f"{name}/model.kohonet").som_.prototypes_ for name in ("alone", "shared"))
    np.testing.assert_allclose(shared, alone, atol=1e-9)


def test_a_torch_device_gives_the_same_units(cli, shop, fitted):
    pytest.importorskip("torch")
    cli(f"predict {fitted} shop.csv -o rows.csv --device torch:cpu")
    assert pl.read_csv("rows.csv")["unit"].equals(pl.read_csv(fitted / "rows.csv")["unit"])
