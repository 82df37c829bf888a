import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kohonet import KohonenAgent, VectorQuantizer, load, save
from kohonet.errors import DataError, KohonetError, ParameterError


def test_without_rewards_it_is_winner_take_all(rng):
    X, agent = rng.random((100, 3)), KohonenAgent(4, random_state=1)
    layer = VectorQuantizer(4, init=0.5, learning_rate=0.1, random_state=1)
    assert [agent.act(x) for x in X] == layer.answer_and_learn(X).tolist()
    assert_array_equal(agent.prototypes_, layer.prototypes_)


def test_the_nearest_unit_is_joness_argmax(rng):
    w = rng.random((4, 12))
    agent = KohonenAgent(4, init=w)
    for x in rng.random((50, 12)):
        assert agent.act(x, learn=False) == (w @ x - (w**2).sum(axis=1) / 2).argmax()
        agent.reward(-1)
    assert_array_equal(agent.prototypes_, w)


@pytest.mark.parametrize(
    ("value", "moved"),
    [(7, [0.65, 0.35]), (True, [0.65, 0.35]), (0, 0.5), (-0.1, [0.35, 0.65]), (np.array([-2.0]), [0.35, 0.65])],
)
def test_the_rewards_sign_steers_the_step(value, moved):
    agent = KohonenAgent(3, learning_rate=0.3)
    action = agent.act((1, 0))
    agent.reward(value)
    assert type(action) is int
    assert_allclose(agent.prototypes_[action], moved)
    assert (np.delete(agent.prototypes_, action, axis=0) == 0.5).all()


@pytest.mark.parametrize(("miss", "conscience"), [(-1, None), (0, "frequency")])
@pytest.mark.parametrize("seed", range(3))
def test_it_learns_which_action_each_situation_calls_for(miss, conscience, seed):
    rng, agent, hits = np.random.default_rng(seed), KohonenAgent(4, conscience=conscience, random_state=seed), []
    for right in rng.integers(4, size=600):
        hits.append(agent.act(np.eye(4)[right] + 0.1 * rng.normal(size=4)) == right)
        agent.reward(1 if hits[-1] else miss)
    assert np.mean([agent.act(x, learn=False) == right for right, x in enumerate(np.eye(4))]) == 1


def test_steady_punishment_does_not_overflow():
    agent = KohonenAgent(1, learning_rate=1)
    for _ in range(1100):
        agent.act([1])
        agent.reward(-1)
    assert np.abs(agent.prototypes_) < 1100


def test_a_function_or_a_matrix_summarises_observations(rng):
    by_function = KohonenAgent(3, summarize=lambda seen: seen["cells"].sum(axis=1), random_state=0)
    by_matrix = KohonenAgent(3, summarize=np.kron(np.eye(2), np.ones(5)), random_state=0)
    for cells in rng.random((30, 2, 5)) / 5:
        assert by_function.act({"cells": cells}) == by_matrix.act(cells)
    assert by_matrix.prototypes_.shape == (3, 2)
    assert_allclose(by_function.prototypes_, by_matrix.prototypes_)


def test_a_loaded_agent_goes_on_as_it_would_have(rng, tmp_path):
    agent = KohonenAgent(6, learning_rate=(0.5, 0.1), summarize=rng.random((2, 3)), conscience="sleep")
    agent.act([0, 1, 0])
    save(agent, tmp_path / "agent.kohonet")
    loaded = load(tmp_path / "agent.kohonet")
    for x in rng.random((30, 3)):
        assert loaded.act(x) == agent.act(x)
    assert_array_equal(loaded.prototypes_, agent.prototypes_)


def test_mistakes_are_named():
    for settings in {"n_actions": 0}, {"learning_rate": 1.5}, {"learning_rate": [0.1]}, {"conscience": "guilt"}:
        with pytest.raises(ParameterError, match=next(iter(settings))):
            KohonenAgent(**{"n_actions": 2, **settings})
    for settings in {"init": np.zeros((3, 2))}, {"summarize": np.eye(3)}:
        with pytest.raises(ParameterError, match=next(iter(settings))):
            KohonenAgent(2, **settings).act([0, 1])
    agent = KohonenAgent(2)
    with pytest.raises(KohonetError, match="act first"):
        agent.reward(1)
    agent.act([0, 1])
    for observation in [0], {"a": 1}, [np.inf, 0], [np.nan, np.nan], []:
        with pytest.raises(DataError, match="observation"):
            agent.act(observation)
    with pytest.raises(ParameterError, match="reward"):
        agent.reward(np.nan)
