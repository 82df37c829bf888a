"""The supervised and neuron models, beside their peers and published figures: python -m benchmarks.supervised

Name families (lvq, glvq, counter, rbf, hebbian, recurrent) to run only those. R's side needs Rscript and its `class`.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from threadpoolctl import threadpool_limits

from benchmarks.harness import ROOT, best_time, machine, peer_python, publish, table
from kohonet import GLVQ, LVQ, Hebbian, RBFRegressor, RecurrentNetwork, SOMClassifier, SOMRegressor
from kohonet.tables.formats.som_pak import read_pak

DATA = ROOT.parent / "shared" / "data"
PEERS = Path(__file__).with_name("supervised_peers")
SEEDS = range(10)


def spread(values, style=".3f"):
    return f"{np.median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def milliseconds(seconds):
    return f"{seconds * 1000:,.1f} ms"


def timed_table(header, rows):
    return f"{table(header, rows)}\n\nOne thread. {machine()}"


def speech(name):
    pak = read_pak(DATA / "lvq_pak" / name)
    return pak.vectors, np.ravel(pak.labels)


def lvq():
    train, test, start = speech("ex1.dat"), speech("ex2.dat"), speech("reference/eveninit200.cod")
    rows = []
    for rule, expected in {"lvq1": 0.8756, "olvq1": 0.8930, "lvq2.1": 0.8624, "lvq3": 0.8665}.items():
        rate = 0.3 if rule == "olvq1" else (0.05, 0)
        copy = LVQ(rule, init=start, learning_rate=rate, epochs=1, steps_per_epoch=5000, shuffle=False).fit(*train)
        scores = [LVQ(rule, 10, random_state=seed).fit(*train).score(*test) for seed in SEEDS]
        rows.append([f"`{rule}`", f"{expected:.2%}", f"{copy.score(*test):.2%}", spread(scores, ".2%")])
    scores = [LVQ(prototypes_per_class=10, random_state=seed).fit(*train).score(*test) for seed in SEEDS]
    rows.append(["`auto`", "", "", spread(scores, ".2%")])
    publish("lvq.md", "lvq-accuracy", table(["Rule", "LVQ_PAK", "kohonet, same recipe", "kohonet, defaults"], rows))
    if not shutil.which("Rscript"):
        print("Skipped the comparison with R: Rscript is not installed (Debian: r-base-core and r-cran-class).")
        return

    jobs = {
        "The same 200 prototypes, 8,000 steps": LVQ("olvq1", init=start, epochs=1, steps_per_epoch=8000),
        "The same 200 prototypes, 200,000 steps": LVQ("olvq1", init=start, epochs=1, steps_per_epoch=200_000),
        "Each one's own start and defaults, 4 a class": LVQ("olvq1", 4),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (X, y) in {"train": train, "test": test, "start": start}.items():
            np.savetxt(Path(folder, name), np.column_stack([np.searchsorted(np.unique(train[1]), y), X]))
        output = subprocess.check_output(["Rscript", PEERS / "olvq1.R"], cwd=folder, text=True)
    rows = []
    for (job, model), (theirs, accuracy) in zip(jobs.items(), np.loadtxt(output.splitlines()), strict=True):
        ours = best_time(lambda model=model: model.set_params(n_jobs=1, random_state=0).fit(*train), 10)
        results = f"{accuracy:.1%}, {milliseconds(theirs)}", f"{model.score(*test):.1%}, {milliseconds(ours)}"
        rows.append([job, *results, f"{theirs / ours:.1f}x"])
    publish("lvq.md", "lvq-speed", timed_table(["OLVQ1", "R `class`", "kohonet", "Faster by"], rows))


def glvq():
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), test_size=0.3, random_state=0)
    X, X_test = map(StandardScaler().fit(X).transform, (X, X_test))
    python = peer_python("sklvq", ["sklvq==0.1.2"])
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "digits.npz"), X=X, y=y, X_test=X_test, y_test=y_test)
        peer = json.loads(subprocess.check_output([python, PEERS / "glvq.py"], cwd=folder))
    rows = []
    for relevance in (None, "matrix"):
        models = [GLVQ(4, relevance, n_jobs=1, random_state=seed) for seed in SEEDS]
        ours = np.median([best_time(lambda model=model: model.fit(X, y), 2) for model in models])
        accuracy, theirs = peer[str(relevance)]
        result = f"{spread([model.score(X_test, y_test) for model in models])}, {milliseconds(ours)}"
        rows.append([f"`{relevance!r}`", f"{accuracy:.3f}, {milliseconds(theirs)}", result, f"{theirs / ours:.0f}x"])
    publish("lvq.md", "glvq", timed_table(["`relevance`", "sklvq 0.1.2", "kohonet", "Faster by"], rows))


def counter():
    classifiers = DummyClassifier(), KNeighborsClassifier(), SOMClassifier(random_state=0)
    jobs = {
        "Digits, accuracy": (load_digits, classifiers),
        "Breast cancer, accuracy": (load_breast_cancer, classifiers),
        "Wine, accuracy": (load_wine, classifiers),
        "Diabetes, R²": (load_diabetes, (DummyRegressor(), KNeighborsRegressor(), SOMRegressor(random_state=0))),
    }
    rows = []
    for name, (loader, models) in jobs.items():
        scores = [cross_val_score(make_pipeline(StandardScaler(), each), *loader(return_X_y=True)) for each in models]
        rows.append([name, *(f"{each.mean():.3f}" for each in scores)])
    publish("counter-propagation.md", "scores", table(["Data", "One constant", "5 nearest rows", "kohonet"], rows))


def rbf():
    rows = []
    for title, name, n_rows in [("Mackey-Glass", "mackey_glass", 500), ("Gas furnace", "gas_furnace", 204)]:
        series = np.loadtxt(DATA / "timeseries" / f"{name}.csv", delimiter=",", skiprows=1)
        train, test = ((part[:, :-1], part[:, -1]) for part in np.split(series, [n_rows]))

        def error(model, train=train, test=test):
            return root_mean_squared_error(test[1], model.fit(*train).predict(test[0]))

        settings = [{}, {"algorithm": "online"}, {"refine": True}]
        errors = [
            spread([error(RBFRegressor(random_state=seed, **each)) for seed in SEEDS], ".4f") for each in settings
        ]
        rows.append([title, f"{error(LinearRegression()):.4f}", *errors])
    header = ["Test RMSE", "Linear model", "Defaults", '`algorithm="online"`', "`refine=True`"]
    publish("rbf.md", "errors", table(header, rows))


def hebbian():
    wines = np.loadtxt(DATA / "r_kohonen" / "wines.csv", delimiter=",", skiprows=1, usecols=range(13))
    rows = []
    for name, X in {"Standardised": scale(wines), "As measured": wines}.items():
        cells = []
        for rule, n_components in [("oja", 1), ("sanger", 3)]:
            found = np.array([Hebbian(n_components, rule, random_state=seed).fit(X).components_ for seed in SEEDS])
            cosines = np.abs((found * PCA(n_components).fit(X).components_).sum(axis=2)) / np.linalg.norm(found, axis=2)
            cells += [f"{cosine:.5f}" for cosine in cosines.min(axis=0)]
        rows.append([name, *cells])
    publish("hebbian.md", "cosines", table(["Wines", "Oja", "Sanger, axis 1", "Axis 2", "Axis 3"], rows))


def sequence_tasks(n_steps=15_400):
    """Each task's name, units, inputs and targets. The last 400 steps are the test."""
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(n_steps, 2))
    parity = np.r_[np.nan, (bits[:, 0] ^ bits[:, 1])[:-1]]
    lines, armed, fired = rng.integers(4, size=8400), False, []
    for line in lines:
        fired.append(armed and line == 1)
        armed = line == 0 or (armed and line != 1)
    return [
        ("Delayed XOR", 3, bits, parity),
        ("Delayed XOR", 4, bits, parity),
        ("a then b", 2, np.eye(4)[lines], np.array(fired, float)),
        ("0101...", 1, np.zeros((3400, 1)), np.resize([0, 1], 3400)),
        ("0011...", 2, np.zeros((3400, 1)), np.resize([0, 0, 1, 1], 3400)),
    ]


def numpy_rtrl(W, X, y, rate):
    """The textbook rule, with every step's arithmetic in whole-array operations."""
    W, n = W.copy(), len(W)
    z, p, own = np.r_[np.zeros(W.shape[1] - 1), 1], np.zeros((n, W.size)), np.arange(n)
    for x, target in zip(X, y, strict=True):
        z[n:-1] = x
        values = expit(W @ z)
        p = W[:, :n] @ p
        p.reshape(n, n, -1)[own, own] += z
        p *= (values * (1 - values))[:, None]
        W += rate * (target - values[0]) * p[0].reshape(W.shape)
        z[:n] = values
    return W


def recurrent():
    rows = []
    for name, n_units, X, y in sequence_tasks():
        successes = []
        for forcing in (False, True):
            settings = {"learning_rate": 2, "teacher_forcing": forcing}
            networks = [RecurrentNetwork(n_units, random_state=seed, **settings) for seed in range(20)]
            answers = [each.partial_fit(X[:-400], y[:-400]).predict(X[-400:], resume=True) for each in networks]
            successes.append((np.round(answers) == y[-400:]).all(axis=1).sum())
        rows.append([name, n_units, f"{len(X) - 400:,}", *successes])
    publish("recurrent.md", "tasks", table(["Task", "Units", "Steps", "Without forcing", "With forcing"], rows))

    rows, rng = [], np.random.default_rng(0)
    for n_units, n_steps in [(4, 20_000), (16, 20_000), (32, 2000)]:
        X, y, W = rng.normal(size=(n_steps, 2)), rng.uniform(size=n_steps), rng.uniform(-1, 1, (n_units, n_units + 3))
        network = RecurrentNetwork(n_units, learning_rate=0.1, epochs=1, init=W)
        np.testing.assert_allclose(network.fit(X, y).weights_, numpy_rtrl(W, X, y, 0.1), atol=1e-8)
        theirs = best_time(lambda W=W, X=X, y=y: numpy_rtrl(W, X, y, 0.1)) / n_steps
        ours = best_time(lambda network=network, X=X, y=y: network.fit(X, y)) / n_steps
        rows.append([n_units, f"{theirs * 1e6:.2f} µs", f"{ours * 1e6:.2f} µs", f"{theirs / ours:.1f}x"])
    publish("recurrent.md", "speed", timed_table(["Units", "NumPy", "kohonet", "Faster by"], rows))


if __name__ == "__main__":
    families = {each.__name__: each for each in (lvq, glvq, counter, rbf, hebbian, recurrent)}
    for name in sys.argv[1:] or families:
        if name in ("lvq", "rbf", "hebbian") and not DATA.is_dir():
            print(f"Skipped {name}: its data sets are not in {DATA}.")
            continue
        with threadpool_limits(1):
            families[name]()
