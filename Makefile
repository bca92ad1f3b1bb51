PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint wheel setup

demo: $(INSTALLED)
	$(BIN)/phenotrail demo demo

# Most of a small run is on one thread, so two workers of one thread each are quickest.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# The package is spread over several folders, so mypy reads it as the wheel lays it out.
lint: wheel
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/sqlfluff lint dbt_project
	$(BIN)/python -m zipfile -e dist/*.whl build/unpacked
	MYPYPATH=build/unpacked $(BIN)/mypy -p phenotrail

wheel: $(INSTALLED)
	rm -rf build dist
	$(BIN)/python -m build --quiet

setup: $(INSTALLED)

# pip would compile every module on one core. Some that are never imported do not compile.
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	-$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests?/|/transformers/models/(?!auto|bert/)' .venv/lib
	touch $@
