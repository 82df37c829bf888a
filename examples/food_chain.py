"""A herbivore in a food chain, after M. Tim Jones: it sees 14 cells, sums them into 12 inputs, and has 4 actions."""

import matplotlib.pyplot as plt
import numpy as np

from kohonet import KohonenAgent

SIDE, POPULATION = 30, {"herbivore": 4, "carnivore": 2, "plant": 35}
HERBIVORE, CARNIVORE, PLANT = range(3)
LEFT, RIGHT, MOVE, EAT = range(4)
FIRST_ENERGY, MOST_ENERGY, STEP_COST, MEAL = 30, 60, 2, 15
LONGEST_LIFE = 200

# The view ahead of the agent A: Front, Left, Right and Proximity, which is within reach.
VIEW = ["FFFFF", "LPPPR", "LPAPR"]
CELLS = [(2 - i + (j - 2) * 1j, zone) for i, line in enumerate(VIEW) for j, zone in enumerate(line) if zone != "A"]
OFFSETS = np.array([offset for offset, _ in CELLS])
IN_ZONE = np.array([[zone == name for _, zone in CELLS] for name in "FLRP"])
SUMMARY = np.kron(IN_ZONE, np.eye(3))  # (4 zones x 3 kinds, 14 cells x 3 kinds)


class World:
    """A torus with Gymnasium's `reset` and `step`. Places and headings are complex numbers."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.kinds = np.repeat([HERBIVORE, CARNIVORE, PLANT], list(POPULATION.values()))

    def reset(self):
        self.others = self.rng.integers(SIDE, size=(len(self.kinds), 2)) @ [1, 1j]
        self.place, self.heading, self.energy, self.age = 0j, 1 + 0j, FIRST_ENERGY, 0
        return self._look(), {}

    def step(self, action):
        within_reach = np.flatnonzero(self.seen[IN_ZONE[3]].any(axis=0) & (self.kinds == PLANT))
        ate = action == EAT and len(within_reach) > 0
        if ate:
            self.others[within_reach[0]] = self.rng.integers(SIDE, size=2) @ [1, 1j]  # a new plant grows
        self.heading *= {LEFT: -1j, RIGHT: 1j}.get(action, 1)
        self.place += self.heading * (action == MOVE)
        self.energy = min(self.energy + MEAL * ate, MOST_ENERGY) - STEP_COST
        self.age += 1
        animals = self.kinds != PLANT
        self.others[animals] += 1j ** self.rng.integers(4, size=animals.sum())
        caught = (wrap(self.others[self.kinds == CARNIVORE] - self.place) == 0).any()
        # A meal is good, and so is moving on when there is none to be had. All else wastes energy.
        reward = 1 if ate or (action == MOVE and len(within_reach) == 0) else -1
        return self._look(), reward, self.energy <= 0 or caught, self.age == LONGEST_LIFE, {}

    def _look(self):
        """How many of each kind are on each cell in view, shape (14, 3)."""
        self.seen = wrap(self.place + OFFSETS * self.heading)[:, None] == wrap(self.others)
        return self.seen @ np.eye(3)[self.kinds]


def wrap(places):
    return places.real % SIDE + 1j * (places.imag % SIDE)


def lifetime(world, act, judge):
    observation, _ = world.reset()
    over = False
    while not over:
        observation, reward, terminated, truncated, _ = world.step(act(observation))
        judge(reward)
        over = terminated or truncated
    return world.age


def lifetimes(policy, seed, n_lives=10):
    """One agent's lives, one after another. What it has learned carries over."""
    world, rng = World(seed), np.random.default_rng([seed, 1])
    agent = KohonenAgent(4, learning_rate=0.2, init=0.1, summarize=SUMMARY, random_state=seed)
    act = (lambda _: rng.integers(4)) if policy == "random" else agent.act
    judge = agent.reward if policy == "rewarded" else lambda _: None
    return [lifetime(world, act, judge) for _ in range(n_lives)]


ages = {policy: np.array([lifetimes(policy, seed) for seed in range(20)]) for policy in ("random", "plain", "rewarded")}

figure, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
for policy, age in ages.items():
    by_seed = age.mean(axis=1)
    print(f"{policy:9} lives {by_seed.mean():.1f} ± {by_seed.std(ddof=1) / len(age) ** 0.5:.1f} steps")
    axes.errorbar(range(1, 11), age.mean(axis=0), age.std(axis=0, ddof=1) / len(age) ** 0.5, marker="o", label=policy)
axes.set(xlabel="life", ylabel="steps survived", title="Mean of 20 seeds, with its standard error", ylim=0)
axes.legend()
figure.savefig("food_chain.png")
