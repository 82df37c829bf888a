"""Units inhibit each other until one is left: in continuous time, where the winner also learns, and in MAXNET."""

import matplotlib.pyplot as plt
import numpy as np

from kohonet import LateralInhibition, maxnet

x, prototypes = np.array([0.6, 0.5]), np.random.default_rng(1).random((5, 2))
layer = LateralInhibition().present(x, prototypes, learning_rate=0.1, duration=20)
drives = prototypes @ x - (prototypes**2).sum(axis=1) / 2
steps = maxnet(drives - drives.min())
distances = np.linalg.norm(layer.prototypes - x, axis=2)
print(f"nearest unit {distances[0].argmin()}, the layer's winner {layer.winner}, MAXNET's winner {steps.winner}")

figure, panels = plt.subplots(1, 3, figsize=(10, 3), layout="constrained")
panels[0].plot(layer.times, layer.activity)
panels[0].set(title="Activity", xlabel="time")
panels[1].plot(layer.times, distances)
panels[1].set(title="Distance from prototype to input", xlabel="time")
panels[2].plot(steps.times, steps.activity, ".-")
panels[2].set(title="MAXNET's activity", xlabel="step")
figure.savefig("inhibition.png")
