PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/installed
	$(BIN)/python train.py -m experiment=mi_displacement,mi_tracking fold=each output=runs/demo
	$(BIN)/python evaluate.py runs=runs/demo output=results/demo

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed
	$(BIN)/python -m benchmarks

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev]"
	touch $@
