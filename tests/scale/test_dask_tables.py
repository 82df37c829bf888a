import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from kohonet import SOM, TableMap, load, save
from kohonet.models import dask_tables

SETTINGS = {"shape": (5, 6), "n_clusters": 4, "random_state": 0}


@pytest.fixture
def table(X):
    table = pd.DataFrame(X[:4000], columns=list("abcde"))
    return table.assign(side=np.where(table["a"] > 0, "right", "left"), note="x")


def test_a_small_table_gives_the_model_that_pandas_does(table):
    model = TableMap(**SETTINGS, ignore=["note"]).fit(dd.from_pandas(table, npartitions=3))
    expected = TableMap(**SETTINGS, ignore=["note"]).fit(table)
    np.testing.assert_array_equal(model.som_.prototypes_, expected.som_.prototypes_)
    pd.testing.assert_series_equal(model.labels_.compute(), pd.Series(expected.labels_, name="cluster"))


@pytest.mark.parametrize("kind", ["frame", "array"])
def test_every_row_of_a_large_table_trains_the_map_and_is_counted(table, kind, monkeypatch, tmp_path):
    monkeypatch.setattr(dask_tables, "SAMPLE_ROWS", 700)
    if kind == "frame":
        lazy = dd.from_pandas(table, npartitions=5).query("index < 700 or index > 1700")  # empties a partition
    else:
        lazy = da.from_array(table[list("abcde")].to_numpy(), ((1000, 0, 1, 2999), 2))
    training = {"subsample": None, "sigma": (2, 0.5), "epochs": 4}
    rows, model = lazy.compute(), TableMap(**SETTINGS, **training).fit(lazy)
    expected = SOM((5, 6), **training, random_state=0).fit(model.encode(rows).matrix)
    np.testing.assert_allclose(model.som_.prototypes_, expected.prototypes_, rtol=0, atol=1e-10)
    clusters = model.predict(rows)
    np.testing.assert_array_equal(model.labels_.compute(), clusters)
    assert list(model.profiles()["size"]) == np.bincount(clusters).tolist()
    save(model, tmp_path / "model.kohonet")
    np.testing.assert_array_equal(load(tmp_path / "model.kohonet").predict(lazy).compute(), clusters)
