import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kohonet import SOM, Lattice
from kohonet.errors import DataError, KohonetWarning, ParameterError
from kohonet.schedules import Exponential, PowerLaw
from kohonet.training import rows
from kohonet.training.sources import StreamSource


def test_batch_epochs_follow_the_textbook_formula(rng):
    X, start, weights = rng.normal(size=(300, 4)), rng.normal(size=(12, 4)), rng.random(300)
    X[rng.random(X.shape) < 0.1] = np.nan
    som = SOM((3, 4), init=start, sigma=[2, 1, 0.5], subsample=None).fit(X, sample_weight=weights)

    lattice_distances, w, errors = cdist(som.lattice_.positions, som.lattice_.positions), start, []
    for sigma in (2, 1, 0.5):
        squares = np.nansum((X[:, None] - w) ** 2, axis=2)
        pull = np.exp(-(lattice_distances**2) / (2 * sigma**2))[:, squares.argmin(axis=1)] * weights
        w = (pull @ np.nan_to_num(X)) / (pull @ ~np.isnan(X))
        errors.append(np.average(np.sqrt(squares.min(axis=1)), weights=weights))
    assert_allclose(som.prototypes_, w, atol=1e-12)
    assert_allclose(som.learning_curve_, errors, rtol=1e-4)


def test_sigma_zero_is_lloyds_algorithm(rng):
    X = rng.normal(size=(400, 3))
    expected = KMeans(6, init=X[:6], n_init=1, max_iter=5, tol=0).fit(X).cluster_centers_
    assert_allclose(SOM((6,), init=X[:6], sigma=0, epochs=5).fit(X).prototypes_, expected)


def test_weights_equal_repeated_rows(rng):
    X, counts = rng.normal(size=(60, 3)), rng.integers(4, size=60)
    weighted = SOM((3, 3)).fit(X, sample_weight=counts)
    assert_allclose(weighted.prototypes_, SOM((3, 3)).fit(X.repeat(counts, axis=0)).prototypes_, atol=1e-9)


@pytest.mark.parametrize("init", ["pca", "sample", "uniform", 0.5, -40, np.ones((64, 2))])
@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble"])
def test_every_start_unfolds_over_the_unit_square(init, neighborhood, rng):
    X = rng.random((3000, 2))
    som = SOM((8, 8), init=init, neighborhood=neighborhood, random_state=0).fit(X)
    assert som.quantization_error(X) < 0.065  # a perfect 8x8 grid has 0.048
    assert som.topographic_error(X) < 0.15


def test_a_collapse_that_the_settings_force_is_reported(rng):
    with pytest.warns(KohonetWarning, match="collapsed"):
        SOM((3, 3), init=100, sigma=0).fit(rng.random((50, 2)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(2,), (3,), (2, 2), (2, 3), (2, 2, 2)])
@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble", "epanechnikov"])
def test_the_default_sigma_collapses_no_tiny_map(shape, neighborhood, rng):
    som = SOM(shape, neighborhood=neighborhood, random_state=0).fit(rng.random((200, 3)))
    assert len(set(som.labels_)) > len(som.prototypes_) / 2


def test_a_ring_closes_round_a_circle(rng):
    angles = rng.uniform(0, 2 * np.pi, 2000)
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    assert SOM((20,), periodic=True, random_state=0).fit(X).topographic_error(X) == 0


def test_automatic_shape_follows_the_rows(rng):
    lattice = SOM(epochs=1).fit(rng.normal(size=(10_000, 3)) * [2, 1, 0.1]).lattice_
    assert lattice.n_units == pytest.approx(500, rel=0.05)
    assert lattice.shape[1] / lattice.shape[0] == pytest.approx(2, rel=0.2)
    assert SOM(epochs=1).fit(rng.random((400_000, 2))).lattice_.n_units <= 1000
    for n_rows in range(5, 200, 13):
        assert SOM(periodic=True, epochs=1).fit(rng.random((n_rows, 2))).lattice_.hexagonal


@pytest.mark.parametrize("shape", [(3, 4), (4, 3), (4, 4)])
def test_u_matrix_of_a_hexagonal_sheets_own_positions_is_one(shape):
    assert_allclose(SOM.from_prototypes(Lattice(shape).positions, shape=shape).u_matrix(), np.ones(shape))


def test_u_matrix_has_no_border_bias():
    assert_array_equal(SOM.from_prototypes([[0], [1], [2]], shape=(3,)).u_matrix(), [1, 1, 1])


def test_units_are_in_row_major_order():
    som = SOM.from_prototypes(np.arange(6)[:, None], shape=(2, 3))
    assert som.predict([[2]]).tolist() == [2]
    assert som.transform([[2], [np.nan]]).tolist() == [[0, 2], [-1, -1]]
    assert som.hits([[2], [np.nan]]).tolist() == [[0, 0, 1], [0, 0, 0]]


def test_topographic_error_counts_folds():
    som = SOM.from_prototypes([[0], [10], [1]], shape=(3,))
    assert som.topographic_error([[0.4], [9], [np.nan]]) == 0.5
    assert SOM.from_prototypes([[0], [10], [1]], shape=(3,), periodic=True).topographic_error([[0.4], [9]]) == 0


def test_one_column_one_row_and_identical_rows():
    assert np.isfinite(SOM((2, 2)).fit([[0], [1], [2]]).prototypes_).all()
    assert SOM((2, 2)).fit([[3, 4]]).quantization_error([[3, 4]]) == 0
    assert SOM().fit(np.full((50, 3), 0.1)).quantization_error([[0.1] * 3]) == 0


@pytest.mark.parametrize("constant", [0.1, 1.7e18])
def test_a_constant_column_stays_constant_and_changes_no_winner(constant, rng):
    X = rng.normal(size=(500, 2))
    padded = SOM((4, 5)).fit(np.column_stack([X, np.full(500, constant)]))
    assert (padded.prototypes_[:, 2] == constant).all()
    assert_array_equal(padded.labels_, SOM((4, 5)).fit(X).labels_)


@pytest.mark.parametrize("sigma", ["auto", 0, 1, (2, 0), (2, 0.5), [1], Exponential(2, 1), PowerLaw(2)])
def test_one_epoch_under_each_schedule(sigma):
    som = SOM((1, 2), sigma=sigma, epochs=1).fit([[0], [1]])
    assert ((som.prototypes_ >= 0) & (som.prototypes_ <= 1)).all()
    assert_array_equal(som.labels_, som.predict([[0], [1]]))


def test_missing_values():
    som = SOM.from_prototypes([[0, 0], [1, 10]], shape=(2,))
    assert som.predict([[np.nan, 9], [np.nan, np.nan]]).tolist() == [1, -1]
    assert som.impute([[np.nan, 9]], n_neighbors=1).tolist() == [[1, 9]]
    assert_allclose(som.impute([[np.nan, 9], [np.nan, np.nan]]), [[0.9, 9], [0.5, 5]])
    for method in (som.predict, som.impute, SOM().fit):
        with pytest.raises(DataError, match="Row 1, column 0"):
            method([[0, 0], [np.inf, 0]])
    with pytest.raises(DataError, match="Column 1"):
        SOM().fit([[0, np.nan], [1, np.nan]])


def test_cosine_imputation_keeps_the_rows_size():
    som = SOM.from_prototypes([[1, 2, 3], [3, 1, 0]], metric="cosine")
    assert_allclose(som.impute([[10, 20, np.nan]], n_neighbors=1), [[10, 20, 30]])


def test_every_method_uses_the_metric():
    som = SOM.from_prototypes([[3, 3], [0, 5]], shape=(2,), metric="manhattan")
    origin = [[0, 0]]
    assert (som.predict(origin)[0], som.transform(origin)[0, 0], som.hits(origin)[1]) == (1, 1, 1)
    assert (som.quantization_error(origin), som.representation_error(origin), som.score(origin)) == (5, 25, -5)
    assert som.u_matrix().tolist() == [5, 5]
    assert SOM.from_prototypes([[10], [1]], metric="chebyshev").quantization_error([[0]]) == 1


def test_a_cosine_map_ignores_the_rows_lengths(rng):
    X = rng.normal(size=(400, 5))
    stretched = SOM((4, 4), metric="cosine").fit(X * rng.uniform(0.1, 100, (400, 1)))
    assert_allclose(stretched.prototypes_, SOM((4, 4), metric="cosine").fit(X).prototypes_, atol=1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1e200, 0), (1e-200, 0), (1, 1e9)])
def test_the_map_does_not_depend_on_the_datas_magnitude(scale, offset, rng):
    X = rng.integers(1000, size=(300, 3)) / 64
    assert_array_equal(SOM().fit(X * scale + offset).labels_, SOM().fit(X).labels_)


def test_integers_do_not_overflow():
    assert SOM((1,)).fit(np.array([[255], [255], [0]], np.uint8)).prototypes_.tolist() == [[170]]


def test_one_seed_gives_one_map_on_any_number_of_threads(rng):
    X = np.cumsum(rng.normal(size=(60_000, 20)), axis=1).astype(np.float32)
    untouched, state = X.copy(), np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (SOM((16, 16), random_state=0, n_jobs=n_jobs).fit(X) for n_jobs in (1, 2))
    assert_array_equal(first.prototypes_, second.prototypes_)
    assert_array_equal(first.labels_, first.predict(X))
    assert_array_equal(X, untouched)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


CONTAINERS = {
    "lists": lambda X: X.tolist(),
    "uint8": lambda X: X.astype(np.uint8),
    "int64": lambda X: X.astype(np.int64),
    "big-endian": lambda X: X.astype(">f4"),
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
    "pandas": lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1]),
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "polars": pl.DataFrame,
    "arrow": lambda X: pa.table({f"x{j}": column for j, column in enumerate(X.T)}),
    "stream": lambda X: StreamSource(lambda: np.split(X, [0, 700, 701]), *X.shape),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_container_gives_the_same_map_block_by_block(container, rng, monkeypatch):
    X = (rng.poisson(0.7, size=(5000, 6)) * rng.integers(1, 20, size=(5000, 6))).astype(float)
    expected = SOM((4, 4), random_state=0).fit(X)
    monkeypatch.setattr(rows, "BLOCK_BYTES", 30_000)
    assert_allclose(SOM((4, 4), random_state=0).fit(CONTAINERS[container](X)).prototypes_, expected.prototypes_)


def test_a_large_column_major_array_is_read_correctly(rng):
    X = np.asfortranarray(rng.random((40_001, 31)))
    assert_array_equal(rows.Rows(X).block(0, len(X)), X)


def test_frames_are_matched_by_name_and_keep_their_index():
    frame = pd.DataFrame({"a": [0.0, 5, 10], "b": [0.0, 50, 100]}, index=[30, 10, 20])
    som = SOM((3,), sigma=0).fit(frame)
    assert_array_equal(som.predict(frame[["b", "a"]].assign(note="x")), som.labels_)
    pd.testing.assert_frame_equal(som.impute(frame.replace(50, np.nan)[["b", "a"]]), frame[["b", "a"]])
    with pytest.raises(DataError, match="'b'"):
        som.predict(frame[["a"]])
    with pytest.raises(DataError, match="'note'"):
        SOM().fit(frame.assign(note="x"))


@pytest.mark.parametrize(
    "setting",
    [
        {"shape": "big"},
        {"algorithm": "fast"},
        {"neighborhood": "square"},
        {"neighborhood": "mexican_hat"},
        {"sigma": -1},
        {"sigma": (1, -1)},
        {"learning_rate": 0.5},
        {"epochs": 0},
        {"subsample": 0.5},
        {"init": "random"},
        {"init": np.zeros((2, 2))},
        {"metric": "l2"},
        {"random_state": "seed"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting, rng):
    with pytest.raises(ParameterError, match=next(iter(setting))):
        SOM(**setting).fit(rng.random((20, 2)))


def test_pipeline_and_grid_search():
    pipeline = make_pipeline(StandardScaler(), SOM(random_state=0))
    search = GridSearchCV(pipeline, {"som__shape": [(1, 1), (4, 4)]}, cv=2).fit(interleaved_wines())
    assert search.best_params_ == {"som__shape": (4, 4)}


def interleaved_wines():
    X = load_wine().data
    return np.concatenate([X[::2], X[1::2]])


def test_verbose_shows_a_bar_on_standard_error(capsys, rng):
    SOM((2, 2), verbose=True).fit(rng.random((20, 2)))
    printed = capsys.readouterr()
    assert "100%" in printed.err
    assert printed.out == ""


def test_a_warning_from_fit_points_at_its_caller(rng):
    with pytest.warns(KohonetWarning, match="collapsed") as caught:
        SOM((3, 3), sigma=1e9, epochs=2).fit(rng.normal(size=(50, 2)))
    assert caught[0].filename == __file__
