import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.stats import ttest_ind

EXAMPLES = Path(__file__).parents[2] / "examples"


def the_reward_pays(ages, **_):
    rewarded, random = ages["rewarded"].mean(axis=1), ages["random"].mean(axis=1)
    return rewarded.mean() > 1.5 * random.mean() and ttest_ind(rewarded, random, equal_var=False).pvalue < 1e-6


# What each script sets out to show, as a function of its variables.
CLAIMS = {
    "image_compression": lambda psnr, **_: psnr[256] > psnr[16] + 2 > 20,
    "dead_units": lambda n_dead, **_: n_dead.pop(None) >= 8 and not any(n_dead.values()),
    "density": lambda exponents, **_: exponents == pytest.approx({0: 1 / 3, 1: 3 / 5}, abs=0.02),
    "food_chain": the_reward_pays,
    "inhibition": lambda layer, steps, distances, **_: layer.winner == steps.winner == distances[0].argmin(),
    "rate_decay": lambda errors, **_: 1.1 * errors.mean(axis=1).min() < errors[[0, -1]].mean(axis=1).min(),
    "students": lambda groups, newcomer, **_: groups["len"].to_list() == [1, 8, 7, 4] and newcomer == 1,
    "unfolding": lambda som, X, **_: som.quantization_error(X) < 0.055 and som.topographic_error(X) < 0.1,
}


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_an_example_shows_what_it_claims(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = runpy.run_path(str(EXAMPLES / f"{name}.py"))
    plt.close("all")
    assert CLAIMS[name](**variables)
    assert np.ptp(plt.imread(f"{name}.png")) > 0
