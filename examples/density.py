"""Units crowd where rows are dense, but less than in proportion: their density is p(x)^m, the magnification law."""

import matplotlib.pyplot as plt
import numpy as np

from kohonet import SOM
from kohonet.schedules import Exponential

rng = np.random.default_rng(0)
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")

X = np.vstack([rng.random((6000, 2)), rng.normal([0.7, 0.3], 0.08, (6000, 2))])
sheet = SOM((16, 16), topology="rectangular", algorithm="online", random_state=0).fit(X)
left.scatter(*X[::3].T, s=1, color="silver")
left.scatter(*sheet.prototypes_.T, s=8)
left.set(title="Rows and a sheet's prototypes", aspect=1)

X = np.sqrt((np.arange(10_000) + 0.5) / 10_000)[:, None]  # the quantiles of p(x) = 2x
exponents = {}
for radius, theory in (0, "1/3"), (1, "3/5"):
    chain = SOM((25,), algorithm="online", neighborhood="bubble", sigma=radius, epochs=300, random_state=0)
    w = np.sort(chain.set_params(learning_rate=Exponential(0.1, 1e-4)).fit(X).prototypes_.ravel())[5:-5]
    row_density, unit_density = w[1:] + w[:-1], 1 / (25 * np.diff(w))
    exponents[radius] = np.polyfit(np.log(row_density), np.log(unit_density), 1)[0]
    label = f"radius {radius}: m = {exponents[radius]:.3f}, in theory {theory}"
    right.loglog(row_density, unit_density, "o-", label=label)
    print(label)
right.set(title="A chain on p(x) = 2x", xlabel="density of rows", ylabel="density of units")
for axis in right.xaxis, right.yaxis:
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("{x:g}")
right.legend()
figure.savefig("density.png")
