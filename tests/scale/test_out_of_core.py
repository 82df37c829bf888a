import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone

from kohonet import SOM, VectorQuantizer
from kohonet.errors import DataError
from kohonet.training import rows
from kohonet.training.sources import StreamSource
from kohonet.training.twins import equalize_twins

MODELS = [SOM((5, 6), random_state=0), VectorQuantizer(7, random_state=0)]


@pytest.mark.parametrize("model", [*MODELS, SOM((5, 6), algorithm="online", random_state=0)], ids=str)
def test_a_memory_map_gives_the_model_that_an_array_does(model, gappy, tmp_path):
    np.save(tmp_path / "X.npy", gappy)
    mapped, in_memory = clone(model).fit(np.load(tmp_path / "X.npy", mmap_mode="r")), clone(model).fit(gappy)
    np.testing.assert_array_equal(mapped.prototypes_, in_memory.prototypes_)
    np.testing.assert_array_equal(mapped.labels_, in_memory.labels_)


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize(("dtype", "order"), [("float32", "C"), ("int32", "C"), ("float32", "F")])
def test_a_memory_map_is_never_copied_whole(model, dtype, order, tmp_path, rng, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_BYTES", 1 << 18)
    X = np.memmap(tmp_path / "X", dtype, "w+", shape=(400_000, 32), order=order)
    X[:] = rng.integers(100, size=X.shape, dtype=np.int8)
    model = clone(model).set_params(epochs=2, subsample=None, init="sample", n_jobs=2)
    model.fit(X[:20_000])  # loads the kernels
    tracemalloc.start()
    try:
        model.fit(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_stream_gives_the_model_that_an_array_does(model, gappy):
    stream = StreamSource(lambda: np.split(gappy, [0, 1, 5000, 5000]), *gappy.shape)
    np.testing.assert_allclose(clone(model).fit(stream).prototypes_, clone(model).fit(gappy).prototypes_, atol=1e-10)


@pytest.mark.parametrize("n_rows", [11_000, 13_000])
def test_a_stream_of_another_length_than_stated_is_refused(X, n_rows):
    with pytest.raises(DataError, match="Did the data change"):
        SOM((3, 3)).fit(StreamSource(lambda: np.split(X, 4), n_rows, X.shape[1]))


@pytest.mark.parametrize("neighborhood", ["bubble", "cut_gaussian"])
def test_units_that_reach_the_same_rows_tie_whatever_the_order_of_the_sums(neighborhood, rng):
    X = rng.normal(size=(5, 8))[rng.integers(5, size=3000)] + rng.normal(scale=0.01, size=(3000, 8))
    model = SOM((12, 15), neighborhood=neighborhood, epochs=8, subsample=None, random_state=0)
    streamed = clone(model).fit(StreamSource(lambda: np.split(X, 5), *X.shape))
    np.testing.assert_allclose(streamed.prototypes_, model.fit(X).prototypes_, rtol=0, atol=1e-10)


def test_only_prototypes_within_rounding_are_twins():
    prototypes = np.array([[3 + 4e-16, 1e9, 0], [1, 1e9, 0], [3, 1e9, 0], [3, 1e9 + 1e-5, 0], [3 + 1e-9, 1e9, 0]])
    np.testing.assert_array_equal(equalize_twins(prototypes, prototypes[1]), prototypes[[0, 1, 0, 3, 4]])
