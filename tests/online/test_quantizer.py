from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare, norm
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from kohonet import VectorQuantizer, load, save
from kohonet.errors import DataError, ParameterError
from kohonet.schedules import Exponential

STUDENTS = Path(__file__).parents[2] / "examples" / "students"
RATES = [0.3, 0.25, 0.2, 0.15, 0.1, 0.05]


def in_order(n_units, **settings):
    defaults = {"algorithm": "online", "shuffle": False, "epochs": 1, "prune": False}
    return VectorQuantizer(n_units, **{**defaults, **settings})


@pytest.fixture(scope="module")
def students():
    table = np.loadtxt(STUDENTS / "students.csv", delimiter=",", skiprows=1, usecols=range(1, 9))
    X = (table[:, :7] - table[:, :7].min(axis=0)) / np.ptp(table[:, :7], axis=0)
    return X, table[:, 7], np.loadtxt(STUDENTS / "initial_weights.csv", delimiter=",")


def test_a_tie_moves_one_unit_drawn_evenly():
    winners = []
    for seed in range(200):
        w = in_order(4, init=0.5, learning_rate=0.3, random_state=seed).fit([[1, 0]]).prototypes_
        (winner,) = np.flatnonzero((w != 0.5).any(axis=1))
        assert_allclose(w[winner], [0.65, 0.35])
        winners.append(winner)
    assert chisquare(np.bincount(winners, minlength=4)).pvalue > 0.001


def test_a_repeated_row_draws_its_winner_in_geometrically():
    quantizer = in_order(4, init=0.5, learning_rate=0.3, epochs=7, random_state=0).fit([[1, 0]])
    assert sorted(quantizer.wins_) == [0, 0, 0, 7]
    assert_allclose(quantizer.prototypes_[quantizer.labels_[0]], [1 - 0.5 * 0.7**7, 0.5 * 0.7**7])


def test_fausetts_example():
    quantizer = in_order(2, init=[[0.2, 0.6, 0.5, 0.9], [0.8, 0.4, 0.7, 0.3]], learning_rate=0.6)
    quantizer.fit([[1, 1, 0, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, 0, 1, 1]])
    assert_allclose(quantizer.prototypes_, [[0.032, 0.096, 0.680, 0.984], [0.968, 0.304, 0.112, 0.048]])


def test_the_students_first_step(students):
    X, _, start = students
    frozen = in_order(4, init=start, learning_rate=1e-300).fit(X)
    units, distances = frozen.nearest(X[[9]], 4)
    assert_allclose(distances[0, units[0].argsort()], [0.985327, 1.653365, 0.655044, 1.317870], atol=1e-6)
    moved = in_order(4, init=start, learning_rate=0.3).fit(X[[9]]).prototypes_
    assert_allclose(moved[2], [0.86, 0.14, 0.40, 0.506818, 0.384651, 0.317931, 0.28], atol=1e-6)
    assert_array_equal(moved[[0, 1, 3]], start[[0, 1, 3]])


def test_the_students_final_weights_and_clusters(students):
    X, scholarship, start = students
    quantizer = in_order(4, init=start, learning_rate=RATES, epochs="auto").fit(X)
    assert_allclose(quantizer.prototypes_, np.loadtxt(STUDENTS / "final_weights.csv", delimiter=","), atol=1e-10)
    assert_allclose(quantizer.prototypes_[0], X[2] + (start[0] - X[2]) * 0.305235, atol=1e-6)
    assert "".join(map(str, quantizer.labels_ + 1)) == "43142223332232324243"
    assert [scholarship[quantizer.labels_ == unit].mean() for unit in range(4)] == [0, 0.96875, 0, 0.9375]
    assert quantizer.wins_.tolist() == [6, 48, 42, 24]


def test_the_students_clusters_depend_on_the_start_and_not_on_the_order(students):
    X, _, start = students

    def sizes(rows, seed=0, **settings):
        quantizer = in_order(4, learning_rate=RATES, epochs=6, random_state=seed, **settings).fit(rows)
        return np.bincount(quantizer.labels_, minlength=4).tolist()

    assert sizes(X[::-1], init=start) == sizes(np.roll(X, -9, axis=0), init=start) == [1, 8, 7, 4]
    assert all(sizes(X, seed, init=start, shuffle=True) == [1, 8, 7, 4] for seed in range(50))
    from_constant = [sorted(sizes(X, seed, init=0.5, shuffle=True)) for seed in range(200)]
    assert from_constant.count([1, 4, 7, 8]) / 200 == pytest.approx(0.94, abs=0.05)
    assert min(from_constant)[0] > 0
    starts = np.random.default_rng(0).random((200, 4, 7))
    from_random = [sorted(sizes(X, seed, init=start, shuffle=True)) for seed, start in enumerate(starts)]
    assert from_random.count([1, 4, 7, 8]) / 200 == pytest.approx(0.32, abs=0.1)
    assert np.mean([each[0] == 0 for each in from_random]) == pytest.approx(0.51, abs=0.1)


LLOYD_MAX = [
    (2, 0.363380, [0.797885]),
    (3, 0.190174, [1.224006]),
    (4, 0.117482, [0.452780, 1.510418]),
    (8, 0.034548, [0.245094, 0.756005, 1.343909, 2.151946]),
    (16, 0.009501, [0.128395, 0.388048, 0.656759, 0.942340, 1.256231, 1.618046, 2.069017, 2.732590]),
]


@pytest.mark.parametrize(("n_units", "error", "levels"), LLOYD_MAX)
def test_lloyd_max_quantizers_of_the_normal_distribution(n_units, error, levels):
    X = norm.ppf((np.arange(100_000) + 0.5) / 100_000)[:, None]
    assert VectorQuantizer(n_units, random_state=0).fit(X).distortion(X) == pytest.approx(error, rel=0.005)
    online = VectorQuantizer(n_units, algorithm="online", epochs=10, random_state=0)
    assert online.fit(X).distortion(X) == pytest.approx(error, rel=0.005)
    settled = VectorQuantizer(n_units, epochs=60 * n_units, random_state=0).fit(X)
    assert_allclose(np.sort(settled.prototypes_.ravel())[-len(levels) :], levels, atol=0.005)


def test_the_ideal_quantizer_of_the_unit_interval():
    X = ((np.arange(10_000) + 0.5) / 10_000)[:, None]
    quantizer = VectorQuantizer(5, algorithm="online", learning_rate=Exponential(0.1, 1e-5), epochs=50, random_state=0)
    assert_allclose(np.sort(quantizer.fit(X).prototypes_.ravel()), [0.1, 0.3, 0.5, 0.7, 0.9], atol=0.002)
    assert quantizer.distortion(X) == pytest.approx(1 / (12 * 5**2), rel=1e-3)
    assert quantizer.quantization_error(X) == pytest.approx(1 / (4 * 5), rel=1e-3)


def test_batch_epochs_are_lloyds(rng):
    X, weights = rng.normal(size=(500, 3)), rng.random(500)
    expected = KMeans(7, init=X[:7], n_init=1, max_iter=6, tol=0).fit(X, sample_weight=weights).cluster_centers_
    assert_allclose(VectorQuantizer(7, init=X[:7], epochs=6).fit(X, sample_weight=weights).prototypes_, expected)


@pytest.mark.parametrize(("blobs", "n_units"), [(False, 10), (False, 100), (True, 300)])
def test_the_default_fit_is_as_good_as_scikit_learns(blobs, n_units):
    X, seeds = make_blobs(9000, 10, centers=300, random_state=0)[0] if blobs else load_digits().data, range(5)
    ours = np.mean([VectorQuantizer(n_units, random_state=seed).fit(X).distortion(X) for seed in seeds])
    with threadpool_limits(1):  # its threads spin when other tests share the cores
        theirs = np.mean([KMeans(n_units, random_state=seed).fit(X).inertia_ / len(X) for seed in seeds])
    assert ours < 1.015 * theirs


@pytest.mark.parametrize("seed", range(3))
def test_the_start_finds_every_group_even_a_rare_one(seed, rng):
    groups = np.repeat(np.arange(12), [20_000] * 10 + [500, 100])
    X = 10 * np.eye(12)[groups] * np.where(groups < 10, 1, 5)[:, None] + 0.3 * rng.normal(size=(len(groups), 12))
    assert adjusted_rand_score(groups, VectorQuantizer(12, random_state=seed).fit(X).labels_) == 1


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_fewer_distinct_rows_than_units(algorithm):
    X = [[0, 1], [5, 5], [0, 1], [9, 0]]
    quantizer = VectorQuantizer(8, algorithm=algorithm, random_state=0).fit(X)
    assert quantizer.n_units_ == 3
    assert_allclose(quantizer.decode(quantizer.encode(X)), X, atol=1e-12)


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize("prune", [True, "never_won"])
def test_a_dead_unit_is_removed_so_that_it_cannot_fire(algorithm, prune, tmp_path):
    X, settings = [[0], [1]], {"init": [[0], [100], [1]], "algorithm": algorithm}
    kept, pruned = (
        VectorQuantizer(3, prune=False, **settings).fit(X),
        VectorQuantizer(3, prune=prune, **settings).fit(X),
    )
    assert kept.predict([[60]]) == [1]
    save(pruned, tmp_path / "pruned.kohonet")
    assert load(tmp_path / "pruned.kohonet").prototypes_.tolist() == [[0], [1]]
    assert pruned.labels_.tolist() == pruned.predict([[0], [60]]).tolist() == [0, 1]
    assert_array_equal(pruned.wins_, kept.wins_[[0, 2]])
    assert pruned.distortion(X) == kept.distortion(X)
    assert pruned.partial_fit([[2]]).n_units_ == 2


def test_a_unit_that_won_early_and_ends_without_rows():
    # Unit 1 wins the first row, and stops at 7. Unit 0 then comes to 5.425, which is nearer to that row too.
    X, settings = [[6], [4], [4.8], [5.3], [5.7], [5.7]], {"init": [[2], [8]], "learning_rate": 0.5}
    assert in_order(2, prune="never_won", **settings).fit(X).wins_.tolist() == [5, 1]
    assert in_order(2, prune=True, **settings).fit(X).wins_.tolist() == [5]


def test_one_hot_marks_each_winner(rng):
    X = rng.random((30, 2))
    quantizer = VectorQuantizer(5, random_state=0).fit(X)
    assert_array_equal(quantizer.one_hot(X), np.eye(5)[quantizer.labels_])
    assert_array_equal(quantizer.one_hot(X, sparse=True).toarray(), quantizer.transform(X))
    assert not quantizer.one_hot([[np.nan, np.nan]]).any()


@pytest.mark.parametrize(("n_units", "dtype"), [(1, np.uint8), (256, np.uint8), (257, np.uint16)])
def test_codes_take_the_smallest_type(n_units, dtype, rng):
    X = rng.random((2000, 2))
    codec = VectorQuantizer(n_units, epochs=2, random_state=0).fit(X)
    codes = codec.encode(X)
    assert codes.dtype == dtype
    assert codec.distortion(X) == pytest.approx(((codec.decode(codes) - X) ** 2).sum(axis=1).mean())
    assert codec.decode(codes.reshape(40, 50)).shape == (40, 50, 2)


def test_bits_per_vector_with_and_without_entropy_coding():
    X = [[0]] * 4 + [[1]] * 2 + [[2], [3]]
    codec = VectorQuantizer(4, random_state=0).fit(X)
    assert (codec.bits_per_vector(), codec.bits_per_vector(X)) == (2, 1.75)


def test_the_codec_refuses_what_it_cannot_code():
    codec = VectorQuantizer(2).fit([[0], [1]])
    for codes in [2], [-1], [0.5]:
        with pytest.raises(DataError, match="integers from 0 to 1"):
            codec.decode(codes)
    with pytest.raises(DataError, match="Row 1"):
        codec.encode([[0], [np.nan]])


@pytest.mark.parametrize("settings", [{"n_units": 0}, {"n_units": 2.5}, {"prune": "yes"}, {"conscience": "sleep"}])
def test_bad_settings_are_refused_by_name(settings):
    with pytest.raises(ParameterError, match=next(iter(settings))):
        VectorQuantizer(**settings).fit([[0], [1]])


def test_the_main_settings_can_be_given_by_position():
    layer = VectorQuantizer(4, "online", "sleep", False)
    assert (layer.n_units, layer.algorithm, layer.conscience, layer.prune) == (4, "online", "sleep", False)
