import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import root
from scipy.spatial.distance import cdist

from kohonet import SOM, Lattice, VectorQuantizer
from kohonet.errors import DataError, ParameterError
from kohonet.neighborhoods import NEIGHBORHOODS
from kohonet.schedules import Constant, Exponential, Linear, PerEpoch, PowerLaw
from kohonet.training import online
from kohonet.training.batch import batch_step
from kohonet.training.totals import Totals

SCIPY_NAMES = {"euclidean": "euclidean", "cosine": "cosine", "manhattan": "cityblock", "chebyshev": "chebyshev"}
LATTICES = [
    Lattice((70,)),
    Lattice((9,), periodic=True),
    Lattice((5, 7)),
    Lattice((6, 5), periodic=True),
    Lattice((4, 9), "rectangular", (False, True)),
    Lattice((3, 4, 5)),
    Lattice((2, 3, 2, 3), periodic=True),
]


def in_order(shape, **settings):
    return SOM(shape, **{"algorithm": "online", "shuffle": False, "epochs": 1, "random_state": 0, **settings})


def textbook(X, w, lattice, rates, sigmas, neighborhood="gaussian", metric="euclidean"):
    """The prototypes after a step for each row, and the rows' winners."""
    w, winners = w.copy(), []
    if metric == "cosine":
        X, w = (each / np.sqrt(np.nansum(each**2, axis=1, keepdims=True)) for each in (X, w))
    for x, rate, sigma in zip(X, rates, sigmas, strict=True):
        has = ~np.isnan(x)
        winners.append(cdist([x[has]], w[:, has], SCIPY_NAMES[metric]).argmin())
        pull = NEIGHBORHOODS[neighborhood](lattice.distance(winners[-1], np.arange(len(w))), sigma)
        w[:, has] += rate * pull[:, None] * (x - w)[:, has]
    return w, winners


@pytest.mark.parametrize(
    ("neighborhood", "expected"), [("gaussian", [0.1, 0.409020, 0.945866]), ("bubble", [0.1, 0.35, 1])]
)
def test_one_step_on_a_chain(neighborhood, expected):
    som = in_order((3,), init=[[0], [0.5], [1]], neighborhood=neighborhood, sigma=1, learning_rate=0.5).fit([[0.2]])
    assert_allclose(som.prototypes_.ravel(), expected, atol=1e-6)


@pytest.mark.kernels
@given(
    lattice=st.sampled_from(LATTICES),
    neighborhood=st.sampled_from(list(NEIGHBORHOODS)),
    metric=st.sampled_from(list(SCIPY_NAMES)),
    gaps=st.booleans(),
    weighted=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_steps_follow_the_textbook_formula(lattice, neighborhood, metric, gaps, weighted, seed):
    rng = np.random.default_rng(seed)
    X, start = rng.normal(size=(50, 6)), rng.normal(size=(lattice.n_units, 6))
    X[:, 3:][gaps & (rng.random((50, 3)) < 0.2)] = np.nan
    weights = rng.uniform(0.1, 3, 50) if weighted else None
    settings = {"topology": lattice.topology, "periodic": lattice.periodic, "neighborhood": neighborhood}
    som = in_order(lattice.shape, init=start, sigma=(3, 0.4), learning_rate=(0.4, 0.1), metric=metric, **settings)
    rates = 1 - (1 - np.linspace(0.4, 0.1, 51)[:50]) ** (weights if weighted else 1)
    expected, _ = textbook(X, start, lattice, rates, np.linspace(3, 0.4, 51)[:50], neighborhood, metric)
    assert_allclose(som.fit(X, sample_weight=weights).prototypes_, expected, atol=1e-9)


@pytest.mark.kernels
def test_single_precision_takes_the_same_steps(rng, monkeypatch):
    monkeypatch.setattr(online, "SINGLE_PRECISION_WORK", 0)
    X, start = rng.normal(size=(200, 9)).astype(np.float32), rng.normal(size=(150, 9))
    som = in_order((10, 15), init=start, sigma=1.5, learning_rate=0.1).fit(X)
    assert_array_equal(som.prototypes_, som.prototypes_.astype(np.float32))
    assert_allclose(som.prototypes_, textbook(X, start, som.lattice_, [0.1] * 200, [1.5] * 200)[0], atol=1e-4)


def test_float32_rows_with_a_large_offset_are_learned_in_double_precision(rng, monkeypatch):
    monkeypatch.setattr(online, "SINGLE_PRECISION_WORK", 0)
    X, start = (rng.normal(size=(300, 3)) + 1e6).astype(np.float32), rng.normal(size=(12, 3)) + 1e6
    som = in_order((3, 4), init=start, sigma=1, learning_rate=0.02).fit(X)
    assert_allclose(som.prototypes_, textbook(X, start, som.lattice_, [0.02] * 300, [1] * 300)[0], rtol=0, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_magnitudes_change_no_winner(scale, rng):
    X, start = rng.normal(size=(100, 3)), rng.normal(size=(12, 3))
    plain, scaled = (in_order((3, 4), init=start * each).fit(X * each).prototypes_ / each for each in (1, scale))
    assert_allclose(scaled, plain)


def test_the_function_answers_before_it_learns(rng):
    X, start = rng.normal(size=(80, 2)), rng.normal(size=(24, 2))
    som = SOM.from_prototypes(start, (2, 3, 4), sigma=1, learning_rate=0.9)
    expected, winners = textbook(X, start, som.lattice_, [0.9] * 80, [1] * 80)
    assert_array_equal(som.answer_and_learn(X), np.column_stack(np.unravel_index(winners, (2, 3, 4))))
    assert_allclose(som.prototypes_, expected)


def test_a_rate_of_one_over_t_keeps_the_running_mean(rng):
    X = rng.normal(size=(500, 3))
    assert_allclose(in_order((1,), init=9, learning_rate=PowerLaw(1, alpha=1)).fit(X).prototypes_, [X.mean(axis=0)])


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        (0.3, [0.3] * 4),
        (Constant(1), [1] * 4),
        ((0.8, 0.4), [0.8, 0.7, 0.6, 0.5]),
        (Linear(0.8), [0.8, 0.6, 0.4, 0.2]),
        (Exponential(0.8, 0.05), [0.8, 0.4, 0.2, 0.1]),
        (PowerLaw(0.6, alpha=0.5), 0.6 / np.sqrt([1, 2, 3, 4])),
        ([0.5, 0.2], [0.5, 0.5, 0.2, 0.2]),
        (np.array([0.5, 0.2]), [0.5, 0.5, 0.2, 0.2]),
        (lambda step, n_steps: (step + 1) / (2 * n_steps), [0.125, 0.25, 0.375, 0.5]),
        (lambda step, _: math.exp(-1) if step < 3 else 0.1, [math.exp(-1)] * 3 + [0.1]),
    ],
)
def test_each_schedule_serves_for_rate_and_sigma(schedule, rates):
    X, start = np.array([[0.1], [0.9]]), np.array([[0.0], [0.4], [1]])
    som = in_order((3,), init=start, learning_rate=schedule, sigma=schedule, epochs=2).fit(X)
    assert_allclose(som.prototypes_, textbook(np.tile(X, (2, 1)), start, som.lattice_, rates, rates)[0])
    assert_allclose(som.sigmas_, rates[1::2])


@pytest.mark.parametrize("algorithm", ["online", "batch"])
@pytest.mark.parametrize(
    "schedule", ["auto", 0.5, (0.5, 0), (1, 0.01), [0.5], Linear(1), Exponential(1, 0.1), PowerLaw(), PerEpoch([1])]
)
@pytest.mark.filterwarnings("ignore:The map collapsed")
def test_one_epoch_stays_within_the_rows(algorithm, schedule):
    rate = schedule if algorithm == "online" else "auto"
    som = SOM((1, 2), algorithm=algorithm, epochs=1, sigma=schedule, learning_rate=rate, random_state=0).fit([[0], [1]])
    assert ((som.prototypes_ >= 0) & (som.prototypes_ <= 1)).all()
    assert_array_equal(som.labels_, som.predict([[0], [1]]))


def test_steps_per_epoch_cycle_through_the_rows(rng):
    X, start = rng.normal(size=(5, 2)), rng.normal(size=(4, 2))
    som = in_order((4,), init=start, sigma=1, learning_rate=[0.5, 0.3, 0.1], epochs=3, steps_per_epoch=7).fit(X)
    expected, _ = textbook(X[np.arange(21) % 5], start, som.lattice_, np.repeat([0.5, 0.3, 0.1], 7), [1] * 21)
    assert_allclose(som.prototypes_, expected)


def test_a_shuffled_epoch_takes_each_row_once(rng):
    X = rng.normal(size=(101, 2))
    som = in_order((1,), learning_rate=PowerLaw(), shuffle=True, epochs=3).fit(X)
    assert_allclose(som.prototypes_, [X.mean(axis=0)])
    last_rows = {in_order((1,), learning_rate=1, shuffle=True, random_state=seed).fit(X).score(X) for seed in range(5)}
    assert len(last_rows) > 1


def test_weights_equal_repeated_rows_for_one_winner():
    X, settings = np.array([[0.0], [9], [1], [8]]), {"init": [[2], [7]], "sigma": 0, "learning_rate": 0.2}
    weighted = in_order((2,), **settings).fit(X, sample_weight=[3, 0, 1, 2])
    assert_allclose(weighted.prototypes_, in_order((2,), **settings).fit(X.repeat([3, 0, 1, 2], axis=0)).prototypes_)


@pytest.mark.parametrize("scale", [1e-6, 1e4])
def test_the_default_rate_suits_weights_of_any_size(scale, rng):
    X, weights = rng.random((200, 2)), rng.random(200)
    som = SOM((3, 3), algorithm="online", init=0.5, random_state=0)
    assert_allclose(
        som.fit(X, sample_weight=weights).prototypes_, som.fit(X, sample_weight=weights * scale).prototypes_
    )


def test_an_empty_row_moves_nothing_and_an_infinite_one_is_named(rng):
    X, settings = rng.random((20, 2)), {"init": rng.random((4, 2)), "sigma": 1, "learning_rate": 0.2}
    som = in_order((4,), **settings).fit(np.insert(X, 5, np.nan, axis=0))
    assert som.labels_[5] == -1
    assert_array_equal(som.prototypes_, in_order((4,), **settings).fit(X).prototypes_)
    X[7, 1] = np.inf
    with pytest.raises(DataError, match="Row 7, column 1"):
        som.partial_fit(X)
    with pytest.raises(DataError, match="Column 1"):
        som.fit([[1, np.nan], [2, np.nan]])


@pytest.mark.parametrize("shape", [(30,), (8, 8), (4, 4, 4)])
@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble", "triangle"])
def test_defaults_unfold_a_lattice_of_any_dimension(shape, neighborhood, rng):
    X = rng.random((3000, len(shape)))
    som = SOM(shape, algorithm="online", neighborhood=neighborhood, init="uniform", random_state=0).fit(X)
    assert som.representation_error(X) < 1.8 * len(shape) / (12 * shape[0] ** 2)  # of a perfect grid
    assert som.topographic_error(X) < 0.1


@pytest.mark.parametrize(("n_units", "expected"), [(3, [0.3, 0.5, 0.7]), (5, [0.2, 0.3, 0.5, 0.7, 0.8])])
def test_a_chain_with_radius_one_settles_where_theory_says(n_units, expected, rng):
    som = in_order((n_units,), neighborhood="bubble", sigma=1, learning_rate=Exponential(0.1, 1e-5))
    assert_allclose(som.fit(rng.random((300_000, 1))).prototypes_.ravel(), expected, atol=0.005)


def test_a_square_grid_is_a_fixed_point_with_its_known_error():
    def grid(side):
        return (np.indices((side, side)).reshape(2, -1).T + 0.5) / side

    som = SOM((4, 4), init=grid(4), sigma=0, epochs=2, subsample=None).fit(grid(200))
    assert_allclose(som.prototypes_, grid(4))
    assert som.representation_error(grid(200)) == pytest.approx(1 / (6 * 4**2), rel=1e-3)
    hexagon_bound = 5 / (18 * math.sqrt(3) * 64)
    assert 1 < VectorQuantizer(64, random_state=0).fit(grid(150)).distortion(grid(150)) / hexagon_bound < 1.06


def magnification(prototypes):
    """The exponent m in: unit density ~ p(x)^m, for p(x) = 2x, over the middle 60% of the chain."""
    w = np.sort(prototypes.ravel())[len(prototypes) // 5 : -(len(prototypes) // 5)]
    return np.polyfit(np.log((w[1:] + w[:-1]) / 2), -np.log(np.diff(w)), 1)[0]


@pytest.mark.parametrize(("radius", "exponent"), [(0, 1 / 3), (1, 3 / 5)])
def test_magnification_exponents_of_online_training(radius, exponent):
    X = np.sqrt((np.arange(10_000) + 0.5) / 10_000)[:, None]
    som = SOM((25,), algorithm="online", neighborhood="bubble", sigma=radius, epochs=300, random_state=0)
    som.set_params(learning_rate=Exponential(0.1, 1e-4))
    assert magnification(som.fit(X).prototypes_) == pytest.approx(exponent, abs=0.02)


@pytest.mark.parametrize(("radius", "exponent"), [(0, 0.33332), (1, 0.59996), (2, 0.64102)])
def test_magnification_exponents_of_the_batch_steps_fixed_point(radius, exponent):
    def move(w):
        borders = np.r_[0, (w[1:] + w[:-1]) / 2, 1]
        totals = Totals(np.zeros(1), np.diff(2 / 3 * borders**3)[:, None], np.diff(borders**2), None, 0)
        return batch_step(totals, w[:, None], Lattice((100,)), NEIGHBORHOODS["bubble"], radius).ravel() - w

    start = ((np.arange(100) + 0.5) / 100) ** (1 / (1 + exponent))
    assert magnification(root(move, start).x) == pytest.approx(exponent, abs=3e-5)


def test_som_paks_second_phase(reference_data):
    def read(name):
        return np.loadtxt(reference_data / "som_pak" / name, skiprows=1)

    X, start = read("ex.dat"), read("reference/phase1.cod")
    som = in_order((8, 12), neighborhood="bubble", init=start, sigma=(3, 1), learning_rate=(0.02, 0))
    som.set_params(steps_per_epoch=10_000).fit(X)
    assert som.quantization_error(X) == pytest.approx(3.570997, abs=1e-5)
    assert_allclose(som.prototypes_, read("reference/phase2.cod"), rtol=0, atol=7e-4)


@pytest.mark.parametrize("algorithm", ["online", "batch"])
@pytest.mark.parametrize(("kind", "size"), [(SOM, (3, 3)), (VectorQuantizer, 9)])
def test_a_callback_sees_a_usable_model_after_each_epoch(kind, size, algorithm, rng):
    X, seen = rng.random((200, 2)), {}
    model = kind(size, algorithm=algorithm, epochs=4, random_state=0)
    unwatched = model.fit(X).prototypes_
    model.fit(X, callback=lambda model, epoch: seen.update({epoch: (model.prototypes_, model.score(X))}))
    assert list(seen) == [0, 1, 2, 3]
    assert seen[0][1] < seen[3][1] == model.score(X)
    assert not np.array_equal(seen[0][0], unwatched)
    assert_array_equal(model.prototypes_, unwatched)


@pytest.mark.parametrize(("kind", "size"), [(SOM, (2, 2)), (VectorQuantizer, 4)])
@pytest.mark.parametrize(
    ("settings", "named"),
    [
        *[({"learning_rate": rate}, "learning_rate") for rate in (0, -0.1, 1.5, np.nan, "fast", True, None, [])],
        *[({"learning_rate": rate}, "learning_rate") for rate in ((2, 0.1), (0.5, -1), [0.5, 0], [0.5, 2, 0.1])],
        ({"learning_rate": Linear(2)}, "learning_rate at step 0"),
        ({"learning_rate": lambda step, _: 0.5 + step}, "learning_rate at step 1"),
        ({"learning_rate": lambda step: 0.5}, "learning_rate.*two arguments"),
        ({"learning_rate": [0.3, 0.2, 0.1], "epochs": 2}, "learning_rate lists 3 values, but epochs is 2"),
        ({"learning_rate": 0.1, "algorithm": "batch"}, "learning_rate needs algorithm='online'"),
        ({"steps_per_epoch": 5, "algorithm": "batch"}, "steps_per_epoch needs algorithm='online'"),
        ({"steps_per_epoch": 0}, "steps_per_epoch"),
        ({"epochs": 0}, "epochs"),
        ({"init": np.zeros((3, 2))}, r"init.*\(4, 2\).*\(3, 2\)"),
        ({"init": "random"}, "init"),
        ({"algorithm": "sgd"}, "algorithm"),
    ],
)
def test_bad_settings_are_refused_by_name(kind, size, settings, named, rng):
    with pytest.raises(ParameterError, match=named):
        kind(size, **{"algorithm": "online", **settings}).fit(rng.random((10, 2)))
