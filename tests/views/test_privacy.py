"""A report holds no rows unless it is asked to: not as cells, not as means of a few, not as a difference of means."""

import re

import numpy as np
import polars as pl
import pytest

from kohonet import TableMap


def test_no_identifier_free_text_or_number_of_a_row_is_in_the_page(model, customers):
    page = model.report(customers).html
    assert "CUST-" not in page
    assert "secret" not in page
    assert "holds raw rows" not in page
    assert not set(re.findall(r"\d+\.\d+", page)) & {str(value) for value in customers["income"].drop_nulls()}


@pytest.mark.parametrize("name", ["age", "income"])
def test_each_value_is_the_mean_of_five_rows_or_more_and_no_row_counts_twice(model, customers, data_of, name):
    values = data_of(model.report(customers))["columns"][name]["layers"][0]["values"]
    rows = model.annotate(customers).drop_nulls(name)
    assert rows["unit"].value_counts()["count"].min() == 1
    pools = rows.group_by(shown=pl.Series(values[rows["unit"]])).agg(pl.len(), pl.col(name).mean())
    assert pools["len"].min() >= 5
    np.testing.assert_allclose(pools["shown"], pools[name], rtol=1e-7)


def test_swapping_values_within_a_pool_changes_no_figure(model, customers, data_of, rng):
    """If it did, some sum or difference of the figures would tell of a part of that pool."""
    table = customers.head(90)
    before = data_of(model.report(table))
    pools = before["pools"][model.annotate(table)["unit"]]
    after = data_of(model.report(table.with_columns(pl.col("left").shuffle(0).over(pl.Series(pools)))))
    np.testing.assert_equal(after["columns"]["left"], before["columns"]["left"])

    n_shares = n_straddled = 0
    for partition in before["partitions"][before["chosen"] + 1 :]:
        clusters = partition["unitClusters"]
        n_straddled += len(set(zip(before["pools"], clusters, strict=True))) > len(set(before["pools"]))
        for number, cluster in enumerate(partition["clusters"]):
            for name, category, share in re.findall(r"(\w+) (?:mostly|more often) (\w+) \((\d+)%", str(cluster)):
                (layer,) = (each for each in before["columns"][name]["layers"] if each["category"] == category)
                pooled = np.average(layer["values"], weights=before["hits"] * (clusters == number))
                assert int(share) == pytest.approx(100 * pooled, abs=0.501)
                n_shares += 1
    assert n_shares > 0
    assert n_straddled > 0


def test_a_tiny_cluster_is_neither_described_nor_left_over(rng, data_of):
    table = pl.DataFrame({"x": [*rng.normal(size=30), 1000, 1001], "pay": [*rng.normal(50, 5, 30), 7777, 7779]})
    model = TableMap((2,), sigma=(1, 0), n_clusters=2, supplementary=["pay"], scale="standard", random_state=0).fit(
        table
    )
    assert np.bincount(model.labels_).tolist() == [30, 2]
    data = data_of(model.report(table))
    np.testing.assert_allclose(data["columns"]["pay"]["layers"][0]["values"], table["pay"].mean())
    assert data["partitions"][0]["clusters"][1]["phrases"] == ["too few rows to describe"]


def test_rare_categories_and_nearly_empty_columns_are_withheld(customers, data_of):
    table = customers.head(100).select(
        "age",
        "income",
        doctor=pl.Series(["Dr Common"] * 96 + ["Dr Rare"] * 4),
        bonus=pl.Series([111.0, 222.0, 333.0, 444.0] + [None] * 96),
    )
    model = TableMap((3, 3), categorical=["doctor"], numeric=["bonus"], supplementary=["bonus"], random_state=0).fit(
        table
    )
    report = model.report(table)
    assert "Dr Rare" not in report.html
    assert list(data_of(report)["columns"]) == ["age", "income", "doctor"]
    assert "too few values: 1 column" in report.html


def test_a_table_of_four_rows_shows_no_mean_at_all(model, customers, data_of):
    data = data_of(model.report(customers.head(4)))
    assert data["columns"] == {}
    assert data["hits"].sum() == 4


def test_starting_prototypes_are_left_out_of_the_settings(rng):
    X = rng.normal(size=(30, 2))
    for init in (X[:3], X[:3].tolist()):
        page = TableMap((3,), init=init, scale="none").fit(X).report(X).html
        assert "init=..." in page
        assert f"{X[0, 0]:.8f}"[:-2] not in page
