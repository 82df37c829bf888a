"""Times sklvq on digits.npz, in its own environment. Prints each model's test accuracy and seconds."""

import json
import time

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data
from sklvq import GLVQ, GMLVQ
from sklvq.models import _base
from threadpoolctl import threadpool_limits

# sklvq uses two spellings that scikit-learn has dropped, and no older scikit-learn installs on today's Python.
BaseEstimator._validate_data = lambda model, X, y, force_all_finite: validate_data(model, X, y)
_base.check_array = lambda X, force_all_finite: check_array(X)

digits = dict(np.load("digits.npz"))
settings = {"activation_type": "swish", "activation_params": {"beta": 2}, "solver_type": "lbfgs", "random_state": 0}
results = {}
with threadpool_limits(1):
    for relevance, kind, repeats in [(None, GLVQ, 3), ("matrix", GMLVQ, 1)]:
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            model = kind(prototype_n_per_class=4, **settings).fit(digits["X"], digits["y"])
            times.append(time.perf_counter() - start)
        results[str(relevance)] = model.score(digits["X_test"], digits["y_test"]), min(times)
print(json.dumps(results))
