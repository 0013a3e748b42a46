PYTHON ?= python3
# The interpreter itself, found before the environment's own comes first on PATH.
BASE_PYTHON := $(shell $(PYTHON) -c 'import sys; print(sys._base_executable)')
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH)
# The tests start hundreds of processes, and each would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

# The tests that step a real store, and start few processes.
STEPPED := $(addprefix tests/integration/,bindings catalog client insight model replica runs store)

.PHONY: run test test-quick test-model test-slow test-faults test-redis test-pages test-cluster test-dependencies test-deploy test-node lint chaos bench pins stale

# Everything on this machine, with pages at http://127.0.0.1:8470. The example must never replace
# the catalog of a store that the environment names.
run: .venv/installed
	@scripts/install server
	unset DUEBELL_REDIS_URL DUEBELL_NAMESPACE; \
	exec .venv/bin/duebell up examples/catalog --app-dir examples --import app --label site=local

test: .venv/installed-dev
	@scripts/install server chromium
	.venv/bin/pytest -n 3 --dist loadfile -m "not slow"

test-slow: .venv/installed-dev
	@scripts/install server postgres chromium nginx
	.venv/bin/pytest -n 3 --dist loadfile -m slow

test-quick: .venv/installed-dev
	@scripts/install server
	.venv/bin/pytest -n 2 --dist loadfile tests/unit $(STEPPED)

# The state machine from a fresh seed, unless DUEBELL_TEST_SEED names one. `make test` uses seed 1.
test-model: .venv/installed-dev
	@scripts/install server
	DUEBELL_TEST_SEED=$${DUEBELL_TEST_SEED:-$$(.venv/bin/python -c 'import secrets; print(secrets.randbits(32))')} \
		.venv/bin/pytest --capture=no tests/integration/model/test_state_machine.py

# Faults in real processes, and upgrades from the released code.
test-faults: .venv/installed-dev
	@scripts/install server
	.venv/bin/pytest -n 3 --dist loadfile tests/faults tests/upgrade

# The other targets prefer Valkey. This repeats on Redis what depends on the server.
test-redis: .venv/installed-dev
	@scripts/install redis
	DUEBELL_TEST_SERVER=redis-server .venv/bin/pytest -n 3 --dist loadfile \
		$(STEPPED) $(addprefix tests/integration/,connection doctor transfer) \
		$(patsubst %,tests/faults/test_%.py,failover full_store outages restarts sentinel)

# The slow checks of the pages: pairs of clicks, Firefox, accessibility, outages and a large store.
test-pages: .venv/installed-dev
	@scripts/install server chromium firefox openssl
	.venv/bin/pytest -n 3 --dist worksteal tests/pages

# On a Cluster of six nodes, of each server. Valkey 9 is the one that moves a hash slot atomically.
test-cluster: .venv/installed-dev
	@scripts/install redis valkey
	DUEBELL_TEST_SERVER=valkey-server .venv/bin/pytest tests/cluster
	DUEBELL_TEST_SERVER=redis-server .venv/bin/pytest tests/cluster

lint: .venv/installed-dev
	@scripts/install luacheck
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	luacheck --quiet scheduler/duebell/store/lua

# Options go in ARGS; ARGS=--help lists them.
chaos: .venv/installed-dev
	@scripts/install server
	.venv/bin/python -m tests.chaos $(ARGS)

test-deploy: .venv/installed-dev
	@scripts/install deploy-tools
	.venv/bin/pytest -n 2 --dist loadfile tests/deploy

# On a real Kubernetes node, if this machine can run one. These tests mostly wait for pods.
test-node: .venv/installed-dev
	.venv/bin/python -m tests.node .venv/bin/pytest -n 3 --dist worksteal tests/node

# In virtual environments of its own: beside other versions of the libraries, and on the newest Python.
test-dependencies: .venv/installed-dev
	@scripts/install server postgres newest-python
	.venv/bin/pytest -n 2 tests/dependencies

bench: .venv/installed .tools/peers/installed
	@scripts/install server
	.venv/bin/python -m benchmarks $(ARGS)

# Record the versions in the virtual environment as the tested ones.
pins:
	.venv/bin/pip freeze --exclude-editable > constraints.txt

# An environment is stale if another Python made it, or if its own has gone or changed under it.
WHICH_PYTHON := -c 'import os, sys; print(os.path.realpath(sys._base_executable))'
WANTED_PYTHON := $(if $(BASE_PYTHON),$(shell '$(BASE_PYTHON)' $(WHICH_PYTHON)))
if_stale = $(shell $(1)/bin/python -c 'import pip' 2>/dev/null \
	&& [ "$$($(1)/bin/python $(WHICH_PYTHON))" = '$(WANTED_PYTHON)' ] || echo stale)

.venv/pyvenv.cfg: $(call if_stale,.venv)
.tools/peers/pyvenv.cfg: $(call if_stale,.tools/peers)
.venv/pyvenv.cfg .tools/peers/pyvenv.cfg:
	'$(or $(BASE_PYTHON),$(error $(PYTHON) does not run. Name a Python with PYTHON=))' -m venv --clear $(@D)

.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	.venv/bin/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt .venv/pyvenv.cfg
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/installed

.tools/peers/installed: benchmarks/requirements.txt constraints.txt .tools/peers/pyvenv.cfg
	.tools/peers/bin/pip install --quiet --requirement $< $$(grep -E '^(redis|hiredis|rq)==' constraints.txt)
	@touch $@
