PYTHON ?= python3
CORES ?= 8
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 8 --dist loadgroup

.PHONY: run setup test test-slow test-slurm lint

run: setup
	$(BIN)/snakemake --cores $(CORES)

setup: .venv/ready

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	$(BIN)/python -c 'from foldwise import *'  # compiles the Numba kernels once, not in every worker
	touch $@

test: setup
	$(PYTEST)

test-slow: setup
	$(PYTEST) -m slow

test-slurm: setup
	scripts/with-slurm $(BIN)/pytest -q -m slurm

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile src/foldwise/workflow/rules
