PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs verify bench figures packages

demo: $(VENV)/.core
	$(BIN)/pbaexact simulate --root 1/3 --noise 0.1 -n 1000000
	$(BIN)/python docs/demo.py

test: $(VENV)/.test
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: $(VENV)/.docs
	$(BIN)/mkdocs build

verify: $(VENV)/.verify
	$(BIN)/python -m verification

# make bench ONLY="speed.bisect peers" runs some of the sections in benchmarks/.
bench: $(VENV)/.bench $(VENV)/.verify
	$(BIN)/python -m benchmarks $(ONLY)

figures: $(VENV)/.plot
	$(BIN)/python docs/figures.py

packages: $(VENV)/.build
	bash .ci/packages $(abspath $(BIN))/python

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	@touch $@
