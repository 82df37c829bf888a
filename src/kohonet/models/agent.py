"""A winner-take-all layer that chooses actions."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kohonet.checks import check_count, check_number
from kohonet.errors import DataError, KohonetError, ParameterError
from kohonet.lattice import Lattice
from kohonet.schedules import listed_epochs, resolve_schedule
from kohonet.training.conscience import Conscience, resolve_conscience
from kohonet.training.initialization import check_prototypes
from kohonet.training.learner import Learner, Plan, Progress
from kohonet.training.online import usual_steps
from kohonet.training.rows import Rows
from kohonet.training.sampling import draw_seed
from kohonet.training.search import winners


class KohonenAgent:
    """One unit for each action: the unit nearest to an observation acts, and moves towards it.

    Left at that, the agent only clusters what it sees. `reward` makes it learn which actions are good.

    Parameters
    ----------
    n_actions : int
    learning_rate : float, (start, end) or schedule
        A schedule that has an end reaches it after 10,000 steps, or 200 for each action if that is more.
    init : float or array of shape (n_actions, n_inputs)
        The default suits inputs that are scaled to [0, 1].
    summarize : callable or array of shape (n_inputs, n_raw_values), optional
        Turns a raw observation into inputs. An array multiplies the flattened observation, and can be saved.
    conscience : {None, "sleep", "potential", "frequency", "desieno"} or an object from `kohonet.training.conscience`
        Makes the agent explore: actions that are rarely chosen get their turn.
    random_state : int, numpy.random.Generator or None
        Decides between units that are equally near.

    Attributes
    ----------
    prototypes_ : array of shape (n_actions, n_inputs)
        For each action, the inputs that call for it. It exists from the first `act`.

    Examples
    --------
    >>> agent = KohonenAgent(2, random_state=0)
    >>> for light in [0, 1] * 50:
    ...     agent.reward(1 if agent.act([light]) == light else -1)
    >>> agent.act([0]), agent.act([1])
    (0, 1)
    """

    prototypes_: NDArray[np.float64]
    progress_: Progress

    def __init__(
        self,
        n_actions: int,
        *,
        learning_rate: Any = 0.1,
        init: Any = 0.5,
        summarize: Callable[[Any], ArrayLike] | ArrayLike | None = None,
        conscience: str | Conscience | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_actions = n_actions
        self.learning_rate = learning_rate
        self.init = init
        self.summarize = summarize
        self.conscience = conscience
        self.random_state = random_state
        self._last_step: tuple[NDArray, NDArray, NDArray] | None = None
        self._plan()

    def act(self, observation: Any, *, learn: bool = True) -> int:
        """The action for an observation, from 0 to `n_actions - 1`. With `learn=False` the agent stays as it is."""
        inputs = self._inputs(observation)
        if not hasattr(self, "prototypes_"):
            self.prototypes_ = self._start(len(inputs))
            self.progress_ = Progress.begin(self._plan(), usual_steps(self.n_actions), draw_seed(self.random_state))
        before, row = self.prototypes_, Rows(inputs[None])
        if len(inputs) != before.shape[1]:
            raise DataError(f"The observation gives {len(inputs)} inputs, but the agent has {before.shape[1]}.")
        if not learn:
            self._last_step = inputs, before, before
            return int(winners(row, before)[0])
        learner = Learner(before, self._plan(), self.progress_)
        actions, _ = learner.learn(row, np.arange(1))
        self.prototypes_, self.progress_ = learner.prototypes, learner.progress
        self._last_step = inputs, before, self.prototypes_
        return int(actions[0])

    def reward(self, value: float) -> None:
        """Judge the last action by a sign: above 0 its step stands, at 0 it is undone, and below 0 it is reversed."""
        if self._last_step is None:
            raise KohonetError("There is no action to reward. Call act first.")
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.item()
        if not isinstance(value, Real | np.bool_) or math.isnan(value):
            raise ParameterError(f"A reward must be a number; got {value!r}.")
        inputs, before, after = self._last_step
        if value < 0:
            # The farther a unit, the longer its step, so without a limit steady punishment would overflow.
            limit = max(np.nanmax(np.abs(inputs)), 1.0)
            self.prototypes_ = before - np.clip(after - before, -limit, limit)
        else:
            self.prototypes_ = after if value else before

    def _plan(self) -> Plan:
        lattice = Lattice((check_count("n_actions", self.n_actions),))
        if listed_epochs(self.learning_rate) is not None:
            raise ParameterError("An agent has no epochs, so learning_rate cannot be a list. Give (start, end).")
        rate = resolve_schedule("learning_rate", self.learning_rate, None, rate=True)
        return Plan(lattice, rate, handicap=resolve_conscience(self.conscience, self.n_actions))

    def _start(self, n_inputs: int) -> NDArray[np.float64]:
        if isinstance(self.init, Real):
            return np.full((self.n_actions, n_inputs), check_number("init", self.init, -math.inf))
        return check_prototypes("init", self.init, (self.n_actions, n_inputs))

    def _inputs(self, observation: Any) -> NDArray[np.float64]:
        summarize = self.summarize
        if callable(summarize):
            observation, summarize = summarize(observation), None
        try:
            inputs = np.array(observation, np.float64).ravel()
        except (TypeError, ValueError) as error:
            raise DataError(f"An observation must be numbers, or summarize must turn it into some: {error}") from error
        if summarize is not None:
            if np.shape(summarize)[1:] != inputs.shape:
                shapes = f"(n_inputs, {len(inputs)}) for this observation; got shape {np.shape(summarize)}"
                raise ParameterError(f"summarize must be a function, or an array of shape {shapes}.")
            inputs = np.asarray(summarize) @ inputs
        if np.isinf(inputs).any() or np.isnan(inputs).all():
            raise DataError("An observation needs at least one value, and none that is infinite. NaN marks a gap.")
        return inputs

    def _check_loaded(self) -> None:
        self.prototypes_ = check_prototypes("prototypes_", self.prototypes_)
        if len(self.prototypes_) != self.n_actions:
            raise ValueError("the prototypes do not match the number of actions")
        self.progress_.check(self.n_actions)
