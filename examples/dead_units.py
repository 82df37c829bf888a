"""From a start far from the rows, a few units take all. Each conscience brings the others to life."""

import matplotlib.pyplot as plt
import numpy as np

from kohonet import VectorQuantizer

rng = np.random.default_rng(0)
X = rng.choice([[2, 6], [6, 7], [7, 3]], 1500) + 0.5 * rng.normal(size=(1500, 2))
start = rng.random((12, 2))

figure, panels = plt.subplots(1, 5, figsize=(11, 2.8), sharex=True, sharey=True, layout="constrained")
n_dead = {}
for axes, conscience in zip(panels, [None, "sleep", "potential", "frequency", "desieno"], strict=True):
    layer = VectorQuantizer(12, algorithm="online", conscience=conscience, init=start, prune=False, random_state=0)
    alive = np.isin(range(12), layer.fit(X).labels_)
    n_dead[conscience] = (~alive).sum()
    print(f"{conscience}: {n_dead[conscience]} dead units, distortion {layer.distortion(X):.3f}")
    axes.scatter(*X.T, s=1, color="silver")
    axes.scatter(*layer.prototypes_[alive].T, s=20)
    axes.scatter(*layer.prototypes_[~alive].T, s=20, marker="x")
    axes.set(title=f"{conscience or 'no conscience'}: {n_dead[conscience]} dead", xticks=[], yticks=[], aspect=1)
figure.savefig("dead_units.png")
