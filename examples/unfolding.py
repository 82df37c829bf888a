"""A sheet and a chain unfold over the unit square. A callback keeps the prototypes of each epoch."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection

from kohonet import SOM

SHOWN = [1, 5, 30, 60, 100]

X = np.random.default_rng(0).random((10_000, 2))
figure, panels = plt.subplots(2, len(SHOWN), figsize=(10, 4.4), layout="constrained")
for shape, row in zip([(12, 12), (120,)], panels, strict=True):
    som = SOM(shape, topology="rectangular", algorithm="online", init="uniform", random_state=0)
    som.set_params(epochs=100, steps_per_epoch=400)
    course = []
    som.fit(X, callback=lambda model, _, course=course: course.append(model.prototypes_))
    print(f"{shape}: error {som.quantization_error(X):.4f}, topographic error {som.topographic_error(X):.3f}")
    for axes, epoch in zip(row, SHOWN, strict=True):
        axes.add_collection(LineCollection(course[epoch - 1][som.lattice_.edges], linewidth=0.8))
        axes.scatter(*course[epoch - 1].T, s=4)
        axes.set(title=f"{epoch * 400:,} steps", xlim=(0, 1), ylim=(0, 1), xticks=[], yticks=[], aspect=1)
figure.savefig("unfolding.png")
