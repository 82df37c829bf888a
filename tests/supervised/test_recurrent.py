import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kohonet import RecurrentNetwork, load, save
from kohonet.errors import DataError, ParameterError

ARCHITECTURES = ["full", "elman", "jordan"]


def frozen(X, n_outputs, **settings):
    """A textbook network that has learned nothing yet."""
    targets = np.full((1, n_outputs), np.nan)
    return RecurrentNetwork(learning_rate=1, **settings).partial_fit(X[:1], targets)


def forward(architecture, W, V, X, y, forcing):
    """Half the squared error and the outputs, in any number type."""
    n_outputs = y.shape[1]
    context = np.full(n_outputs if architecture == "jordan" else len(W), 0.5 if architecture == "elman" else 0)
    cost, history = 0, []
    for x, target in zip(X, y, strict=True):
        units = 1 / (1 + np.exp(-W @ np.r_[context, x, 1]))
        outputs = units[:n_outputs] if architecture == "full" else 1 / (1 + np.exp(-V @ np.r_[units, 1]))
        known = ~np.isnan(target)
        cost += ((outputs[known] - target[known]) ** 2).sum() / 2
        history.append(outputs.copy())
        if forcing:
            outputs[known] = target[known]
        context = 0.5 * context + outputs if architecture == "jordan" else units
    return cost, np.array(history)


def delayed_xor(rng, n_steps):
    bits = rng.integers(2, size=(n_steps, 2))
    return bits, np.r_[np.nan, (bits[:, 0] ^ bits[:, 1])[:-1]]


def a_then_b(rng, n_steps):
    lines, armed, y = rng.integers(4, size=n_steps), False, np.zeros(n_steps)
    for step, line in enumerate(lines):
        y[step], armed = armed and line == 1, line == 0 or (armed and line != 1)
    return np.eye(4)[lines], y


def goes_on_without_error(network, X, y):
    network.partial_fit(X[:-400], y[:-400])
    return (network.predict(X[-400:], resume=True).round() == y[-400:]).all()


def test_the_worked_gradient():
    X, y = np.array([[1], [0], [1]]), np.array([1, 0, 1])
    network = frozen(X, 1, n_units=2, init=[[0.1, -0.2, 0.3, 0.05], [0.4, 0.2, -0.5, -0.1]])
    expected = [
        [0.019796468, -0.013540495, -0.201447175, -0.076748164],
        [0.003039601, 0.001836057, -0.005468741, -0.000287170],
    ]
    np.testing.assert_allclose(network.gradient(X, y)[0], expected, atol=1e-9)
    assert np.square(network.predict(X)[:, 0] - y).sum() / 2 == pytest.approx(0.306730511, abs=1e-9)
    both_units = frozen(X, 2, n_units=2, init=network.weights_).predict(X)
    np.testing.assert_allclose(both_units[-1], [0.572168705, 0.428987976], atol=1e-9)


@pytest.mark.kernels
@given(st.sampled_from(ARCHITECTURES), st.integers(2, 5), st.integers(1, 2), st.booleans(), st.integers(0, 99))
def test_gradients_match_the_complex_step(architecture, n_units, n_outputs, forcing, seed):
    rng, forcing = np.random.default_rng(seed), forcing and architecture != "elman"
    X, y = rng.normal(size=(7, 2)), rng.uniform(size=(7, n_outputs))
    y[rng.random(y.shape) < 0.4] = np.nan
    network = frozen(
        X, n_outputs, n_units=n_units, architecture=architecture, teacher_forcing=forcing, random_state=seed
    )
    W, V = network.weights_, network.output_weights_
    np.testing.assert_allclose(network.predict(X), forward(architecture, W, V, X, y, False)[1])
    nudged = np.append(W, V) + 1e-30j * np.eye(W.size + V.size)
    layers = [(flat[: W.size].reshape(W.shape), flat[W.size :].reshape(V.shape)) for flat in nudged]
    expected = [np.imag(forward(architecture, *pair, X, y, forcing)[0]) / 1e-30 for pair in layers]
    np.testing.assert_allclose(np.append(*network.gradient(X, y)), expected, atol=1e-13)


def test_a_step_is_the_rate_times_the_gradient(rng):
    X, y = rng.normal(size=(5, 2)), np.array([np.nan] * 4 + [1])
    network = frozen(X, 1, n_units=3, random_state=0)
    expected = network.weights_ - 0.3 * network.gradient(X, y)[0]
    network.set_params(learning_rate=0.3).partial_fit(X, y, restart=True)
    np.testing.assert_allclose(network.weights_, expected)


@pytest.mark.parametrize(
    ("task", "n_units", "n_steps", "least"),
    [(delayed_xor, 3, 15_000, 10), (delayed_xor, 4, 15_000, 16), (a_then_b, 2, 8000, 20)],
)
def test_williams_and_zipsers_tasks(rng, task, n_units, n_steps, least):
    X, y = task(rng, n_steps + 400)
    networks = [RecurrentNetwork(n_units, learning_rate=2, random_state=seed) for seed in range(20)]
    assert sum(goes_on_without_error(network, X, y) for network in networks) >= least


@pytest.mark.parametrize(("pattern", "n_units"), [([0, 1], 1), ([0, 0, 1, 1], 2)])
@pytest.mark.parametrize(("forcing", "successes"), [(True, 20), (False, 0)])
def test_oscillators_need_teacher_forcing(pattern, n_units, forcing, successes):
    X, y = np.zeros((3400, 1)), np.resize(pattern, 3400)
    networks = [RecurrentNetwork(n_units, learning_rate=2, teacher_forcing=forcing, random_state=s) for s in range(20)]
    assert sum(goes_on_without_error(network, X, y) for network in networks) == successes


def test_elmans_network_predicts_only_every_third_bit(rng):
    pairs = rng.integers(2, size=(1000, 2))
    bits = np.column_stack([pairs, pairs[:, 0] ^ pairs[:, 1]]).ravel()
    network = RecurrentNetwork(8, "elman", random_state=0).fit(bits[:-1, None], bits[1:])
    errors = np.square(network.predict(bits[:-1, None]) - bits[1:])
    assert errors[1::3].mean() < 0.05
    assert errors.mean() == pytest.approx(1 / 6, abs=0.015)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-9, 1), (1e200, -1e201)])
def test_defaults_learn_a_leaky_sum_in_any_units(rng, architecture, unit, offset):
    x = rng.normal(size=1500)
    y = np.convolve(x, 0.6 ** np.arange(30))[: len(x)]
    X, wanted = x[:, None] * unit + offset, y * unit + offset
    network = RecurrentNetwork(4, architecture, context_decay=0, random_state=0).fit(X[:1000], wanted[:1000])
    found = (network.predict(X[1000:], resume=True) - offset) / unit
    assert np.square(found - y[1000:]).mean() < 0.03 * y.var()


def test_targets_may_come_at_only_some_steps(rng):
    X, y = delayed_xor(rng, 3000)
    sparse = np.where(rng.random(3000) < 0.3, y, np.nan)
    assert RecurrentNetwork(random_state=0).fit(X, sparse).score(X, y) > 0.95


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("rate", ["auto", (1, 0.1)])
def test_a_stream_can_be_cut_and_saved_anywhere(rng, architecture, rate, tmp_path):
    X, y = rng.normal(size=(200, 2)), rng.normal(size=200)
    whole, cut = (RecurrentNetwork(3, architecture, learning_rate=rate, random_state=0) for _ in range(2))
    save(cut.partial_fit(X[:1], y[:1]).partial_fit(X[1:76], y[1:76]), tmp_path / "begun.kohonet")
    cut = load(tmp_path / "begun.kohonet").partial_fit(X[76:], y[76:])
    np.testing.assert_array_equal(cut.predict(X, resume=True), whole.partial_fit(X, y).predict(X, resume=True))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_memory_does_not_grow_with_the_sequence(rng, method):
    def peak(n_steps):
        X, y = rng.normal(size=(n_steps, 4)), rng.normal(size=n_steps)
        tracemalloc.start()
        getattr(RecurrentNetwork(2, epochs=1), method)(X, y)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(2)
    assert peak(200_000) < peak(10_000) + 1e6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"architecture": "lstm"}, "architecture"),
        ({"n_units": 1}, "one for each output"),
        ({"n_units": 1000}, "Lower n_units"),
        ({"context_decay": 1}, "context_decay"),
        ({"architecture": "elman", "teacher_forcing": True}, "teacher_forcing"),
        ({"init": [[0]]}, "init"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ParameterError, match=message):
        RecurrentNetwork(**settings).fit([[0], [1]], [[0, 1], [1, 0]])


def test_an_output_needs_some_target():
    with pytest.raises(DataError, match="at least one target"):
        RecurrentNetwork().fit([[0], [1]], [[0, np.nan], [1, np.nan]])
