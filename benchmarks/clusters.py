"""How good TableMap's clusters, imputed values and outlier flags are: python -m benchmarks.clusters"""

import sys
from itertools import combinations

import numpy as np
from sklearn.cluster import KMeans
from sklearn.impute import KNNImputer
from sklearn.metrics import adjusted_rand_score

from benchmarks import labelled
from benchmarks.harness import publish, table
from kohonet import TableMap

SEEDS = range(5)


def score_set(X, y):
    """The median ARI with the true count and with the automatic one, that count, and KMeans's ARI."""
    n_classes, scores = len(np.unique(y)), []
    for seed in SEEDS:
        model = TableMap(scale="none", random_state=seed)
        placed = model.fit_place(X)
        given = model.map_clusters(placed).partition(n_classes)[placed.units]
        k_means = KMeans(n_classes, n_init=3, random_state=seed).fit_predict(mean_filled(X))
        agreements = [adjusted_rand_score(y, labels) for labels in (given, model.labels_, k_means)]
        scores.append([*agreements, model.n_clusters_])
    return n_classes, *np.median(scores, axis=0)


def mean_filled(X):
    return np.where(np.isnan(X), np.nanmean(X, axis=0), X)


def agreement(sets):
    results = {name: score_set(*data) for name, data in sets.items()}
    rows = [
        [name, classes, f"{given:.2f}", f"{found:.0f}", f"{automatic:.2f}", f"{k_means:.2f}"]
        for name, (classes, given, automatic, k_means, found) in results.items()
    ]
    _, given, automatic, k_means, _ = np.mean(list(results.values()), axis=0)
    rows.append(["**Mean**", "", f"**{given:.3f}**", "", f"**{automatic:.3f}**", f"{k_means:.3f}"])
    return table(["Set", "Classes", "ARI, true count", "Automatic count", "ARI, automatic", "KMeans, true count"], rows)


def tuning():
    X, _ = labelled.fcps("GolfBall")
    clouds = sum(TableMap(scale="none", random_state=seed).fit(X).structure_.n_groups == 1 for seed in SEEDS)
    verdict = f"GolfBall is reported as having no natural groups with {clouds} of {len(SEEDS)} seeds."
    return f"{agreement(labelled.tuning_sets())}\n\n{verdict}"


def held_out():
    return agreement(labelled.held_out_sets())


def mean_f1(gates, clusters):
    """Each gated population's F1 with the cluster that matches it best, among the gated events."""
    gated = gates != "Unlabeled"
    overlaps = np.array(
        [np.bincount(clusters[gates == gate], minlength=clusters.max() + 1) for gate in np.unique(gates[gated])]
    )
    return (2 * overlaps / (overlaps.sum(axis=0) + overlaps.sum(axis=1)[:, None])).max(axis=1).mean()


def cytometry():
    markers, gates = labelled.cytometry()
    rows = []
    for shape in ("auto", (10, 10)):
        scores = [mean_f1(gates, TableMap(shape, 10, random_state=seed).fit_predict(markers)) for seed in SEEDS]
        rows.append([shape, f"{np.median(scores):.3f}", f"{min(scores):.3f} to {max(scores):.3f}"])
    return table(["Shape", "Mean F1", "Range over seeds"], rows)


def median_agreement(labellings):
    return np.median([adjusted_rand_score(*pair) for pair in combinations(labellings, 2)])


def segment(frame, outcome):
    fits = [TableMap(supplementary=[outcome], random_state=seed).fit(frame) for seed in SEEDS]
    count = int(np.median([model.n_clusters_ for model in fits]))
    largest = np.median([model.profiles()["share"][0] for model in fits])
    matrix = mean_filled(fits[0].encode(frame).matrix)
    automatic, given, k_means = [], [], []
    for seed in SEEDS:
        kept = np.random.default_rng(seed).permutation(len(frame))[: len(frame) * 4 // 5]
        model = TableMap(supplementary=[outcome], random_state=seed).fit(frame[kept])
        automatic.append(model.place(frame).clusters)
        given.append(model.recluster(frame[kept], count).place(frame).clusters)
        k_means.append(KMeans(count, n_init=10, random_state=seed).fit(matrix[kept]).predict(matrix))
    return [count, f"{largest:.0%}", *(f"{median_agreement(each):.2f}" for each in (automatic, given, k_means))]


def segments():
    rows = [[name, *segment(labelled.customers(name), outcome)] for name, outcome in labelled.CUSTOMERS.items()]
    return table(["Table", "Segments", "Largest", "ARI, automatic count", "ARI, same count", "KMeans"], rows)


def imputation():
    X, _ = labelled.z_scored(*labelled.wines())
    errors = []
    for seed in SEEDS:
        hidden = np.random.default_rng(seed).random(X.shape) < 0.1
        holed = np.where(hidden, np.nan, X)
        filled = TableMap(random_state=seed).fit(holed).impute(holed), KNNImputer().fit_transform(holed)
        own, peer = (np.sqrt(np.mean((each - X)[hidden] ** 2)) for each in filled)
        errors.append([own, peer, own / peer])
    return table(
        ["kohonet", "KNNImputer", "Median of the ratios"], [[f"{error:.3f}" for error in np.median(errors, axis=0)]]
    )


def flagged_shares(X, n_training, seed):
    """Of fresh rows, and of the same rows with one cell moved 8 standard deviations from its column's mean."""
    rng = np.random.default_rng(seed)
    training, fresh = np.split(rng.permutation(X), [n_training])
    planted, columns = fresh.copy(), rng.integers(X.shape[1], size=len(fresh))
    planted[np.arange(len(fresh)), columns] = (X.mean(axis=0) + 8 * X.std(axis=0))[columns]
    model = TableMap(random_state=seed).fit(training)
    return [model.place(rows).outliers.mean() for rows in (fresh, planted)]


def outliers():
    rng = np.random.default_rng(0)
    sources = {
        "wines": labelled.wines()[0],
        "correlated Gaussian, 8 columns": rng.normal(size=(8000, 8)) @ rng.normal(size=(8, 8)),
        "cytometry": labelled.cytometry()[0].to_numpy(),
    }
    rows = []
    for name, X in sources.items():
        for n_training in [size for size in (120, 3000) if size < len(X)]:
            fresh, planted = np.median([flagged_shares(X, n_training, seed) for seed in SEEDS], axis=0)
            rows.append([name, n_training, f"{fresh:.1%}", f"{planted:.0%}"])
    return table(["Source", "Training rows", "Fresh rows flagged", "Planted outliers found"], rows)


PARTS = {part.__name__: part for part in (tuning, held_out, cytometry, segments, imputation, outliers)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        publish("clusters.md", name, PARTS[name]())
