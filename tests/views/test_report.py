import html
import re
from copy import deepcopy

import numpy as np
import polars as pl
import pytest

from kohonet import SOM, TableMap, load, read_table, save
from kohonet.errors import DataError, KohonetWarning
from kohonet.models import reporting


@pytest.fixture(scope="module")
def data(model, customers, data_of):
    return data_of(model.report(customers))


def test_hits_clusters_and_descriptions_are_the_models(model, customers, data):
    partition = data["partitions"][data["chosen"]]
    assert data["hits"].tolist() == np.bincount(model.annotate(customers)["unit"], minlength=108).tolist()
    assert partition["unitClusters"].tolist() == model.unit_clusters_.tolist()
    assert [cluster["size"] for cluster in partition["clusters"]] == np.bincount(model.labels_).tolist()
    assert [", ".join(cluster["phrases"]) for cluster in partition["clusters"]] == list(model.profiles()["description"])


def test_cluster_means_are_exact_despite_pooling_and_gaps(model, customers, data):
    column = data["columns"]["income"]
    weights = data["hits"] * column["filled"]
    means = np.bincount(model.unit_clusters_, weights * column["layers"][0]["values"])
    expected = customers.group_by(pl.Series("cluster", model.labels_)).agg(pl.col("income").mean()).sort("cluster")
    np.testing.assert_allclose(means / np.bincount(model.unit_clusters_, weights), expected["income"], rtol=1e-5)


def test_separation_is_the_share_of_variance_between_clusters(model, customers, data):
    age = customers["age"].to_numpy()
    between = (np.bincount(model.labels_, age) / np.bincount(model.labels_))[model.labels_].var()
    shown = data["columns"]["age"]["layers"][0]["separation"][data["chosen"]]
    assert shown == pytest.approx(between / age.var(), abs=1e-4)


@pytest.mark.parametrize("count", [2, 7])
def test_the_control_previews_what_recluster_gives(model, customers, data, count):
    partitions = {len(partition["clusters"]): partition for partition in data["partitions"]}
    assert list(partitions) == list(range(2, 13))
    assert partitions[count]["command"] == f"kohonet recluster model.kohonet DATA --clusters {count}"
    assert (
        partitions[count]["unitClusters"].tolist()
        == deepcopy(model).recluster(customers, count).unit_clusters_.tolist()
    )


def test_similar_planes_come_side_by_side(rng, data_of):
    a, b = rng.normal(size=(2, 400))
    table = pl.DataFrame({"a": a, "b": b, "minus a": rng.normal(-a, 0.1), "like b": rng.normal(b, 0.1)})
    columns = data_of(TableMap((5, 5), random_state=0).fit(table).report(table))["columns"]
    a, b, minus_a, like_b = (column["similarityRank"] for column in columns.values())
    assert abs(a - minus_a) == abs(b - like_b) == 1


def test_a_saved_model_writes_the_same_page(model, customers, tmp_path):
    save(model, tmp_path / "model.kohonet")
    load(tmp_path / "model.kohonet").report(customers.to_pandas(), tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == model.report(customers).html


def test_the_settings_reproduce_the_run(model, customers):
    call = html.unescape(re.search(r"<code>(TableMap.*?)</code>", model.report(customers).html)[1])
    again = eval(call, {"TableMap": TableMap, "table": customers})
    assert np.array_equal(again.som_.prototypes_, model.som_.prototypes_)


def test_new_rows_need_only_the_trained_columns_and_drift_is_told(model, customers, data_of):
    drifted = customers.drop("left", "id", "remark").with_columns(pl.col("noise") + 9)
    with pytest.warns(KohonetWarning):
        report = model.report(drifted)
    assert "left" not in data_of(report)["columns"]
    assert "fit the map clearly worse" in report.html


def test_a_table_with_no_values_is_refused(model, customers):
    with pytest.raises(DataError, match="nothing to report"):
        model.report(customers.clear())


def test_a_sample_stands_for_the_whole_table(model, customers, data, data_of):
    report = reporting.build_report(model, customers[::2], all_hits=data["hits"])
    assert "600 rows in 3" in report.html
    assert "a sample of 300 rows" in report.html
    assert data_of(report)["hits"].tolist() == data["hits"].tolist()


def test_past_the_cap_the_worst_outliers_are_kept(model, customers, data_of, monkeypatch):
    monkeypatch.setattr(reporting, "MAX_ROWS", 40)
    table = customers.with_columns(customers["noise"].clone().scatter([301, 7], [90, 60]))
    report = model.report(table, include_rows=True)
    rows = data_of(report)["rows"]
    assert "holds 40 of the 600 rows" in report.html
    assert [cells[0] for cells in rows["cells"]] == [table["id"][number - 1] for number in rows["numbers"]]
    worst = rows["outliers"].index(1)
    assert (rows["numbers"][worst], rows["blame"][worst]) == (302, "noise")
    assert rows["numbers"][rows["outliers"].index(2)] == 8


def test_a_comma_in_a_name_ends_no_phrase(customers, data_of):
    table = customers.select(pl.col("age").alias("age, years"), pl.col("income").alias("pay (2024, net)"))
    data = data_of(TableMap((4, 4), n_clusters=3, random_state=0).fit(table).report(table))
    phrases = [phrase for cluster in data["partitions"][data["chosen"]]["clusters"] for phrase in cluster["phrases"]]
    assert all("age, years" in phrase or "pay (2024, net)" in phrase for phrase in phrases)


@pytest.mark.parametrize(("factor", "offset"), [(1e200, 0), (1e-200, 0), (1, 1e12)])
def test_numbers_of_any_size_keep_their_means(rng, data_of, factor, offset):
    X = rng.normal(size=(60, 2)) * factor + offset
    data = data_of(TableMap((2, 2), random_state=0).fit(X).report(X))
    mean = np.average(data["columns"]["x0"]["layers"][0]["values"] - offset, weights=data["hits"])
    assert mean / factor == pytest.approx((X[:, 0] - offset).mean() / factor, abs=1e-3)


@pytest.mark.parametrize("shape", [(1,), (1, 1), (2,)])
def test_the_smallest_maps_have_a_report(customers, data_of, shape):
    data = data_of(TableMap(shape, random_state=0).fit(customers).report(customers))
    assert data["hits"].sum() == 600


@pytest.mark.parametrize("n_categorical", [0, 25, 50])
def test_a_40_by_40_map_of_50_columns_is_under_2_mb(rng, n_categorical):
    X = rng.normal(size=(3000, 2))
    som = SOM.from_prototypes(X[:1600], shape=(40, 40))
    gaps = np.where(rng.random((3000, 48)) < 0.05, np.nan, 1)
    others = pl.DataFrame(rng.normal(size=(3000, 48)) * gaps, [f"column {place}" for place in range(48)]).fill_nan(None)
    words = pl.format("kind {}", (pl.col(others.columns[:n_categorical]) * 1000).cast(int) % 30).name.keep()
    table = pl.DataFrame(X).hstack(others.with_columns(words) if n_categorical else others)
    assert len(TableMap.from_som(som, table, 5).report(table).html.encode()) < 2_000_000


def test_a_wide_table_is_described_by_its_telling_columns(rng, data_of):
    X = rng.normal(size=(300, 60))
    X[:100, 41:44] += 9
    data = data_of(TableMap((4, 4), n_clusters=3, scale="none", random_state=0).fit(X).report(X))
    assert re.fullmatch("high x4[123]", data["partitions"][0]["clusters"][1]["label"])


@pytest.mark.parametrize("name", ["customers/credit_data.csv", "customers/telco_churn.csv", "students/students.csv"])
def test_real_tables_show_every_row_and_column(reference_data, data_of, name):
    table = read_table(reference_data / name)
    model = TableMap(random_state=0).fit(table)
    data = data_of(model.report(table))
    assert data["hits"].sum() == len(table)
    assert list(data["columns"]) == [column.name for column in model.schema_.trained]
