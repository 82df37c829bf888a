import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import load_diabetes, load_digits, load_iris, load_wine
from sklearn.model_selection import cross_val_score

from kohonet import GLVQ, LVQ, SOMClassifier, SOMRegressor, load, save
from kohonet.errors import ParameterError
from kohonet.training import rows
from kohonet.training.blocks import map_blocks
from kohonet.training.rows import Rows
from kohonet.training.scaling import column_factors, mean_and_spread

CLASSIFIERS = [LVQ, GLVQ, SOMClassifier]


@given(st.sampled_from([1e-200, 1, 1e200]), st.sampled_from([0, 1e6]), st.integers(0, 99))
def test_means_and_spreads_skip_gaps_at_any_size(unit, offset, seed):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random((60, 3)) < 0.3, np.nan, rng.normal(size=(60, 3)) + offset)
    mean, spread = mean_and_spread(Rows(X * unit))
    np.testing.assert_allclose(mean / unit, np.nanmean(X, axis=0), atol=1e-12)
    np.testing.assert_allclose(spread / unit, np.nanstd(X, axis=0))


def test_many_blocks_give_the_result_of_one(rng, monkeypatch):
    X = rng.normal(size=(50, 3))
    monkeypatch.setattr(rows, "BLOCK_BYTES", 7 * 24)
    np.testing.assert_array_equal(map_blocks(lambda block: block[:, 1:] * 2, Rows(X)), X[:, 1:] * 2)
    np.testing.assert_allclose(mean_and_spread(Rows(X)), [X.mean(axis=0), X.std(axis=0)])


@pytest.mark.parametrize("loader", [load_iris, load_digits])
def test_columns_in_one_unit_are_left_alone(loader):
    X, y = loader(return_X_y=True)
    assert (column_factors("auto", Rows(X), y) == 1).all()


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_defaults_learn_columns_in_different_units(kind):
    X, y = load_wine(return_X_y=True)
    scaled, raw = (cross_val_score(kind(scale=each, random_state=0), X, y).mean() for each in ("auto", "none"))
    assert scaled > 0.9
    assert raw < 0.85


def test_so_does_the_regressor_with_some_targets_missing():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = SOMRegressor(random_state=0).fit(X, np.where(np.arange(len(y)) % 9, y, np.nan))
    np.testing.assert_allclose(model.factors_, 1 / X.std(axis=0))
    np.testing.assert_array_equal(model.som_.labels_, model.som_.predict(X * model.factors_))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("unit", [1, 2.0**-700, 2.0**700])
def test_standardising_survives_any_size_a_constant_column_gaps_and_saving(kind, unit, tmp_path):
    X, y = load_wine(return_X_y=True)
    X = np.column_stack([X, np.full(len(X), 1e9)]) * unit
    if kind is not GLVQ:
        X[::7, 3] = X[5] = np.nan
    save(kind(random_state=0).fit(X, y), tmp_path / "model.kohonet")
    assert load(tmp_path / "model.kohonet").score(X, y) > 0.95


@pytest.mark.parametrize("kind", [LVQ, GLVQ])
def test_prototypes_stay_in_the_units_of_the_rows(kind):
    X, y = load_wine(return_X_y=True)
    model = kind(scale="standard", random_state=0).fit(X, y)
    nearest = cdist(X, model.prototypes_, "seuclidean", V=X.var(axis=0)).argmin(axis=1)
    np.testing.assert_array_equal(model.predict(X), model.prototype_labels_[nearest])


def test_a_given_start_turns_automatic_scaling_off_and_is_in_the_units_of_the_rows():
    X, y = load_wine(return_X_y=True)
    start = X[[0, 70, 170]]
    assert (LVQ(prototypes_per_class=1, init=start).fit(X, y).projection_ == 1).all()
    assert (SOMClassifier((3,), init=start).fit(X, y).factors_ == 1).all()
    assert SOMClassifier((3,), init=start, sigma=0, scale="standard").fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_a_bad_scale_is_named(kind):
    with pytest.raises(ParameterError, match="scale must be one of"):
        kind(scale="minmax").fit([[0], [1]], [0, 1])
