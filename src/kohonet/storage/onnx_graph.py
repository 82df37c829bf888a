"""The winner search as an ONNX graph of standard operators, in float64 and a block of rows at a time."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import require

if TYPE_CHECKING:
    from onnx import ModelProto

BLOCK_CELLS = 2**17  # the size of a block's largest tensor, which stays in cache
MAX_SPREAD = 1e4  # of the prototypes' size over their spacing; past it, float32 rows or expanded squares blur units

GRAPH = """
<ir_version: 8, opset_import: ["" : 18], producer_name: "kohonet">
kohonet ({input_type}[rows, {n_inputs}] X) => ({output_type}[rows] {output}) {{
    n = Shape <end = 1> (X)
    capped = Min(n, block_limit)
    block_rows = Max(capped, one)
    last_row = Sub(n, one)
    last_block = Div(last_row, block_rows)
    some_block = Max(last_block, zero)
    n_blocks = Add(some_block, one)
    n_padded = Mul(n_blocks, block_rows)
    n_extra = Sub(n_padded, n)
    pads = Concat <axis = 0> (zero, zero, n_extra, zero)
    padded = Pad(X, pads)
    blocks_shape = Concat <axis = 0> (n_blocks, block_rows, minus_one)
    blocks = Reshape(padded, blocks_shape)
    block_winners = Scan <num_scan_inputs = 1, body = search ({input_type}[?, ?] block) => (int64[?] winners) {{
        given = Cast <to = 11> (block)
        {prepare}
        x = Mul(prepared, magnifier)
        gaps = IsNaN(x)
        has_value = Not(gaps)
        present = Cast <to = 11> (has_value)
        filled = Where(gaps, nothing, x)
        {score}
        nearest = ArgMin <axis = 1, keepdims = 0> (scores)
        size = ReduceL1 <keepdims = 0> (filled, one)
        infinite = IsInf(size)
        n_values = ReduceSum <keepdims = 0> (present, one)
        empty = Equal(n_values, nothing)
        unplaced = Or(infinite, empty)
        winners = Where(unplaced, minus_one, nearest)
    }}> (blocks)
    padded_winners = Reshape(block_winners, minus_one)
    units = Slice(padded_winners, zero, n)
    {output} = Gather(answers, units)
}}
"""

EUCLIDEAN_BY_PRODUCT = """
    terms = Concat <axis = 1> (filled, present)
    scores = MatMul(terms, expansion)
"""

COSINE = """
    products = MatMul(filled, negated)
    squared_lengths = MatMul(present, squares)
    bounded = Max(squared_lengths, tiny)
    lengths = Sqrt(bounded)
    scores = Div(products, lengths)
"""

BY_DIFFERENCE = """
    rows = Unsqueeze(filled, one)
    mask = Unsqueeze(present, one)
    differences = Sub(rows, prototypes)
    masked = Mul(differences, mask)
    sizes = Abs(masked)
    scores = {reduction} <keepdims = 0> (sizes, minus_one)
"""
REDUCTIONS = {"euclidean": "ReduceSumSquare", "manhattan": "ReduceSum", "chebyshev": "ReduceMax"}

# Runtimes have Asinh in float32 only.
TAMING = """
    ratio = Div(given, cofactors)
    ratio_size = Abs(ratio)
    ratio_square = Mul(ratio, ratio)
    radicand = Add(ratio_square, unity)
    root = Sqrt(radicand)
    argument = Add(ratio_size, root)
    logarithm = Log(argument)
    ratio_sign = Sign(ratio)
    arcsinh = Mul(ratio_sign, logarithm)
    tamed = Where(skewed, arcsinh, given)
"""

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Classifier:
    """A model that answers as the nearest prototype does.

    A row is compared with the prototypes as `(asinh(row / cofactors) - centers) * projection`, without the asinh
    where a cofactor is 0. A projection of shape (n_components, n_inputs) is applied as a matrix.
    """

    prototypes: NDArray[np.float64]
    metric: str
    output: str
    answers: NDArray[Any]  # one for each prototype, and a last one for a row with no values or an infinite one
    projection: NDArray[np.float64]
    centers: NDArray[np.float64] = field(default_factory=lambda: np.zeros(1))
    cofactors: NDArray[np.float64] = field(default_factory=lambda: np.zeros(1))


def needs_float64(prototypes: NDArray[np.float64]) -> bool:
    """Whether float32 cannot hold the prototypes, or cannot tell them apart."""
    steps = np.abs(np.diff(prototypes, axis=0)).max(axis=1, initial=0)
    spacing = np.median(steps[steps > 0]) if steps.any() else np.inf
    return bool(spacing < 1e-30 or np.abs(prototypes).max() > min(MAX_SPREAD * spacing, 1e30))


def winner_graph(classifier: Classifier, dtype: str) -> ModelProto:
    """The graph, for rows of the given type."""
    onnx = require("onnx", "onnx")
    magnifier = np.ldexp(1.0, -np.frexp(np.abs(classifier.prototypes).max())[1])  # exact, and keeps squares in range
    score, tensors = _scoring(classifier.prototypes * magnifier, classifier.metric)
    prepare, scales = _preparing(classifier)
    tensors |= scales | {"answers": classifier.answers, "magnifier": np.array(magnifier), "nothing": np.array(0.0)}
    tensors |= {"zero": np.array([0]), "one": np.array([1]), "minus_one": np.array([-1])}
    initializers = {name: onnx.numpy_helper.from_array(tensor, name) for name, tensor in tensors.items()}
    text = GRAPH.format(
        input_type={"float32": "float", "float64": "double"}[dtype],
        n_inputs=classifier.projection.shape[-1],
        output=classifier.output,
        output_type=onnx.TensorProto.DataType.Name(initializers["answers"].data_type).lower(),
        prepare=prepare,
        score=score,
    )
    model = onnx.parser.parse_model(text)
    model.graph.initializer.extend(initializers.values())
    return model


def _preparing(classifier: Classifier) -> tuple[str, Tensors]:
    """The nodes that bring a block into the prototypes' space, and the constants that they need."""
    nodes, tensors = "tamed = Identity(given)", {"centers": classifier.centers, "projection": classifier.projection.T}
    if (skewed := classifier.cofactors != 0).any():
        nodes = TAMING
        tensors |= {"skewed": skewed, "cofactors": np.where(skewed, classifier.cofactors, 1), "unity": np.array(1.0)}
    product = "Mul" if classifier.projection.ndim == 1 else "MatMul"
    return f"{nodes} moved = Sub(tamed, centers) prepared = {product}(moved, projection)", tensors


def _scoring(prototypes: NDArray[np.float64], metric: str) -> tuple[str, Tensors]:
    """The nodes that score a block against every prototype, lowest first, and the constants that they need."""
    by_product = {"block_limit": np.array([max(BLOCK_CELLS // len(prototypes), 32)])}
    if metric == "cosine":
        return COSINE, by_product | {"negated": -prototypes.T, "squares": prototypes.T**2, "tiny": np.array(1e-300)}
    if metric == "euclidean" and not needs_float64(prototypes):
        return EUCLIDEAN_BY_PRODUCT, by_product | {"expansion": np.vstack([-2 * prototypes.T, prototypes.T**2])}
    tensors = {"block_limit": np.array([BLOCK_CELLS // prototypes.size + 1]), "prototypes": prototypes}
    return BY_DIFFERENCE.format(reduction=REDUCTIONS[metric]), tensors
