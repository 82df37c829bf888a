import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score, silhouette_samples
from sklearn.preprocessing import scale

from kohonet import SOM, TableMap
from kohonet.analysis.clusters import MapClusters, cluster_units
from kohonet.analysis.grouping import covering_groups, stratified_rows
from kohonet.analysis.stability import _adjusted_rand, measure_stability
from kohonet.errors import DataError, ParameterError


def blobs(sizes, n_columns=4, apart=10, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.eye(len(sizes), max(n_columns, len(sizes))) * apart / 2**0.5
    return centres[labels] + rng.normal(size=(len(labels), centres.shape[1])), labels


def clustered(X, **settings):
    som = SOM(sigma=("auto", 0.5), random_state=0, **settings).fit(X)
    return MapClusters(X, som.prototypes_, metric=som.metric), som.labels_


def test_groups_are_found_and_numbered_by_size():
    X, truth = blobs([100, 400, 50, 200])
    ways, units = clustered(X)
    assert (ways.n_clusters, ways.n_groups, ways.is_overlapping(4)) == (4, 4, False)
    assert ways.partition()[units].tolist() == np.array([2, 0, 3, 1])[truth].tolist()


def test_more_than_a_dozen_groups_are_found():
    X, truth = blobs([120] * 18)
    ways, units = clustered(X)
    assert adjusted_rand_score(truth, ways.partition()[units]) == 1


def test_a_small_far_group_gets_its_own_cluster():
    X, truth = blobs([15_000, 15_000, 30])
    X[truth == 2] += 30
    ways, units = clustered(X)
    assert adjusted_rand_score(truth, ways.partition()[units]) > 0.999
    assert np.bincount(ways.partition()[units])[2] == 30


def test_curved_and_stretched_groups_are_kept_whole():
    stretched, kinds = datasets.make_blobs(1500, random_state=170)
    for X, truth in (
        datasets.make_moons(1500, noise=0.05, random_state=1),
        (stretched @ [[0.6, -0.6], [-0.4, 0.8]], kinds),
    ):
        ways, units = clustered(X)
        assert adjusted_rand_score(truth, ways.partition()[units]) > 0.97


@pytest.mark.parametrize(("load", "n_clusters"), [(datasets.load_wine, "auto"), (datasets.load_iris, 3)])
def test_overlapping_classes_of_a_small_table(load, n_clusters):
    X, truth = load(return_X_y=True)
    ways, units = clustered(scale(X))
    assert adjusted_rand_score(truth, ways.partition(n_clusters)[units]) > 0.8


@pytest.mark.parametrize("shape", [(40, 2), (100, 1), (500, 3), (2000, 10)])
@pytest.mark.parametrize("draw", ["normal", "uniform"])
def test_one_cloud_has_segments_and_no_groups(rng, shape, draw):
    ways, units = clustered(getattr(rng, draw)(size=shape))
    assert ways.n_groups == 1
    assert 2 <= ways.n_clusters <= 10
    assert np.mean(ways.partition()[units] == 0) <= 0.7


@pytest.mark.parametrize("change", [lambda X: X + 1e9, lambda X: X * 1e200, lambda X: X * 1e-200])
def test_offset_and_size_change_nothing(change):
    X, truth = blobs([150, 100, 50])
    ways, units = clustered(change(X))
    assert ways.partition()[units].tolist() == truth.tolist()


def test_gaps_and_blank_rows(rng):
    X, truth = blobs([300, 200, 100], n_columns=3)
    X = np.tile(X, 3)
    X[rng.random(X.shape) < 0.15] = np.nan
    X[0] = np.nan
    ways, units = clustered(X)
    assert ways.hits.sum() == 599
    assert adjusted_rand_score(truth[1:], ways.partition()[units[1:]]) > 0.97
    with pytest.raises(DataError, match="nothing to cluster"):
        MapClusters(X[:1], ways.prototypes)


def test_a_nearly_empty_column_makes_no_groups(rng):
    X = rng.normal(size=(300, 3))
    X[:2, 0], X[2:, 0] = [-1, 1], np.nan
    assert clustered(X)[0].n_groups == 1


def test_a_few_repeated_rows_are_each_a_group():
    ways, units = clustered(np.repeat([[0, 0], [0, 1], [3, 1]], [50, 30, 20], axis=0))
    assert ways.n_groups == 3
    assert np.bincount(ways.partition()[units]).tolist() == [50, 30, 20]


def test_cosine_clusters_ignore_length(rng):
    X, truth = blobs([200, 100, 50], apart=20)
    ways, units = clustered(X * rng.uniform(0.1, 50, (350, 1)), metric="cosine")
    assert ways.partition()[units].tolist() == truth.tolist()


def test_counts_up_to_the_units_in_use():
    X, prototypes = np.array([[0.0], [1], [10], [11]]), np.array([[0.0], [1], [9.5], [10], [11]])
    assert cluster_units(X, prototypes, 1).tolist() == [0] * 5
    assert cluster_units(X, prototypes, 2).tolist() == [0, 0, 1, 1, 1]
    assert cluster_units(X, prototypes, 4).tolist() == [0, 1, 2, 2, 3]
    with pytest.raises(ParameterError, match=r"5 clusters.*only 4"):
        cluster_units(X, prototypes, 5)


def test_a_cluster_wraps_around_a_ring():
    X = np.array([[0.0], [10], [11], [1]])
    model = TableMap.from_som(SOM.from_prototypes(X, periodic=True), X, n_clusters=2)
    assert model.unit_clusters_.tolist() == [0, 1, 1, 0]


@given(st.integers(2, 60), st.integers(1, 4), st.integers(1, 40), st.integers(0, 999), st.booleans())
def test_any_count_gives_exactly_that_many(n_rows, n_columns, n_units, seed, ties):
    rng = np.random.default_rng(seed)
    X, prototypes = rng.normal(size=(n_rows, n_columns)), rng.normal(size=(n_units, n_columns))
    ways = MapClusters(X.round() if ties else X, prototypes)
    for count in {ways.n_clusters, ways.max_clusters, int(rng.integers(1, ways.max_clusters + 1))}:
        sizes = np.bincount(ways.partition(count), ways.hits)
        assert len(sizes) == count
        assert sizes.min() > 0
        assert (np.diff(sizes) <= 0).all()


def test_a_large_map_takes_any_count():
    X, truth = blobs([3000, 2000, 1000])
    ways, units = clustered(X, shape=(40, 40))
    assert ways.partition()[units].tolist() == truth.tolist()
    for count in (2, 7, 100, 600):
        assert len(np.unique(ways.partition(count)[units])) == count


def test_further_clusters_keep_the_borders_of_groups():
    X, truth = blobs([900, 600, 300])
    ways, units = clustered(X)
    assert len(set(zip(ways.partition(6)[units], truth, strict=True))) == 6


def test_silhouettes_are_near_those_of_the_rows():
    X, truth = blobs([600, 400], apart=6)
    ways, _ = clustered(X)
    labels = np.zeros(len(ways.graph), int)
    labels[ways.graph.node_of_unit] = ways.partition(2)
    expected = np.bincount(truth, silhouette_samples(X, truth)) / [600, 400]
    assert ways.graph.silhouettes(labels, np.ones(2, bool)) == pytest.approx(expected, abs=0.04)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=3, max_size=40))
def test_adjusted_rand_is_scikit_learns(pairs):
    first, second = np.array(pairs).T
    overlaps = np.bincount(4 * first + second, minlength=16).reshape(4, 4)
    assert _adjusted_rand(overlaps) == pytest.approx(adjusted_rand_score(first, second))


def test_stability_tells_groups_from_arbitrary_labels(rng):
    X, truth = blobs([200, 100, 100])

    def train(rows, seed):
        return SOM(random_state=seed).fit(rows).prototypes_

    assert measure_stability(X, truth, train) == (1, (1, 1, 1))
    assert abs(measure_stability(X, rng.permutation(truth), train).overall) < 0.05


@given(st.lists(st.integers(-1, 5), min_size=1, max_size=200), st.integers(1, 50))
def test_a_stratified_sample_keeps_rare_labels(labels, total):
    labels = np.array(labels)
    rows = stratified_rows(labels, total, at_least=3)
    assert len(set(rows)) == len(rows)
    assert (
        np.bincount(labels[rows], minlength=6) >= np.minimum(np.bincount(labels[labels >= 0], minlength=6), 3)
    ).all()


def test_covering_groups_survive_repeated_points():
    assert set(covering_groups(np.zeros((9, 2)), np.ones(9), 5)) == set(range(5))


@pytest.mark.parametrize("name", ["Atom", "Chainlink", "Hepta", "Lsun3D", "Target", "Tetra", "TwoDiamonds", "WingNut"])
def test_fcps(reference_data, name):
    table = pl.read_csv(reference_data / "fcps" / f"{name}.csv").to_numpy()
    ways, units = clustered(table[:, :-1])
    for count in ("auto", len(set(table[:, -1]))):
        assert adjusted_rand_score(table[:, -1], ways.partition(count)[units]) > 0.93


def test_the_golf_ball_has_no_natural_groups(reference_data):
    model = TableMap(scale="none", random_state=0).fit(pl.read_csv(reference_data / "fcps" / "GolfBall.csv")[:, :3])
    assert not model.structure_.natural
    assert "no natural groups" in model.structure_.describe()
