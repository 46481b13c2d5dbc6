PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test

# make demo AUDIO=kitchen.wav runs it on your own file.
demo: $(VENV)/installed
	@$(BIN)/earmark demo $(if $(AUDIO),"$$AUDIO")

test: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@ $(VENV)/installed
