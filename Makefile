PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint pins

demo: $(READY)
	$(BIN)/sepset simulate examples/garden.txt --rows 2000 --seed 1 -o .venv/garden.csv
	$(BIN)/sepset discover .venv/garden.csv

test: $(READY)
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pin the newest versions that pyproject.toml allows. Run it with the oldest supported Python.
pins:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install -q -e '.[dev]'
	build/pins/bin/pip freeze --exclude-editable > constraints.txt

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
