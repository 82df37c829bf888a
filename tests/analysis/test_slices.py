import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from kohonet import SOM, TableMap, read_table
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
def test_aligned_units_follow_the_slices_at_little_cost(change):
    X, fresh = change(box(3000, 0)), change(box(3000, 1))
    som = SOM(sigma=("auto", 0.5), random_state=0).fit(X)
    slices = Slices(Rows.of(X), som.labels_)
    aligned = SOM.from_prototypes(slices.aligned(som.prototypes_, 4))
    before, after = (
        adjusted_rand_score(quarters(box(3000, 1)), slices.of_units(each.prototypes_, 4)[each.predict(fresh)])
        for each in (som, aligned)
    )
    assert after > max(before + 0.05, 0.8)
    assert aligned.quantization_error(fresh) < 1.05 * som.quantization_error(fresh)


def test_an_aligned_model_agrees_with_itself(rng):
    X = box(2000, 0)
    X[rng.random(X.shape) < 0.02], X[0] = np.nan, np.nan
    model = TableMap(n_clusters=4, scale="none", random_state=0)
    placed = model.fit_place(X)
    assert model.map_clusters(placed).are_slices(4)
    assert np.array_equal(model.som_.labels_, model.place(X).units)
    assert np.array_equal(model.recluster(model.place(X), 4).labels_, placed.clusters)


def test_a_map_with_its_own_sigma_is_not_moved():
    X = box(1000, 0)
    model = TableMap(n_clusters=4, scale="none", sigma=(3, 0.5), random_state=0).fit(X)
    assert model.som_.prototypes_ == pytest.approx(SOM(sigma=(3, 0.5), random_state=0).fit(X).prototypes_, abs=1e-5)


def test_noise_in_hundreds_of_columns_is_not_one_cluster_and_a_stray(rng):
    model = TableMap(random_state=0).fit(rng.normal(size=(600, 250)))
    assert np.mean(model.labels_ == 0) < 0.7
    assert model.structure_.n_groups == 1


def test_credit_segments_are_stable(reference_data):
    table = read_table(reference_data / "customers" / "credit_data.csv")
    assert TableMap(supplementary=["Status"], random_state=0).fit(table).structure_.stability > 0.8
