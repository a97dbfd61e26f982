PYTHON ?= python$(shell cat .python-version)
BIN = .venv/bin

.PHONY: demo test lint benchmark pins

demo: .venv/installed
	$(BIN)/python train.py -m experiment=mi_displacement,mi_tracking fold=each \
		split.folds=3 model=fast_zoom trainer.max_epochs=2 output=runs/demo $(SETTINGS)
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

# The newest versions that the bounds admit. Run `make test` after it.
# GPU libraries are left to torch, since they differ between its builds.
pins:
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(PYTHON) -m venv "$$scratch" && \
	"$$scratch/bin/pip" install --no-compile ".[dev]" && \
	"$$scratch/bin/pip" list --format freeze > "$$scratch/list" && \
	echo '# The versions that `make` installs. `make pins` writes this file.' > constraints.txt && \
	sed -E '/^(cardio.dl==|pip==|setuptools==|triton==|nvidia.|cuda.)/d; s/\+.*//' "$$scratch/list" >> constraints.txt

.venv/installed: requirements.txt constraints.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -qq -j 0 -x '/tests?/' .venv/lib || true  # pip would use one core
	touch $@
