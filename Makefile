VENV ?= .venv
BIN := $(VENV)/bin

# The first Python that is new enough. Outside this folder too, where .python-version cannot hide the only one.
WHICH := -c 'import sys; assert sys.version_info >= (3, 14); print(sys.executable)'
PYTHON ?= $(shell for name in python3 python3.15 python3.14; do \
	($$name $(WHICH) || (cd / && $$name $(WHICH))) 2>/dev/null && break; done)

.PHONY: demo test lint docs

demo: $(VENV)/core.installed
	$(BIN)/python examples/demo/save_wines.py demo/wines.csv
	$(BIN)/kohonet fit demo/wines.csv --supplementary cultivar -o demo --force
	@echo "Open demo/report.html in a browser."

test: $(VENV)/test.installed
	$(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/dev.installed
	$(BIN)/mkdocs build --strict

$(BIN)/python:
	"$(or $(PYTHON),$(error kohonet needs Python 3.14 or later. Install it, or name it as PYTHON=PATH))" -m venv $(VENV)

# One stamp for each set of dependencies: core, or the name of an extra.
$(VENV)/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".$(if $(filter core,$*),,[$*])"
	touch $@
