# Every target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin

# cuda12 or cuda13, by the newest CUDA that the driver supports; empty without a GPU.
CUDA := $(shell nvidia-smi 2>/dev/null | sed -nE 's/.*CUDA[A-Za-z ]* Version: *(12|13)\..*/cuda\1/p' | head -n 1)

.PHONY: demo lab test lint recordings

demo: .venv/with-$(or $(CUDA),base)
	$(BIN)/warpdelta demo

lab: .venv/with-$(or $(CUDA),base) .venv/with-lab
	$(BIN)/jupyter lab notebooks/00-seeding-demo.ipynb

test: .venv/with-$(or $(CUDA),base) .venv/with-compile .venv/with-lab .venv/with-dev
	$(BIN)/pytest $(PYTEST_OPTIONS)

lint: .venv/with-$(or $(CUDA),base) .venv/with-compile .venv/with-lab .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

recordings: .venv/with-$(or $(CUDA),base) .venv/with-compile
	$(BIN)/python -m warpdelta.seeding

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("warpdelta needs Python 3.11 or newer: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter base,$*),,[$*])'
	@touch $@
