PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test results

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "af-envs needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[agents,dev]'
	touch $@

demo: install
	$(BIN)/afbench demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

results: install
	$(BIN)/python benchmarks/results.py
