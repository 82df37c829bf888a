import json

import numpy as np
import polars as pl
import pytest

from kohonet import GLVQ, LVQ, SOM, SOMClassifier, TableMap, VectorQuantizer, to_onnx
from kohonet.errors import ModelFileError

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime", reason="onnxruntime is not installed: it has no build for Python 3.15")


def run(graph, X):
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    dtype = {"tensor(float)": np.float32, "tensor(double)": np.float64}[session.get_inputs()[0].type]
    return session.run(None, {"X": np.asarray(X, dtype)})[0]


@pytest.fixture
def X(rng):
    return rng.normal(size=(700, 5)).astype(np.float32)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "chebyshev"])
@pytest.mark.parametrize("n_rows", [1, 700])
def test_a_map_gives_its_winners_also_with_gaps(X, rng, metric, n_rows):
    som = SOM.from_prototypes(rng.normal(size=(600, 5)), (20, 30), metric=metric)
    X[::3, 1] = X[5] = np.nan
    np.testing.assert_array_equal(run(to_onnx(som), X[:n_rows]), som.predict(X[:n_rows]))


def test_no_rows_no_values_an_infinite_value_and_a_tie():
    graph = to_onnx(SOM.from_prototypes([[0, 0], [2, 0], [2, 0]]))
    assert run(graph, np.empty((0, 2))).shape == (0,)
    assert run(graph, [[np.nan, np.nan], [np.inf, 0], [1, 0], [3, 0]]).tolist() == [-1, -1, 0, 1]


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e200, 0), (1e-200, 0)])
def test_values_beyond_float32_keep_their_winners(rng, scale, offset):
    som = SOM.from_prototypes(rng.normal(size=(40, 3)) * scale + offset)
    rows = rng.normal(size=(300, 3)) * scale + offset
    np.testing.assert_array_equal(run(to_onnx(som), rows), som.predict(rows))


def test_a_quantizer_is_written_to_a_file_with_its_columns(X, tmp_path):
    model = VectorQuantizer(6, random_state=0).fit(pl.DataFrame(X, list("abcde")))
    to_onnx(model, tmp_path / "codec.onnx")
    graph = onnx.load(tmp_path / "codec.onnx")
    assert json.loads(graph.metadata_props[0].value) == list("abcde")
    np.testing.assert_array_equal(run(graph, X), model.predict(X))


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (LVQ(), np.array(["é", "b"])),
        (LVQ(), np.array([False, True])),
        (GLVQ(max_iter=5), np.array([7, 42], np.uint8)),
        (GLVQ(relevance="diagonal", max_iter=5), np.array([7, 42])),
        (GLVQ(relevance="matrix", n_components=2, max_iter=5), np.array(["a", "b"], object)),
    ],
)
def test_a_classifier_gives_its_labels(X, model, classes):
    model.set_params(random_state=0).fit(X, classes[(X[:, 0] * X[:, 1] > 0).astype(int)])
    assert run(to_onnx(model), X).tolist() == model.predict(X).tolist()


def test_a_table_of_numbers_is_taken_in_original_units(X):
    frame = pl.DataFrame({"money": np.exp(2 * X[:, 0]) - 1, "age": 40 + 10 * X[:, 1]})
    model = TableMap(shape=(5, 5), n_clusters=4, random_state=0).fit(frame)
    assert model.encoder_.cofactors.any()
    np.testing.assert_array_equal(run(to_onnx(model), frame.to_numpy()), model.predict(frame))


def test_what_cannot_be_exported_is_refused_by_name(X):
    mixed = pl.DataFrame({"size": X[:, 0], "colour": ["red", "blue"] * 350})
    of_raw_fcs = TableMap(shape=(3, 3)).fit(X)
    of_raw_fcs.fcs_options_ = {"arcsinh": 150.0}
    for model, message in [
        (of_raw_fcs, "cannot apply 'arcsinh'"),
        (SOMClassifier(), "SOMClassifier"),
        (SOM(), "not fitted"),
        (TableMap(shape=(3, 3)).fit(mixed), "TableMap.*'colour'"),
    ]:
        with pytest.raises(ModelFileError, match=message):
            to_onnx(model)
