# Needs only Python 3.11+ and make. uv goes into .uv, and builds .venv from the lock file.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
# --inexact keeps what `make cnn` has added.
SYNC := $(UV) sync --locked --inexact --python .uv/bin/python
JOBS ?=

.PHONY: install cnn demo test lint style types wheel benchmarks docs

install: .venv/installed

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv

.venv/installed: pyproject.toml uv.lock | $(UV)
	$(SYNC) --extra hdf4 --extra stac --extra cluster
	touch $@

# The networks, whose tests are skipped without this. The locked torch brings 2.7 GB of CUDA libraries on Linux.
# So torch comes through pip, which takes the CPU build where it is set up with a source for one.
cnn: .venv/cnn-installed

.venv/cnn-installed: .venv/installed
	$(UV) export --quiet --locked --no-dev --no-emit-project --extra cnn --prune torch --output-file .venv/cnn.txt
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --requirements .venv/cnn.txt
	.uv/bin/pip --python $(BIN)/python install --quiet --no-compile torch==2.13.0
	touch $@

demo: install
	$(BIN)/releve demo demo

test: install
	$(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder

lint: style types

style: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/sqlfluff lint sql
	$(BIN)/lint-imports

types: install
	$(BIN)/mypy

wheel: install
	UV=$(UV) .ci/wheel

benchmarks: install
	$(SYNC) --group benchmarks
	$(BIN)/python benchmarks/run.py $(JOBS)

docs: install
	$(BIN)/python docs/generate.py
