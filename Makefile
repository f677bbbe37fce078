PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test lint bench validate

demo: .venv/.has-fits,parquet
	$(BIN)/unsmear demo --out demo

test: .venv/.has-test
	$(BIN)/pytest -q

lint: .venv/.has-test .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.has-bench
	$(BIN)/python benchmarks/nz_speed.py
	$(BIN)/python benchmarks/nz_speed.py --galaxies 500000 --peer-draws 300 --peer-warm-up 100
	$(BIN)/python benchmarks/lines_speed.py

validate: .venv/.has-bench
	$(BIN)/python validation/nz.py
	$(BIN)/python validation/lines.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp per set of extras, so that each target installs only what it needs.
.venv/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
