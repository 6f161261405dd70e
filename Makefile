# Needs only Python 3.11+ and make. uv goes into .uv, and builds .venv from the lock file.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
JOBS ?= scoring tuning loading files_to_map habitats objects texture

.PHONY: install demo test lint benchmarks docs

install: .venv/installed

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv

.venv/installed: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --python .uv/bin/python --extra hdf4 --extra stac
	touch $@

demo: install
	$(BIN)/releve demo demo

test: install
	$(BIN)/pytest -n auto --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/sqlfluff lint sql
	$(BIN)/lint-imports

benchmarks: install
	$(UV) sync --locked --inexact --python .uv/bin/python --group benchmarks
	status=0; for job in $(JOBS); do $(BIN)/python benchmarks/$$job.py || status=1; done; exit $$status

docs: install
	$(BIN)/python docs/generate.py
