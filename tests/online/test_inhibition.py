import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from kohonet import SOM, LateralInhibition, Lattice, maxnet
from kohonet.errors import DataError, ParameterError

DRIVES = [0.2, 0.4, 0.6, 0.8]


@pytest.mark.parametrize(("s", "b", "expected"), [(0.5, 1, [0, 0, 0, 1.6]), (0, 0.5, [0, 0, 4 / 15, 2 / 3])])
@pytest.mark.parametrize("scale", [1, 1e-9])
def test_activity_settles_where_theory_says(s, b, expected, scale):
    course = LateralInhibition(s, b).settle(np.multiply(DRIVES, scale))
    assert not course.activity[0].any()
    assert_allclose(course.activity[-1] / scale, expected, atol=1e-6)


def test_a_lone_unit_rises_exponentially():
    times, activity, _ = LateralInhibition(0.5).settle([0.8], duration=5)
    assert_allclose(activity[:, 0], 1.6 * (1 - np.exp(-0.5 * times)), atol=1e-7)


@pytest.mark.parametrize("seed", range(8))
def test_both_networks_find_the_searchs_winner(seed):
    rng = np.random.default_rng(seed)
    w, x = (rng.normal(size=shape) * 10.0 ** (seed - 4) + seed for shape in [(3 + 4 * seed, 4), 4])
    winner = SOM.from_prototypes(w).predict([x])[0]
    drives = w @ x - (w**2).sum(axis=1) / 2
    for course in LateralInhibition().present(x, w), maxnet(drives - drives.min()):
        assert course.winner == winner
        assert np.flatnonzero(course.activity[-1] > 1e-6 * course.activity[-1].max()).tolist() == [winner]


def test_the_course_is_that_of_small_euler_steps(rng):
    w, x, y = rng.random((5, 3)), rng.random(3), np.zeros(5)
    course = LateralInhibition().present(x, w, learning_rate=0.1, duration=10)
    unit = 1.001 * ((x - w) ** 2).sum(axis=1).max() / 2
    for _ in range(5000):
        drives = 1 + (w @ x - (w**2).sum(axis=1) / 2 - x @ x / 2) / unit
        w = w + 0.002 * 0.1 * (np.outer(y, x) - y[:, None] * w)
        y = np.maximum(y + 0.002 * (drives + 0.5 * y - (y.sum() - y) - y), 0)
    assert_allclose(course.activity[-1], y, atol=0.005)
    assert_allclose(course.prototypes[-1], w, atol=0.001)


def test_the_winners_weights_approach_the_input():
    w, x = np.array([[0.5, 0.5, 7], [0, 0.1, 8], [0.2, 0.9, 9]]), np.array([0.9, 0.3, np.nan])
    course = LateralInhibition().present(x, w, learning_rate=0.1)
    gaps = np.linalg.norm((course.prototypes - x)[..., :2], axis=2)
    assert course.winner == 0
    assert (np.diff(gaps[:, 0]) < 0).all()
    assert gaps[-1, 0] < 1e-4
    assert (gaps[-1, 1:] > 0.95 * gaps[0, 1:]).all()
    assert (course.prototypes[..., 2] == [7, 8, 9]).all()


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_inhibition_among_near_neighbours_leaves_local_winners(form):
    units = np.arange(7)
    near = form(Lattice((7,)).distance(units[:, None], units) <= 1)
    activity = LateralInhibition(neighbors=near).settle([0.3, 0.9, 0.3, 0, 0.2, 0.5, 0.2]).activity[-1]
    assert_allclose(activity, [0, 1.8, 0, 0, 0, 1, 0], atol=1e-6)


def test_saturation_caps_the_activity():
    assert_allclose(LateralInhibition(1.5, 2, saturation=1).settle(DRIVES).activity[-1], [0, 0, 0, 1], atol=1e-6)
    with pytest.raises(ParameterError, match="saturation"):
        LateralInhibition(neighbors=-np.ones((4, 4))).settle(DRIVES)


def test_maxnet_takes_fausetts_steps():
    steps = [[0, 0.08, 0.32, 0.56], [0, 0, 0.192, 0.48], [0, 0, 0.096, 0.4416], [0, 0, 0.00768, 0.4224]]
    assert_allclose(maxnet(DRIVES, 0.2).activity, [DRIVES, *steps, [0, 0, 0, 0.420864]], atol=1e-12)
    assert maxnet(DRIVES, 0.2, max_steps=2).times.tolist() == [0, 1, 2]


def test_maxnet_stops_at_an_exact_tie():
    course = maxnet([0.1, 0.7, 0.7])
    assert course.activity[-1, 0] == 0 < course.activity[-1, 1] == course.activity[-1, 2]
    assert course.winner == 1


@pytest.mark.parametrize(
    ("call", "error", "named"),
    [
        (lambda: maxnet(DRIVES, 0.25), ParameterError, "epsilon"),
        (lambda: maxnet([-1, 2]), DataError, "negative"),
        (lambda: maxnet([]), DataError, "activity"),
        (lambda: LateralInhibition(1), ParameterError, "saturation"),
        (lambda: LateralInhibition(inhibition=-1), ParameterError, "inhibition"),
        (lambda: LateralInhibition(neighbors=np.eye(3)).settle(DRIVES), ParameterError, "neighbors"),
        (lambda: LateralInhibition().settle([1, np.nan]), DataError, "drives"),
        (lambda: LateralInhibition().settle(DRIVES, duration=0), ParameterError, "duration"),
        (lambda: LateralInhibition().present([1], np.eye(2)), DataError, "one row of 2"),
    ],
)
def test_bad_input_is_refused_by_name(call, error, named):
    with pytest.raises(error, match=named):
        call()
