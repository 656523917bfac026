"""Fixtures that every test can use."""

import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import hypothesis
import pytest

pytest_plugins = ["street_fixtures", "without_wheels"]

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
# A script's background job ignores Ctrl-C, and so would the commands that tests end with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
hypothesis.settings.load_profile("seeded")

DATA = Path(os.environ.get("CBIR_NAV_DATA") or Path(__file__).parents[2] / "shared" / "data")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not DATA.is_dir():
        pytest.skip(f"the public data sets are not in {DATA} (set CBIR_NAV_DATA)")
    return DATA


@pytest.fixture
def package(monkeypatch):
    """What setup.py passes to `setup`."""
    monkeypatch.chdir(Path(__file__).parents[1])
    setuptools = mock.Mock()
    with mock.patch.dict("sys.modules", setuptools=setuptools):
        runpy.run_path("setup.py")
    return setuptools.setup.call_args.kwargs


@pytest.fixture(scope="session")
def cli():
    """Run `cbir-nav` as a process. It must succeed, or with `fails=True` end on one error line."""

    def run(*arguments, fails=False):
        command = [sys.executable, "-m", "cbir_nav", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode != 0) == fails, result.stderr
        if fails:
            assert result.stderr.splitlines()[-1].lower().startswith("error: "), result.stderr
        return result

    return run


@pytest.fixture(scope="module")
def browser():
    """The Chromium on PATH, driven by playwright."""
    from benchmarks.support.phone import CHROMIUM

    if not CHROMIUM:
        pytest.skip("there is no chromium or google-chrome on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)
