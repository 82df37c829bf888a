import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine

from kohonet import GLVQ, LVQ, SOM, SOMClassifier, VectorQuantizer, load, read_cod, read_table, save, write_cod
from kohonet.errors import KohonetWarning, ModelFileError
from kohonet.storage.cod_file import read_cod_file, write_cod_file

SHEET = "# by hand\n2 hexa 3 2 bubble\n0 0 #\n1 0\n# a comment\n2 0 a b weight=2\n0 1\n1 1 fixed=1,1\n2 1 \\ \n"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("codebooks") / "map.cod"


def test_x_varies_fastest_and_a_hash_is_a_label(path):
    path.write_text(SHEET)
    som = read_cod(path)
    assert (som.lattice_.shape, som.lattice_.topology, som.neighborhood) == ((2, 3), "hexagonal", "bubble")
    assert som.transform([[2, 0], [0, 1]]).tolist() == [[0, 2], [1, 0]]
    assert som.unit_labels_ == [("#",), (), ("a", "b"), (), (), ("\\",)]


def test_som_pak_s_own_map_gives_its_error_and_survives_a_round_trip(reference_data, path):
    rows = read_table(reference_data / "som_pak/ex.dat").to_numpy()
    som = load(reference_data / "som_pak/reference/phase2.cod")
    assert som.quantization_error(rows) == pytest.approx(3.571006, abs=1e-5)
    save(som, path)
    assert path.read_text().startswith("5 hexa 12 8 bubble\n3.25253 8.24155 ")
    np.testing.assert_array_equal(load(path).prototypes_, som.prototypes_)


def test_lvq_pak_s_own_codebook_gives_its_accuracy(reference_data):
    test = read_table(reference_data / "lvq_pak/ex2.dat")
    source = reference_data / "lvq_pak/reference/manual_example_final.cod"
    model = read_cod(source)
    np.testing.assert_array_equal(model.prototypes_, read_cod_file(source).prototypes)
    assert model.score(test.drop("label").to_numpy(), test["label"]) == pytest.approx(0.9011, abs=1e-4)


def test_each_kind_of_model_answers_alike_after_a_round_trip(path, rng):
    X = rng.normal(size=(100, 3))
    for model in [SOM((3, 4)), SOM((2, 5), topology="rectangular"), SOM((6,)), VectorQuantizer(5), LVQ(), GLVQ()]:
        model.set_params(random_state=0).fit(X, np.where(X[:, 0] > 0, "#", "b"))
        write_cod(model, path)
        np.testing.assert_array_equal(read_cod(path).prototypes_, model.prototypes_)
        assert read_cod(path).predict(X).tolist() == model.predict(X).tolist()


def test_a_classifier_that_scales_its_columns_is_refused(path):
    with pytest.raises(ModelFileError, match="no scaling"):
        write_cod(LVQ(random_state=0).fit(*load_wine(return_X_y=True)), path)


def test_training_anew_drops_the_labels_that_were_read(path, rng):
    path.write_text("1 rect 2 1 bubble\n0 low\n9 high\n")
    assert not hasattr(read_cod(path).fit(rng.random((20, 1))), "unit_labels_")


def test_labels_are_written(path):
    write_cod(SOM.from_prototypes([[0], [1], [2]]), path, labels=["a", None, ("b", 7)])
    assert path.read_text() == "1 rect 3 1 gaussian\n0.0 a\n1.0\n2.0 b 7\n"


def test_a_missing_value_is_kept_by_the_format_and_filled_in_a_model(path):
    text = "2 rect 3 1 bubble\n0.0 5.0\n1.0 x\n9.0 7.0\n"
    path.write_text(text)
    write_cod_file(path, read_cod_file(path))
    assert path.read_text() == text
    with pytest.warns(KohonetWarning, match="filled 1 missing value"):
        assert read_cod(path).prototypes_[1].tolist() == [1, 5]


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (SOM.from_prototypes(np.eye(4), (2, 2), periodic=True), None, "wraps around"),
        (SOM.from_prototypes(np.eye(8), (2, 2, 2)), None, "3 axes"),
        (SOM.from_prototypes(np.eye(2), metric="cosine"), None, "Euclidean"),
        (SOM.from_prototypes(np.eye(2)), ["two words", "a"], "one word"),
        (SOM.from_prototypes(np.eye(2)), ["a"], "each of 2 units"),
        (SOM(), None, "not fitted"),
        (SOMClassifier(), None, "SOMClassifier"),
    ],
)
def test_what_the_format_cannot_hold_is_refused(tmp_path, model, labels, message):
    with pytest.raises(ModelFileError, match=message):
        write_cod(model, tmp_path / "map.cod", labels)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "map.cod"),
        ("2\n1 2\n", "first line"),
        ("1 hexa 2 2 bubble\n1\n", "promises 2 by 2 units, but it has 1"),
        ("1 hexa ² 1 bubble\n1\n2\n", "first line"),
        ("2 rect 1 1 bubble\n1\n", "Line 2"),
        ("1 rect 1 1 bubble\n1e999\n", "infinite"),
        ("1 rect 2 1 bubble\n1\nx\n", "a number in every vector"),
        ("1 lvq\n1 a\n2\n", "Vector 2 has no class"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(path, text, message):
    path.write_text(text, encoding="utf-8")
    with pytest.raises(ModelFileError, match=message):
        read_cod(path)


WORDS = ["x", "nan", "inf", "-1", "0", "1e308", "lvq", "rect", "#", "\n", "weight=", "9" * 30, "\x00", "", "٣", "1_0"]


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(SHEET.split(" ")) - 1), st.sampled_from(WORDS)), max_size=3))
@pytest.mark.filterwarnings("ignore::kohonet.errors.KohonetWarning")
def test_a_garbled_file_is_refused_or_usable(path, edits):
    words = SHEET.split(" ")
    for place, word in edits:
        words[place] = word
    path.write_text(" ".join(words), encoding="utf-8")
    try:
        model = read_cod(path)
    except ModelFileError:
        assert edits
    else:
        assert np.isfinite(model.prototypes_).all()
        assert len(model.predict(model.prototypes_)) == len(model.prototypes_)
