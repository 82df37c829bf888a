"""The GPU's code against the Numba path and NumPy: on CPU tensors, and on a GPU too if there is one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone

from kohonet import SOM, TableMap, VectorQuantizer, load, save
from kohonet.errors import DataError, ParameterError
from kohonet.lattice import Lattice
from kohonet.neighborhoods import bubble, gaussian
from kohonet.training.sources import MemorySource, StreamSource, source_of

torch = pytest.importorskip("torch", reason="PyTorch is not installed; the gpu extra brings it")

from kohonet.training import tensor_search, tensor_source  # noqa: E402

METRICS = ["euclidean", "cosine", "manhattan", "chebyshev"]


@pytest.fixture(scope="module", params=["torch:cpu", *["cuda"] * torch.cuda.is_available()])
def device(request):
    return request.param


@pytest.fixture(scope="module", autouse=True)
def small_blocks():
    """So that a few thousand rows make several blocks, each of several sets of scores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # its idle threads spin, which starves tests that run beside these
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tensor_source, "BLOCK_VALUES", dict.fromkeys(("cpu", "cuda"), 25_000))
        patch.setattr(tensor_search, "SCORES", dict.fromkeys(("cpu", "cuda"), 50_000))
        yield
    torch.set_num_threads(threads)


def assert_same_search(X, prototypes, metric, device, k=2):
    found = source_of(X, device=device).nearest(prototypes, metric, k=k)
    expected = MemorySource(X).nearest(prototypes, metric, k=k)
    np.testing.assert_array_equal(found.units, expected.units)
    np.testing.assert_allclose(found.distances, expected.distances, rtol=1e-12, atol=1e-14 * (metric == "cosine"))


def near_ties(rng, n_columns=24):
    """Prototypes, and rows that are off the midpoint of two of them by amounts from 1e-9 to 1e-2."""
    prototypes = rng.normal(size=(30, n_columns))
    pairs = rng.integers(30, size=(2, 3000))
    noise = rng.normal(size=(3000, n_columns)) * 10 ** rng.uniform(-9, -2, (3000, 1))
    return prototypes[pairs].mean(axis=0) + noise, prototypes


AWKWARD = {
    "plain": lambda A: A,
    "float32": lambda A: A.astype(np.float32),
    "huge offset": lambda A: A + 1e9,
    "wild outlier": lambda A: np.vstack([A[:-1], np.full(A.shape[1], 1e30)]),
    "unlike scales": lambda A: A * np.geomspace(1e-8, 1e8, A.shape[1]),
    "tiny": lambda A: A * 1e-200,
    "vast": lambda A: A * 1e200,
    "ties and zeros": lambda A: np.round(A / 2),
}


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", AWKWARD)
def test_winners_are_exact_on_awkward_rows(device, metric, kind, rng):
    X, prototypes = map(AWKWARD[kind], near_ties(rng, 6))
    X[1500:][rng.random((1500, 6)) < 0.3] = np.nan
    assert_same_search(X, prototypes.astype(np.float64), metric, device)


@given(st.integers(1, 40), st.integers(1, 9), st.integers(1, 70), st.sampled_from(METRICS), st.integers(1, 9))
def test_winners_are_exact_for_any_shape(device, n_rows, n_units, n_columns, metric, k):
    rng = np.random.default_rng([n_rows, n_units, n_columns])
    X = np.where(rng.random((n_rows, n_columns)) < 0.02, np.nan, rng.normal(size=(n_rows, n_columns)))
    assert_same_search(X, rng.normal(size=(n_units, n_columns)), metric, device, min(k, n_units))


@pytest.mark.parametrize("metric", METRICS)
def test_the_device_itself_finds_the_winners_that_scipy_does(device, metric, rng, monkeypatch):
    monkeypatch.delattr(tensor_source, "nearest")  # no help from the CPU's search
    X, prototypes = near_ties(rng)
    expected = cdist(X, prototypes, metric.replace("manhattan", "cityblock")).argmin(axis=1)
    np.testing.assert_array_equal(source_of(X, device=device).labels(prototypes, metric), expected)


def test_winners_stay_exact_when_products_may_round_to_tf32(device, rng, monkeypatch):
    def rounded(tensor):
        return (tensor.view(torch.int32) & ~0x1FFF).view(torch.float32) if tensor.dtype == torch.float32 else tensor

    addmm = torch.addmm  # few processors round for real, so the test does it for them
    monkeypatch.setattr(torch, "addmm", lambda bias, a, b, **scale: addmm(bias, rounded(a), rounded(b), **scale))
    X, prototypes = near_ties(rng)
    with pytest.raises(AssertionError):
        assert_same_search(X, prototypes, "euclidean", device)
    torch.set_float32_matmul_precision("high")
    try:
        assert_same_search(X, prototypes, "euclidean", device)
    finally:
        torch.set_float32_matmul_precision("highest")


def test_winners_stay_exact_under_autocast(device, rng):
    with torch.autocast(device.removeprefix("torch:"), torch.bfloat16):
        assert_same_search(*near_ties(rng), "euclidean", device)


@pytest.mark.parametrize(
    "model",
    [
        SOM((5, 6)),
        SOM((6, 4), periodic=True, neighborhood="bubble", epochs=4, subsample=None),
        SOM((3, 3, 3), metric="cosine", epochs=4),
        SOM((20,), metric="manhattan", epochs=4, neighborhood=lambda d, sigma: np.exp(-d / sigma)),
        SOM((4, 4), metric="chebyshev", epochs=4, topology="rectangular"),
        VectorQuantizer(7, epochs=6),
    ],
    ids=["hexagonal", "torus", "cube", "chain", "rectangular", "k-means"],
)
@pytest.mark.parametrize("plain", [True, False], ids=["plain", "gaps and weights"])
def test_a_fit_gives_the_numba_model(device, model, plain, X, gappy, rng):
    X, weights = (X, None) if plain else (gappy, rng.integers(0, 4, len(X)) / 3)
    expected = clone(model).set_params(random_state=0).fit(X, sample_weight=weights)
    fitted = clone(expected).set_params(device=device).fit(X, sample_weight=weights)
    np.testing.assert_allclose(fitted.prototypes_, expected.prototypes_, rtol=0, atol=1e-10)
    np.testing.assert_allclose(fitted.learning_curve_, expected.learning_curve_, rtol=1e-3)
    np.testing.assert_array_equal(fitted.labels_, expected.labels_)


def test_no_epoch_falls_back_to_the_cpu(device, X, monkeypatch):
    monkeypatch.delattr(MemorySource, "_search")
    monkeypatch.delattr("kohonet.training.batch.smooth")
    for rows in (X, StreamSource(lambda: np.split(X, 3), *X.shape)):
        assert SOM((5, 6), device=device, random_state=0).fit(rows).quantization_error(X) < 2


@pytest.mark.parametrize("metric", METRICS)
def test_every_tensor_is_made_on_the_chosen_device(device, metric, gappy):
    model = SOM((4, 4), metric=metric, neighborhood="bubble", epochs=3, device=device, random_state=0)
    with torch.device("meta"):  # one that is made on the default device then holds no values, and cannot be mixed in
        fitted = clone(model).fit(gappy[:3000], sample_weight=2)
        error = fitted.quantization_error(gappy[:100])
    assert error == model.fit(gappy[:3000], sample_weight=2).quantization_error(gappy[:100])


def test_a_full_device_is_a_clear_error(device, X, monkeypatch):
    def fail(*args, **kwargs):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(torch, "addmm", fail)
    with pytest.raises(ParameterError, match="out of memory"):
        SOM((4, 4), device=device).fit(X)


def test_resident_and_streamed_rows_give_the_same_bits(device, gappy, monkeypatch):
    uploads, block = [], tensor_source.TensorSource._block
    monkeypatch.setattr(tensor_source.TensorSource, "_block", lambda *args: uploads.append(args[1]) or block(*args))
    model = SOM((5, 6), device=device, random_state=0)
    resident = clone(model).fit(gappy)
    assert uploads == [0, 5000, 10_000]
    monkeypatch.setattr(tensor_source, "_room", lambda place: 0)
    streamed = clone(model).fit(gappy)
    assert uploads.count(10_000) > 2
    np.testing.assert_array_equal(streamed.prototypes_, resident.prototypes_)


def test_dask_partitions_are_searched_on_the_device(device, X, monkeypatch):
    import dask.array as da

    expected = SOM((4, 4), epochs=3, random_state=0).fit(X)
    monkeypatch.delattr(MemorySource, "_search")
    fitted = clone(expected).set_params(device=device).fit(da.from_array(X, 5000))
    np.testing.assert_allclose(fitted.prototypes_, expected.prototypes_, rtol=0, atol=1e-10)
    np.testing.assert_array_equal(fitted.labels_.compute(), expected.labels_)


@pytest.mark.parametrize("lattice", [Lattice((6, 70)), Lattice((70, 3), "rectangular", True), Lattice((3, 4, 5))])
@pytest.mark.parametrize("neighborhood", [gaussian, bubble])
def test_smoothing_on_the_device_is_the_plain_formula(device, lattice, neighborhood, rng):
    values, units = rng.normal(size=(lattice.n_units, 3)), np.arange(lattice.n_units)
    expected = neighborhood(lattice.distance(units[:, None], units), 2.5) @ values
    np.testing.assert_allclose(
        tensor_source.smooth_on(device, values, lattice, neighborhood, 2.5), expected, atol=1e-12
    )


TENSORS = {
    "float32": lambda T: T,
    "with gradient": lambda T: T.double().requires_grad_(),
    "bfloat16": lambda T: T.bfloat16(),
    "integers": lambda T: T.long(),
    "column-major": lambda T: T.T.contiguous().T,
    "sparse": lambda T: T.to_sparse(),
}


@pytest.mark.parametrize("kind", TENSORS)
def test_tensors_are_accepted_and_left_as_they_were(device, kind, X, tmp_path):
    X = np.round(4 * X[:6000])
    tensor = TENSORS[kind](torch.tensor(X, device=device.removeprefix("torch:")))
    weights = torch.full((len(X),), 2, device=tensor.device)
    for where in ("cpu", device):
        model = SOM((3, 3), epochs=2, random_state=0, device=where, checkpoint=tmp_path / where.replace(":", ""))
        expected = clone(model).set_params(checkpoint=None).fit(X, sample_weight=2)
        np.testing.assert_array_equal(model.fit(tensor, sample_weight=weights).prototypes_, expected.prototypes_)
        np.testing.assert_array_equal(model.predict(tensor), expected.labels_)
        model.fit(X, sample_weight=2)  # its checkpoint takes these for the same rows
    np.testing.assert_array_equal(tensor.detach().to_dense().float().cpu(), X)


def test_a_tensor_of_prototypes_is_a_start_that_can_be_saved(device, X, tmp_path):
    start = torch.tensor(X[:4], device=device.removeprefix("torch:"), requires_grad=True)
    np.testing.assert_array_equal(SOM.from_prototypes(start).prototypes_, X[:4])
    save(SOM((4,), init=start, epochs=1, checkpoint=tmp_path / "fit").fit(X), tmp_path / "model.kohonet")
    np.testing.assert_array_equal(load(tmp_path / "model.kohonet").init, X[:4])


def test_a_saved_model_predicts_on_the_cpu(device, X, tmp_path):
    som = SOM((4, 4), epochs=3, device=device).fit(X)
    save(som, tmp_path / "model.kohonet")
    loaded = load(tmp_path / "model.kohonet")
    assert loaded.device == "cpu"
    np.testing.assert_array_equal(loaded.predict(X), som.labels_)


def test_bad_rows_are_named_as_on_the_cpu(device, X):
    som = SOM((3, 3), epochs=2, device=device).fit(X)
    assert som.predict(np.full((2, 5), np.nan)).tolist() == [-1, -1]
    with pytest.raises(DataError, match="Every value is missing"):
        clone(som).fit(np.full((20, 5), np.nan))
    with pytest.raises(DataError, match="table of numbers"):
        som.predict(torch.zeros(5))
    X[9000:, 2] = np.inf
    with pytest.raises(DataError, match="Row 9000, column 2"):
        som.predict(X)
    with pytest.raises(DataError, match="Row 9001, column 2"):
        source_of(X, device=device).subset(np.array([5, 9001]), None)


def test_an_absent_gpu_is_an_error(X, monkeypatch):
    som = SOM((3, 3), epochs=2).fit(X)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for method in (som.set_params(device="cuda").predict, som.fit, VectorQuantizer(device=torch.device("cuda")).fit):
        with pytest.raises(ParameterError, match="device is 'cuda', but PyTorch"):
            method(X)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with pytest.raises(ParameterError, match="last GPU is 'cuda:1'"):
        SOM(device="cuda:2").fit(X)


def test_a_table_map_passes_its_device_and_checkpoint_on(device, X, tmp_path):
    expected = TableMap((5, 6), n_clusters=3, random_state=0).fit(X[:3000])
    model = clone(expected).set_params(device=device, checkpoint=tmp_path / "fit").fit(X[:3000])
    assert model.som_.device == device
    assert (tmp_path / "fit").exists()
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    tensor = torch.tensor(X[:3000], device=device.removeprefix("torch:"), requires_grad=True)  # NumPy refuses it
    np.testing.assert_array_equal(clone(model).fit(tensor).predict(tensor), expected.labels_)
