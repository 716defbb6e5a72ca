PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
# The newest Python for which every dependency has a wheel: a version, or the path of an interpreter.
NEWEST_PYTHON ?= 3.14
TESTS ?= tests --ignore tests/browser
FOR_TESTS := editables --editable ".[dask,llm,semantic,test]"

.PHONY: lab test test-lowest test-newest lint pins bench

lab: $(INSTALLED)
	$(BIN)/workbench lab $(if $(LOGS),"$$LOGS")

# A notebook's cells must stay on one worker, hence loadfile.
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --nbval-lax --nbval-current-env tests notebooks

# The tests that need no browser, at the lowest versions that pyproject.toml allows. TESTS picks some.
test-lowest: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)/lowest
	$(BIN)/uv pip compile --quiet --python $(VENV)/lowest --resolution lowest-direct --only-binary :all: \
		--extra dask --extra llm --output-file $(VENV)/lowest/versions.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python $(VENV)/lowest --constraints $(VENV)/lowest/versions.txt \
		$(FOR_TESTS)
	$(VENV)/lowest/bin/pytest -p no:cacheprovider $(TESTS)

# The same tests on the newest Python, with the newest version of everything.
test-newest: $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) $(VENV)/newest
	$(BIN)/uv pip install --quiet --python $(VENV)/newest $(FOR_TESTS)
	$(VENV)/newest/bin/pytest -p no:cacheprovider $(TESTS)

# The figures of docs/performance.md. ONLY="loading growth" picks some of them.
bench: $(INSTALLED)
	$(BIN)/python -m tests.benchmarks.speed $(ONLY)

# The JavaScript checks need Node.js; nothing else does.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	cd widgets && npx --yes @biomejs/biome@2.2.4 ci --error-on-warnings .
	cd widgets && npx --yes --package typescript@5.9.3 tsc --project jsconfig.json

# Pins Binder to the versions installed here. Use the Python that binder/runtime.txt names.
pins: $(INSTALLED)
	$(BIN)/python -c "from workbench.share.environment import pins; print(*pins(), sep='\n')" > binder/requirements.txt

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@
