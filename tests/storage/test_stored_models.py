"""Every version must open the files in stored_models/ and give their answers. Never write one again.

To add one, put it in `examples` and run this file as a script.
"""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kohonet
from kohonet.errors import KohonetError, ModelFileError
from kohonet.models.persistence import REGISTRY
from kohonet.schedules import Exponential

FOLDER = Path(__file__).with_name("stored_models")
FILES = sorted(FOLDER.glob("*.kohonet"))


def examples():
    """The name, a fitted model and some new rows, for each file."""
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(80, 3)), rng.normal(size=(8, 3)).round(2).tolist()
    classes, numbers = np.where(X[:, 0] > 0, "up", "down"), X[:, 0] + X[:, 1] ** 2
    for name, model, y in [
        ("SOM", kohonet.SOM((4, 3), periodic=(True, False)), None),
        ("SOM-online", kohonet.SOM((5,), algorithm="online", learning_rate=Exponential(0.5, 0.1), epochs=2), None),
        ("VectorQuantizer", kohonet.VectorQuantizer(4, algorithm="online", conscience="desieno", epochs=2), None),
        ("LVQ", kohonet.LVQ(), classes),
        ("GLVQ", kohonet.GLVQ(2, relevance="matrix"), classes),
        ("SOMClassifier", kohonet.SOMClassifier((3, 3)), classes),
        ("SOMRegressor", kohonet.SOMRegressor((3, 3)), numbers),
        ("RBFClassifier", kohonet.RBFClassifier(5), classes),
        ("RBFRegressor", kohonet.RBFRegressor(5), numbers),
        ("Hebbian", kohonet.Hebbian(2), None),
        ("RecurrentNetwork", kohonet.RecurrentNetwork(3, "elman", epochs=2), numbers),
    ]:
        yield name, model.set_params(random_state=0).fit(X, y), new
    agent = kohonet.KohonenAgent(3, random_state=0)
    for row in X:
        agent.reward(1 if agent.act(row) == row.argmax() else -1)
    yield "KohonenAgent", agent, new
    table = {
        "price": [f"{value:.2f}".replace(".", ",") for value in np.exp(2 * X[:, 1])],
        "day": [f"{day}/03/2024" for day in rng.integers(1, 29, 80)],
        "colour": rng.choice(["red", "blue"], 80).tolist(),
        "trend": classes.tolist(),
    }
    rows = {"price": ["1,50", None, "900"], "day": ["02/03/2024", "25/03/2024", None], "colour": ["RED", "blue", "red"]}
    yield "TableMap", kohonet.TableMap((3, 4), 3, target="trend", random_state=0).fit(table), rows


def answers(model, rows):
    if isinstance(model, kohonet.KohonenAgent):
        return [model.act(row, learn=False) for row in rows]
    if isinstance(model, kohonet.TableMap):
        return model.annotate(rows)["unit", "cluster", "distance", "outlier", "predicted"].to_dict(as_series=False)
    return (model.predict(rows) if hasattr(model, "predict") else model.transform(rows)).ravel().tolist()


def expectation(path):
    return json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))


def test_every_estimator_has_a_file():
    estimators = {name for module, names in REGISTRY.items() if module.startswith("models.") for name in names}
    assert {type(kohonet.load(path)).__name__ for path in FILES} == estimators


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_stored_model_gives_its_answers_also_after_saving_again(path, tmp_path):
    rows, expected = expectation(path).values()
    kohonet.save(kohonet.load(path), tmp_path / "again.kohonet")
    for model in map(kohonet.load, [path, tmp_path / "again.kohonet"]):
        found = answers(model, rows)
        for key in expected if isinstance(expected, dict) else [slice(None)]:
            is_float = isinstance(expected[key][0], float)
            assert found[key] == (pytest.approx(expected[key], rel=1e-5) if is_float else expected[key])


VALUES = [None, True, 0, -1, 2, 10**12, 0.5, "", "auto", [], [1, 2], {"float": "nan"}, {"tuple": []}, {"dict": []}]
ARRAY_EDITS = [
    lambda array: array[:-1] if array.ndim else array[None],
    lambda array: array[..., :-1] if array.ndim else array[None],
    lambda array: array.ravel()[:0],
    lambda array: array[None],
    lambda array: array.astype(str),
    lambda array: np.zeros(array.shape, np.uint8),
    lambda array: np.zeros_like(array),
    lambda array: np.full(array.shape, np.nan),
    lambda array: np.full(array.shape, 10**6).astype(array.dtype),
    lambda array: np.full(array.shape, -7).astype(array.dtype),
]


def slots(node):
    """Every place in a JSON value, as its container and its key."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


def tamper(source, target, choose):
    """Copy a model file with one value or array replaced. `choose` picks one of a list."""
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = choose([choose(sorted(members)), "manifest.json"])
    if name == "manifest.json":
        manifest = json.loads(members[name])
        container, key = choose(list(slots(manifest)))
        container[key] = choose(VALUES)
        members[name] = json.dumps(manifest)
    else:
        np.save(file := io.BytesIO(), choose(ARRAY_EDITS)(np.load(io.BytesIO(members[name]))))
        members[name] = file.getvalue()
    with zipfile.ZipFile(target, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


@settings(max_examples=400)
@given(st.randoms(use_true_random=True))
@pytest.mark.filterwarnings("ignore")
def test_a_tampered_model_is_refused_or_answers_every_row(tmp_path_factory, random):
    source, target = random.choice(FILES), tmp_path_factory.getbasetemp() / "tampered.kohonet"
    rows, expected = expectation(source).values()
    tamper(source, target, random.choice)
    try:
        found = answers(kohonet.load(target), rows)
    except KohonetError:
        return
    assert len(found) == len(expected)


def test_a_class_from_elsewhere_is_never_imported(tmp_path):
    with zipfile.ZipFile(tmp_path / "foreign.kohonet", "w") as archive:
        model = {"class": "os.system", "parameters": {"command": "true"}, "state": {}}
        archive.writestr("manifest.json", json.dumps({"format": "kohonet-model", "version": 1, "model": model}))
    with pytest.raises(ModelFileError, match="not a class that this kohonet can load"):
        kohonet.load(tmp_path / "foreign.kohonet")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, model, rows in examples():
        if not (path := FOLDER / f"{name}.kohonet").exists():
            kohonet.save(model, path)
            path.with_suffix(".json").write_text(json.dumps({"rows": rows, "answers": answers(model, rows)}) + "\n")
            print(f"Added {path}")
