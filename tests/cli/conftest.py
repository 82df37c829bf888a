import shlex
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from kohonet.cli import run


class Result(NamedTuple):
    code: int
    out: str
    err: str


def make_shop(n_rows=600):
    """Three plain groups of customers, with an identifier, gaps and a column that only describes."""
    rng = np.random.default_rng(0)
    group = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    return pl.DataFrame(
        {
            "id": [f"{number:05}" for number in range(n_rows)],
            "age": (np.array([25, 45, 70])[group] + rng.normal(0, 3, n_rows)).round().astype(int),
            "spend": (np.array([20, 90, 50])[group] + rng.normal(0, 5, n_rows)).round(2),
            "plan": np.array(["basic", "gold", "family"])[group],
            "left": np.where(rng.random(n_rows) < np.array([0.9, 0.1, 0.1])[group], "yes", "no"),
        }
    ).with_columns(pl.when(pl.int_range(n_rows) % 50 > 0).then("spend"))


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """The table, also saved as shop.csv in the working folder."""
    monkeypatch.chdir(tmp_path)
    make_shop().write_csv("shop.csv")
    return make_shop()


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """The folder of one fit on that table."""
    folder = tmp_path_factory.mktemp("fitted")
    make_shop().write_csv(folder / "shop.csv")
    assert run(["fit", str(folder / "shop.csv"), "-o", str(folder / "out"), "--target", "left"]) == 0
    return folder / "out"


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder. It must succeed, unless `fails` is set."""
    monkeypatch.chdir(tmp_path)

    def call(line, fails=False):
        capfd.readouterr()
        result = Result(run(shlex.split(line)), *capfd.readouterr())
        assert bool(result.code) == fails, result.err
        return result

    return call


@pytest.fixture
def snapshot(tmp_path):
    """Gives every file and folder under the working folder, with its bytes."""
    return lambda: {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
