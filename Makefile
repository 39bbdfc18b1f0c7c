PYTHON ?= python3
BIN := .venv/bin
# Under PYTHONDONTWRITEBYTECODE, every command would compile each edited module again.
COMPILE := $(BIN)/python -m compileall -q src
PYTEST := $(BIN)/pytest --dist loadfile

.PHONY: demo install quick test lint

# One reported leak, either side of its fix, then the dashboard.
demo: install
	$(BIN)/leakbench run tfa-cutout-xla@0.19.0 tfa-cutout-xla@0.20.0 --variant reported
	$(BIN)/leakbench publish

install: .venv/.installed
	$(COMPILE)

quick: .venv/.installed-dev
	$(COMPILE)
	$(PYTEST) --quick -n 2

# More workers than a small machine has cores, as many tests wait.
test: .venv/.installed-dev
	$(COMPILE)
	$(PYTEST) -n 3 --no-loadscope-reorder

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "leakbench needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet 'uv>=0.13,<0.14'
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --group dev
	touch $@
