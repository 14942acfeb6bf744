PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo airflow test lint install pins

demo: $(INSTALLED)
	$(BIN)/pinstripe demo

airflow: $(INSTALLED)
	$(BIN)/python -m pipelines.scheduling.sandbox

test: $(INSTALLED)
	$(BIN)/pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

# Records the versions now in .venv.
pins:
	$(BIN)/pip list --format freeze --exclude-editable --exclude pip > constraints.txt
