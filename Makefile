PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: lab test lint

lab: $(INSTALLED)
	$(BIN)/workbench lab $(LOGS)

test: $(INSTALLED)
	$(BIN)/pytest --nbval-lax --nbval-current-env tests notebooks

# The JavaScript checks need Node.js; nothing else does.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	cd widgets && npx --yes @biomejs/biome@2.2.4 ci --error-on-warnings .
	cd widgets && npx --yes --package typescript@5.9.3 tsc --project jsconfig.json

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@
