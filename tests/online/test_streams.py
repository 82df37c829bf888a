import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from kohonet import SOM, VectorQuantizer, load, save
from kohonet.errors import DataError, KohonetWarning, ParameterError
from kohonet.schedules import Exponential, PowerLaw
from kohonet.training.conscience import DeSieno, Sleep

# A constant start makes ties, so these depend on the random generator too.
MODELS = [
    SOM((4, 5), init=0.5, random_state=0),
    SOM((12,), init=0.5, neighborhood="triangle", sigma=(3, 1), learning_rate=Exponential(0.5, 0.1), random_state=0),
    SOM((3, 3), init=0.5, metric="cosine", learning_rate=[0.5, 0.2, 0.1], steps_per_epoch=70, random_state=0),
    *[
        VectorQuantizer(9, algorithm="online", init=0.5, conscience=conscience, random_state=0)
        for conscience in (None, "sleep", "potential", "frequency", "desieno", Sleep(3, 5), DeSieno(0.01, 10))
    ],
]


@pytest.mark.parametrize("model", MODELS)
def test_schedules_do_not_restart_after_saving_and_loading(model, rng, tmp_path):
    X = rng.random((300, 3))
    whole = clone(model).partial_fit(X)
    save(clone(model).partial_fit(X[:3]).partial_fit(X[3:150]), tmp_path / "half.kohonet")
    resumed = pickle.loads(pickle.dumps(load(tmp_path / "half.kohonet"))).partial_fit(X[150:])
    assert_array_equal(resumed.prototypes_, whole.prototypes_)
    assert_array_equal(resumed.labels_, whole.predict(X[150:]))


@given(model=st.sampled_from(MODELS), cuts=st.sets(st.integers(1, 99), max_size=8), single=st.booleans())
def test_it_does_not_matter_where_a_stream_is_cut(model, cuts, single):
    X = np.random.default_rng(0).random((100, 3), np.float32 if single else np.float64)
    X[::7, 1] = np.nan
    whole, pieces = clone(model), clone(model)
    answers = [pieces.answer_and_learn(piece) for piece in np.split(X, sorted(cuts))]
    assert_array_equal(np.concatenate(answers), whole.answer_and_learn(X))
    assert_array_equal(pieces.prototypes_, whole.prototypes_)


def test_the_default_schedule_orders_a_map_and_never_stops_learning(rng):
    som, X = SOM((8, 8), init="uniform", random_state=0), rng.random((40_000, 2))
    for block in np.split(X, 100):
        som.partial_fit(block)
    assert som.quantization_error(X) < 0.052  # a perfect grid has 0.048
    assert som.topographic_error(X) < 0.05
    assert som.partial_fit(X + 0.25).quantization_error(X + 0.25) < 0.06


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_a_stream_refines_a_fitted_map_rather_than_melting_it(algorithm, rng):
    X = rng.random((3000, 2))
    fitted = SOM((8, 8), algorithm=algorithm, random_state=0).fit(X)
    for som in SOM.from_prototypes(fitted.prototypes_, (8, 8)), fitted:
        before, error = som.prototypes_, som.quantization_error(X)
        assert som.partial_fit(X[:200]).quantization_error(X) < 1.05 * error
        assert not np.array_equal(som.prototypes_, before)


def test_fit_starts_afresh(rng):
    X, som = rng.random((100, 2)), SOM((3, 3), algorithm="online", random_state=0)
    assert_array_equal(clone(som).partial_fit(X + 5).fit(X).prototypes_, som.fit(X).prototypes_)


def test_a_stream_and_a_fit_in_order_take_the_same_steps(rng):
    X = rng.random((100, 2))
    som = SOM((3, 3), algorithm="online", init=0.5, sigma=1, learning_rate=PowerLaw(1, 0.6), random_state=0)
    assert_allclose(clone(som).partial_fit(X).prototypes_, som.set_params(epochs=1, shuffle=False).fit(X).prototypes_)


def test_a_refused_block_leaves_the_model_as_it_was(rng):
    X = rng.random((50, 2))
    som, twin = (SOM((3, 3), random_state=0).partial_fit(X) for _ in range(2))
    for bad in np.vstack([X, [np.inf, 0]]), np.ones((2, 3)):
        with pytest.raises(DataError):
            som.partial_fit(bad)
    assert_array_equal(som.partial_fit(X).prototypes_, twin.partial_fit(X).prototypes_)


def test_only_fit_prunes():
    quantizer = VectorQuantizer(3, init=[[0], [1], [100]]).partial_fit([[0], [1], [1]])
    assert quantizer.wins_.tolist() == [1, 2, 0]


def test_schedules_that_need_an_end_say_so(rng):
    with pytest.raises(ParameterError, match="steps_per_epoch"):
        SOM((3,), learning_rate=[0.5, 0.1]).partial_fit([[0], [1]])
    with pytest.warns(KohonetWarning, match="reached 0 after 10 steps"):
        SOM((3,), learning_rate=(0.5, 0), epochs=1, steps_per_epoch=10).partial_fit(rng.random((11, 1)))
