"""A pytest plugin: where PyPI has no wheel of a package, what fails for want of it is skipped."""

import platform
import re
import sys
from importlib.util import find_spec

import pytest

_NAMES = {"pycolmap": "pycolmap", "rclpy": r"rclpy|rcl_interfaces|\w+_msgs|std_srvs"}
"""Each package that setup.py leaves out on some machines, and the modules that come with it."""


def reason(failure):
    """Why that failure is to be expected here, if it is. On x86-64 Linux none is."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        for package, modules in _NAMES.items():
            # In a failed assertion's text, the quotation marks may be escaped.
            lacking = re.search(rf"No module named \\?'({modules})[\\'.]", failure)
            if lacking and not find_spec(package):
                return f"{package} has no wheel for {sys.platform} on {platform.machine()}"
    return None


def _excused(report):
    if report.failed and (why := reason(report.longreprtext)):
        report.outcome, report.longrepr = "skipped", (report.fspath, 0, why)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _excused((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _excused((yield))
