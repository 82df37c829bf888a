"""Every version must open the files in stored_models/ and give their answers. Never write one again.

To add one, put it in `examples` and run this file as a script.
"""

import inspect
import io
import json
import re
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kohonet
from kohonet.errors import KohonetError, ModelFileError
from kohonet.schedules import Constant, Exponential, Linear, PerEpoch, PowerLaw
from kohonet.storage import upgrades
from kohonet.storage.manifest import Record
from kohonet.storage.schemas import SCHEMAS
from kohonet.training.conscience import DeSieno, Frequency, Potential, Sleep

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
    cloud = np.where(rng.random((600, 3)) < 0.05, np.nan, rng.uniform(size=(600, 3)))
    rows = {f"x{j}": [*rng.uniform(-0.5, 1.5, 30).round(3).tolist(), None] for j in range(3)}
    rows["x0"][-1], rows["x1"][3] = 0.5, None
    table = {f"x{j}": cloud[:, j] for j in range(3)} | {"y": rng.normal(size=600)}
    yield "TableMap-cloud", kohonet.TableMap((6, 7), 4, target="y", random_state=0).fit(table), rows

    online = {"algorithm": "online", "steps_per_epoch": 100, "epochs": 3}
    for name, model in {
        "SOM": kohonet.SOM((3, 3), sigma=PerEpoch([2, 1, 0.5]), learning_rate=PowerLaw(0.5, 0.6, 20), **online),
        "sleep": kohonet.VectorQuantizer(4, conscience=Sleep(), learning_rate=Constant(0.2), **online),
        "potential": kohonet.VectorQuantizer(4, conscience=Potential(), learning_rate=Linear(0.5, 0.1), **online),
        "frequency": kohonet.VectorQuantizer(4, conscience=Frequency(), **online),
        "desieno": kohonet.VectorQuantizer(4, conscience=DeSieno(), **online),
        "LVQ": kohonet.LVQ("olvq1"),
        "Hebbian": kohonet.Hebbian(2),
        "RecurrentNetwork": kohonet.RecurrentNetwork(3),
    }.items():
        yield f"stream-{name}", learn(model.set_params(random_state=0), X), new
    yield "stream-KohonenAgent", learn(kohonet.KohonenAgent(3, conscience="frequency", random_state=0), X), new


def learn(model, rows):
    """The model, after one more stretch of a stream."""
    rows = np.array(rows)
    if not isinstance(model, kohonet.KohonenAgent):
        return model.partial_fit(rows, 1.0 * (rows[:, 0] > 0))
    for row in rows:
        model.reward(1 if model.act(row) == row.argmax() else -1)
    return model


def continued(model, rows):
    """What a stream has learned once it has gone on with the given rows."""
    learn(model, rows)
    return model.prototypes_.ravel().tolist() if hasattr(model, "prototypes_") else answers(model, rows)


def answers(model, rows):
    if isinstance(model, kohonet.KohonenAgent):
        return [model.act(row, learn=False) for row in rows]
    if isinstance(model, kohonet.TableMap):
        return model.annotate(rows)["unit", "cluster", "distance", "outlier", "predicted"].to_dict(as_series=False)
    return (model.predict(rows) if hasattr(model, "predict") else model.transform(rows)).ravel().tolist()


def expectation(path):
    return json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("manifest.json").decode()


def test_every_class_and_every_version_has_a_file():
    assert {name for path in FILES for name in re.findall(r'"class": "(\w+)"', manifest_of(path))} >= set(SCHEMAS)
    assert {json.loads(manifest_of(path))["version"] for path in FILES} == {*range(1, upgrades.newest_version() + 1)}


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_schema_states_every_parameter_but_the_machine_s(name):
    kind = getattr(import_module(f"kohonet.{SCHEMAS[name].module}"), name)
    assert set(SCHEMAS[name].parameters.split()) == set(inspect.signature(kind).parameters) - {"device", "checkpoint"}


def test_a_later_release_opens_old_files_through_its_steps(tmp_path, monkeypatch):
    """In version 2 a SOM gains an attribute, and version 3 renames it."""

    def add_age(record):
        return Record("SOM", record.parameters, record.state | {"age": 7}) if record.name == "SOM" else record

    def rename_age(record):
        state = {"age_" if name == "age" else name: value for name, value in record.state.items()}
        return Record(record.name, record.parameters, state)

    def release(steps, attribute):
        monkeypatch.setattr(upgrades, "STEPS", steps)
        monkeypatch.setitem(SCHEMAS, "SOM", schema._replace(state=schema.state | {attribute: "int"}))

    schema, first, second = SCHEMAS["SOM"], FOLDER / "TableMap.kohonet", tmp_path / "second.kohonet"
    release([], "age")
    with pytest.raises(ModelFileError, match="age must be int, and is absent"):
        kohonet.load(first)
    release([add_age], "age")
    model = kohonet.load(first)
    model.som_.age = 8
    kohonet.save(model, second)
    assert json.loads(manifest_of(second))["version"] == 2
    release([add_age, rename_age], "age_")
    assert [kohonet.load(path).som_.age_ for path in (first, second)] == [7, 8]
    rows, expected = expectation(first).values()
    assert answers(kohonet.load(first), rows)["unit"] == expected["unit"]


def test_an_attribute_outside_the_schema_leaves_the_file_as_it_is(tmp_path):
    model = kohonet.load(FOLDER / "SOM.kohonet")
    kohonet.save(model, tmp_path / "before.kohonet")
    model._scratch = np.ones(3)
    kohonet.save(model, tmp_path / "after.kohonet")
    assert (tmp_path / "before.kohonet").read_bytes() == (tmp_path / "after.kohonet").read_bytes()


@pytest.mark.parametrize(
    ("name", "attribute", "value", "ending"),
    [
        ("SOM", "metric", "taxi", "kohonet"),
        ("SOM", "prototypes_", np.full((12, 3), np.nan), "kohonet"),
        ("SOM", "prototypes_", np.zeros((12, 3), np.float32), "kohonet"),
        ("SOM", "prototypes_", np.zeros((5, 3)), "kohonet"),
        ("Hebbian", "rule", "unknown", "kohonet"),
        ("KohonenAgent", "n_actions", 4, "kohonet"),
        ("LVQ", "classes_", ["down", "up"], "kohonet"),
        ("TableMap", "unit_clusters_", np.arange(12, dtype=np.int32), "kohonet"),
        ("SOM-online", "prototypes_", np.full((5, 3), np.inf), "cod"),
        ("SOM-online", "prototypes_", np.full((5, 3), np.nan), "cod"),
        ("SOM-online", "prototypes_", np.zeros((4, 3)), "cod"),
    ],
)
def test_save_refuses_what_load_would(tmp_path, name, attribute, value, ending):
    model, path = kohonet.load(FOLDER / f"{name}.kohonet"), tmp_path / f"model.{ending}"
    kohonet.save(model, path)
    before = path.read_bytes()
    setattr(model, attribute, value)
    with pytest.raises(ModelFileError, match="would not load again"):
        kohonet.save(model, path)
    assert path.read_bytes() == before


@pytest.mark.filterwarnings("ignore:These rows fit")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_stored_model_gives_its_answers_also_after_saving_again(path, tmp_path):
    rows, expected, *_ = expectation(path).values()
    kohonet.save(kohonet.load(path), tmp_path / "again.kohonet")
    for model in map(kohonet.load, [path, tmp_path / "again.kohonet"]):
        found = answers(model, rows)
        for key in expected if isinstance(expected, dict) else [slice(None)]:
            is_float = isinstance(expected[key][0], float)
            assert found[key] == (pytest.approx(expected[key], rel=1e-5) if is_float else expected[key])


@pytest.mark.parametrize("path", sorted(FOLDER.glob("stream-*.kohonet")), ids=lambda path: path.stem)
def test_a_stored_stream_goes_on_where_it_stopped(path):
    rows, _, expected = expectation(path).values()
    assert continued(kohonet.load(path), rows) == pytest.approx(expected, rel=1e-9)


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
    rows, expected, *_ = expectation(source).values()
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
            expected = {"rows": rows, "answers": answers(model, rows)}
            if name.startswith("stream-"):
                expected["continued"] = continued(model, rows)  # by the model that was never stored
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
            print(f"Added {path}")
