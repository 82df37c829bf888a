"""Real-time recurrent learning (Williams and Zipser, 1989) for networks of logistic units.

The units read (context, inputs, 1). In a fully connected network the first units are the outputs; otherwise an
output layer reads (units, 1). The weights of both layers lie in one flat array, and a *sensitivity* is the
derivative of a value by each of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.compiling import kernel
from kohonet.kernels.vectors import LANES, fma, load, splat_like, store

Array = NDArray[np.float64]

FULL, ELMAN, JORDAN = range(3)
MOMENTUM = 0.9
SQUARE_MEMORY = 0.999
NEGLIGIBLE = 1e-100  # smaller values are on their way to being denormal, and so slow
FLUSH_INTERVAL = 32
WIDTH = LANES // 2  # float64 numbers in a vector


class Wiring(NamedTuple):
    architecture: int
    n_units: int
    n_outputs: int
    context_decay: float


class Layer(NamedTuple):
    weights: Array
    inputs: Array
    values: Array


@kernel
def _layers(wiring: Wiring, weights: Array, n_inputs: int) -> tuple[Layer, Layer]:
    """The units and the output layer, as views of the weights. A fully connected network's second is empty."""
    n_units = wiring.n_units
    n_readouts = 0 if wiring.architecture == FULL else wiring.n_outputs
    split = n_units * (n_inputs + 1)
    units = Layer(weights[:split].reshape(n_units, n_inputs + 1), np.ones(n_inputs + 1), np.empty(n_units))
    readout = Layer(weights[split:].reshape(n_readouts, n_units + 1), np.ones(n_units + 1), np.empty(n_readouts))
    return units, readout


@kernel
def _fire(layer: Layer) -> None:
    for unit in range(layer.values.size):
        drive = 0.0
        for line in range(layer.inputs.size):
            drive += layer.weights[unit, line] * layer.inputs[line]
        layer.values[unit] = 1 / (1 + np.exp(-drive))


@kernel
def _forward(wiring: Wiring, units: Layer, readout: Layer, context: Array, row: Array) -> Array:
    for line in range(context.size):
        units.inputs[line] = context[line]
    for line in range(row.size):
        units.inputs[context.size + line] = row[line]
    _fire(units)
    if wiring.architecture == FULL:
        return units.values
    for unit in range(wiring.n_units):
        readout.inputs[unit] = units.values[unit]
    _fire(readout)
    return readout.values


@kernel
def _feed_back(wiring: Wiring, units: Layer, outputs: Array, context: Array) -> None:
    for line in range(context.size):
        if wiring.architecture == JORDAN:
            context[line] = wiring.context_decay * context[line] + outputs[line]
        else:
            context[line] = units.values[line]


@kernel
def _padded_zeros(n_rows: int, n_columns: int) -> Array:
    """A matrix whose rows are whole vectors, and start on cache lines."""
    n_columns = -(-n_columns // WIDTH) * WIDTH
    memory = np.zeros(n_rows * n_columns + 8)
    start = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[start : start + n_rows * n_columns].reshape(n_rows, n_columns)


@kernel
def _multiply(left: Array, right: Array, result: Array) -> None:
    """result = left @ right, where both are padded. At these sizes it beats BLAS, which repacks them at every call."""
    n_vectors, last = right.shape[1] // WIDTH, len(left) - 1
    for vector in range(n_vectors):
        for a in range(0, len(left), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            sum_a = sum_b = sum_c = sum_d = splat_like(right, 0)
            for line in range(len(right)):
                values = load(right, line * n_vectors + vector)
                sum_a = fma(splat_like(right, left[a, line]), values, sum_a)
                sum_b = fma(splat_like(right, left[b, line]), values, sum_b)
                sum_c = fma(splat_like(right, left[c, line]), values, sum_c)
                sum_d = fma(splat_like(right, left[d, line]), values, sum_d)
            store(result, a * n_vectors + vector, sum_a)
            store(result, b * n_vectors + vector, sum_b)
            store(result, c * n_vectors + vector, sum_c)
            store(result, d * n_vectors + vector, sum_d)


@kernel
def _differentiate(layer: Layer, first_weight: int, upstream: Array, jacobian: Array, result: Array) -> None:
    """A layer's sensitivities: through the values that it reads (`upstream`), and through its own weights."""
    for unit in range(layer.values.size):
        slope = layer.values[unit] * (1 - layer.values[unit])
        for line in range(len(upstream)):
            jacobian[unit, line] = slope * layer.weights[unit, line]
    _multiply(jacobian, upstream, result)
    for unit in range(layer.values.size):
        slope = layer.values[unit] * (1 - layer.values[unit])
        own = result[unit, first_weight + unit * layer.inputs.size :]
        for line in range(layer.inputs.size):
            own[line] += slope * layer.inputs[line]


@kernel
def _error_gradient(outputs: Array, target: Array, sensitivities: Array, gradient: Array) -> bool:
    """Fill in the gradient of half the squared error, and say whether this step has a target at all."""
    gradient[:] = 0
    has_target = False
    for output in range(target.size):
        if not np.isnan(target[output]):
            has_target = True
            error = outputs[output] - target[output]
            for weight in range(gradient.size):
                gradient[weight] += error * sensitivities[output, weight]
    return has_target


@kernel
def _adapt(gradient: Array, moments: Array) -> None:
    """Turn a gradient into Adam's step: its running mean over its running root mean square."""
    for weight in range(gradient.size):
        moments[0, weight] += (1 - MOMENTUM) * (gradient[weight] - moments[0, weight])
        moments[1, weight] += (1 - SQUARE_MEMORY) * (gradient[weight] ** 2 - moments[1, weight])
        gradient[weight] = moments[0, weight] / np.sqrt(moments[1, weight] + 1e-12)


@kernel
def _force(outputs: Array, target: Array, sensitivities: Array) -> None:
    for output in range(target.size):
        if not np.isnan(target[output]):
            outputs[output] = target[output]
            sensitivities[output] = 0


@kernel
def _accumulate(total: Array, decay: float, addend: Array) -> None:
    for line in range(total.shape[0]):
        for weight in range(min(total.shape[1], addend.shape[1])):  # one of them may be padded
            total[line, weight] = decay * total[line, weight] + addend[line, weight]


@kernel
def _flush(values: Array) -> None:
    flat = values.reshape(values.size)
    for index in range(flat.size):
        flat[index] = 0.0 if abs(flat[index]) < NEGLIGIBLE else flat[index]


@kernel
def run(wiring: Wiring, weights: Array, context: Array, rows: Array, result: Array) -> None:
    """Write the outputs after each row into `result`, and advance `context`."""
    units, readout = _layers(wiring, weights, context.size + rows.shape[1])
    for step in range(len(rows)):
        outputs = _forward(wiring, units, readout, context, rows[step])
        for output in range(wiring.n_outputs):
            result[step, output] = outputs[output]
        _feed_back(wiring, units, outputs, context)


@kernel
def learn(
    wiring: Wiring,
    weights: Array,
    context: Array,
    sensitivities: Array,
    rows: Array,
    targets: Array,
    rates: Array,
    teacher_forcing: bool,
    moments: Array,
    corrected: Array,
) -> None:
    """Take a step for each row, and subtract rate times gradient from `corrected`, which is usually `weights`.

    Steps are Adam's where `moments` has rows, and plain gradient descent where it has none.
    """
    units, readout = _layers(wiring, weights, context.size + rows.shape[1])
    unit_jacobian = np.empty((wiring.n_units, context.size))
    readout_jacobian = np.empty((readout.values.size, wiring.n_units))
    of_context = _padded_zeros(context.size, weights.size)
    of_units = _padded_zeros(wiring.n_units, weights.size)
    of_readout = _padded_zeros(readout.values.size, weights.size)
    _accumulate(of_context, 0.0, sensitivities)
    gradient = np.empty(weights.size)

    for step in range(len(rows)):
        outputs = _forward(wiring, units, readout, context, rows[step])
        _differentiate(units, 0, of_context, unit_jacobian, of_units)
        of_outputs = of_units
        if wiring.architecture != FULL:
            _differentiate(readout, units.weights.size, of_units, readout_jacobian, of_readout)
            of_outputs = of_readout

        if _error_gradient(outputs, targets[step], of_outputs, gradient):
            if len(moments):
                _adapt(gradient, moments)
            for weight in range(weights.size):
                corrected[weight] -= rates[step] * gradient[weight]
            if teacher_forcing:
                _force(outputs, targets[step], of_outputs)

        _feed_back(wiring, units, outputs, context)
        if wiring.architecture == JORDAN:
            _accumulate(of_context, wiring.context_decay, of_readout)
        else:
            of_context, of_units = of_units, of_context
        if step % FLUSH_INTERVAL == 0:
            _flush(of_context)
            _flush(moments)

    _accumulate(sensitivities, 0.0, of_context)
