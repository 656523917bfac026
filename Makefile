# Needs only the Python of .python-version, or else 3.12 or 3.13. Everything goes into .venv.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet

.PHONY: demo test lint lint-scripts benchmarks

demo: .venv/for-demo
	$(BIN)/cbir-nav demo --out demo

test: .venv/for-tests
	ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST $(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# The one target that needs Node.js (26 or newer) and npm.
lint-scripts: node_modules/.package-lock.json
	npm run --silent lint

benchmarks: .venv/for-tests
	$(BIN)/python -m benchmarks

# Not python: a first try without Ubuntu's python3-venv leaves that behind, with no pip.
$(BIN)/pip:
	$(PYTHON) -m venv .venv

# pycolmap has no wheel for ARM Linux. There the demo maps from surveyed poses.
.venv/for-demo: setup.py | $(BIN)/pip
	$(PIP) -e ".[map]" || $(PIP) -e .
	touch $@

# rapidocr asks for a build of OpenCV that would overwrite the contrib build.
# `test` brings pycolmap, and `ros` rclpy, only where they have wheels.
.venv/for-tests: setup.py | $(BIN)/pip
	$(PIP) -e ".[search,web,phone,text,piper,ros,test,lint]"
	$(PIP) --no-deps "rapidocr>=3.10"
	touch $@

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --ignore-scripts
