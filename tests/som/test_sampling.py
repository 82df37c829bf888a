import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kohonet import SOM, Lattice
from kohonet.errors import DataError
from kohonet.training import rows as rows_module
from kohonet.training.sampling import draw_rows
from kohonet.training.sources import MemorySource


def populations(rng, n_rows):
    """Eight groups, sorted by group."""
    return rng.normal(0, 3, (8, 6)).repeat(n_rows // 8, axis=0) + rng.normal(size=(n_rows, 6))


def test_sampled_training_is_as_good_as_full_training_on_sorted_or_shuffled_rows(rng):
    X = populations(rng, 40_000)
    full = SOM((12, 12), subsample=None, random_state=0).fit(X)
    for rows in X, rng.permutation(X):
        som = SOM((12, 12), random_state=0).fit(rows)
        assert som.quantization_error(X) < 1.02 * full.quantization_error(X)
        assert som.topographic_error(X) < full.topographic_error(X) + 0.04


def test_a_distinct_group_of_one_row_in_2000_gets_a_unit_of_its_own(rng):
    X = rng.normal(size=(100_000, 8))
    group = rng.choice(len(X), 50, replace=False)
    X[group] = rng.normal(10, 0.3, (50, 8))
    own_spread = np.linalg.norm(X[group] - X[group].mean(axis=0), axis=1).mean()
    for seed in range(4):
        som = SOM((12, 12), sigma=("auto", 0.25), random_state=seed).fit(X)
        assert som.quantization_error(X[group]) < 1.2 * own_spread


def test_a_narrow_strip_spreads_across_its_width(rng):
    X = rng.random((20_000, 2)) * [1, 12]
    across = SOM((4, 48), topology="rectangular", random_state=0).fit(X).prototypes_[:, 0].reshape(4, 48)
    assert len(np.unique(np.sign(np.diff(across, axis=0)))) == 1
    assert np.ptp(across, axis=0).min() > 0.4


def test_the_last_epoch_sees_every_row(rng):
    X = rng.normal(size=(50_000, 3))
    assert_allclose(SOM((1,), random_state=0).fit(X).prototypes_[0], X.mean(axis=0), atol=1e-12)


def test_favoured_rows_are_weighted_back(rng):
    values = np.arange(20_000.0)
    source = MemorySource(values[:, None])
    numbers, weights = draw_rows(source, 2000, rng, favour=1 + 50.0 * (values > 19_000))
    assert (numbers > 19_000).mean() > 0.7
    assert np.average(values[numbers], weights=weights) == pytest.approx(values.mean(), rel=0.01)


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray])
def test_a_sample_of_a_sample_keeps_its_rows_and_their_numbers(convert, rng, monkeypatch):
    monkeypatch.setattr(rows_module, "BLOCK_BYTES", 4096)
    monkeypatch.setattr("kohonet.training.sources.BLOCK_BYTES", 0)
    X, prototypes = convert(rng.normal(size=(6000, 5))), rng.normal(size=(20, 5))
    sample = MemorySource(X).subset(np.arange(0, 6000, 2), None).subset(np.arange(0, 3000, 3), None)
    expected = np.linalg.norm(X[::6, None] - prototypes, axis=2).argmin(axis=1)
    assert_array_equal(sample.labels(prototypes, "euclidean"), expected)
    X[4200, 3] = np.inf
    with pytest.raises(DataError, match="Row 4200, column 3"):
        sample.totals(prototypes, "euclidean")


def test_thinning_spreads_units_evenly():
    assert Lattice((9,)).thinned(3).tolist() == [1, 4, 7]
    assert Lattice((2, 8)).thinned(2).tolist() == [1, 3, 5, 7, 9, 11, 13, 15]
    assert Lattice((2, 3)).thinned(0.5).tolist() == list(range(6))
