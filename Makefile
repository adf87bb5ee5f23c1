PYTHON ?= python3
PORT ?= 9092
BIN := .venv/bin

.PHONY: demo test test-bounds check bench kafka

demo: .venv/installed
	$(BIN)/streambayes demo $(if $(EVENTS),--events $(EVENTS))

test: .venv/installed-test
	$(BIN)/pytest

# The library's tests again, with every index in a kernel checked. The rest add only time here.
test-bounds: .venv/installed-test
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/streambayes --ignore tests/streambayes/test_interruptions.py

check: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ONLY)

kafka:
	$(PYTHON) -m tests.broker --port $(PORT)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-test: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	@touch $@ .venv/installed

.venv/installed-bench: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	@touch $@ .venv/installed .venv/installed-test
