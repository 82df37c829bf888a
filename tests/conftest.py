import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REFERENCE_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def reference_data():
    """The folder of real data sets, whose licences keep them out of the repository."""
    if not REFERENCE_DATA.is_dir():
        give_up = pytest.fail if os.environ.get("KOHONET_REQUIRE_DATA") else pytest.skip
        give_up("the reference data sets are not in ../shared/data")
    return REFERENCE_DATA


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def onnxruntime():
    return pytest.importorskip("onnxruntime", reason="onnxruntime is not installed: it has no build for Python 3.15")
