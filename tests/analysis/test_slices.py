import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from kohonet import SOM, TableMap
from kohonet.analysis.slices import Slices, _centres
from kohonet.training.rows import Rows


def box(n_rows, seed):
    """One cloud, which k-means quarters along its two long sides."""
    return np.random.default_rng(seed).uniform(size=(n_rows, 8)) * [1.5, 1.5, 1, 1, 1, 1, 1, 1]


def quarters(X):
    return (X[:, :2] > 0.75) @ [1, 2]


def test_the_knockout_is_as_good_as_ten_starts_of_k_means(rng):
    X = rng.exponential(size=(2000, 5))
    inertia = ((X[:, None] - _centres(X, 6)) ** 2).sum(axis=2).min(axis=1).sum()
    assert inertia < 1.005 * KMeans(6, n_init=10, random_state=0).fit(X).inertia_


@pytest.mark.parametrize("change", [lambda X: X, lambda X: X + 1e9, lambda X: X * 1e200])
def test_units_follow_the_slices_at_any_offset_and_scale(change):
    X = box(3000, 0)
    som = SOM(sigma=("auto", 0.5), random_state=0).fit(X)
    slices = Slices(Rows.of(change(X)), som.labels_).of_units(change(som.prototypes_), 4)
    assert adjusted_rand_score(quarters(som.prototypes_), slices) > 0.9


def test_reclustering_gives_the_slices_of_a_fit_with_that_count(rng):
    X = box(2000, 0)
    X[rng.random(X.shape) < 0.02], X[0] = np.nan, np.nan
    model = TableMap(n_clusters=4, scale="none", random_state=0)
    placed = model.fit_place(X)
    assert model.map_clusters(placed).are_slices(4)
    other = TableMap(n_clusters=7, scale="none", random_state=0).fit(X)
    assert np.array_equal(other.recluster(other.place(X), 4).labels_, placed.clusters)


@pytest.mark.parametrize("n_clusters", ["auto", 2, 4])
def test_the_count_of_clusters_moves_no_prototype(n_clusters):
    X = box(1000, 0)
    model = TableMap(n_clusters=n_clusters, scale="none", random_state=0).fit(X)
    plain = SOM(sigma=("auto", 0.5), epochs=14, random_state=0).fit(X)
    assert model.som_.prototypes_ == pytest.approx(plain.prototypes_, abs=1e-5)


def test_noise_in_hundreds_of_columns_is_not_one_cluster_and_a_stray(rng):
    model = TableMap(random_state=0).fit(rng.normal(size=(600, 250)))
    assert np.mean(model.labels_ == 0) < 0.7
    assert model.structure_.n_groups == 1
