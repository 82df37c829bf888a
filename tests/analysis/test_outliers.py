import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine

from kohonet import SOM, TableMap
from kohonet.analysis.outliers import OutlierLimit
from kohonet.errors import KohonetWarning


def source(n_rows, seed):
    mixing = np.random.default_rng(99).normal(size=(6, 6))
    return np.random.default_rng(seed).normal(size=(n_rows, 6)) @ mixing


@pytest.mark.parametrize(("n_rows", "share"), [(120, 0.01), (120, 0.1), (3000, 0.01), (3000, 0.1)])
def test_fresh_rows_are_flagged_at_about_the_stated_share(n_rows, share):
    flagged = []
    for seed in range(5):
        X = source(n_rows, seed)
        som = SOM(random_state=seed).fit(X)
        flagged.append(np.mean(OutlierLimit.calibrate(som, X, share).scores(som, source(5000, 50)) > 1))
    assert share / 8 < np.median(flagged) <= 2 * share


def test_a_heavy_tail_in_few_rows_is_not_taken_for_intruders():
    X = np.random.default_rng(5).standard_t(3, size=(4000, 4))
    flagged = []
    for seen in np.split(X, 20):
        som = SOM(sigma=("auto", 0.5), random_state=0).fit(seen[:120])
        flagged.append(np.mean(OutlierLimit.calibrate(som, seen[:120]).scores(som, X) > 1))
    assert np.mean(flagged) < 0.0125
    assert max(flagged) < 0.04


def test_fresh_wines_are_seldom_flagged(rng):
    splits = [np.split(rng.permutation(load_wine().data), [120]) for _ in range(5)]
    flagged = [TableMap(random_state=0).fit(seen).place(fresh).outliers.mean() for seen, fresh in splits]
    assert np.median(flagged) <= 0.02


def test_an_outlier_comes_with_the_columns_to_blame(model, people):
    odd = people[:3].with_columns(income=pl.Series([50_000.0, 2000, 30_000]), age=pl.Series([25, 25, 190]))
    rows = model.annotate(odd)
    assert rows["outlier"].to_list() == [True, False, True]
    assert rows["outlier_columns"][:2].to_list() == ["income", None]
    assert set(rows["outlier_columns"][2].split(", ")) == {"age", "income"}


@pytest.mark.parametrize("n_rows", [150, 2000])
def test_outliers_among_the_training_rows_are_found(n_rows):
    X = source(n_rows, 0)
    X[np.arange(4), np.arange(4)] = 12 * X.std(axis=0)[:4]
    rows = TableMap(random_state=0).fit(X).annotate(X)
    assert [blamed[:2] for blamed in rows["outlier_columns"][:4]] == ["x0", "x1", "x2", "x3"]
    assert rows["outlier"][4:].mean() <= 0.02


def test_a_few_like_outliers_do_not_hide_each_other():
    X = load_wine().data.copy()
    X[:3] += 6 * X.std(axis=0)
    assert TableMap(random_state=0).fit_place(X).outliers[:3].all()


def test_only_a_truly_skewed_or_wild_column_gets_an_arcsinh(rng):
    X = rng.normal(size=(300, 3))
    X[:, 0], X[:2, 1], X[0, 2] = np.exp(1.5 * X[:, 0]), 15, 1e9
    model = TableMap(random_state=0).fit(X)
    assert (model.encoder_.cofactors > 0).tolist() == [True, False, True]
    assert model.place(X).outliers[:2].all()


def test_repeated_rows_are_no_outliers():
    table = {"a": ["x", "y", "z"] * 40, "b": [1, 2, 4] * 40}
    assert not TableMap(random_state=0).fit(table).place(table).outliers.any()


def test_drift_is_noted_and_its_absence_is_not():
    model = TableMap(random_state=0).fit(source(1000, 0))
    assert all(model.place(source(size, size)).notes == () for size in (1, 20, 300, 20_000))
    with pytest.warns(KohonetWarning, match="clearly worse"):
        model.predict(1.5 * source(300, 1))
