import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kohonet.errors import DataError, ParameterError
from kohonet.training.rows import Rows
from kohonet.training.search import Search, nearest, winners

pytestmark = pytest.mark.kernels

METRICS = ["euclidean", "cosine", "manhattan", "chebyshev"]


def all_distances(X, prototypes, metric="euclidean"):
    """Every distance by its textbook formula in float64, over the columns that each row has."""
    present = ~np.isnan(X)[:, None, :]
    x, w = np.where(present, X[:, None, :].astype(float), 0), np.where(present, prototypes, 0)
    if metric == "cosine":
        lengths = np.linalg.norm(x, axis=2) * np.linalg.norm(w, axis=2)
        return 1 - (x * w).sum(axis=2) / np.where(lengths > 0, lengths, 1)
    return np.linalg.norm(x - w, ord={"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[metric], axis=2)


def assert_exact(X, prototypes, k=1, metric="euclidean", prune=None):
    found = nearest(X, prototypes, k, metric=metric, prune=prune)
    truth = all_distances(X, prototypes, metric)
    empty = np.isnan(X).all(axis=1)
    assert (found.units[empty] == -1).all()
    units, truth = found.units[~empty], truth[~empty]
    assert (np.diff(np.sort(units), axis=1) > 0).all()
    # Only float64's own rounding may separate the two answers.
    tolerance = {"rtol": 1e-14, "atol": 2e-15 if metric == "cosine" else 0}
    assert_allclose(np.take_along_axis(truth, units, axis=1), np.sort(truth)[:, :k], **tolerance)
    assert_allclose(found.distances[~empty], np.sort(truth)[:, :k], **tolerance)


def sheet(rng, n_points, n_columns, noise):
    """Points near a curved surface, as a trained map's prototypes and its rows are."""
    waves = np.random.default_rng(n_columns).normal(size=(2, n_columns))
    return np.sin(rng.uniform(-2, 2, (n_points, 2)) @ waves) + noise * rng.normal(size=(n_points, n_columns))


def distort(kind, X, prototypes, rng):
    if kind == "offset":
        return X + 1e6, prototypes + 1e6
    if kind == "scales":
        scales = 10.0 ** rng.uniform(-6, 6, X.shape[1])
        return X * scales, prototypes * scales
    if kind == "tiny":
        return X * 1e-25, prototypes * 1e-25
    if kind == "far clumps":
        return X + 1e4 * rng.integers(2, size=(len(X), 1)), prototypes + 1e4 * rng.integers(
            2, size=(len(prototypes), 1)
        )
    if kind == "wild row":
        X[0] = 10.0 ** rng.integers(3, 36)
    elif kind == "wild prototype":
        prototypes[0] = 10.0 ** rng.integers(3, 36)
    elif kind == "near twins":
        prototypes[1::2] = prototypes[:-1:2] + 1e-9 * rng.normal(size=prototypes[1::2].shape)
    elif kind == "gaps":
        X[rng.random(X.shape) < rng.choice([0.002, 0.3])] = np.nan
    elif kind == "zeros":
        X[::17], prototypes[-1] = 0, prototypes[-1] * rng.integers(2)
    return X, prototypes


KINDS = ["plain", "offset", "scales", "tiny", "far clumps", "wild row", "wild prototype", "near twins", "gaps", "zeros"]


@pytest.mark.parametrize("kind", KINDS)
@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.sampled_from([1, 9, 64, 333]),
    n_units=st.sampled_from([1, 5, 13, 97, 200]),
    n_columns=st.sampled_from([1, 2, 3, 16, 33, 70]),
    noise=st.sampled_from([0, 0.01, 3]),
    k=st.sampled_from([1, 2, 5]),
    metric=st.sampled_from(["euclidean", *METRICS]),
    dtype=st.sampled_from([np.float32, np.float64]),
    prune=st.booleans(),
)
def test_search_agrees_with_brute_force(kind, seed, n_rows, n_units, n_columns, noise, k, metric, dtype, prune):
    rng = np.random.default_rng(seed)
    X, prototypes = distort(kind, sheet(rng, n_rows, n_columns, noise), sheet(rng, n_units, n_columns, noise), rng)
    assert_exact(X.astype(dtype), prototypes, min(k, n_units), metric, prune)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_columns", "k", "metric"), [(3, 1, "euclidean"), (40, 2, "euclidean"), (30, 3, "cosine")])
def test_pruning_loses_no_winner_when_blocks_hold_similar_rows(kind, n_columns, k, metric, rng):
    X, prototypes = distort(kind, sheet(rng, 30_000, n_columns, 0.02), sheet(rng, 500, n_columns, 0.002), rng)
    X = X.astype(np.float32)
    pruned, plain = (nearest(X, prototypes, k, metric=metric, prune=prune) for prune in (True, False))
    assert_array_equal(pruned.units, plain.units)
    assert_exact(X[:100], prototypes, k, metric, prune=False)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("prune", [False, True])
def test_ties_and_duplicates_go_to_the_lowest_index(metric, prune, rng):
    X, prototypes = rng.integers(8, size=(2000, 3)), rng.integers(4, size=(150, 3)) * 2.0
    expected = np.argsort(all_distances(X, prototypes, metric), kind="stable")[:, :3]
    assert_array_equal(nearest(X, prototypes, 3, metric=metric, prune=prune).units, expected)
    assert_array_equal(nearest(X, prototypes, 1, metric=metric, prune=prune).units, expected[:, :1])


@pytest.mark.parametrize("magnitude", [1e-200, 1e200])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("n_rows", [2, 100])
def test_magnitudes_whose_squares_leave_float64(magnitude, metric, n_rows, rng):
    X, prototypes = rng.normal(size=(n_rows, 4)), rng.normal(size=(20, 4))
    found, truth = nearest(X * magnitude, prototypes * magnitude, metric=metric), all_distances(X, prototypes, metric)
    assert_array_equal(found.units[:, 0], truth.argmin(axis=1))
    assert_allclose(found.distances[:, 0], truth.min(axis=1) * (1 if metric == "cosine" else magnitude))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("share", [0.02, 0.7])
def test_rows_of_gaps_or_zeros_among_pruned_ones(metric, share, rng):
    X, prototypes = sheet(rng, 2000, 20, 0.05), sheet(rng, 300, 20, 0)
    X[rng.random(2000) < share, 7] = np.nan
    X[::97] *= 0
    found = Search(Rows(X), prototypes, 2, metric, prune=True).nearest()
    assert_array_equal(found.units, np.argsort(all_distances(X, prototypes, metric), kind="stable")[:, :2])


def test_wrong_hints_change_no_winner(rng):
    X, prototypes = sheet(rng, 3000, 20, 0.05), sheet(rng, 300, 20, 0)
    hints = rng.integers(-1, 300, len(X), dtype=np.int32)
    found = Search(Rows(X), prototypes, prune=True, hints=hints).nearest()
    assert_array_equal(found.units[:, 0], all_distances(X, prototypes).argmin(axis=1))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("gap_share", [0, 0.2])
def test_totals_are_the_weighted_sums_of_each_units_rows(metric, gap_share, rng):
    X, prototypes, weights = rng.normal(size=(500, 3)), rng.normal(size=(30, 3)), rng.random(500)
    X[:, 2:][rng.random((500, 1)) < gap_share] = np.nan
    totals = Search(Rows(X), prototypes, metric=metric).totals(weights)
    truth = all_distances(X, prototypes, metric)
    membership = np.eye(30)[truth.argmin(axis=1)].T * weights
    summed = X / np.sqrt(np.nansum(X**2, axis=1, keepdims=True)) if metric == "cosine" else X
    assert_allclose(totals.sums + totals.counts * totals.origin, membership @ np.nan_to_num(summed), atol=1e-12)
    assert_allclose(totals.counts * np.ones(3), membership @ ~np.isnan(X), atol=1e-12)
    assert totals.mean_distance == pytest.approx(np.average(truth.min(axis=1), weights=weights), rel=1e-4)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("n_rows", [4, 500])
def test_an_infinite_cell_is_named(metric, n_rows, rng):
    X = rng.normal(size=(n_rows, 5))
    X[3, 2] = -np.inf
    with pytest.raises(DataError, match="Row 3, column 2"):
        winners(X, rng.normal(size=(7, 5)), metric=metric)


def test_mismatched_arguments_are_refused(rng):
    with pytest.raises(DataError, match="3 columns"):
        nearest(np.zeros((2, 3)), np.zeros((4, 2)))
    with pytest.raises(ParameterError, match="5 nearest of 4"):
        nearest(np.zeros((2, 3)), np.zeros((4, 3)), 5)
    with pytest.raises(ParameterError, match="n_jobs"):
        nearest(np.zeros((2, 3)), np.zeros((4, 3)), n_jobs=0)
