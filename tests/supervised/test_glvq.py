import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from kohonet import GLVQ
from kohonet.errors import ParameterError
from kohonet.kernels.glvq import ACTIVATIONS
from kohonet.training import glvq
from kohonet.training.rows import Rows

RELEVANCES = [None, "diagonal", "matrix"]


def objective(X, codes, owners, activation, n_jobs=None):
    zeros, ones = np.zeros(X.shape[1]), np.ones(X.shape[1])
    return glvq.Objective(Rows(X), codes, zeros, ones, owners, ACTIVATIONS[activation], 2.0, n_jobs)


def test_the_worked_derivatives():
    cost = objective(np.array([[1.0, 1]]), np.array([0]), np.array([0, 1]), "identity")
    mu, by_prototypes, by_matrix = cost(np.array([[0.0, 0], [3, 1]]), np.eye(2))
    assert mu == pytest.approx(-1 / 3)
    np.testing.assert_allclose(by_prototypes * 9, [[-4, -4], [-4, 0]], atol=1e-12)
    np.testing.assert_allclose(by_matrix * 9, [[-4, 4], [4, 4]], atol=1e-12)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("shape", [(0,), (4,), (4, 4), (2, 4)])
def test_gradients_match_finite_differences_of_the_formula(rng, activation, shape):
    X, codes, owners = rng.normal(size=(30, 4)), np.arange(30) % 3, np.arange(6) % 3
    prototypes, projection = rng.normal(size=(6, 4)), rng.normal(size=shape)

    def formula(flat):
        w, omega = flat[:24].reshape(6, 4), flat[24:].reshape(shape)
        omega = omega if omega.ndim == 2 else np.diag(omega if omega.size else np.ones(4))
        squares, right = cdist(X @ omega.T, w @ omega.T, "sqeuclidean"), codes[:, None] == owners
        a, b = (squares.min(axis=1, where=mask, initial=np.inf) for mask in (right, ~right))
        mu = (a - b) / (a + b)
        return {"identity": mu, "sigmoid": expit(2 * mu), "swish": mu * expit(2 * mu)}[activation].mean()

    cost, *gradients = objective(X, codes, owners, activation)(prototypes, projection)
    flat = np.append(prototypes, projection)
    assert cost == pytest.approx(formula(flat))
    np.testing.assert_allclose(np.append(*gradients), approx_fprime(flat, formula), atol=1e-6)


def test_blocks_and_threads_do_not_change_the_gradient(rng, monkeypatch):
    X, codes, owners = rng.normal(size=(900, 4)), np.arange(900) % 3, np.arange(6) % 3
    point = rng.normal(size=(6, 4)), rng.normal(size=(4, 4))
    whole = objective(X, codes, owners, "swish")(*point)
    monkeypatch.setattr(glvq, "NUMBERS_PER_BLOCK", 1)
    one, two = (objective(X, codes, owners, "swish", n_jobs)(*point) for n_jobs in (1, 2))
    for expected, first, second in zip(whole, one, two, strict=True):
        np.testing.assert_allclose(first, expected, atol=1e-14)
        np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("relevance", RELEVANCES)
def test_digits_are_learned(relevance):
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), test_size=0.3, random_state=0)
    scaler = StandardScaler().fit(X)
    model = GLVQ(4, relevance, random_state=0).fit(scaler.transform(X), y)
    assert model.score(scaler.transform(X_test), y_test) >= 0.97


@pytest.mark.parametrize("relevance", ["diagonal", "matrix"])
def test_relevances_find_the_telling_column_in_any_units(rng, relevance):
    X = rng.normal(size=(300, 5))
    y, X = X[:, 2] > 0, X * [1e6, 1, 1e-6, 1e3, 0] + 5
    model = GLVQ(1, relevance, random_state=0).fit(X, y)
    assert model.feature_relevances_.sum() == pytest.approx(1)
    assert model.feature_relevances_[2] > 0.9
    assert model.feature_relevances_[4] == pytest.approx(0, abs=1e-20)
    assert model.score(X, y) > 0.97


@pytest.mark.parametrize(
    "settings", [{"relevance": each} for each in RELEVANCES] + [{"relevance": "matrix", "n_components": 2}]
)
def test_the_transform_is_the_space_where_the_nearest_prototype_decides(settings):
    X, y = load_wine(return_X_y=True)
    model = GLVQ(2, random_state=0, **settings).fit(X, y)
    points = model.transform(X)
    assert points.shape == (len(X), settings.get("n_components", 13))
    nearest = cdist(points, model.transform(model.prototypes_)).argmin(axis=1)
    np.testing.assert_array_equal(model.predict(X), model.prototype_labels_[nearest])
    np.testing.assert_array_equal(model.predict(X), model.decision_function(X).argmax(axis=1))


@pytest.mark.parametrize("relevance", RELEVANCES)
def test_classes_that_overlap_are_told_apart_about_as_well_as_can_be(relevance):
    centres = [[0, 0], [1, 0], [0, 1]]
    X, y = make_blobs(6000, centers=centres, random_state=0)
    best = (cdist(X[3000:], centres).argmin(axis=1) == y[3000:]).mean()
    assert GLVQ(4, relevance, random_state=0).fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > best - 0.02


def test_rows_that_lie_on_rival_prototypes_give_finite_results():
    model = GLVQ(1, "matrix", random_state=0).fit([[0, 0], [0, 0], [1, 1]], [0, 1, 2])
    assert np.isfinite(model.prototypes_).all()
    assert model.predict([[1, 1]]).tolist() == [2]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"relevance": "local"}, "relevance"),
        ({"activation": "relu"}, "activation"),
        ({"relevance": "matrix", "n_components": 3}, "at most the number of columns"),
        ({"init": ([[0, 0]], ["a"])}, "no prototype of class 'b'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ParameterError, match=message):
        GLVQ(**settings).fit([[0, 0], [1, 1]], ["a", "b"])
