import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kohonet import Lattice
from kohonet.views.pooling import find_pools, rank_links


@given(st.integers(0, 10_000), st.sampled_from([(2,), (30,), (6, 7), (3, 3, 3)]), st.sampled_from([0.3, 2, 8]))
def test_pools_hold_five_values_and_stay_within_clusters(seed, shape, density):
    rng, lattice = np.random.default_rng(seed), Lattice(shape)
    hits = rng.poisson(density, lattice.n_units)
    counts = [hits, rng.binomial(hits, 0.8), rng.binomial(hits, 0.2)]
    clusters = rng.integers(0, 3, lattice.n_units)
    links = rank_links(lattice, rng.random(len(lattice.edges)), clusters, clusters[None])
    row_pools, column_pools = find_pools(links, hits, counts, 5)

    for pools, values in zip(column_pools, counts, strict=True):
        assert np.bincount(pools, values).min() >= min(5, values.sum())
        assert len(set(zip(row_pools, pools, strict=True))) == len(set(row_pools))  # made of whole pools of rows
        if np.bincount(clusters, values).min() >= 5:
            assert len(set(zip(pools, clusters, strict=True))) == len(set(pools))


def test_a_sparse_unit_joins_its_most_similar_neighbour_and_full_ones_stay_alone():
    one_cluster = np.zeros(4, int)
    links = rank_links(Lattice((4,)), np.array([2.0, 1.0, 0.1]), one_cluster, one_cluster[None])
    pools, _ = find_pools(links, np.array([5, 1, 5, 9]), [], 5)
    assert pools[1] == pools[2]
    assert len(set(pools)) == 3
