# Each target makes the virtual environment that it needs.
PYTHON ?= python3

.PHONY: demo test lint

demo: .venv/installed
	@.venv/bin/newstag tag samples/feed.jsonl

test: .venv-dev/installed
	.venv-dev/bin/python -m pytest -q -rs -n auto --maxprocesses 4 --dist worksteal

lint: .venv-dev/installed
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e .
	@touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	.venv-dev/bin/pip install -q --no-compile -e ".[train,test,lint]"
	@touch $@
