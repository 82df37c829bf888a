import datetime as dt

import numpy as np
import polars as pl
import pytest

from kohonet import TableMap


@pytest.fixture(scope="package")
def people():
    """300 young tenants, 200 rich owners and 100 pensioners, in that order."""
    rng = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2], [300, 200, 100])
    return pl.DataFrame(
        {
            "name": [f"person-{number:04}" for number in range(600)],
            "age": (np.array([25, 48, 75])[kind] + 3 * rng.normal(size=600)).astype(int),
            "income": np.array([2000, 9000, 1500])[kind] + 300 * rng.normal(size=600),
            "home": np.array(["rent", "owner", "family"])[kind],
            "since": [dt.date(2020 - 10 * k, 1, 1) + dt.timedelta(int(rng.integers(700))) for k in kind],
            "churn": np.where(rng.random(600) < np.array([0.8, 0.1, 0.1])[kind], "yes", "no"),
        }
    )


@pytest.fixture(scope="package")
def model(people):
    """Shared, so no test may change it."""
    return TableMap(supplementary=["churn"], random_state=0).fit(people)
