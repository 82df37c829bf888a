import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kohonet import VectorQuantizer
from kohonet.errors import ParameterError
from kohonet.training.conscience import CONSCIENCES, DeSieno, Frequency, Potential, Sleep


def frozen_contest(conscience, distances, n_steps):
    """The winners when units stay at the given distances from a constant input."""
    start = np.array(distances, float)[:, None]
    layer = VectorQuantizer(len(start), conscience=conscience, init=start, learning_rate=1e-300, random_state=0)
    winners = layer.answer_and_learn(np.zeros((n_steps, 1)))
    assert_array_equal(layer.wins_, np.bincount(winners, minlength=len(start)))
    return winners


def test_sleepers_win_in_turn():
    assert frozen_contest(Sleep(1, 3), [1, 2, 3, 4], 12).tolist() == [0, 1, 2, 3] * 3
    assert frozen_contest(Sleep(3, 2), [1, 2, 3], 10).tolist() == [0, 0, 0, 1, 1, 0, 0, 0, 1, 2]
    assert frozen_contest(Sleep(1, 100), [1, 2], 6).tolist() == [0, 1] * 3


@pytest.mark.parametrize(
    ("minimum", "wins"), [(0, [1200, 0, 0, 0]), (0.5, [401, 400, 399, 0]), (0.75, [301, 300, 300, 299])]
)
def test_potential_shares_out_the_wins(minimum, wins):
    winners = frozen_contest(Potential(minimum), [1, 2, 3, 4], 1200)
    assert np.bincount(winners, minlength=4).tolist() == wins
    assert minimum != 0.75 or winners[:7].tolist() == [0, 1, 2, 0, 1, 2, 3]


def test_somebody_wins_when_no_unit_has_the_potential():
    assert np.bincount(frozen_contest(Potential(0.95), [1, 2, 3, 4], 1200)).tolist() == [300] * 4


@pytest.mark.parametrize(
    ("conscience", "wins"),
    [("frequency", [4000, 2000, 1000]), (Frequency(1), [4000, 2000, 1000]), (Frequency(0.5), [5335, 1333, 332])],
)
def test_frequency_scaling_gives_wins_in_inverse_proportion_to_distance(conscience, wins):
    assert_allclose(np.bincount(frozen_contest(conscience, [1, 2, 4], 7000)), wins, atol=1)


def test_desienos_steps_follow_his_formula(rng):
    X, w, shares = rng.random((400, 2)), rng.random((5, 2)), np.full(5, 0.2)
    layer = VectorQuantizer(5, conscience=DeSieno(0.01, 3), init=w, learning_rate=0.1).partial_fit(X)
    for x in X:
        squares = ((x - w) ** 2).sum(axis=1)
        shares += 0.01 * (np.eye(5)[squares.argmin()] - shares)
        winner = (squares - 3 * (0.2 - shares)).argmin()
        w[winner] += 0.1 * (x - w[winner])
    assert_allclose(layer.prototypes_, w)


@pytest.mark.parametrize(
    ("conscience", "masses"), [(DeSieno(1e-4, 1), [0.239, 0.252, 0.251, 0.258]), (None, [0.143, 0.227, 0.286, 0.344])]
)
def test_desienos_bias_evens_out_the_cells(conscience, masses, rng):
    layer = VectorQuantizer(4, conscience=conscience, init=[[0.2], [0.4], [0.6], [0.8]], learning_rate=0.01)
    course = [layer.partial_fit(block).prototypes_.ravel() for block in np.sqrt(rng.random((100, 300, 1)))]
    w = np.sort(np.mean(course[50:], axis=0))
    assert_allclose(np.diff(np.square([0, *(w[1:] + w[:-1]) / 2, 1])), masses, atol=0.015)


def square(rng):
    return rng.random((2000, 2))


def islands(rng):
    return 5 * rng.normal(size=(4, 5))[rng.choice(4, 2000, p=[0.5, 0.3, 0.1, 0.1])] + 0.3 * rng.normal(size=(2000, 5))


@pytest.mark.parametrize("conscience", CONSCIENCES)
@pytest.mark.parametrize("make_rows", [square, islands])
@pytest.mark.parametrize("scale", [1e-100, 1, 1e6])
def test_no_unit_stays_dead_at_any_scale(conscience, make_rows, scale, rng):
    X = make_rows(rng) * scale
    for seed in range(3):
        layer = VectorQuantizer(16, algorithm="online", init=50 * scale, prune=False, random_state=seed)
        assert len(set(layer.fit(X).labels_)) == 1
        assert len(set(layer.set_params(conscience=conscience).fit(X).labels_)) == 16
        assert layer.distortion(X) < 1.35 * VectorQuantizer(16, random_state=0).fit(X).distortion(X)


@pytest.mark.parametrize("conscience", CONSCIENCES)
def test_a_large_layer_comes_to_life_on_tight_clusters(conscience, rng):
    layer = VectorQuantizer(100, algorithm="online", conscience=conscience, init=50, random_state=0)
    assert layer.fit(islands(rng)).n_units_ == 100


@pytest.mark.parametrize("conscience", CONSCIENCES)
def test_predict_has_no_conscience(conscience, rng):
    X = rng.random((300, 2))
    layer = VectorQuantizer(6, algorithm="online", conscience=conscience, epochs=3, random_state=0).fit(X)
    assert_array_equal(layer.predict(X), ((X[:, None] - layer.prototypes_) ** 2).sum(axis=2).argmin(axis=1))
    assert layer.wins_.sum() == 900


@pytest.mark.parametrize(
    ("conscience", "named"),
    [
        ("guilt", "conscience must be one of"),
        (Sleep(wins=0), "wins"),
        (Sleep(steps=-1), "steps"),
        (Potential(-0.5), "minimum"),
        (Frequency(-1), "power"),
        (DeSieno(pace=2), "pace"),
        (DeSieno(bias="strong"), "bias"),
    ],
)
def test_bad_consciences_are_refused_by_name(conscience, named):
    with pytest.raises(ParameterError, match=named):
        VectorQuantizer(2, algorithm="online", conscience=conscience).fit([[0], [1]])
