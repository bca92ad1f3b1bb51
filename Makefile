PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
WORKERS := .venv/workers
# The folder with PostgreSQL's programs. Debian's is /usr/lib/postgresql/VERSION/bin.
PROGRAMS ?= .venv/services/bin

.PHONY: demo test lint wheel setup services drill-workers

demo: $(INSTALLED)
	$(BIN)/phenotrail demo demo

# Most of a small run is on one thread, so two workers of one thread each are quickest.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# The package is spread over several folders, so the last two checks read it as the wheel lays it out.
lint: wheel
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/sqlfluff lint dbt_project
	$(BIN)/python -m zipfile -e dist/*.whl build/unpacked
	MYPYPATH=build/unpacked $(BIN)/mypy -p phenotrail
	PYTHONPATH=build/unpacked $(BIN)/lint-imports --no-cache --no-logo

wheel: $(INSTALLED)
	rm -rf build dist
	$(BIN)/python -m build --quiet

setup: $(INSTALLED)

services: $(PROGRAMS)/initdb
	@$(PYTHON) drills/machines_services.py $(PROGRAMS)

drill-workers: $(PROGRAMS)/initdb $(WORKERS)/.installed
	$(WORKERS)/bin/python drills/machines_workers.py $(PROGRAMS)

.venv/services/bin/initdb:
	micromamba create --yes --quiet --prefix $(CURDIR)/.venv/services --override-channels \
		--channel conda-forge redis-server postgresql

# Apart, as dagster-celery asks for an earlier Dagster than the one that is pinned.
$(WORKERS)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(WORKERS)
	grep -v '^dagster' constraints.txt > $(WORKERS)/constraints.txt
	$(WORKERS)/bin/pip install --quiet --constraint $(WORKERS)/constraints.txt psutil --editable '.[workers]'
	touch $@

# pip would compile every module on one core. Some that are never imported do not compile.
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	-$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests?/|/transformers/models/(?!auto|bert/)' .venv/lib
	touch $@
