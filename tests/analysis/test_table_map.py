import copy
import io
import pickle
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone

from kohonet import SOM, TableMap, load, read_table, save
from kohonet.errors import DataError, KohonetWarning, ModelFileError, ParameterError
from kohonet.storage import model_file
from kohonet.training.sources import StreamSource

KINDS = [0] * 300 + [1] * 200 + [2] * 100
ADDED = ["unit", "map_row", "map_col", "cluster", "distance", "outlier", "outlier_columns"]


def test_fit_finds_the_kinds_of_people(model, people):
    assert model.labels_.tolist() == model.predict(people).tolist() == KINDS
    assert (model.n_clusters_, model.structure_.natural, model.structure_.stability) == (3, True, 1)
    assert "natural groups" in " ".join(model.summary())


def test_annotation_agrees_with_plain_numpy(model, people):
    rows = model.annotate(people)
    assert rows.columns == people.columns + ADDED
    assert rows[people.columns].equals(people)
    distances = np.linalg.norm(model.encode(people).matrix[:, None] - model.som_.prototypes_, axis=2)
    assert rows["unit"].to_list() == distances.argmin(axis=1).tolist()
    assert rows["distance"].to_numpy() == pytest.approx(distances.min(axis=1))
    assert (rows["map_row"] * model.som_.lattice_.shape[1] + rows["map_col"] == rows["unit"]).all()


@pytest.mark.parametrize(("shape", "metric"), [((7,), "cosine"), ((3, 4), "euclidean"), ((2, 3, 4), "manhattan")])
def test_fitting_places_rows_exactly_as_predicting_does(people, shape, metric):
    model = TableMap(shape, metric=metric, random_state=0)
    rows = model.annotate(model.fit_place(people))
    assert rows.equals(model.annotate(people))
    places = rows[["map_layer", "map_row", "map_col"][-len(shape) :]].to_numpy().T
    assert np.ravel_multi_index(tuple(places), shape).tolist() == rows["unit"].to_list()


def test_a_column_named_like_a_new_one_is_kept(model, people):
    rows = model.annotate(people.with_columns(cluster=pl.lit("mine")))
    assert rows.select("cluster", "cluster_2").row(599) == ("mine", 2)


def test_frames_come_back_in_their_library(model, people):
    frame = people.to_pandas().set_axis(range(1200, 0, -2))
    own = TableMap(supplementary=["churn"], random_state=0).fit(frame)
    assert np.array_equal(own.som_.prototypes_, model.som_.prototypes_)
    assert own.annotate(frame).index.equals(frame.index)
    assert list(frame.columns) == people.columns
    assert isinstance(own.profiles(), pd.DataFrame)
    for method in (model.annotate, model.impute, model.profiles):
        assert isinstance(method(people.to_arrow()), pa.Table)


def test_arrays_lists_and_frames_give_one_map(people):
    frame = people["age", "income"].cast(pl.Float64)
    tables = [frame, frame.to_numpy(), frame.rows()]
    models = [TableMap(random_state=0).fit(table) for table in tables]
    for model in models:
        assert np.array_equal(model.som_.prototypes_, models[0].som_.prototypes_)
        for table in tables:
            assert np.array_equal(model.predict(table), model.labels_)
    with pytest.raises(DataError, match="expecting 2 features"):
        models[0].predict(np.ones((2, 3)))


def test_new_rows_are_matched_by_name(model, people):
    assert model.predict(people["since", "home", "income", "age"]).tolist() == KINDS
    assert model.annotate(people[450]).equals(model.annotate(people)[450])
    assert model.annotate(people.clear()).shape == (0, 13)
    with pytest.raises(DataError, match="'income'"):
        model.predict(people.drop("income"))


def test_an_unseen_category_is_a_gap_with_a_note(model, people):
    with pytest.warns(KohonetWarning, match="2 cells.*'boat'"):
        unseen = model.annotate(people[:2].with_columns(home=pl.lit("boat")))
    assert unseen[ADDED].equals(model.annotate(people[:2].with_columns(home=None))[ADDED])


def test_a_blank_row_stays_and_is_named(people):
    table = pl.concat([people, people.clear(1)])
    with pytest.warns(KohonetWarning, match="1 row with no value"):
        rows = TableMap(random_state=0).fit(table).annotate(table)
    assert rows[ADDED].row(600) == (-1, -1, -1, -1, None, False, None)


def test_a_supplementary_column_takes_no_part_in_training(model, people):
    ignoring = TableMap(ignore=["churn"], random_state=0).fit(people)
    assert np.array_equal(ignoring.som_.prototypes_, model.som_.prototypes_)
    assert "churn" in model.profiles().columns
    assert "churn" not in ignoring.profiles().columns


def test_weights_decide_what_divides(rng):
    sides = rng.integers(2, size=(400, 2))
    table = pl.DataFrame(sides + 0.1 * rng.normal(size=(400, 2)), ["a", "b"])
    for place, name in enumerate("ab"):
        labels = TableMap(n_clusters=2, weights={name: 4}, random_state=0).fit_predict(table)
        assert abs(np.corrcoef(labels, sides[:, place])[0, 1]) == pytest.approx(1)


def test_one_seed_gives_one_result_on_any_threads(rng):
    X, state = rng.normal(size=(25_000, 4)), np.random.get_state()[1].copy()  # noqa: NPY002
    one, two = (TableMap((12, 12), n_jobs=n_jobs, random_state=3).fit(X) for n_jobs in (1, 2))
    assert np.array_equal(one.labels_, two.labels_)
    assert one.structure_ == two.structure_
    assert one.profiles().equals(two.profiles())
    assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002


def test_recluster_keeps_the_map(model, people):
    changed = copy.deepcopy(model).recluster(people, 5)
    assert np.array_equal(changed.som_.prototypes_, model.som_.prototypes_)
    assert changed.labels_.tolist() == changed.predict(people).tolist()
    assert changed.labels_.tolist() == TableMap(**changed.get_params()).fit_predict(people).tolist()
    assert (changed.n_clusters_, len(changed.profiles()), changed.structure_.natural) == (5, 5, False)
    with pytest.raises(ParameterError, match="9000 clusters"):
        changed.recluster(people, 9000)
    assert changed.n_clusters == changed.n_clusters_ == 5


def test_a_failed_fit_leaves_the_model_as_it_was(model, people):
    again = copy.deepcopy(model)
    with pytest.raises(DataError, match="infinite"):
        again.fit(people.with_columns(age=pl.Series([np.inf, *range(599)], dtype=pl.Float64)))
    assert again.predict(people).tolist() == KINDS


@pytest.mark.parametrize(
    "settings",
    [
        {"n_clusters": 0},
        {"n_clusters": "3"},
        {"outlier_share": 2},
        {"scale": "log"},
        {"ignore": ["aeg"]},
        {"target": "x"},
    ],
)
def test_a_bad_setting_is_named(people, settings):
    with pytest.raises(ParameterError, match=next(iter(settings))):
        TableMap(**settings).fit(people)


def test_a_copy_or_a_saved_model_gives_the_same(model, people, tmp_path):
    save(model, tmp_path / "model.kohonet")
    for other in (load(tmp_path / "model.kohonet"), pickle.loads(pickle.dumps(model))):
        assert other.annotate(people).equals(model.annotate(people))
        assert other.profiles().equals(model.profiles())
        assert other.summary() == model.summary()


def test_a_model_file_tells_nothing_of_a_few_rows(people, tmp_path):
    odd = people[:3].with_columns(income=pl.lit(9e4), age=pl.lit(120, pl.Int64))
    table = pl.concat([people, odd]).with_columns(secret=pl.Series([*np.arange(600) % 7, 31337, 31337, 31337]))
    model = TableMap(n_clusters=4, supplementary=["secret", "churn"], scale="standard", random_state=0).fit(table)
    assert model.profiles().select("size", "secret").row(-1) == (3, 31337)
    save(model, tmp_path / "model.kohonet")
    loaded = load(tmp_path / "model.kohonet")
    assert loaded.profiles().select("size", "secret", "age: mean").row(-1) == (3, None, None)
    assert not hasattr(loaded, "labels_")
    with zipfile.ZipFile(tmp_path / "model.kohonet") as archive:
        manifest, *arrays = (archive.read(name) for name in sorted(archive.namelist(), reverse=True))
    assert not any(text in manifest for text in (b"31337", b"31,337", b"person-"))
    assert max(len(np.load(io.BytesIO(array))) for array in arrays) < 300


@pytest.mark.parametrize(
    "damage",
    [
        {"unit_clusters_": np.zeros(3, np.int32)},
        {"unit_clusters_": np.arange(3, dtype=np.int32)},
        {"som_": SOM.from_prototypes([[1.0]])},
        {"quality_": None},
        {"_shareable_profiles": {"size": [1, 2], "share": [1]}},
        {"_shareable_profiles": {"size": ["a"] * 3, "share": [1] * 3, "description": [2] * 3}},
    ],
)
def test_parts_that_disagree_are_refused(model, damage, tmp_path, monkeypatch):
    damaged = copy.copy(model)
    vars(damaged).update(damage)
    with pytest.raises(ModelFileError, match="would not load again"):
        save(damaged, tmp_path / "model.kohonet")
    monkeypatch.setattr(model_file, "_rebuild", lambda *_: None)  # as another program would write it
    save(damaged, tmp_path / "model.kohonet")
    monkeypatch.undo()
    with pytest.raises(ModelFileError, match="damaged"):
        load(tmp_path / "model.kohonet")


def test_the_map_can_train_on_more_than_the_sample(people):
    def all_rows(model):
        def blocks():
            return (model.encode(batch).matrix for batch in people.iter_slices(128))

        return StreamSource(blocks, len(people), model.encoder_.n_features)

    model = TableMap(ignore=["churn"], subsample=None, random_state=0)
    assert len(model.fit_place(people[::2], all_rows)) == 300
    whole = model.encode(people).matrix
    assert model.som_.prototypes_ == pytest.approx(clone(model.som_).fit(whole).prototypes_)
    assert model.recount(model.som_.hits(whole)).profiles()["size"].to_list() == [300, 200, 100]


def test_a_bare_som_gains_clusters_and_keeps_its_winners(people):
    numbers = people.select("age", pl.col("income") / 100)
    som = SOM((6, 8), random_state=0).fit(numbers)
    table = people["churn", "name"].hstack(numbers[::, ::-1])
    model = TableMap.from_som(som, table)
    assert model.annotate(table)["unit"].to_list() == som.labels_.tolist()
    assert model.labels_.tolist() == KINDS
    assert model.profiles()["churn"].to_list() == ["yes", "no", "no"]
    with pytest.raises(DataError, match="2 columns"):
        TableMap.from_som(som, np.ones((5, 1)))


def test_credit_data(reference_data, tmp_path):
    table = read_table(reference_data / "customers" / "credit_data.csv")
    model = TableMap(supplementary=["Status"], random_state=0).fit(table)
    save(model, tmp_path / "model.kohonet")
    rows = load(tmp_path / "model.kohonet").annotate(table.drop("Status"))
    assert (len(rows), rows["cluster"].min()) == (4454, 0)
    assert rows["unit"].to_list() == model.som_.labels_.tolist()
    assert rows["cluster"].to_list() == model.labels_.tolist()
    assert not model.structure_.natural


@pytest.mark.parametrize(("name", "outcome"), [("credit_data", "Status"), ("bank", "y"), ("telco_churn", "Churn")])
def test_customers_get_a_handful_of_segments(reference_data, name, outcome):
    table = read_table(reference_data / "customers" / f"{name}.csv")
    profiles = TableMap(supplementary=[outcome], random_state=0).fit(table).profiles()
    assert 3 <= len(profiles) <= 10
    assert profiles["share"].max() <= 0.6
    assert profiles["description"].is_unique().all()


def test_the_students(reference_data):
    folder = reference_data / "students"
    start, final = (np.loadtxt(folder / f"{name}_weights.csv", delimiter=",") for name in ("initial", "final"))
    rates = [0.3, 0.25, 0.2, 0.15, 0.1, 0.05]
    training = {"algorithm": "online", "sigma": 0, "learning_rate": rates, "init": start, "shuffle": False}
    model = TableMap((4,), supplementary=["scholarship"], scale="minmax", **training)
    profiles = model.fit(read_table(folder / "students.csv")).profiles()
    assert model.som_.prototypes_ == pytest.approx(final, abs=1e-5)
    assert profiles["size"].to_list() == [8, 7, 4, 1]
    assert profiles["scholarship: mean"].to_list() == [0.96875, 0, 0.9375, 0]
