import os
import socket
import subprocess
import sys
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, get_client, wait
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from kohonet import SOM, VectorQuantizer, load, save
from kohonet.errors import DataError, ParameterError
from kohonet.training import cluster
from kohonet.training.dask_graphs import FAN_IN
from kohonet.training.dask_source import DaskSource

UNEVEN = (0, 1, 5000, 0, 17, 3000, 982, 500, 500, 500, 500, 500, 500, 0)
NAMES = list("abcde")


def assert_same_model(model, reference):
    np.testing.assert_allclose(model.prototypes_, reference.prototypes_, rtol=0, atol=1e-10)
    np.testing.assert_allclose(model.learning_curve_, reference.learning_curve_, rtol=1e-3)


@pytest.fixture(scope="module")
def workers():
    with cluster.local_cluster(2) as local, Client(local, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(workers):
    with dask.config.set(scheduler=workers), workers.as_current():
        yield workers


@pytest.fixture
def frame(gappy):
    return pd.DataFrame(gappy, columns=NAMES, index=np.arange(len(gappy)) * 2)


@pytest.mark.parametrize(
    "model",
    [SOM((5, 6), subsample=None, epochs=5), SOM(), SOM((4, 4), metric="cosine"), VectorQuantizer(7, epochs=6)],
    ids=str,
)
def test_workers_give_the_in_memory_model_with_uneven_and_empty_partitions(client, gappy, model):
    model = clone(model).set_params(random_state=0)
    on_workers, in_memory = clone(model).fit(da.from_array(gappy, (UNEVEN, (2, 3))).persist()), model.fit(gappy)
    assert_same_model(on_workers, in_memory)
    np.testing.assert_array_equal(on_workers.labels_.compute(), in_memory.labels_)


def test_a_frame_trains_and_is_matched_by_name(client, frame):
    lazy = dd.from_pandas(frame, npartitions=5).query("index < 4000 or index > 15000")  # empties two partitions
    frame = lazy.compute()
    som, reference = SOM((4, 4), random_state=0).fit(lazy), SOM((4, 4), random_state=0).fit(frame)
    assert_same_model(som, reference)
    assert list(som.feature_names_in_) == NAMES
    units = som.predict(lazy[NAMES[::-1]].assign(note="text"))
    assert isinstance(units, dd.Series)
    pd.testing.assert_series_equal(units.compute(), pd.Series(reference.labels_, frame.index, name="unit"))
    with pytest.raises(DataError, match="lacks: 'e'"):
        som.predict(lazy[NAMES[:4]])


def test_streams_are_read_on_the_workers(client, X, tmp_path):
    caller = os.getpid()

    def read(path):
        assert os.getpid() != caller
        yield from np.array_split(np.load(path), 3)

    paths = [tmp_path / f"{number}.npy" for number in range(4)]
    for path, part in zip(paths, np.split(X, [10, 10, 7000]), strict=True):
        np.save(path, part)
    source = DaskSource.of_streams([partial(read, path) for path in paths], X.shape[1], [10, 0, 6990, 5000])
    assert_same_model(SOM((4, 4), random_state=0).fit(source), SOM((4, 4), random_state=0).fit(X))


def test_no_partition_comes_to_the_caller(client):
    addresses = set(client.nthreads())

    def sent(dask_worker):
        log = dask_worker.transfer_outgoing_log
        return sum(transfer["total"] for transfer in log if transfer["who"] not in addresses)

    X = da.random.default_rng(0).random((160_000, 16), chunks=(20_000, 16)).persist()
    wait(X)
    before = sum(client.run(sent).values())
    SOM((4, 4), epochs=3, subsample=None).fit(X)
    assert 0 < sum(client.run(sent).values()) - before < X.blocks[0].nbytes / 10


def test_an_infinite_value_is_named_by_its_row_in_the_whole(client, X):
    X[9000, 2] = np.inf
    with pytest.raises(DataError, match="Row 9000, column 2"):
        SOM((3, 3), subsample=None).fit(da.from_array(X, (UNEVEN, 5)))


def test_the_local_cluster_listens_on_loopback_only(client):
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.http_server.port) != 8787


def test_connect_sends_work_to_the_given_scheduler(workers):
    with cluster.connect(workers.scheduler.address):
        assert get_client() is not workers
        assert dask.delayed(os.getpid)().compute() in workers.run(os.getpid).values()
    assert dask.delayed(os.getpid)().compute() == os.getpid()


def test_a_scheduler_that_does_not_answer_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ParameterError, match="Cannot reach a Dask scheduler"), cluster.connect(address):
            pass


def test_a_worker_killed_in_mid_pass_changes_nothing(client, X, tmp_path):
    armed = tmp_path / "armed"

    def die_if_armed(block, block_id=None):
        if block_id == (2, 0) and armed.exists():
            armed.unlink()
            psutil.Process().kill()
        return block

    def arm(model, epoch):
        if epoch == 1:
            armed.touch()

    rows = da.from_array(X, (UNEVEN, 5)).persist().map_blocks(die_if_armed, dtype=X.dtype)
    model, before = SOM((5, 6), subsample=None, epochs=5, random_state=0), set(client.run(os.getpid).values())
    survivor = clone(model).fit(rows, callback=arm)
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    np.testing.assert_array_equal(survivor.prototypes_, clone(model).fit(rows).prototypes_)
    assert_same_model(survivor, model.fit(X))


# The rest run on Dask's default scheduler, in this process.


@given(st.lists(st.integers(0, 6), min_size=1, max_size=80).filter(any))
def test_sums_are_those_of_numpy_for_any_partitioning(lengths):
    rng = np.random.default_rng(len(lengths))
    X, prototypes = rng.normal(size=(sum(lengths), 3)), rng.normal(size=(4, 3))
    totals = DaskSource.of(da.from_array(X, (tuple(lengths), 3))).totals(prototypes, "euclidean")
    wins = np.eye(4)[np.linalg.norm(X[:, None] - prototypes, axis=2).argmin(axis=1)]
    np.testing.assert_array_equal(totals.hits, wins.sum(axis=0))
    np.testing.assert_allclose(totals.sums, wins.T @ (X - totals.origin), atol=1e-12)


def test_sums_are_added_as_a_tree(X):
    widths = []

    def scheduler(graph, keys, **_):
        widths.extend(len(getattr(task, "dependencies", ())) for task in graph.__dask_graph__().values())
        return dask.get(graph, keys)

    with dask.config.set(scheduler=scheduler):
        assert DaskSource.of(da.from_array(X, (60, 5))).totals(X[:3].astype(float), "euclidean").hits.sum() == len(X)
    assert max(widths) == FAN_IN


def test_each_pass_starts_from_the_last_one_s_winners(X):
    source, prototypes = DaskSource.of(da.from_array(X, (UNEVEN, 5))), X[:9].astype(float)
    source.totals(prototypes, "euclidean")
    hinted = np.concatenate(source.fold(lambda piece: [piece.hints.winners]))
    np.testing.assert_array_equal(hinted, np.linalg.norm(X[:, None] - prototypes, axis=2).argmin(axis=1))


def test_predict_reads_nothing_until_it_is_computed(X):
    reads = []

    def read(block):
        reads.append(len(block))
        return block

    som = SOM((4, 4), random_state=0).fit(X)
    expected = som.labels_
    units = som.predict(da.from_array(X, (UNEVEN, 5)).map_blocks(read, meta=X[:0]))
    assert (units.shape, units.dtype, reads) == ((len(X),), np.int32, [])
    som.fit(X[:100])  # what was asked for is the earlier map's answer
    np.testing.assert_array_equal(units.compute(), expected)


def test_chunks_of_unknown_length_are_counted(X):
    rows = da.from_array(X, (1000, 2))
    som = SOM((4, 4), random_state=0).fit(rows[rows[:, 0] > 0])
    reference = SOM((4, 4), random_state=0).fit(X[X[:, 0] > 0])
    assert_same_model(som, reference)
    np.testing.assert_array_equal(som.labels_.compute(), reference.labels_)


@pytest.mark.parametrize("model", [SOM((4, 4), random_state=0), VectorQuantizer(7, random_state=0)], ids=str)
def test_weights_count_as_in_memory(X, model, rng):
    weights = rng.random(len(X)) * 1e-6 * (np.arange(len(X)) > 5001)  # some partitions have no weight at all
    weighted = clone(model).fit(da.from_array(X, (UNEVEN, 5)), sample_weight=da.from_array(weights, 999))
    assert_same_model(weighted, clone(model).fit(X, sample_weight=weights))


def test_other_methods_answer_as_for_an_array(X, tmp_path):
    rows = da.from_array(X, (UNEVEN, 5))
    som, quantizer = SOM((4, 4), epochs=3).fit(rows), VectorQuantizer(5, epochs=3).fit(rows)
    for method in (som.transform, som.hits, som.score, som.topographic_error, quantizer.encode, quantizer.one_hot):
        np.testing.assert_array_equal(method(rows), method(X))
    save(som, tmp_path / "model.kohonet")
    np.testing.assert_array_equal(load(tmp_path / "model.kohonet").predict(X), som.labels_)


def test_methods_that_need_the_rows_bring_a_frame_into_memory(frame):
    lazy, som = dd.from_pandas(frame, npartitions=3), SOM((4, 4), random_state=0)
    assert_same_model(clone(som).partial_fit(lazy), som.partial_fit(frame))
    pd.testing.assert_frame_equal(som.impute(lazy), som.impute(frame))


def test_a_checkpoint_knows_the_same_rows_in_other_partitions(X, tmp_path):
    som = SOM((4, 4), epochs=3, checkpoint=tmp_path / "fit")
    np.testing.assert_array_equal(clone(som).fit(da.from_array(X, (UNEVEN, 5))).prototypes_, som.fit(X).prototypes_)


def test_input_that_cannot_be_used_is_named(X, frame):
    rows = da.from_array(X, 5000)
    with pytest.raises(DataError, match="rows by a known number of columns"):
        SOM().fit(rows[:, 0])
    with pytest.raises(DataError, match="got a Series"):
        SOM().fit(dd.from_pandas(frame["a"], npartitions=2))
    with pytest.raises(DataError, match="at least one row"):
        SOM().fit(rows[rows[:, 0] > 1e9])
    with pytest.raises(DataError, match="Column 'note'"):
        SOM().fit(dd.from_pandas(frame.assign(note="text"), npartitions=2))
    with pytest.raises(DataError, match="named by text and some are not"):
        SOM().fit(frame.rename(columns={"a": 0}))
    with pytest.raises(DataError, match="algorithm='batch'"):
        SOM(algorithm="online").fit(rows)
    with pytest.raises(DataError, match="expecting 5 features"):
        SOM((2, 2)).fit(X).predict(rows[:, :4])


def test_a_plain_fit_imports_neither_dask_nor_torch():
    code = "import sys, kohonet; kohonet.SOM((2,)).fit([[0], [1]]).predict([[1]]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"dask", "distributed", "torch"} & set(modules)
