PYTHON ?= python3
BIN := .venv/bin
DEMO := examples/blur.cu

.PHONY: demo test lint

demo: .venv/.installed
	@echo "== A blur that fails on some image widths"
	$(BIN)/fencepost check $(DEMO); test $$? -eq 1
	@echo
	@echo "== The same file with its repair"
	$(BIN)/fencepost check $(DEMO) -DFIXED

test: .venv/.installed
	$(BIN)/python -m compileall -q src
	$(BIN)/fencepost setup
	$(BIN)/pytest -q -n auto

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev,dask,torch]'
	$(BIN)/python -m compileall -q src
	touch $@
