PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs

demo: .venv/core.installed
	$(BIN)/python examples/demo/save_wines.py demo/wines.csv
	$(BIN)/kohonet fit demo/wines.csv --supplementary cultivar -o demo --force
	@echo "Open demo/report.html in a browser."

test: .venv/test.installed
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev.installed
	$(BIN)/mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each set of dependencies: core, or the name of an extra.
.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".$(if $(filter core,$*),,[$*])"
	touch $@
