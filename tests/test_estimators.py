"""scikit-learn's checks, and one vocabulary, for every estimator that the package exports."""

import inspect
from collections import defaultdict

import numpy as np
import pytest
from sklearn.base import BaseEstimator, is_clusterer
from sklearn.utils import estimator_checks, get_tags
from sklearn.utils.validation import has_fit_parameter

import kohonet
from kohonet.errors import KohonetWarning

EXPORTS = [getattr(kohonet, name) for name in kohonet.__all__]
CLASSES = [each for each in EXPORTS if inspect.isclass(each) and issubclass(each, BaseEstimator)]
VARIANTS = [
    kohonet.SOM(algorithm="online"),
    kohonet.VectorQuantizer(algorithm="online", conscience="frequency"),
    kohonet.LVQ("olvq1"),
    kohonet.GLVQ(relevance="matrix"),
    kohonet.RBFRegressor(algorithm="online", refine=3),
]
ESTIMATORS = [kind(epochs=30) if kind is kohonet.RecurrentNetwork else kind() for kind in CLASSES] + VARIANTS

# The only checks that a model may fail: those that its nature rules out.
ROW_ORDER = dict.fromkeys(
    ["check_methods_sample_order_invariance", "check_methods_subset_invariance"],
    "rows are time steps, so each answer depends on the rows before it",
)
RANDOM_START = dict.fromkeys(
    ["check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"],
    "weighted and repeated rows draw different random starts; a fixed start is tested below",
)
ORDER_OF_STEPS = dict.fromkeys(RANDOM_START, "online steps depend on the order of the rows, which the check shuffles")


def expected_failures(estimator):
    if isinstance(estimator, kohonet.RecurrentNetwork):
        return ROW_ORDER
    if isinstance(estimator, kohonet.SOM | kohonet.VectorQuantizer) and estimator.algorithm == "online":
        return ORDER_OF_STEPS
    return RANDOM_START if isinstance(estimator, kohonet.VectorQuantizer) else {}


def test_every_family_is_found():
    assert len(CLASSES) >= 11


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_checks(estimator):
    expected = expected_failures(estimator)
    results = estimator_checks.check_estimator(estimator, expected_failed_checks=expected, on_fail=None, on_skip=None)
    failures = [f"{each['check_name']}: {each['exception']!r}" for each in results if each["status"] == "failed"]
    assert not failures, "\n".join(failures)
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == set(expected)
    assert sum(each["status"] == "passed" for each in results) >= 35


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [kind for kind in CLASSES if hasattr(kind, "transform")])
@pytest.mark.parametrize(
    "check",
    ["check_transformer_get_feature_names_out", "check_set_output_transform", "check_set_output_transform_polars"],
)
def test_transformers_name_their_outputs(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize("kind", [kind for kind in CLASSES if has_fit_parameter(kind, "sample_weight")])
def test_weights_equal_repeated_rows_from_a_fixed_start(kind, rng):
    X, weights = rng.normal(size=(60, 3)), rng.integers(4, size=60)
    size = (4,) if kind is kohonet.SOM else 4
    weighted = kind(size, init=X[:4]).fit(X, sample_weight=weights)
    repeated = kind(size, init=X[:4]).fit(X.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.prototypes_, repeated.prototypes_)


@pytest.mark.parametrize("kind", [kind for kind in CLASSES if hasattr(kind, "partial_fit")])
def test_a_stream_that_outruns_its_rate_says_so(kind, rng):
    X, y = rng.random((50, 2)), np.arange(50) % 2
    online = {"algorithm": "online"} if "algorithm" in kind().get_params() else {}
    model = kind(learning_rate=(0.1, 0), epochs=1, **online).fit(X, y)
    with pytest.warns(KohonetWarning, match="reached 0") as caught:
        model.partial_fit(X, y)
    assert caught[0].filename == __file__


def test_the_maps_are_transformers_and_the_table_map_is_the_clusterer():
    assert [kind for kind in CLASSES if is_clusterer(kind())] == [kohonet.TableMap]
    assert get_tags(kohonet.SOM()).transformer_tags
    assert get_tags(kohonet.VectorQuantizer()).transformer_tags


def test_no_estimator_has_its_own_name_for_a_shared_setting():
    synonyms = {
        "seed",
        "n_epochs",
        "n_iter",
        "lr",
        "eta",
        "alpha",
        "rate",
        "n_threads",
        "n_neurons",
        "distance",
        "start",
    }
    for kind in CLASSES:
        assert "random_state" in kind().get_params()
        assert not synonyms & set(kind().get_params()), kind


def test_shared_settings_have_one_default():
    defaults = defaultdict(set)
    for kind in CLASSES:
        for name, value in kind().get_params().items():
            defaults[name].add(repr(value))
    particular = {"init", "rule", "n_units", "n_components", "activation"}
    assert {name for name, values in defaults.items() if len(values) > 1} <= particular
