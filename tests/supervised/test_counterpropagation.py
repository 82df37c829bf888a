import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.model_selection import cross_val_score

from kohonet import SOM, SOMClassifier, SOMRegressor
from kohonet.errors import DataError, ParameterError
from kohonet.training.output_layer import Outstar, _left_out_error


def test_each_unit_answers_with_its_cells_mean(rng):
    X, y = rng.normal(size=(300, 2)), rng.normal(size=(300, 3))
    model = SOMRegressor((3, 3), smoothing=0, target_weight=0, random_state=0).fit(X, y)
    units = model.som_.predict(X)
    np.testing.assert_allclose(model.predict(X), [y[units == unit].mean(axis=0) for unit in units])
    np.testing.assert_array_equal(
        model.som_.prototypes_, SOM((3, 3), sigma=("auto", 0.3), random_state=0).fit(X).prototypes_
    )


def test_probabilities_are_the_shares_of_the_classes(rng):
    X, y = rng.normal(size=(300, 2)), rng.integers(3, size=300)
    model = SOMClassifier((3, 3), smoothing=0, random_state=0).fit(X, y)
    units = model.som_.predict(X)
    np.testing.assert_allclose(model.predict_proba(X), [np.eye(3)[y[units == unit]].mean(axis=0) for unit in units])


@pytest.mark.parametrize("n_units", [4, 10])
def test_the_identity_has_the_ideal_quantizers_error(n_units):
    X, ideal = (np.arange(4000)[:, None] + 0.5) / 4000, (np.arange(n_units)[:, None] + 0.5) / n_units
    model = SOMRegressor((n_units,), sigma=0, init=ideal, smoothing=0).fit(X, X)
    assert np.square(model.predict(X) - X).mean() == pytest.approx(1 / (12 * n_units**2), rel=1e-4)


def test_an_empty_unit_answers_as_its_nearest_units_do():
    outstar = Outstar(np.array([[0.0], [1], [5], [10]]), np.array([0, 0, 3, 3]), smoothing=0)
    values = outstar.for_numbers(np.array([[0.0], [0], [82], [82]])).values
    np.testing.assert_allclose(values.ravel(), [0, 1, 41, 82])


def test_the_left_out_error_equals_refitting_without_each_row(rng):
    units, y, prior = np.array([0, 0, 0, 1, 3, 3]), rng.normal(size=6), rng.normal(size=4)
    hits, sums, squares = (np.bincount(units, y**power) for power in range(3))
    answers = (sums[units] - y + 2 * prior[units]) / (hits[units] - 1 + 2)
    assert _left_out_error(sums[:, None], hits, squares, prior[:, None], 2) == pytest.approx(
        np.square(answers - y).sum()
    )


def test_smoothing_tames_noisy_targets(rng):
    X = rng.uniform(size=(400, 2))
    y = X[:, 0] + rng.normal(0, 0.5, 400)
    models = (SOMRegressor(smoothing=smoothing, random_state=0).fit(X, y) for smoothing in ("auto", 0))
    smoothed, raw = (np.square(model.predict(X) - X[:, 0]).mean() for model in models)
    assert smoothed < raw / 3


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_targets_turn_the_map_towards_the_column_that_matters(rng, unit):
    X = rng.normal(size=(2000, 4)) * [1, 1.2, 1.2, 1.2]
    y = np.column_stack([np.where(np.arange(2000) % 50, X[:, 0] * unit, np.nan), np.ones(2000)])
    chain = SOMRegressor((8,), target_weight=2, random_state=0).fit(X[:1000], y[:1000])
    blind = SOMRegressor((8,), target_weight=0, random_state=0).fit(X[:1000], y[:1000])
    errors = [np.square(each.predict(X[1000:])[:, 0] / unit - X[1000:, 0]).mean() for each in (chain, blind)]
    assert errors[0] < errors[1] / 2
    np.testing.assert_array_equal(chain.som_.labels_, chain.som_.predict(X[:1000]))


def test_digits_are_learned():
    assert cross_val_score(SOMClassifier(random_state=0), *load_digits(return_X_y=True), cv=3).mean() > 0.9


@pytest.mark.parametrize(
    "hide",
    [
        lambda y, known: np.where(known, y, -1),
        lambda y, known: np.where(known, y, np.nan),
        lambda y, known: np.where(known, y, None).tolist(),
        lambda y, known: pd.Series(y, dtype="Int64").where(known),
        lambda y, known: pl.Series(np.where(known, y, None).tolist()),
    ],
)
def test_a_few_labels_spread_over_a_map_of_all_the_rows(hide):
    X, y = make_blobs(600, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    model = SOMClassifier(unlabelled=-1, random_state=0).fit(X, hide(y, np.arange(600) < 12))
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(X, y) > 0.99
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_each_output_learns_from_the_rows_that_have_it():
    y = [[1, np.nan], [3, 10], [np.nan, 20], [7, 40]]
    model = SOMRegressor((2,), sigma=0, smoothing=0).fit([[0], [1], [9], [10]], y)
    np.testing.assert_allclose(model.predict([[0], [10], [np.nan]]), [[2, 10], [7, 30], [11 / 3, 70 / 3]])


def test_every_setting_of_the_map_can_be_given():
    assert set(SOM().get_params()) - set(SOMClassifier().get_params()) <= {"device", "checkpoint", "verbose"}
    model = SOMClassifier((4,), algorithm="online", metric="manhattan", random_state=0).fit([[0], [9]], ["a", "b"])
    assert (model.som_.algorithm, model.som_.metric) == ("online", "manhattan")


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([None, None], "at least one row a label"),
        ([0.5, 1.5], "continuous"),
        (["a", 1], "mixed types"),
        ([1], "2 and 1"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(DataError, match=message):
        SOMClassifier().fit([[0], [1]], y)


@pytest.mark.parametrize(
    "settings", [{"smoothing": -1}, {"target_weight": -1}, {"target_weight": 1, "metric": "cosine"}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ParameterError, match=next(iter(settings))):
        SOMRegressor(**settings).fit([[0], [1]], [0, 1])
