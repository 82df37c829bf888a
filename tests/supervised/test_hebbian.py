import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from kohonet import Hebbian, load, save
from kohonet.errors import DataError, KohonetWarning, ParameterError
from kohonet.schedules import PowerLaw

ACTIVATIONS = {
    "linear": lambda s: s,
    "relu": lambda s: np.maximum(s, 0),
    "tanh": np.tanh,
    "sigmoid": expit,
    "sign": np.sign,
    "step": lambda s: 1.0 * (s > 0),
}


@pytest.fixture
def cloud(rng):
    return rng.normal(size=(400, 4)) * [5, 3, 1.5, 0.5] @ np.linalg.qr(rng.normal(size=(4, 4))).Q + 20


def cosines(components, X):
    axes = PCA(len(components), svd_solver="full").fit(X).components_
    return np.abs((components * axes).sum(axis=1)) / np.linalg.norm(components, axis=1)


@pytest.mark.parametrize(
    ("settings", "teacher", "expected"),
    [
        ({"rule": "hebb"}, None, [0.65, 0.8]),
        ({"rule": "hebb"}, [1], [0.6, 0.7]),
        ({"rule": "hebb", "forgetting": 0.1}, None, [0.6, 0.75]),
        ({"rule": "oja"}, None, [0.5375, 0.6875]),
        ({"rule": "sanger"}, None, [0.5375, 0.6875]),
    ],
)
def test_the_worked_steps(settings, teacher, expected):
    neuron = Hebbian(learning_rate=0.1, init=[0.5, 0.5], **settings).partial_fit([[1, 2]], teacher)
    np.testing.assert_allclose(neuron.components_, [expected])


@given(st.sampled_from([*ACTIVATIONS, "oja", "sanger"]), st.integers(1, 4), st.integers(0, 99))
def test_steps_follow_the_textbook(kind, n_components, seed):
    rng = np.random.default_rng(seed)
    X, start = rng.normal(size=(30, 5)), rng.normal(size=(n_components, 5)) / 2
    settings = {"rule": "hebb", "activation": kind, "forgetting": 0.02} if kind in ACTIVATIONS else {"rule": kind}
    model = Hebbian(n_components, learning_rate=0.01, init=start, epochs=1, shuffle=False, **settings).fit(X)
    f, W = ACTIVATIONS.get(kind, lambda s: s), start.copy()
    for x in X:
        y = f(W @ x)
        feedback = {"oja": np.outer(y, y), "sanger": np.tril(np.outer(y, y))}.get(kind, np.diag(0 * y))
        W = (1 - settings.get("forgetting", 0)) * W + 0.01 * (np.outer(y, x) - feedback @ W)
    np.testing.assert_allclose(model.components_, W, atol=1e-12)
    np.testing.assert_allclose(model.transform(X), f(X @ W.T), atol=1e-12)


def test_a_teacher_and_forgetting_settle_at_the_scaled_correlation(rng):
    X = rng.normal(size=(500, 2))
    d = X @ [1, -2]
    model = Hebbian(rule="hebb", forgetting=0.0005, learning_rate=0.001, random_state=0).fit(X, d)
    np.testing.assert_allclose(model.components_[0], 2 * d @ X / len(X), rtol=0.03)


def test_a_teacher_stores_orthogonal_patterns_in_one_pass():
    keys = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1]])
    values = np.array([[1, -1], [-1, -1], [-1, 1]])
    memory = Hebbian(2, "hebb", activation="sign").fit(keys, values)
    np.testing.assert_array_equal(memory.transform(keys), values)
    assert memory.n_steps_ == 3


def test_forgetting_turns_a_linear_neurons_growth_into_decay_but_never_balances_it(rng):
    X = rng.normal(size=(200, 2)) * [1, 0.3]
    with pytest.warns(KohonetWarning, match="silent"):
        assert np.abs(Hebbian(rule="hebb", forgetting=0.015, learning_rate=0.01).fit(X).components_).max() < 1e-9
    with pytest.raises(ParameterError, match="diverged"):
        Hebbian(rule="hebb", forgetting=0.006, learning_rate=0.01).fit(X)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"rule": "hebb"}, "feeds its own growth"), ({"rule": "oja", "learning_rate": 0.5}, "learning_rate is too high")],
)
def test_divergence_is_explained_and_leaves_the_last_weights(cloud, settings, message):
    model = Hebbian(random_state=0, **settings).partial_fit(cloud[:1] / 50)
    before = model.components_.copy()
    with pytest.raises(ParameterError, match=message):
        model.partial_fit(cloud)
    np.testing.assert_array_equal(model.components_, before)


def test_sangers_rule_finds_the_axes_of_a_known_covariance(rng):
    """The last rates leave a noise of about 0.01 in one stream's weights, so the mean of many is held to 0.005."""
    streams = rng.multivariate_normal([0, 0], [[2, 1], [1, 2]], size=(40, 20_000))
    layer = Hebbian(2, learning_rate=PowerLaw(1 / 200, scale=1000), init=np.eye(2), epochs=1, shuffle=False)
    errors = [layer.fit(X).components_ - np.array([[1, 1], [-1, 1]]) / np.sqrt(2) for X in streams]
    assert np.abs(np.mean(errors, axis=0)).max() < 0.005
    assert np.std(errors, axis=0).max() < 0.015


def test_the_axes_and_eigenvalues_of_the_wines(reference_data):
    wines = scale(np.loadtxt(reference_data / "r_kohonen" / "wines.csv", delimiter=",", skiprows=1, usecols=range(13)))
    sanger = Hebbian(3, random_state=0).fit(wines)
    assert cosines(sanger.components_, wines).min() > 0.999
    assert cosines(Hebbian(1, "oja", random_state=0).fit(wines).components_, wines) > 0.999
    np.testing.assert_allclose(sanger.transform(wines).var(axis=0), [4.677799, 2.501366, 1.453330], rtol=0.002)


@pytest.mark.parametrize("unit", [1e-200, 1e-4, 1, 1e7, 1e200])
def test_defaults_give_principal_components_in_any_units(cloud, unit):
    model = Hebbian(3, random_state=0).fit(cloud * unit)
    assert cosines(model.components_, cloud).min() > 0.999
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(3), atol=0.01)
    np.testing.assert_allclose(model.mean_ / unit, cloud.mean(axis=0))


@pytest.mark.parametrize("unit", [1e-200, 1e7, 1e200])
def test_a_bounded_hebb_neuron_answers_alike_in_any_units(cloud, unit):
    model = Hebbian(2, "hebb", 0.01, activation="tanh", center=True, random_state=0)
    np.testing.assert_allclose(model.fit_transform(cloud * unit), model.fit_transform(cloud), atol=1e-6)


def test_a_stream_may_begin_with_zeros_but_not_leap_beyond_float64(cloud):
    model = Hebbian(center=False, random_state=0).partial_fit(0 * cloud[:3])
    assert cosines(model.partial_fit((cloud - 20) * 1e200).components_, cloud) > 0.99
    with pytest.raises(ValueError, match=r"too large|diverged"):
        Hebbian().partial_fit(cloud).partial_fit(cloud * 1e200)


def test_ojas_neurons_span_the_principal_subspace(cloud):
    W, axes = Hebbian(2, "oja", random_state=0).fit(cloud).components_, PCA(2).fit(cloud).components_
    np.testing.assert_allclose(W.T @ W, axes.T @ axes, atol=0.01)


@pytest.mark.parametrize("rate", ["auto", (1e-4, 1e-5)])
def test_a_stream_can_be_cut_and_saved_anywhere(cloud, rate, tmp_path):
    whole = Hebbian(2, learning_rate=rate, random_state=0).partial_fit(cloud)
    save(Hebbian(2, learning_rate=rate, random_state=0).partial_fit(cloud[:1]), tmp_path / "begun.kohonet")
    np.testing.assert_array_equal(
        load(tmp_path / "begun.kohonet").partial_fit(cloud[1:]).components_, whole.components_
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [("rule", "bcm"), ("n_components", 5), ("forgetting", 0.1), ("activation", "tanh"), ("center", 2), ("init", "pca")],
)
def test_bad_settings_are_named(cloud, name, value):
    with pytest.raises(ParameterError, match=name):
        Hebbian(**{name: value}).fit(cloud)


@pytest.mark.parametrize("rate", [0, 1.5])
def test_a_rate_lies_above_0_and_up_to_1(cloud, rate):
    with pytest.raises(ParameterError, match=r"learning_rate must be a number in \(0, 1\]"):
        Hebbian(learning_rate=rate).fit(cloud)


def test_a_teacher_needs_a_column_for_each_neuron(cloud):
    with pytest.raises(DataError, match="y has 4 columns, but n_components is 1"):
        Hebbian(rule="hebb").fit(cloud, cloud)
