"""Awkward input, for every estimator that the package exports: the right result or a refusal that names the cause."""

import copy
import inspect
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

import kohonet
from kohonet import SOM, Hebbian, RecurrentNetwork, TableMap, VectorQuantizer
from kohonet.errors import DataError, KohonetError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::kohonet.errors.KohonetWarning")

EXPORTS = [getattr(kohonet, name) for name in kohonet.__all__]
ESTIMATORS = [
    *(each() for each in EXPORTS if inspect.isclass(each) and issubclass(each, BaseEstimator)),
    SOM(algorithm="online"),
    VectorQuantizer(algorithm="online", conscience="frequency"),
    kohonet.GLVQ(relevance="matrix"),
    kohonet.RBFRegressor(refine=3),
    RecurrentNetwork(architecture="elman"),
]
NAMES = ["width", "height", "depth"]


def those(condition):
    return pytest.mark.parametrize("model", list(filter(condition, ESTIMATORS)), ids=repr, indirect=True)


@pytest.fixture(params=ESTIMATORS, ids=repr)
def model(request):
    quick = {"epochs": 100} if isinstance(request.param, RecurrentNetwork) else {}
    return clone(request.param).set_params(random_state=0, **quick)


@pytest.fixture
def y(rng):
    return rng.permutation(np.arange(120) % 2)


@pytest.fixture
def X(rng, y):
    """Two groups of rows that lie far apart in every column, within the range of uint8."""
    return np.where(y[:, None], 220, 40) + rng.normal(0, 4, size=(len(y), 3))


def takes_gaps(model):
    return get_tags(model).input_tags.allow_nan


def answers(model, X):
    return np.asarray(model.predict(X) if hasattr(model, "predict") else model.transform(X)[:, 0])


def refit(model, X, y):
    return answers(clone(model).fit(X, y), X)


def assert_tells_apart(model, found, y):
    """Whatever kind of answer the model gives, it separates the two groups."""
    if is_classifier(model):
        assert_array_equal(found, y)
    elif is_regressor(model):
        assert_allclose(found, y, atol=0.25)
    elif isinstance(model, TableMap):
        assert adjusted_rand_score(y, found) == 1
    elif isinstance(model, Hebbian):
        assert abs(np.corrcoef(found / np.abs(found).max(), y)[0, 1]) > 0.99
    else:
        assert found.min() >= 0
        assert not set(found[y == 0]) & set(found[y == 1])


def assert_learns(model, X, y):
    assert_tells_apart(model, refit(model, X, y), y)


def assert_learns_one_point(model, X):
    if isinstance(model, TableMap):
        with pytest.raises(DataError, match=r"only one row|constant"):
            model.fit(X)
        return
    found = refit(model, X, np.full(len(X), 7))
    if isinstance(model, SOM | VectorQuantizer):
        assert model.fit(X).quantization_error(X) == 0
    else:
        assert_allclose(found, 7 if is_classifier(model) or is_regressor(model) else 0, atol=1e-9)


def test_a_nan_cell(model, X, y):
    X[5, 1] = np.nan
    if takes_gaps(model):
        assert_learns(model, X, y)
    else:
        with pytest.raises(DataError, match=r"Row 5, column 1 .* is NaN"):
            model.fit(X, y)


def test_an_all_nan_row(model, X, y):
    X[0] = np.nan
    if not takes_gaps(model):
        with pytest.raises(DataError, match=r"Row 0, column 0 .* is NaN"):
            model.fit(X, y)
        return
    found = refit(model, X, y)
    assert_tells_apart(model, found[1:], y[1:])
    if is_classifier(model):
        assert found[0] in y
    else:
        assert found[0] == pytest.approx(y[1:].mean() if is_regressor(model) else -1)


def test_an_infinite_cell(model, X, y):
    spoilt = X.copy()
    spoilt[5, 1] = -np.inf
    with pytest.raises(DataError, match="infinite") as in_training:
        model.fit(spoilt, y)
    with pytest.raises(DataError, match="infinite") as in_use:
        answers(model.fit(X, y), spoilt)
    for error in (in_training, in_use):
        assert error.match(r"[Rr]ow [56]\b")
        assert error.match(r"[Cc]olumn '?x?1\b")


def test_no_rows(model, X, y):
    with pytest.raises(DataError, match="row"):
        model.fit(X[:0], y[:0])


def test_one_row(model, X):
    assert_learns_one_point(model, X[:1])


def test_all_rows_identical(model, X):
    assert_learns_one_point(model, X[[0] * 30])


def test_one_column(model, X, y):
    assert_learns(model, X[:, :1], y)


def test_a_constant_column(model, X, y):
    X[:, 1] = 0.1
    assert_learns(model, X, y)


@those(lambda each: {"shape", "n_units", "prototypes_per_class"} & set(each.get_params()))
def test_more_units_than_rows(model, X, y):
    sizes = {"shape": (4, 5), "n_units": 12, "prototypes_per_class": 12, "n_clusters": 2}
    model.set_params(**{name: size for name, size in sizes.items() if name in model.get_params()})
    few = np.argsort(y, kind="stable")[[0, -1, 1, -2, -3, 2, 3, -4]]
    assert_learns(model, X[few], y[few])


def test_uint8(model, X, y):
    small = X.astype(np.uint8)
    assert_learns(model, small, y)
    assert_allclose(refit(model, small, y), refit(model, small.astype(np.float32), y))


def test_float32_with_a_large_offset(model, X, y):
    assert_learns(model, (X / 32 + 1e6).astype(np.float32), y)


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_extreme_magnitudes(model, X, y, unit):
    assert_learns(model, X * unit, y)


def test_frames_arrays_and_lists_give_one_model(model, X, y, rng):
    index = rng.permutation(len(X)) * 10
    frame, expected = pd.DataFrame(X, index, NAMES), refit(model, X, y)
    assert_array_equal(refit(model, frame, pd.Series(y, index)), expected)
    assert_array_equal(refit(model, pl.DataFrame(X, NAMES), pl.Series(y)), expected)
    assert_array_equal(refit(model, X.tolist(), y.tolist()), expected)
    assert_array_equal(refit(model, np.asfortranarray(X), y), expected)


@those(lambda each: hasattr(each, "transform") or hasattr(each, "annotate"))
def test_a_frame_keeps_its_index(model, X, y, rng):
    frame = pd.DataFrame(X, rng.permutation(len(X)) * 10, NAMES)
    model.fit(frame, y)
    result = (
        model.annotate(frame) if isinstance(model, TableMap) else model.set_output(transform="pandas").transform(frame)
    )
    assert_array_equal(result.index, frame.index)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_columns_are_matched_by_name(model, X, y, library):
    frame = library.DataFrame(dict(zip(NAMES, (X * [1, -1, 0.3]).T, strict=True)))
    model.fit(frame, y)
    assert_array_equal(answers(model, frame[NAMES[::-1]]), answers(model, frame))
    with pytest.raises(DataError, match="depth"):
        answers(model, frame[NAMES[:2]])


@those(lambda each: not isinstance(each, RecurrentNetwork))
def test_a_row_alone_gets_the_same_answer(model, X, y):
    model.fit(X, y)
    assert_allclose([answers(model, X[[row]])[0] for row in range(10)], answers(model, X)[:10], atol=1e-9)


def test_a_text_column(model, X, y):
    frame = pd.DataFrame(X, columns=NAMES).assign(colour=np.where(y, "red", "blue"))
    if isinstance(model, TableMap):
        assert_learns(model, frame, y)
    else:
        with pytest.raises(DataError, match="'colour'"):
            model.fit(frame, y)


@those(lambda each: "n_jobs" in each.get_params())
def test_one_seed_gives_one_model_on_any_threads(model, rng):
    X = rng.normal(size=(20_000, 24))
    if "refine" in model.get_params():
        model.set_params(n_units=120)
    outcomes = []
    for n_jobs in (1, 2):
        fitted = clone(model).set_params(n_jobs=n_jobs).fit(X, 1 * (X[:, 0] * X[:, 1] > 0))
        outcomes.append((answers(fitted, X), getattr(fitted, "som_", fitted)))
    (first, one), (second, two) = outcomes
    assert_array_equal(first, second)
    if hasattr(one, "prototypes_"):
        assert_array_equal(one.prototypes_, two.prototypes_)


def test_the_global_generator_and_the_input_are_left_alone(model, X, y):
    legacy = np.random.mtrand._rand
    X.flags.writeable = y.flags.writeable = False
    first = refit(model, X, y)
    legacy.random(10)
    state = pickle.dumps(legacy)
    assert_array_equal(refit(model, X, y), first)
    refit(model.set_params(random_state=None), X, y)
    assert pickle.dumps(legacy) == state


def test_copies_and_saved_models_answer_alike(model, X, y, tmp_path):
    kohonet.save(model.fit(X, y), tmp_path / "model.kohonet")
    for twin in (kohonet.load(tmp_path / "model.kohonet"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_array_equal(answers(twin, X + 1), answers(model, X + 1))


def test_classifiers_load_in_a_new_process(tmp_path):
    classifiers = [clone(each).fit([[0], [100]], ["a", "b"]) for each in ESTIMATORS if is_classifier(each)]
    paths = [tmp_path / f"{number}.kohonet" for number in range(len(classifiers))]
    for classifier, path in zip(classifiers, paths, strict=True):
        kohonet.save(classifier, path)
    script = "import sys, kohonet\nfor path in sys.argv[1:]: print(*kohonet.load(path).predict([[1], [99]]))"
    output = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True).stdout
    assert output.splitlines() == ["a b"] * len(paths)


@those(is_classifier)
def test_a_scaled_classifier_survives_pickling(model):
    pipeline = make_pipeline(StandardScaler(), model).fit([[0], [100]], ["a", "b"])
    assert pickle.loads(pickle.dumps(pipeline)).predict([[1], [99]]).tolist() == ["a", "b"]


@those(is_classifier)
@pytest.mark.parametrize("dtype", [np.int32, np.uint8, np.float32, str, object, bool])
def test_class_labels_keep_their_type(model, dtype, tmp_path):
    X, y = [[0], [1], [10], [11]], np.array({object: ["7", "42"], bool: [0, 1]}.get(dtype, [7, 42]), dtype).repeat(2)
    kohonet.save(model.fit(X, y), tmp_path / "model.kohonet")
    for found in (model.predict(X), kohonet.load(tmp_path / "model.kohonet").predict(X)):
        assert_array_equal(found, y, strict=True)


@those(lambda each: isinstance(each, SOM | VectorQuantizer | kohonet.LVQ))
def test_integers_do_not_wrap_around(model):
    sizes = {"shape": (1,), "n_units": 1, "prototypes_per_class": 1}
    model.set_params(**{name: size for name, size in sizes.items() if name in model.get_params()})
    model.fit(np.array([[255], [255], [0]], np.uint8), [0, 0, 0])
    is_batch = getattr(model, "algorithm", "online") == "batch"
    assert model.prototypes_.item() == pytest.approx(170, abs=1e-9 if is_batch else 15)


@those(lambda each: isinstance(each, SOM | VectorQuantizer | TableMap))
def test_labels_are_not_stale_after_one_epoch(model, X):
    assert_array_equal(model.set_params(epochs=1).fit(X).labels_, model.predict(X))


def test_a_refused_fit_leaves_the_last_model_whole(model, X, y):
    expected = answers(model.fit(X, y), X)
    with pytest.raises(DataError):
        model.fit(np.column_stack([X, np.where(y, np.inf, X[:, 0])]), y)
    assert_array_equal(answers(model, X), expected)


def test_several_threads_can_fit_and_predict_at_once(model, X, y):
    expected = answers(model.fit(X, y), X)
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(refit, model, X, y) for _ in range(2)] + [pool.submit(answers, model, X) for _ in range(6)]
    for job in jobs:
        assert_array_equal(job.result(), expected)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit_and_predict(model, X, y):
    expected = refit(model, X, y)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        job = pool.apply_async(refit, (model, X, y))
        job.wait(timeout=20)
        assert job.ready(), "the child hangs"
    if isinstance(model, TableMap) and not job.successful():  # polars' threads do not survive a fork
        with pytest.raises(KohonetError, match="spawn"):
            job.get()
    else:
        assert_array_equal(job.get(), expected)
