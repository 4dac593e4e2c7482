PYTHON ?= python3
CORES ?= 8
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# On all cores and without the libraries' own tests, which pip would compile too.
COMPILE := $(BIN)/python -m compileall -qq -j 0 -x '/tests?/' src .venv/lib
PYTEST := $(BIN)/pytest -q -rfEs -n auto --maxprocesses 8 --dist loadgroup

.PHONY: run setup test test-slow test-slurm lint

run: setup
	$(BIN)/snakemake --cores $(CORES)

setup: .venv/ready

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	-$(COMPILE)
	$(BIN)/python -c 'from foldwise import *'  # compiles the Numba kernels once, not in every worker
	touch $@

.venv/tools: .venv/ready
	$(INSTALL) --editable '.[dev]'
	-$(COMPILE)
	touch $@

test: .venv/tools
	$(PYTEST)

test-slow: .venv/tools
	$(PYTEST) -m slow

test-slurm: .venv/tools
	scripts/with-slurm $(BIN)/pytest -q -m slurm

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
