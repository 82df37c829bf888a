"""A prototype is a mean of rows, so no pattern of gaps may take it outside their range."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kohonet import SOM, TableMap, read_table

GAPS = {
    "scattered": lambda X, share, rng: rng.random(X.shape) < share,
    "drop-outs": lambda X, share, rng: np.arange(X.shape[1]) > rng.integers(X.shape[1], size=(len(X), 1)) / share,
    "two forms": lambda X, share, rng: (rng.random((len(X), 1)) < share) == (np.arange(X.shape[1]) % 2 == 0),
    "a filter question": lambda X, share, rng: (X[:, :1] < np.quantile(X[:, 0], share)) & (np.arange(X.shape[1]) > 0),
    "high values": lambda X, share, rng: np.quantile(X, 1 - share, axis=0) < X,
    "a rare column": lambda X, share, rng: np.arange(X.shape[1]) == np.ones((len(X), 1)),
}


def gappy_rows(seed, n_rows, pattern, share):
    """Skewed, correlated columns far from 0. A few rows are complete, so that no column is empty."""
    rng = np.random.default_rng(seed)
    n_columns = rng.integers(2, 12)
    X = 100 + rng.exponential(size=(n_rows, 1)) * rng.normal(size=n_columns) + rng.exponential(size=(n_rows, n_columns))
    gaps = GAPS[pattern](X, share, rng)
    gaps[rng.choice(n_rows, 5, replace=False)] = False
    return np.where(gaps, np.nan, X)


def assert_within_range(prototypes, X):
    low, high = np.nanmin(X, axis=0), np.nanmax(X, axis=0)
    np.testing.assert_allclose(prototypes, np.clip(prototypes, low, high), rtol=1e-6, atol=1e-6)


SEEDS, SHARES = st.integers(0, 10**6), st.floats(0.05, 0.95)


@pytest.mark.filterwarnings("ignore::kohonet.errors.KohonetWarning")
@pytest.mark.parametrize("pattern", GAPS)
@settings(max_examples=12)
@given(seed=SEEDS, n_rows=st.sampled_from([30, 300, 1500]), share=SHARES, count=st.sampled_from(["auto", 2, 3]))
def test_a_table_s_prototypes_stay_within_its_range(pattern, seed, n_rows, share, count):
    X = gappy_rows(seed, n_rows, pattern, share)
    model = TableMap(n_clusters=count, random_state=seed).fit(X)
    assert_within_range(model.som_.prototypes_, model.encode(X).matrix)


@pytest.mark.parametrize("pattern", GAPS)
@settings(max_examples=12)
@given(seed=SEEDS, n_rows=st.sampled_from([30, 1500, 30_000]), share=SHARES)
def test_a_bare_map_s_prototypes_stay_within_range(pattern, seed, n_rows, share):
    X = gappy_rows(seed, n_rows, pattern, share)
    assert_within_range(SOM(random_state=seed).fit(X).prototypes_, X)


@pytest.mark.parametrize("shape", ["auto", (60, 60), (300,)])
def test_a_column_that_the_start_s_sample_misses_stays_within_range(shape, rng):
    X = rng.normal(size=(60_000, 3))
    X[:, 2] = np.nan
    X[np.argsort(X[:, 0])[:3], 2] = 1000, 1001, 1002
    assert_within_range(SOM(shape, random_state=0).fit(X).prototypes_, X)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("name", "shape"), [("dropouts300.csv", "auto"), ("dropouts59.csv", (4, 4))])
def test_a_survey_with_drop_outs_gets_a_sound_map(name, shape, seed):
    table = read_table(Path(__file__).with_name("data") / name)
    model = TableMap(shape, random_state=seed).fit(table)
    plain = TableMap(shape, sigma=("auto", 0.5), random_state=seed).fit(table)
    assert model.quality_.variance_explained > max(plain.quality_.variance_explained - 0.03, 0.6)
    ratings = model.impute(table).drop("customer").to_numpy()
    assert set(ratings.ravel()) == {1, 2, 3, 4, 5}
