"""Save scikit-learn's 178 Italian wines (Forina and others, UCI Machine Learning Repository) as a CSV file."""

import sys
from pathlib import Path

import polars as pl
from sklearn.datasets import load_wine

wines = load_wine()
table = pl.DataFrame(wines.data, schema=wines.feature_names, orient="row")
cultivars = pl.Series("cultivar", ["ABC"[number] for number in wines.target])
path = Path(sys.argv[1])
path.parent.mkdir(parents=True, exist_ok=True)
table.with_columns(cultivars).write_csv(path)
