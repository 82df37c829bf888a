"""File formats for models. They take plain data, never estimators."""
