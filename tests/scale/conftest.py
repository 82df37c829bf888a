import numpy as np
import pytest


@pytest.fixture
def X():
    """Five groups and a rare one. There are enough rows for early epochs to take samples."""
    rng = np.random.default_rng(0)
    groups = rng.choice(6, 12_000, p=[0.4, 0.3, 0.15, 0.1, 0.048, 0.002])
    return (4 * rng.normal(size=(6, 5))[groups] + rng.normal(size=(12_000, 5))).astype(np.float32)


@pytest.fixture
def gappy(X):
    X = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    X[7] = np.nan
    return X
