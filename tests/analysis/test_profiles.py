import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohonet import SOM
from kohonet.analysis.profiles import profile_clusters
from kohonet.analysis.verdict import ClusterStructure, MapQuality
from kohonet.analysis.wording import format_range, format_share, format_value


def test_figures_are_those_of_a_group_by(model, people):
    profiles = model.profiles()
    groups = people.with_columns(cluster=model.labels_).group_by("cluster")
    expected = groups.agg(pl.len(), pl.median("age"), pl.mean("income"), (pl.col("churn") == "no").mean()).sort(
        "cluster"
    )
    assert profiles["size"].to_list() == expected["len"].to_list()
    assert profiles["age"].to_list() == expected["age"].to_list()
    assert profiles["income: mean"].to_list() == pytest.approx(expected["income"].to_list())
    assert profiles["churn: share"][1:].to_list() == pytest.approx(expected["churn"][1:].to_list())
    assert profiles["income: median of all rows"][0] == pytest.approx(people["income"].median())
    assert profiles["home"].to_list() == ["rent", "owner", "family"]
    assert [day[:3] for day in profiles["since"]] == ["202", "201", "200"]


def test_descriptions_name_what_sets_a_cluster_apart(model):
    young, rich, old = model.profiles()["description"]
    assert all(words in young for words in ("home = rent", "low age (2", "churn mostly yes"))
    assert all(words in rich for words in ("home = owner", "high income (8"))
    assert all(words in old for words in ("high age (7", "early since (2000-"))


def test_phrases_for_flags_middles_shares_and_nothing(rng):
    clusters = np.repeat([0, 1, 2], 200)
    size = clusters * 10 + np.tile(np.linspace(0, 4, 200), 3)
    assert profile_clusters({"size": size}, clusters).descriptions == [
        "low size (1-3)",
        "size 11-13",
        "high size (21-23)",
    ]
    assert profile_clusters({"vip": clusters // 2}, clusters).descriptions == ["vip = 0", "vip = 0", "vip = 1"]
    plan = np.where(np.arange(600) < 90, "gold", "basic")
    assert profile_clusters({"plan": plan}, clusters).descriptions[0] == "plan more often gold (45% vs 15%)"
    assert set(profile_clusters({"noise": rng.random(600)}, clusters).descriptions) == {"close to the average"}


def test_a_category_that_six_columns_repeat_is_named_once():
    clusters = np.repeat([0, 1], 50)
    table = {f"service{number}": np.where(clusters, "none", "some") for number in range(6)} | {"fee": 9.5 - clusters}
    assert sorted(profile_clusters(table, clusters).phrases[1]) == ["low fee (8.5)", "service0 = none"]


@given(st.lists(st.tuples(st.integers(-1, 2), st.none() | st.integers(-50, 50)), max_size=40))
def test_quartiles_are_numpys(pairs):
    clusters, values = zip((0, 99), (1, 99), (2, 98), *pairs, strict=True)
    clusters, values = np.array(clusters), np.array(values, float) / 4
    (column,) = profile_clusters(values[:, None], clusters).columns
    parts = [clusters == 0, clusters == 1, clusters == 2, clusters >= 0]
    assert column.quartiles == pytest.approx(np.array([np.nanquantile(values[p], [0.25, 0.5, 0.75]) for p in parts]))
    assert column.means[:, 0] == pytest.approx([np.nanmean(values[part]) for part in parts])


def test_wording():
    assert [format_value(x) for x in (0, 0.012345, 1999, 123456.7, -2.5)] == ["0", "0.0123", "1999", "123,457", "-2.5"]
    assert format_value(19_000.5, "date") == "2022-01-08"
    assert [format_range(*ends) for ends in [(45, 60), (-2, 3), (1000.1, 1000.3)]] == [
        "45-60",
        "-2 to 3",
        "1,000.1-1,000.3",
    ]
    assert [format_share(x) for x in (0, 1e-5, 0.004, 0.5, 0.9999, 1)] == [
        "0%",
        "<0.1%",
        "0.4%",
        "50%",
        ">99.9%",
        "100%",
    ]


def test_quality_is_the_plain_formula(rng):
    X = rng.normal(size=(300, 3))
    som = SOM((8, 9), random_state=0).fit(X)
    quality = MapQuality.measure(som, X)
    assert quality.variance_explained == pytest.approx(1 - som.representation_error(X) / X.var(axis=0).sum())
    assert quality.topographic_error == som.topographic_error(X)
    assert quality.empty_share == pytest.approx(1 - len(set(som.labels_)) / 72)


def test_a_poor_map_comes_with_advice():
    good, poor = MapQuality(99, 9, 0.8, 0.1, 0), MapQuality(99, 9, 0.2, 0.7, 0.6)
    assert (good.grade, good.advice()) == ("good", [])
    assert (poor.grade, len(poor.advice())) == ("poor", 3)
    assert "explains 20% of the variance" in poor.describe()


@pytest.mark.parametrize(
    ("n_clusters", "n_groups", "words"),
    [(1, 3, "one cluster"), (3, 1, "one cloud"), (3, 3, "are natural"), (2, 3, "joined"), (4, 2, "only 2 natural")],
)
def test_the_verdict_says_what_kind_the_clusters_are(n_clusters, n_groups, words):
    assert words in ClusterStructure(n_clusters, n_groups, False, None, (None,) * n_clusters).describe()
