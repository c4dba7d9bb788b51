PYTHON ?= python3
BIN := .venv/bin
PORT ?= 8000
# Left out of `make test`, to keep that under five minutes on two slow cores.
LONG := tests/test_manual.py $(patsubst %,tests/scoring/test_%.py,fuzzing jit limits) \
	$(wildcard tests/competition/test_*browser*.py tests/competition/test_archive*.py) \
	$(patsubst %,tests/competition/test_%.py,api_fuzzing backup celery_workers client codabench limits plug_in) \
	$(patsubst %,tests/competition/test_%.py,programs real_competition replay serve settings web_server)

.PHONY: demo test test-long test-upgrade test-postgresql test-faults lint bench

demo: .venv/installed
	GOLDBOARD_DATA="$${GOLDBOARD_DATA:-goldboard-demo}" $(BIN)/goldboard demo --port $(PORT)

test: .venv/installed-dev
	$(BIN)/pytest -n 2 $(LONG:%=--ignore=%) --ignore=tests/upgrade

test-long: .venv/installed-dev
	$(BIN)/pytest -n 2 $(LONG)

# Earlier releases are installed from the git history, and cached in ~/.cache/goldboard/upgrade.
test-upgrade: .venv/installed-dev
	$(BIN)/pytest tests/upgrade

# The server's tests again, on a PostgreSQL that is started for them.
test-postgresql: .venv/installed-dev
	$(BIN)/python -m tests.servers $(BIN)/python -m pytest -n 2 -p tests.database_only tests/competition

# Real processes and servers, killed and restarted, and other long tests. It needs the programs that .ci/run installs.
test-faults: .venv/installed-dev
	$(BIN)/pytest -n 2 -m 'faults or lengthy'

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench ARGS="parsing --peer evalb=PATH"
bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Goldboard needs Python 3.15 or later: make PYTHON=python3.15")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	@echo "Installing into .venv. This takes a minute, once."
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev,postgresql,s3]'
	touch $@ .venv/installed
