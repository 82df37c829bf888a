"""A teaching exercise: four winner-take-all units group 20 students, and the scholarship explains the groups."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from sklearn.preprocessing import MinMaxScaler

from kohonet import VectorQuantizer

FOLDER = Path(__file__).with_name("students")

table = pl.read_csv(FOLDER / "students.csv")
inputs = table.drop("id", "scholarship")
scaler = MinMaxScaler().fit(inputs.to_numpy())
start = np.loadtxt(FOLDER / "initial_weights.csv", delimiter=",")

rates = [0.3, 0.25, 0.2, 0.15, 0.1, 0.05]
layer = VectorQuantizer(4, algorithm="online", init=start, learning_rate=rates, shuffle=False)
table = table.with_columns(unit=layer.fit_predict(scaler.transform(inputs.to_numpy())))
groups = table.group_by("unit").agg(pl.len(), pl.mean("scholarship")).sort("unit")
newcomer = layer.predict(scaler.transform([[0, 1, 70, 80, 75, 70, 65]]))[0]
print(groups, f"A woman with all credits and good marks joins unit {newcomer}.", sep="\n")

figure, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
figure.colorbar(axes.imshow(layer.prototypes_, cmap="Blues", vmin=0, vmax=1), label="final weight")
for (unit, column), weight in np.ndenumerate(layer.prototypes_):
    axes.text(column, unit, f"{weight:.2f}", ha="center", va="center", color="white" if weight > 0.6 else "black")
axes.set_xticks(range(inputs.width), inputs.columns, rotation=30, ha="right")
axes.set_yticks(range(4), [f"unit {unit}: {size} of 20, scholarship {mean:.2f}" for unit, size, mean in groups.rows()])
figure.savefig("students.png")
