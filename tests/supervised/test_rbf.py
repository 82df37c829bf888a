import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_wine, make_moons
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import LeaveOneOut, cross_val_predict, cross_val_score

from kohonet import RBFClassifier, RBFRegressor
from kohonet.errors import ParameterError
from kohonet.training import radial
from kohonet.training.ridge import Moments, validate


def gaussians(X, centres, widths):
    return np.exp(-cdist(X, centres, "sqeuclidean") / (2 * widths**2))


def waves(X):
    return np.sin(2 * X[:, 0]) * np.cos(X[:, 1])


def series(reference_data, name):
    table = np.loadtxt(reference_data / "timeseries" / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def test_a_unit_is_one_at_its_centre_and_falls_with_its_width():
    model = RBFRegressor(centers=[[1, 1]], width=2).fit([[0, 0], [1, 1]], [0, 1])
    np.testing.assert_allclose(model.activations([[1, 1], [1, 3], [1e300, 0]]), [[1], [0.606531], [0]], atol=1e-6)


def test_the_worked_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = RBFRegressor(centers=[[1, 1], [0, 0]], width=np.sqrt(0.5), ridge=0).fit(X, y)
    np.testing.assert_allclose(model.coef_, [[-2.502650, -2.502650]], atol=1e-6)
    np.testing.assert_allclose(model.intercept_, [2.841347], atol=1e-6)


def test_a_centre_on_every_distinct_row_interpolates(rng):
    X, y = np.repeat(rng.uniform(size=(25, 3)), 2, axis=0), np.repeat(rng.normal(size=(25, 2)), 2, axis=0)
    model = RBFRegressor(50, width=0.3, ridge=0).fit(X, y)
    assert len(model.centers_) == 25
    np.testing.assert_allclose(model.predict(X), y, atol=1e-8)


def test_the_worked_mackey_glass_errors(reference_data):
    X, y = series(reference_data, "mackey_glass")
    centres = X[:500:20]
    d_max_width = pdist(centres).max() / np.sqrt(2 * len(centres))
    assert d_max_width == pytest.approx(0.163924, abs=1e-6)
    for width, error in [(0.3, 0.014639), (d_max_width, 0.073967)]:
        model = RBFRegressor(centers=centres, width=width, ridge=0).fit(X[:500], y[:500])
        assert root_mean_squared_error(y[500:], model.predict(X[500:])) == pytest.approx(error, abs=1e-6)


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize(("name", "n_rows", "limit"), [("mackey_glass", 500, 0.01), ("gas_furnace", 204, 0.72)])
def test_defaults_forecast_time_series(reference_data, algorithm, name, n_rows, limit):
    X, y = series(reference_data, name)
    model = RBFRegressor(algorithm=algorithm, random_state=0).fit(X[:n_rows], y[:n_rows])
    assert root_mean_squared_error(y[n_rows:], model.predict(X[n_rows:])) < limit


@given(st.integers(1, 12), st.integers(1, 3), st.floats(1e-4, 10), st.integers(0, 99))
def test_the_output_layer_is_ridge_regression(n_units, n_outputs, ridge, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(40, 3)) + 1e4, rng.normal(size=(40, n_outputs)) * 7 + 3
    widths = rng.uniform(0.5, 2, n_units)
    model = RBFRegressor(centers=X[:n_units], width=widths, ridge=ridge).fit(X, y)
    outputs = gaussians(X, X[:n_units], widths)
    np.testing.assert_allclose(
        model.predict(X), Ridge(ridge).fit(outputs, y).predict(outputs).reshape(y.shape), atol=1e-6
    )


def test_validation_equals_refitting_without_each_row(rng):
    features, targets = rng.uniform(size=(20, 6)), rng.normal(size=(20, 2))
    left_out = cross_val_predict(Ridge(0.3), features, targets, cv=LeaveOneOut())
    np.testing.assert_allclose(validate(features, targets, 0.3).residuals, targets - left_out)


@pytest.mark.parametrize("n_outputs", [1, 3, 40])
def test_the_chosen_ridge_is_about_the_best(rng, n_outputs):
    features = rng.normal(size=(60, 30))
    targets = features @ rng.normal(size=(30, n_outputs)) + rng.normal(0, 4, size=(60, n_outputs))
    least = min(validate(features, targets, ridge).error for ridge in np.logspace(-4, 4, 81))
    assert validate(features, targets).error < 1.03 * least


def test_moments_of_blocks_add_up_to_those_of_the_whole(rng):
    features, targets = rng.uniform(size=(50, 4)).cumsum(axis=0), rng.normal(size=(50, 2))
    added = Moments.of(features[:7], targets[:7]) + Moments.of(features[7:], targets[7:])
    for name, expected in vars(Moments.of(features, targets)).items():
        np.testing.assert_allclose(getattr(added, name), expected)


def test_gradients_match_finite_differences_of_the_formula(rng):
    X, y, factors = rng.normal(size=(40, 2)), rng.normal(size=(40, 2)), np.array([2, 0.5])
    centres, widths = rng.normal(size=(4, 2)), rng.uniform(0.7, 2, 4)

    def formula(flat):
        moved = centres * factors + flat[4:].reshape(4, 2) * widths[:, None]
        outputs = gaussians(X * factors, moved, widths * np.exp(flat[:4]))
        layer = Ridge(0.1).fit(outputs, y)
        return (np.square(layer.predict(outputs) - y).sum() + 0.1 * np.square(layer.coef_).sum()) / 2

    units = radial.RadialUnits(centres, widths, factors)
    cost, by_centres, by_widths, _ = radial.cost_and_gradients(units, X, y, 0.1)
    assert cost == pytest.approx(formula(np.zeros(12)))
    np.testing.assert_allclose(np.append(by_widths, by_centres), approx_fprime(np.zeros(12), formula, 1e-7), atol=1e-5)


def test_refinement_finds_the_units_that_made_the_data(rng):
    X, centres, widths = rng.uniform(-3, 3, size=(400, 2)), np.array([[-1, 0.5], [2, -1]]), np.array([0.6, 1.2])
    y = gaussians(X, centres, widths) @ [2, -1]
    model = RBFRegressor(centers=[[-1.5, 0], [1, 0]], width=1, ridge=0, refine=True, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.centers_, centres, atol=0.01)
    np.testing.assert_allclose(model.widths_, widths, atol=0.01)


def test_refinement_that_gains_only_by_chance_is_dropped(reference_data):
    X, y = series(reference_data, "gas_furnace")
    for seed in range(10):
        model = RBFRegressor(refine=True, random_state=seed).fit(X[:204], y[:204])
        assert root_mean_squared_error(y[204:], model.predict(X[204:])) < 0.6


@pytest.mark.parametrize("refine", [False, 10])
def test_noise_is_not_fitted(rng, refine):
    X = rng.uniform(-2, 2, size=(800, 2))
    model = RBFRegressor(refine=refine, random_state=0).fit(X[:400], waves(X[:400]) + rng.normal(0, 0.3, 400))
    assert root_mean_squared_error(waves(X[400:]), model.predict(X[400:])) < 0.12


@pytest.mark.parametrize(("units", "y_unit"), [([1e-6, 1e9], 1e-9), (1e200, 1e200), (1e-200, 1e-200)])
def test_defaults_work_in_any_units(rng, units, y_unit):
    X = rng.uniform(-2, 2, size=(400, 2))
    model = RBFRegressor(random_state=0).fit(X[:300] * units, waves(X[:300]) * y_unit)
    assert root_mean_squared_error(waves(X[300:]), model.predict(X[300:] * units) / y_unit) < 0.01


def test_columns_are_left_unscaled_where_that_validates_better(rng):
    X = rng.uniform(-2, 2, size=(400, 8)) * [1, 1, *[0.01] * 6]
    assert RBFRegressor(random_state=0).fit(X, waves(X)).factors_.tolist() == [1] * 8


def test_many_rows_are_fitted_in_bounded_memory_and_alike_on_any_threads(rng):
    X = rng.uniform(-2, 2, size=(200_000, 2))
    y = waves(X)
    first = RBFRegressor(100, n_jobs=1, random_state=0).fit(X, y)
    tracemalloc.start()
    answers = RBFRegressor(100, n_jobs=2, random_state=0).fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 100 * 8 / 4
    np.testing.assert_array_equal(answers, first.predict(X))
    assert root_mean_squared_error(y, answers) < 0.001


def test_the_classifier_needs_no_scaling():
    assert cross_val_score(RBFClassifier(random_state=0), *load_wine(return_X_y=True), cv=3).mean() > 0.95


def test_probabilities_are_calibrated():
    X, y = make_moons(4000, noise=0.35, random_state=0)
    chances = RBFClassifier(30, random_state=0).fit(X[:1000], y[:1000]).predict_proba(X[1000:])
    right = chances.argmax(axis=1) == y[1000:]
    assert right.mean() > 0.86
    assert chances.max(axis=1).mean() == pytest.approx(right.mean(), abs=0.025)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_units", 0), ("n_units", 10**6), ("algorithm", "em"), ("centers", [[0]]), ("width", 0), ("width", "wide")],
        *[("width", [1, 2]), ("ridge", -1), ("refine", "yes"), ("scale", "log")],
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(ParameterError, match=name):
        RBFRegressor(**{name: value}).fit([[0, 0], [1, 1], [2, 0]], [0, 1, 2])
