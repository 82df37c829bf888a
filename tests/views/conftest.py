import base64
import json
import re

import numpy as np
import polars as pl
import pytest

from kohonet import TableMap


@pytest.fixture(scope="session")
def customers():
    """Three kinds of customer, with gaps, a date, an identifier, free text and an outcome."""
    rng = np.random.default_rng(0)
    kind = rng.choice(3, 600, p=[0.5, 0.3, 0.2])
    income = rng.normal(np.array([2000, 5000, 9000])[kind], 400).round(2)
    income[rng.random(600) < 0.15] = np.nan
    return pl.DataFrame(
        {
            "id": [f"CUST-{number:05}" for number in rng.permutation(90_000)[:600]],
            "income": pl.Series(income, nan_to_null=True),
            "age": rng.normal(np.array([25, 60, 42])[kind], 4).round(3),
            "joined": np.datetime64("2020-01-01") + kind * 400 + rng.integers(0, 300, 600),
            "home": np.array(["rent", "own", "family"])[np.where(rng.random(600) < 0.9, kind, (kind + 1) % 3)],
            "noise": rng.normal(size=600),
            "remark": [f"Rang about the secret matter number {number} and hung up" for number in range(600)],
            "left": np.where(rng.random(600) < np.array([0.6, 0.1, 0.2])[kind], "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def model(customers):
    return TableMap((9, 12), n_clusters=3, supplementary=["left"], random_state=0).fit(customers)


@pytest.fixture(scope="session")
def data_of():
    """Reads the data out of a report, with each packed array opened."""

    def unpack(item):
        if "codes" not in item:
            return item
        return item["low"] + item["step"] * np.frombuffer(base64.b64decode(item["codes"]), f"<u{item['width']}").astype(
            int
        )

    def read(report):
        text = re.search(r'<script id="report-data" type="application/json">(.*?)</script>', report.html, re.DOTALL)[1]
        data = json.loads(text, object_hook=unpack)
        return data | {"columns": {column["name"]: column for column in data["columns"]}}

    return read
