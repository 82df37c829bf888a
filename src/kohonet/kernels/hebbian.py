"""Hebb's rule, and Oja's and Sanger's rules, which keep its weights in bounds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import kernel

HEBB, OJA, SANGER = range(3)
RULES = {"hebb": HEBB, "oja": OJA, "sanger": SANGER}
LINEAR, RELU, TANH, SIGMOID, SIGN, STEP = range(6)
ACTIVATIONS = {"linear": LINEAR, "relu": RELU, "tanh": TANH, "sigmoid": SIGMOID, "sign": SIGN, "step": STEP}

HEBB_GAIN = 0.1  # a self-tuned Hebb rate, times the rows' mean squared length
AMNESIA = 8.0  # a self-tuned Oja rate, times the unit's variance and the step number


class Rule(NamedTuple):
    code: int
    activation: int
    forgetting: float
    centred: bool
    self_tuning: bool


@kernel
def activate(drive: float, activation: int) -> float:
    if activation == LINEAR:
        return drive
    if activation == RELU:
        return max(drive, 0.0)
    if activation == TANH:
        return np.tanh(drive)
    if activation == SIGMOID:
        return 1 / (1 + np.exp(-drive))
    if drive >= 0:
        return 1.0
    return -1.0 if activation == SIGN else 0.0


@kernel
def activate_all(drives: NDArray, activation: int) -> None:
    for i in range(drives.shape[0]):
        for unit in range(drives.shape[1]):
            drives[i, unit] = activate(drives[i, unit], activation)


@kernel
def take_steps(
    rule: Rule,
    weights: NDArray,
    mean: NDArray,
    energies: NDArray,
    rows: NDArray,
    teacher: NDArray,
    rates: NDArray,
    steps_before: int,
) -> None:
    """Learn from each row in turn. `mean` and `energies` are running statistics; `teacher` may be empty."""
    signal, outputs = np.empty(len(mean)), np.empty(len(weights))
    for step in range(len(rows)):
        count = steps_before + step + 1
        for j in range(len(mean)):
            if rule.centred:
                mean[j] += (rows[step, j] - mean[j]) / count
            signal[j] = rows[step, j] - mean[j]
        for unit in range(len(weights)):
            if len(teacher):
                outputs[unit] = teacher[step, unit]
            else:
                outputs[unit] = activate(_dot(weights[unit], signal), rule.activation)

        # Each unit learns from the part of the row that is unexplained: by no unit (Hebb), by all of them (Oja),
        # or by itself and those before it (Sanger).
        for unit in range(len(weights) if rule.code == OJA else 0):
            _explain(signal, outputs[unit], weights[unit])
        for unit in range(len(weights)):
            if rule.code == SANGER:
                _explain(signal, outputs[unit], weights[unit])
            rate = _tuned_rate(rule, energies, unit, signal, outputs[unit], count) if rule.self_tuning else rates[step]
            for j in range(len(signal)):
                weights[unit, j] += rate * outputs[unit] * signal[j] - rule.forgetting * weights[unit, j]


@kernel
def _tuned_rate(rule: Rule, energies: NDArray, unit: int, signal: NDArray, output: float, count: int) -> float:
    """A rate in the inverse of the data's squared units, small enough that no single row can overturn a unit."""
    if rule.code == HEBB:
        energies[unit] += (_dot(signal, signal) - energies[unit]) / count
        return HEBB_GAIN / energies[unit] if energies[unit] > 0 else 0.0
    energies[unit] = energies[unit] * count / (count + AMNESIA - 1) + output**2
    inertia = energies[unit] + _dot(signal, signal)
    return 1 / inertia if inertia > 0 else 0.0


@kernel
def _explain(signal: NDArray, output: float, weights: NDArray) -> None:
    for j in range(len(signal)):
        signal[j] -= output * weights[j]


@kernel
def _dot(a: NDArray, b: NDArray) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total
