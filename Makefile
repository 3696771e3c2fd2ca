PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PYTEST = $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo test lint docs benchmark

demo: $(VENV)/.jgt
	$(BIN)/jgt compare

test: $(VENV)/.dev
	$(PYTEST) -m "not optimised"
	$(PYTEST) -m optimised

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.dev
	$(BIN)/python docs/build_api.py

benchmark: $(VENV)/.peers
	$(BIN)/python -m experiments.benchmarks

$(VENV)/.jgt: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: $(VENV)/.jgt
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

$(VENV)/.peers: $(VENV)/.jgt experiments/benchmarks/requirements.txt
	$(BIN)/pip install -q -r experiments/benchmarks/requirements.txt
	$(BIN)/pip install -q --no-deps pgmax==0.6.1
	touch $@
