"""What newer Pythons do otherwise: lazy imports, and workers that a fork server starts."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from kohonet import SOM, TableMap

PROGRAM = """
import numpy as np
{before}
import kohonet

X = np.random.default_rng(0).normal(size=(300, 4))
table = kohonet.TableMap(random_state=0).fit(X)
table.report(X)
kohonet.plot.u_matrix(table.som_)
online = kohonet.SOM((3, 3), algorithm="online", random_state=0).fit(X)
result = [table.labels_.tolist(), online.labels_.tolist()]
"""


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports came with Python 3.15")
@pytest.mark.parametrize("before", ["", "import numba; numba.config"], ids=["kohonet first", "Numba first"])
def test_lazy_imports_with_a_cold_cache_give_the_same_result(before, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    program, expected = PROGRAM.format(before=before), {}
    exec(program, expected)
    command = [sys.executable, "-X", "lazy_imports=all", "-c", f"{program}\nprint(result)"]
    run = subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, capture_output=True, text=True)
    assert run.stdout.strip() == str(expected["result"]), run.stderr


@pytest.mark.skipif("forkserver" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_a_fork_server_s_workers_fit_as_the_parent_does(rng):
    X = rng.normal(size=(3000, 4))
    models = [SOM((5, 5), random_state=0), TableMap(random_state=0)]
    expected = [model.fit_predict(X) for model in models]  # so the parent has threads and has used polars
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        found = [pool.submit(model.fit_predict, X).result(timeout=120) for model in models]
    np.testing.assert_array_equal(found, expected)
