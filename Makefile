PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-browser lint

demo: $(VENV)/.plain
	$(BIN)/threatloom extract examples/report.md --output build/report.json
	$(BIN)/threatloom export build/report.json --format stix --output build/report.stix.json
	$(BIN)/threatloom export build/report.json --format html --output build/report.html
	$(BIN)/threatloom summary build/report.json
	@echo "The graph, its STIX bundle and a page to open are in build/."

test: $(VENV)/.dev
	$(BIN)/pytest

# Needs `chromium` on the PATH. scripts/test-llm runs the other integration test.
test-browser: $(VENV)/.dev
	$(BIN)/pytest -m integration tests/export tests/serve

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plain: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
