"""Imputed cells and predicted targets."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_wine
from sklearn.impute import KNNImputer
from sklearn.preprocessing import scale

from kohonet import TableMap, load, save
from kohonet.errors import DataError, ParameterError


def with_gaps(people):
    """Rows 0, 301, 502 and 303 each lose one cell."""
    holes = {"age": 0, "income": 301, "home": 502, "since": 303}
    return people.with_columns(people[name].clone().scatter(row, None) for name, row in holes.items())


def test_gaps_are_filled_in_each_columns_type(model, people):
    holed = with_gaps(people)
    filled = model.impute(holed)
    assert filled.schema == people.schema
    assert filled["age"][0] == pytest.approx(25, abs=5)
    assert filled["income"][301] == pytest.approx(9000, abs=600)
    assert filled["home"][502] == "family"
    assert dt.date(2010, 1, 1) <= filled["since"][303] <= dt.date(2012, 1, 1)
    assert with_gaps(filled).equals(holed)


def test_text_stays_text_when_filled(model, people):
    text = with_gaps(people).cast(pl.String).fill_null("n/a")
    filled = model.impute(text)
    assert filled["age"][0].isdigit()
    assert float(filled["income"][301]) == pytest.approx(9000, abs=600)
    assert filled["since"][303].startswith("201")
    assert (filled != text).sum_horizontal().sum() == 4


def test_pandas_keeps_its_index_and_types(model, people):
    frame = with_gaps(people).to_pandas().astype({"home": "category", "age": "Int64"}).set_axis(range(5, 605))
    frame["since"] = frame["since"].dt.tz_localize("Europe/Oslo")
    filled = model.impute(frame)
    assert filled.dtypes.equals(frame.dtypes)
    assert (filled.loc[507, "home"], filled.isna().sum().sum(), frame.isna().sum().sum()) == ("family", 0, 4)


def test_flags_codes_and_durations_are_filled(people):
    owner = people["home"] == "owner"
    table = people.select("income", flag=owner, code=owner.cast(int) * 7, wait=(owner.cast(int) * 3 + 1) * 10**6)
    table = table.cast({"wait": pl.Duration("us")})
    model = TableMap(categorical=["code"], random_state=0).fit(table)
    holed = table[300:302].with_columns(pl.lit(None, dtype).alias(name) for name, dtype in table[:, 1:].schema.items())
    assert model.impute(holed).equals(table[300:302])


def test_a_gap_in_a_column_of_intervals_is_filled():
    ages = pd.Series(np.repeat([10.0, 45.0, 80.0], 20))
    complete = pd.DataFrame({"age": ages, "band": pd.cut(ages, 3)})
    frame = complete.assign(band=complete["band"].mask(complete.index == 3))
    pd.testing.assert_frame_equal(TableMap(random_state=0).fit(frame).impute(frame), complete)


def test_wines_are_imputed_as_well_as_by_nearest_neighbours(rng):
    X, ratios = scale(load_wine().data), []
    for _ in range(5):
        holed = np.where(rng.random(X.shape) < 0.1, np.nan, X)
        own, peer = TableMap(random_state=0).fit(holed).impute(holed), KNNImputer().fit_transform(holed)
        ratios.append(np.linalg.norm(own - X) / np.linalg.norm(peer - X))
    assert np.median(ratios) <= 1.05


def test_a_category_is_predicted_and_scored(model, people, tmp_path):
    own = TableMap(target="churn", random_state=0).fit(people)
    assert np.array_equal(own.som_.prototypes_, model.som_.prototypes_)
    best = ((people["churn"] == "yes") == (people["home"] == "rent")).mean()
    assert own.target_.score == pytest.approx(best, abs=0.02)
    assert own.target_.baseline == pytest.approx((people["churn"] == "no").mean())
    save(own, tmp_path / "model.kohonet")
    predicted = load(tmp_path / "model.kohonet").annotate(people.drop("churn"))["predicted"]
    assert ((predicted == "yes") == (people["home"] == "rent")).mean() > 0.97


def test_a_number_is_predicted_from_the_rows_that_have_one(people):
    table = people.with_columns(pl.when(pl.int_range(600) % 3 > 0).then("income"))
    model = TableMap(target="income", random_state=0).fit(table)
    assert model.target_.score == pytest.approx(300, rel=0.25)
    assert model.target_.baseline == pytest.approx(table["income"].std(), rel=0.02)
    assert (model.annotate(table)["predicted"] - people["income"]).abs().max() < 1500


def test_the_score_is_held_out(people, rng):
    model = TableMap((30, 30), target="noise", random_state=0).fit(people.with_columns(noise=rng.random(600)))
    assert model.target_.score > 0.99 * model.target_.baseline


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
def test_numbered_classes_are_classes(people, dtype):
    classes = np.repeat([7, 42, 9], [300, 200, 100])
    table = people.with_columns(kind=pl.Series(classes).cast(dtype))
    model = TableMap(target="kind", random_state=0).fit(table)
    assert model.annotate(table)["predicted"].to_list() == classes.tolist()
    assert "RMSE" in model.set_params(numeric=["kind"]).fit(table).target_.describe()


def test_an_unusable_target_is_refused(people):
    with pytest.raises(ParameterError, match=r"'name'.*identifier"):
        TableMap(target="name").fit(people)
    with pytest.raises(DataError, match="has 8 values"):
        TableMap(target="income").fit(people.with_columns(pl.when(pl.int_range(600) < 8).then("income")))
