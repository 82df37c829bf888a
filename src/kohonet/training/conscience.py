"""Consciences: handicaps on the units that win too often, so that none is left dead.

Each strength is a number or a schedule. By default it starts strict enough to draw in any unit, however far away,
and then eases, so that the units can settle where the rows are. No default depends on the scale of the data.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kohonet.checks import check_choice, check_count, check_number, is_auto
from kohonet.kernels.conscience import BIAS, FREQUENCY, NO_CONSCIENCE, POTENTIAL, SCALED_BIAS, SLEEP
from kohonet.schedules import Constant, Exponential, PerEpoch, Schedule, Steps, Values, resolve_schedule


class Handicap(NamedTuple):
    """A conscience as the online step takes it."""

    rule: int = NO_CONSCIENCE
    strength: Schedule = Constant(0)
    pace: float = 0.0
    first_credit: float = 0.0
    depth: Schedule = Constant(math.inf)  # how many times as far away a unit counts while it sits out


@dataclass(frozen=True)
class Sleep:
    """After every `wins` wins, a unit sits out `steps` steps. If all are asleep, the next to wake competes.

    With "auto", it sleeps for `2 * wins * n_units` steps, but ever more lightly: it still wins the rows to which
    it is much nearer than any waking unit.
    """

    wins: int = 2
    steps: Any = "auto"

    def handicap(self, n_units: int) -> Handicap:
        wins = check_count("Sleep's wins", self.wins)
        if is_auto(self.steps):
            return Handicap(SLEEP, Constant(2 * wins * n_units), float(wins), depth=_ever_lighter)
        return Handicap(SLEEP, resolve_schedule("Sleep's steps", self.steps, None), float(wins))


@dataclass(frozen=True)
class Potential:
    """Only units with a potential of `minimum` or more compete, or else those with the highest.

    The winner pays `minimum`, and every other unit regains 1 / n_units, up to the 1 with which it began.
    With "auto", the minimum is 1, and a unit below it rests ever more lightly, as under `Sleep`.
    """

    minimum: Any = "auto"

    def handicap(self, n_units: int) -> Handicap:
        if is_auto(self.minimum):
            return Handicap(POTENTIAL, Constant(1), first_credit=1.0, depth=_ever_lighter)
        return Handicap(POTENTIAL, resolve_schedule("Potential's minimum", self.minimum, None), first_credit=1.0)


@dataclass(frozen=True)
class Frequency:
    """The winner has the least `(1 + wins)^power * distance`. The distance is not squared.

    With "auto", the power halves from 16 to the usual 1 over the first fifth of the steps.
    """

    power: Any = "auto"

    def handicap(self, n_units: int) -> Handicap:
        auto = PerEpoch((16, 8, 4, 2, *[1] * 12))
        return Handicap(FREQUENCY, _strength("Frequency's power", self.power, auto))


@dataclass(frozen=True)
class DeSieno:
    """The winner has the least `distance^2 - bias * (1 / n_units - share)`.

    A unit's share is a running mean, with weight `pace`, of whether it was the nearest. `pace` and `bias` are
    DeSieno's B and C. A `bias` that you give has the units of a squared distance. With "auto", it follows the
    squared distance to the farthest unit, times a factor that falls, and a share counts the steps that the unit won.
    """

    pace: Any = "auto"
    bias: Any = "auto"

    def handicap(self, n_units: int) -> Handicap:
        pace = 0.015 / n_units if is_auto(self.pace) else check_number("DeSieno's pace", self.pace, high=1, above=True)
        strength = _strength("DeSieno's bias", self.bias, Exponential(1000, 0.0001))
        return Handicap(SCALED_BIAS if is_auto(self.bias) else BIAS, strength, pace, first_credit=1 / n_units)


Conscience = Sleep | Potential | Frequency | DeSieno
CONSCIENCES: dict[str, Conscience] = {
    "sleep": Sleep(),
    "potential": Potential(),
    "frequency": Frequency(),
    "desieno": DeSieno(),
}


def resolve_conscience(conscience: str | Conscience | None, n_units: int) -> Handicap:
    if isinstance(conscience, Conscience):
        return conscience.handicap(n_units)
    name = check_choice("conscience", conscience, (None, *CONSCIENCES))
    return Handicap() if name is None else CONSCIENCES[name].handicap(n_units)


def _ever_lighter(step: Steps, n_steps: int) -> Values:
    """A strict rest would hand a spare unit the rows of several clusters, and strand it between them."""
    return 10 ** np.interp(step / n_steps, [0, 0.1, 0.3, 0.9], [12, 1.5, 0.7, 0])


def _strength(name: str, value: Any, auto: Schedule) -> Schedule:
    return auto if is_auto(value) else resolve_schedule(name, value, None)
