PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo lint pytest test test-all docs results bench

EXTRAS := agents,dev

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "af-envs needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[$(EXTRAS)]'
	touch $@

demo: install
	$(BIN)/afbench demo

# The tests also start a Ray cluster, which the demo should not wait to install.
.venv/installed-ray: EXTRAS := $(EXTRAS),ray
.venv/installed-ray: .venv/installed
	$(BIN)/python -m pip install --quiet -c constraints.txt ray
	touch $@

# Many tests start a process, and under PYTHONDONTWRITEBYTECODE each would compile the packages again.
unexport PYTHONDONTWRITEBYTECODE
# Lint runs beside the tests.
test: .venv/installed-ray
	$(MAKE) --no-print-directory -j 2 lint pytest

lint: .venv/installed-ray
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/installed-ray
	$(BIN)/pytest -n 2 --dist worksteal --durations 10

test-all: test
	$(BIN)/pytest -n 2 --dist loadgroup --durations 10 -m slow

# The manual, with the leaderboard beside it. REPOSITORY is the address for its links to the code.
docs: install
	$(BIN)/sphinx-build --quiet --fail-on-warning --doctree-dir results/doctrees docs site
	$(BIN)/afbench site --out site/leaderboard --manual ../index.html $(if $(REPOSITORY),--repository "$(REPOSITORY)")

results: install
	$(BIN)/python -m benchmarks.baselines.submit
	$(BIN)/afbench verify leaderboard/submissions --record
	$(BIN)/python -m benchmarks.baselines.publish

bench: install
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[bench]'
	$(BIN)/python -m benchmarks.speed.against_peers
	$(BIN)/python -m benchmarks.speed.vector_envs
	$(BIN)/python -m benchmarks.speed.rendering
	$(BIN)/python -m benchmarks.speed.tabletop
