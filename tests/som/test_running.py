"""Fits beside other threads and processes, interrupted, and short of memory or of a place to cache."""

import multiprocessing
import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from kohonet import SOM
from kohonet.kernels import search as kernels
from kohonet.training import search, workload
from kohonet.training.threads import run_parts


def fit_and_predict(seed):
    X = np.random.default_rng(seed).normal(size=(30_000, 12))
    som = SOM((10, 10), random_state=seed, n_jobs=2).fit(X)
    return np.append(som.prototypes_, som.predict(X))


def test_fits_from_several_threads_at_once_agree_with_fits_in_turn():
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(fit_and_predict, range(4))), [fit_and_predict(seed) for seed in range(4)])


@pytest.mark.skipif(sys.platform != "linux", reason="forking is for Linux")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_fit():
    expected = fit_and_predict(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit_and_predict, [0]).get(timeout=120), expected)


def test_parts_come_back_in_order_and_the_first_error_is_raised():
    assert run_parts(lambda part: part * 2, range(50), n_jobs=4) == list(range(0, 100, 2))
    with pytest.raises(ValueError, match="'b'"):
        run_parts(float, ["1", "b", "c", "d"], n_jobs=4)


def test_ctrl_c_stops_every_thread_after_one_short_call(rng, monkeypatch):
    X, prototypes, compiled, calls = rng.normal(size=(200_000, 20)), rng.normal(size=(400, 20)), kernels.search, []

    def interrupting(*arguments):
        calls.append(len(arguments[2]))
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        return compiled(*arguments)

    search.winners(X[:1000], prototypes)
    monkeypatch.setattr(workload, "WORK_PER_CALL", 1e6)
    monkeypatch.setattr(kernels, "search", interrupting)
    with pytest.raises(KeyboardInterrupt):
        search.winners(X, prototypes, n_jobs=2)
    assert 0 < max(calls) <= 128
    assert sum(calls) < len(X) / 2


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_no_distance_matrix_is_stored(rng):
    X, som = rng.random((200_000, 2)), SOM((50, 50), random_state=0)
    som.fit(X[:20_000])
    for method in som.fit, som.predict, som.quantization_error, som.topographic_error:
        assert peak_bytes(lambda method=method: method(X)) < 40e6


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_input_is_never_converted_whole(container, rng):
    X = container((rng.integers(200, size=(80_000, 1000), dtype=np.uint8) == 0).view(np.uint8))
    som = SOM((4, 4), epochs=2, n_jobs=2, random_state=0).fit(X[:1000])
    assert peak_bytes(lambda: som.fit(X)) < 80_000 * 1000 * 4 / 3


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    script = "from kohonet import SOM; print(SOM.from_prototypes([[0], [3], [9]]).u_matrix().tolist())"
    (tmp_path / "file").touch()
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": f"{tmp_path}/file/cache"}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | nowhere).strip() == b"[3.0, 4.5, 6.0]"
    )
