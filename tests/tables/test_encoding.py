import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import zscore

from kohonet.errors import ParameterError
from kohonet.tables.encoding import Encoder
from kohonet.tables.schema import Schema


def encoded(columns, **settings):
    frame = pl.DataFrame(columns)
    schema = Schema.infer(frame)
    typed = schema.parse(frame).frame
    encoder = Encoder.fit(typed, schema, **settings)
    return encoder, encoder.encode(typed)


@pytest.mark.parametrize("n_rows", [500, 200_000])
def test_the_matrix_follows_the_formulas(rng, n_rows):
    plain, skewed = rng.normal(50, 9, n_rows), rng.lognormal(5, 1.5, n_rows)
    even, lopsided = rng.integers(0, 4, n_rows), (rng.random(n_rows) < 0.1).astype(int)
    words = np.array(list("abcd"))
    _, matrix = encoded({"even": words[even], "plain": plain, "lopsided": words[lopsided], "skewed": skewed})
    blocks = [np.eye(4)[even], np.eye(2)[lopsided]]
    blocks = [block / np.sqrt(max(block.var(axis=0).sum(), 0.5)) for block in blocks]
    tamed = np.arcsinh(skewed / float(f"{np.median(skewed):.2g}"))
    np.testing.assert_allclose(matrix, np.column_stack([zscore(plain), zscore(tamed), *blocks]), atol=1e-5)


@pytest.mark.parametrize(
    ("scale", "expected"), [("standard", zscore([2, 4, 10])), ("minmax", [0, 0.25, 1]), ("none", [2, 4, 10])]
)
def test_scales(scale, expected):
    np.testing.assert_allclose(encoded({"a": [2, 4, 10]}, scale=scale)[1][:, 0], expected, rtol=1e-6)


def test_gaps_are_nan_in_the_whole_block():
    _, matrix = encoded({"a": [None, 1.0, 2, 3, 4], "b": ["x", None, "x", "y", "y"]})
    assert np.argwhere(np.isnan(matrix)).tolist() == [[0, 0], [1, 1], [1, 2]]


def test_weights_multiply_their_columns():
    columns = {"a": [1, 2, 7, 9], "b": ["x", "y"] * 2}
    np.testing.assert_allclose(encoded(columns, weights={"B": 3})[1], encoded(columns)[1] * [1, 3, 3])
    for weights in ({"c": 1}, {"a": -1}, [1, 2]):
        with pytest.raises(ParameterError, match="weight"):
            encoded(columns, weights=weights)


@pytest.mark.parametrize(("offset", "factor"), [(1e12, 1), (0, 1e200), (0, 1e-200)])
def test_extreme_units_change_nothing(offset, factor):
    values = np.array([1.5, 2, 7, 4])
    np.testing.assert_allclose(encoded({"a": offset + factor * values})[1][:, 0], zscore(values), atol=1e-4)


@given(
    st.lists(st.tuples(st.none() | st.floats(-1e6, 1e6), st.sampled_from(["x", "y", None])), max_size=30),
    st.sampled_from(["auto", "standard", "minmax", "none"]),
)
def test_decoding_undoes_encoding(rows, scale):
    numbers, words = zip(*[(0.5, "x"), (7.0, "y")] * 5, *rows, strict=True)
    encoder, matrix = encoded({"a": numbers, "b": words}, scale=scale)
    decoded = encoder.decode(matrix)
    expected = np.array(numbers, float)
    np.testing.assert_allclose(decoded["a"], expected, atol=1e-5 * np.nanmax(np.abs(expected)))
    assert tuple(decoded["b"]) == words
