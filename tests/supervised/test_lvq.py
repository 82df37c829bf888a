import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine, make_blobs
from sklearn.utils import shuffle

from kohonet import LVQ, load, save
from kohonet.errors import DataError, ParameterError
from kohonet.tables.formats.som_pak import read_pak

RULES = ["lvq1", "olvq1", "lvq2.1", "lvq3"]


@pytest.fixture
def speech(reference_data):
    def read(name):
        pak = read_pak(reference_data / "lvq_pak" / name)
        return pak.vectors, np.ravel(pak.labels)

    return read


@pytest.fixture
def blobs():
    return make_blobs(300, 4, centers=3, cluster_std=2, random_state=1)


def by_the_book(rule, start, owners, X, y, rate, window=0.3, epsilon=0.1):
    w, own_rates = start.copy(), np.full(len(start), rate)
    for x, label in zip(X, y, strict=True):
        offsets = np.nan_to_num(x - w)
        squares = (offsets**2).sum(axis=1)
        two = squares.argsort()[:2]
        signs = np.where(owners[two] == label, 1, -1)
        if rule in ("lvq1", "olvq1"):
            w[two[0]] += signs[0] * own_rates[two[0]] * offsets[two[0]]
            if rule == "olvq1":
                own_rates[two[0]] = min(rate, own_rates[two[0]] / (1 + signs[0] * own_rates[two[0]]))
        elif signs.sum() == 0 and squares[two[0]] / squares[two[1]] > (1 - window) / (1 + window):
            w[two] += rate * signs[:, None] * offsets[two]
        elif signs.sum() == 2 and rule == "lvq3":
            w[two] += epsilon * rate * offsets[two]
    return w


@pytest.mark.kernels
@given(st.sampled_from(RULES), st.integers(2, 70), st.integers(2, 9), st.booleans(), st.integers(0, 99))
def test_steps_follow_the_textbook(rule, n_units, n_features, gaps, seed):
    rng = np.random.default_rng(seed)
    start, owners = rng.normal(size=(n_units, n_features)), np.arange(n_units) % 2
    X, y = rng.normal(size=(60, n_features)), np.arange(60) % 2
    if gaps:
        X[::3, 0] = np.nan
    model = LVQ(rule, init=(start, owners), learning_rate=0.05, epochs=1, shuffle=False).fit(X, y)
    np.testing.assert_allclose(model.prototypes_, by_the_book(rule, start, owners, X, y, 0.05), atol=1e-12)


@pytest.mark.parametrize(("rule", "accuracy"), list(zip(RULES, [0.8756, 0.8930, 0.8624, 0.8665], strict=True)))
def test_lvq_pak_is_reproduced(speech, rule, accuracy):
    rate = 0.3 if rule == "olvq1" else (0.05, 0)
    start = speech("reference/eveninit200.cod")
    model = LVQ(rule, init=start, learning_rate=rate, epochs=1, steps_per_epoch=5000, shuffle=False)
    model.fit(*speech("ex1.dat"))
    assert model.score(*speech("ex2.dat")) == pytest.approx(accuracy, abs=5e-5)
    np.testing.assert_allclose(model.prototypes_, speech(f"reference/{rule.replace('.', '')}.cod")[0], atol=6e-5)


def test_lvq_paks_start_has_its_known_accuracy(speech):
    X, y = speech("ex1.dat")
    model = LVQ(init=speech("reference/eveninit200.cod"), learning_rate=1e-300, epochs=1).fit(X, y)
    assert model.score(*speech("ex2.dat")) == pytest.approx(0.8354, abs=5e-5)


def test_defaults_reach_ninety_percent_on_speech(speech):
    train, test = speech("ex1.dat"), speech("ex2.dat")
    scores = [LVQ(prototypes_per_class=10, random_state=seed).fit(*train).score(*test) for seed in range(5)]
    assert np.median(scores) >= 0.9


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_the_units_of_the_data_do_not_matter(blobs, rule, scale):
    X, y = blobs
    usual, scaled = (LVQ(rule, random_state=0).fit(X * factor, y) for factor in (1, scale))
    np.testing.assert_allclose(scaled.prototypes_ / scale, usual.prototypes_, rtol=1e-9)
    assert scaled.score(X * scale, y) > 0.95


def test_scores_are_margins_to_the_nearest_prototypes(blobs):
    X, y = blobs
    model = LVQ(random_state=0).fit(X, y)
    squares = cdist(X, model.prototypes_, "sqeuclidean")
    np.testing.assert_array_equal(model.predict(X), model.prototype_labels_[squares.argmin(axis=1)])
    for label in range(3):
        own, other = (squares[:, (model.prototype_labels_ == label) == side].min(axis=1) for side in (True, False))
        np.testing.assert_allclose(model.decision_function(X)[:, label], (other - own) / (other + own), atol=1e-12)


def test_a_small_class_gets_a_prototype_for_each_distinct_row():
    model = LVQ(prototypes_per_class=3, random_state=0).fit([[0], [1], [2], [3], [9], [9]], list("aaaabb"))
    assert model.prototype_labels_.tolist() == list("aaab")


def test_a_row_with_no_values_gets_the_commonest_class():
    model = LVQ(random_state=0).fit([[0], [5], [6], [9]], list("abbc"))
    assert model.predict([[np.nan]]).tolist() == ["b"]
    assert model.decision_function([[np.nan]]).argmax() == 1


@pytest.mark.parametrize("rule", RULES)
def test_a_stream_can_be_cut_and_saved_anywhere(blobs, rule, tmp_path):
    X, y = blobs
    start = (X[:12], y[:12])
    whole = LVQ(rule, init=start).partial_fit(X, y)
    save(LVQ(rule, init=start).partial_fit(X[:77], y[:77]), tmp_path / "half.kohonet")
    halves = load(tmp_path / "half.kohonet").partial_fit(X[77:], y[77:])
    np.testing.assert_array_equal(halves.prototypes_, whole.prototypes_)
    assert halves.n_steps_ == len(X)


def test_a_stream_of_single_rows_recruits_each_class(blobs):
    X, y = blobs
    model = LVQ(prototypes_per_class=2, random_state=0)
    for row in np.argsort(y[:90], kind="stable"):
        model.partial_fit(X[[row]], y[[row]], classes=[0, 1, 2])
    assert np.bincount(model.prototype_labels_).tolist() == [2, 2, 2]
    assert model.score(X, y) > 0.9


def test_the_default_falls_back_on_lvq1_where_lvq3_drifts(reference_data):
    bank = pl.read_csv(reference_data / "customers" / "bank.csv", separator=";")
    X, y = bank.select(pl.selectors.numeric()), bank["y"].to_numpy()
    model = LVQ(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.87 > LVQ("lvq3", random_state=0).fit(X, y).score(X, y)
    assert model.rule_ == model.partial_fit(X, y).rule_ == "lvq1"


def test_a_labelled_start_may_know_more_classes_than_the_rows_show():
    model = LVQ("lvq1", init=[[[0, 0], [3, 1]], ["a", "bb"]], learning_rate=0.1).partial_fit([[1, 1]], ["a"])
    np.testing.assert_allclose(model.prototypes_, [[0.1, 0.1], [3, 1]])
    assert model.predict([[3, 3]]).tolist() == ["bb"]
    with pytest.raises(DataError, match="label '0' is not one of"):
        LVQ(init=([[0], [1]], ["0", "1"])).fit([[0], [1]], [0, 1])


def test_automatic_epochs_make_enough_steps_however_short_an_epoch_is(blobs):
    assert LVQ(prototypes_per_class=2, steps_per_epoch=100).fit(*blobs).n_steps_ == 300 * 6


def test_a_stream_keeps_the_scaling_of_its_first_rows():
    X, y = shuffle(*load_wine(return_X_y=True), random_state=0)
    model = LVQ(random_state=0).partial_fit(X[:90], y[:90]).partial_fit(X[90:], y[90:])
    np.testing.assert_allclose(model.projection_, 1 / X[:90].std(axis=0))
    assert model.score(X, y) > 0.95


def test_a_refused_block_changes_nothing(blobs):
    X, y = blobs
    model = LVQ(random_state=0).partial_fit(X, y)
    before = model.prototypes_.copy()
    with pytest.raises(DataError, match="label 7 is not one of"):
        model.partial_fit(X[:2], [0, 7])
    np.testing.assert_array_equal(model.prototypes_, before)


@pytest.mark.parametrize(
    ("name", "value"),
    [("rule", "lvq4"), ("prototypes_per_class", 0), ("learning_rate", 2), ("window", 0), ("init", [[0, 0]])],
)
def test_bad_settings_are_named(blobs, name, value):
    with pytest.raises(ParameterError, match=name):
        LVQ(**{name: value}).fit(*blobs)
