import errno
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from kohonet import SOM, VectorQuantizer, load, save
from kohonet.errors import ModelFileError, ParameterError
from kohonet.schedules import Exponential
from kohonet.training import online, workload
from kohonet.training.conscience import DeSieno
from kohonet.training.sources import MemorySource, StreamSource

ONLINE = {"algorithm": "online", "epochs": 5}
MODELS = {
    "sampled": SOM((5, 6)),
    "every row": SOM((5, 6), subsample=None, epochs=4, metric="cosine"),
    "constant start": SOM((3, 3), init=0.0, epochs=4),
    "k-means": VectorQuantizer(7),
    "k-means, set epochs": VectorQuantizer(7, epochs=9),
    "online": SOM((4, 4), **ONLINE),
    "online, epochs across passes": SOM((4, 4), **ONLINE, steps_per_epoch=7001, metric="cosine"),
    "online, few steps": SOM((4, 4), **ONLINE, steps_per_epoch=50, neighborhood="triangle"),
    "online, in order": SOM((4, 4), **ONLINE, steps_per_epoch=6000, shuffle=False),
    "sleep": VectorQuantizer(7, **ONLINE, conscience="sleep", steps_per_epoch=900),
    "desieno": VectorQuantizer(7, **ONLINE, conscience=DeSieno(), steps_per_epoch=900),
}


class Killed(Exception):
    pass


def kill(model, epoch):
    raise Killed


def saved_bytes(model, folder):
    save(model, folder / "model.kohonet")
    return (folder / "model.kohonet").read_bytes()


def fit_with_a_kill_after_every_epoch(model, X, **fit_params):
    """The model at the end, and how many epochs were run."""
    for n_kills in range(100):
        try:
            return clone(model).fit(X, callback=kill, **fit_params), n_kills
        except Killed:
            pass
    pytest.fail("the fit does not advance")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.checkpoint"


@pytest.mark.parametrize("name", MODELS)
def test_a_broken_fit_ends_in_the_very_same_model(name, gappy, path, rng):
    model, weights = clone(MODELS[name]).set_params(random_state=3), rng.integers(0, 3, len(gappy))
    unbroken = clone(model).fit(gappy, sample_weight=weights)
    model.set_params(checkpoint=path)
    resumed, n_epochs = fit_with_a_kill_after_every_epoch(model, gappy, sample_weight=weights)
    assert n_epochs == len(unbroken.learning_curve_) > 1
    assert saved_bytes(resumed, path.parent) == saved_bytes(unbroken, path.parent)
    np.testing.assert_array_equal(resumed.labels_, unbroken.labels_)


@pytest.mark.parametrize("name", ["sampled", "every row", "k-means, set epochs"])
def test_a_pruned_search_resumes_with_its_sums_in_the_same_order(name, X, path, monkeypatch):
    monkeypatch.setattr(workload, "WORK_TO_PRUNE", 0)
    size = {"n_units": 150} if "k-means" in name else {"shape": (12, 12)}
    model, X = clone(MODELS[name]).set_params(random_state=0, **size), X / np.float64(3)
    unbroken = clone(model).fit(X)
    resumed, _ = fit_with_a_kill_after_every_epoch(model.set_params(checkpoint=path), X)
    assert saved_bytes(resumed, path.parent) == saved_bytes(unbroken, path.parent)


def test_online_training_in_float32_resumes_exactly(X, path, monkeypatch):
    monkeypatch.setattr(online, "SINGLE_PRECISION_WORK", 0)
    model = SOM((4, 4), **ONLINE, random_state=0)
    unbroken = clone(model).fit(X).prototypes_
    assert (unbroken == unbroken.astype(np.float32)).all()
    resumed, _ = fit_with_a_kill_after_every_epoch(model.set_params(checkpoint=path), X)
    np.testing.assert_array_equal(resumed.prototypes_, unbroken)


def test_a_fit_with_no_seed_resumes_with_the_one_that_it_drew(X, path):
    model = SOM((5, 6), checkpoint=path)
    with pytest.raises(Killed):
        clone(model).fit(X, callback=kill)
    first_epoch = path.read_bytes()
    once = clone(model).fit(X)
    path.write_bytes(first_epoch)
    np.testing.assert_array_equal(clone(model).fit(X).prototypes_, once.prototypes_)


def test_a_fit_may_resume_by_another_route(X, path):
    unbroken = SOM((5, 6), random_state=0).fit(X)
    with pytest.raises(Killed):
        SOM((5, 6), random_state=0, checkpoint=path).fit(X, callback=kill)
    stream, epochs = StreamSource(lambda: np.array_split(X, 7), *X.shape), []
    resumed = SOM((5, 6), random_state=0, checkpoint=str(path), n_jobs=1, verbose=False)
    resumed.fit(stream, callback=lambda model, epoch: epochs.append(epoch))
    assert epochs == list(range(1, len(unbroken.learning_curve_)))
    np.testing.assert_allclose(resumed.prototypes_, unbroken.prototypes_, atol=1e-10)


KILLED_WHILE_SAVING = """
import os, signal, sys
import numpy as np
from kohonet import SOM

def die_at_next_save(model, epoch):
    if epoch == 6:
        os.fsync = lambda file: (os.ftruncate(file, 100), os.kill(os.getpid(), signal.SIGKILL))

SOM((5, 6), random_state=0, checkpoint=sys.argv[2]).fit(np.load(sys.argv[1]), callback=die_at_next_save)
"""


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_process_killed_during_a_save_resumes_from_the_save_before(X, path):
    np.save(path.parent / "X.npy", X)
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, path.parent / "X.npy", path]).returncode == -9
    epochs = []
    resumed = SOM((5, 6), random_state=0, checkpoint=path).fit(X, callback=lambda model, epoch: epochs.append(epoch))
    assert epochs[0] == 7
    np.testing.assert_array_equal(resumed.prototypes_, SOM((5, 6), random_state=0).fit(X).prototypes_)


def test_a_full_disk_is_named_and_leaves_the_last_checkpoint_whole(X, path, monkeypatch):
    def fail(file):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(Killed):
        SOM((5, 6), checkpoint=path).fit(X, callback=kill)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(ModelFileError, match=r"checkpoint .*No space left"):
        SOM((5, 6), checkpoint=path).fit(X)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def nudged(X):
    X = X.copy()
    X[9876, 3] = np.nextafter(X[9876, 3], np.float32(99))
    return X


@pytest.mark.parametrize("change", [nudged, lambda X: X[::-1], lambda X: X[:-1], lambda X: X[:, :4], np.negative])
def test_other_data_is_refused(X, path, change):
    model = SOM((3, 3), epochs=2, checkpoint=path).fit(X)
    before = path.read_bytes()
    with pytest.raises(ModelFileError, match=r"differed in: data\."):
        model.fit(change(X))
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("shape", (3, 4), (4, 3)),
        ("epochs", 2, 3),
        ("random_state", 0, 1),
        ("metric", "euclidean", "manhattan"),
        ("algorithm", "batch", "online"),
        ("sigma", (2, 1), [2, 1]),
        ("sigma", Exponential(2, 1), Exponential(2, 0.5)),
        ("sigma", lambda step, n_steps: 2 - step, lambda step, n_steps: 3 - step),
        ("neighborhood", lambda d, sigma: np.exp(-d / sigma), lambda d, sigma: np.exp(-2 * d / sigma)),
        ("init", np.eye(9, 5), np.eye(9, 5, 1)),
    ],
)
def test_other_settings_are_refused_by_name(X, path, name, one, other):
    model = SOM((3, 3), epochs=2, checkpoint=path)
    model.set_params(**{name: one}).fit(X)
    clone(model).fit(X, callback=kill)  # the same settings: no epoch is left to run
    with pytest.raises(ModelFileError, match=rf"differed in: {name}\."):
        model.set_params(**{name: other}).fit(X)


def test_other_weights_and_other_models_are_refused(X, path):
    SOM((3, 3), epochs=2, checkpoint=path).fit(X)
    with pytest.raises(ModelFileError, match="sample_weight"):
        SOM((3, 3), epochs=2, checkpoint=path).fit(X, sample_weight=np.arange(len(X)))
    with pytest.raises(ModelFileError, match="kind of model"):
        VectorQuantizer(9, epochs=2, checkpoint=path).fit(X)


def test_a_file_that_is_no_checkpoint_is_never_overwritten(X, path):
    model = SOM((3, 3), epochs=2, checkpoint=path).fit(X)
    for content in (path.read_bytes()[:-30], b"a,b\n1,2\n", saved_bytes(model, path.parent)):
        path.write_bytes(content)
        with pytest.raises(ModelFileError, match="damaged or is not a checkpoint"):
            model.fit(X)
        assert path.read_bytes() == content


def test_a_path_that_cannot_be_written_is_refused_before_training(X, tmp_path):
    for path in (tmp_path, tmp_path / "absent" / "fit", True):
        with pytest.raises(ParameterError, match="checkpoint must"):
            SOM((3, 3), checkpoint=path).fit(X, callback=kill)


def test_a_model_file_does_not_name_the_checkpoint(X, path):
    save(SOM((3, 3), epochs=2, checkpoint=path).fit(X), path.parent / "model.kohonet")
    assert load(path.parent / "model.kohonet").checkpoint is None


@given(st.lists(st.integers(0, 40), max_size=5), st.integers(0, 119), st.integers(0, 119))
def test_the_checksum_follows_values_and_places_but_not_blocks_or_type(cuts, i, j):
    X = np.arange(120, dtype=np.float32).reshape(40, 3)
    X[3, 1] = np.nan
    whole = MemorySource(X).checksum()
    assert StreamSource(lambda: np.split(X.astype(float), sorted(cuts)), *X.shape).checksum() == whole
    X.flat[[i, j]] = X.flat[[j, i]]
    assert (MemorySource(X).checksum() == whole) == (i == j)
