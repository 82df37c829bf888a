"""Pictures of a map: plots and the HTML report. They take plain data, never estimators."""
