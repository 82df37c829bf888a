"""The representation error under the rate t^-alpha: too slow a decay keeps a map jittering, too fast freezes it."""

import matplotlib.pyplot as plt
import numpy as np

from kohonet import SOM
from kohonet.schedules import Exponential, PowerLaw

X = np.random.default_rng(0).random((20_000, 2))
alphas = np.linspace(0.1, 1, 10)


def error(alpha, seed):
    som = SOM((8, 8), topology="rectangular", algorithm="online", init="uniform", epochs=2, random_state=seed)
    return som.set_params(learning_rate=PowerLaw(1, alpha), sigma=Exponential(3, 0.2)).fit(X).representation_error(X)


errors = np.array([[error(alpha, seed) for seed in range(5)] for alpha in alphas])
print(f"least error {errors.mean(axis=1).min():.5f} at alpha = {alphas[errors.mean(axis=1).argmin()]:.1f}")

figure, axes = plt.subplots(figsize=(6, 3.5), layout="constrained")
axes.semilogy(alphas, errors.mean(axis=1), "o-", label="mean and range of 5 seeds")
axes.fill_between(alphas, errors.min(axis=1), errors.max(axis=1), alpha=0.2)
axes.axhline(1 / (6 * 8**2), color="gray", linestyle="--", label="a perfect 8x8 grid")
axes.set(xlabel="alpha", ylabel="representation error", title="An 8x8 sheet on the unit square, 40,000 steps")
axes.legend()
figure.savefig("rate_decay.png")
