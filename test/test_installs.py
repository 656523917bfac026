"""The package as a guest: in another program, in a read-only install, in the C locale."""

import importlib
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from imports import ROOT, SOURCES, outside_imports
from numba.extending import is_jitted
from packaging.requirements import Requirement

from cbir_nav import files
from cbir_nav.errors import CbirNavError
from cbir_nav.store.map import Map

IMPORT_EVERYTHING = """
import atexit, gc, importlib, json, logging, os, pkgutil, signal, sys, threading, warnings
import cv2, numba, numpy, threadpoolctl
from PIL import Image, ImageFile

for name in sys.argv[1:]:  # What libraries do on their own account is not ours to prevent.
    try:
        importlib.import_module(name)
    except ImportError:
        pass

def state():
    loggers = [logging.getLogger(name) for name in ("", "cbir_nav")]
    return {
        "Pillow": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, list(Image.OPEN)),
        "warnings": list(warnings.filters),
        "environment": dict(os.environ),
        "threads": (threading.active_count(), cv2.getNumThreads(), threadpoolctl.threadpool_info()),
        "logging": [(logger.level, list(logger.handlers)) for logger in loggers],
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "process": (gc.get_threshold(), atexit._ncallbacks(), os.getcwd(), list(sys.path)),
        "numbers": (numpy.geterr(), numpy.get_printoptions(), numba.config.CACHE_DIR),
    }

before = state()
import cbir_nav
loops = []
for found in pkgutil.walk_packages(cbir_nav.__path__, "cbir_nav."):
    try:
        module = importlib.import_module(found.name)
    except ModuleNotFoundError as error:  # An extra that is not installed.
        assert not error.name.startswith("cbir_nav"), error
        continue
    loops += filter(numba.extending.is_jitted, vars(module).values())
changed = [name for name, value in state().items() if value != before[name]]
compiled = [loop.__name__ for loop in loops if loop.signatures]

from cbir_nav.retrieval.scans import squared_distances
vectors = numpy.float32([[3, 4]])
answer = squared_distances(vectors, 0 * vectors[0], numpy.arange(1)).tolist()
print(json.dumps([cbir_nav.__file__, changed, compiled, len(loops), answer]))
"""


@pytest.fixture
def read_only(tmp_path):
    """Runs Python on a copy of the package that it cannot write, with that copy as its home."""
    home = tmp_path / "home"
    shutil.copytree(ROOT / "cbir_nav", home / "cbir_nav", ignore=shutil.ignore_patterns("*.nb?"))
    (tmp_path / "tmp").mkdir()
    unset = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "CBIR_NAV_CACHE")
    variables = {name: value for name, value in os.environ.items() if name not in unset}
    variables |= {"HOME": str(home), "TMPDIR": str(tmp_path / "tmp")}
    heed_modes = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []

    def run(*arguments, **more):
        command = [*heed_modes, sys.executable, *arguments]
        done = subprocess.run(command, env=variables | more, cwd=home, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    yield run
    subprocess.run(["chmod", "-R", "u+w", home], check=True)


def test_importing_changes_and_compiles_nothing_even_when_read_only(read_only, tmp_path):
    libraries = sorted({name for path in SOURCES for name in outside_imports(path, at_top=True)})
    printed = read_only("-c", IMPORT_EVERYTHING, *libraries)
    package, changed, compiled, loop_count, answer = json.loads(printed)
    assert package.startswith(str(tmp_path))
    assert (changed, compiled, answer) == ([], [], [25])
    assert loop_count > 30
    assert list((tmp_path / "tmp").rglob("scans.squared_distances*.nbi"))


def test_loops_run_with_nowhere_at_all_to_write(read_only, tmp_path):
    code = "from cbir_nav.retrieval.scans import *; v = np.float32([[3, 4]]); "
    code += "print(squared_distances(v, 0 * v[0], np.arange(1)))"
    assert read_only("-c", code, TMPDIR=str(tmp_path / "home")).strip() == b"[25.]"


@pytest.mark.parametrize("mode", [0o777, 0o755])
def test_a_temporary_cache_that_others_can_reach_is_not_used(tmp_path, monkeypatch, mode):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CBIR_NAV_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    spare = files.writable_cache()
    assert spare.parent == tmp_path
    spare.chmod(mode)
    with pytest.raises(CbirNavError, match="set CBIR_NAV_CACHE"):
        files.writable_cache()


def test_names_are_stored_found_and_printed_in_the_c_locale(street_map, tmp_path):
    def run(*arguments, **more):
        bare = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        command = [sys.executable, "-m", "cbir_nav", "map", *arguments]
        return subprocess.check_output(command, env=os.environ | bare | more).decode()

    path = shutil.copy(street_map, tmp_path / "Straße.map")
    with Map(path) as opened:
        point = {"type": "Point", "coordinates": opened.frame.origin[1::-1]}
    place = {"type": "Feature", "properties": {"name": "Café"}, "geometry": point}
    (file := tmp_path / "lieux.geojson").write_text(json.dumps(place))
    assert run("import", path, file).startswith("Café: ")
    run("rename", path, "Café", "薬局")
    with Map(path) as opened:
        assert [mark.name for mark in opened.landmarks()] == ["薬局"]
    assert run("import", path, file, PYTHONIOENCODING="ascii").startswith(r"Caf\xe9: ")


def wanted(package, extras, machine):
    found = (Requirement(line) for extra in extras for line in package["extras_require"][extra])
    linux = {"sys_platform": "linux", "platform_machine": machine}
    return {r.name: r.specifier for r in found if not r.marker or r.marker.evaluate(linux)}


def test_make_test_asks_for_pycolmap_and_ros_only_where_they_have_wheels(package):
    extras = re.search(r"\.\[(.*\btest\b.*)\]", (ROOT / "Makefile").read_text())[1].split(",")
    on_arm = wanted(package, extras, "aarch64")
    assert not [name for name in on_arm if name.startswith(("ros-", "pycolmap"))]
    assert {"pycolmap", "ros-jazzy-rclpy"} <= wanted(package, extras, "x86_64").keys()


@pytest.mark.parametrize(("machine", "outcome"), [("aarch64", "3 skipped"), ("x86_64", "2 failed")])
def test_a_missing_wheel_skips_tests_only_where_there_is_none(tmp_path, machine, outcome):
    (tmp_path / "test_a.py").write_text("import rclpy.node")
    (tmp_path / "test_b.py").write_text("def test_b(): import pycolmap.x")
    (tmp_path / "test_c.py").write_text(r"""
def test_c():
    assert "another error" in "No module named 'pycolmap'" + '"'
""")
    code = f"""
import platform, sys, pytest
platform.machine = lambda: {machine!r}
sys.modules.update(rclpy=None, pycolmap=None)
pytest.main(["-p", "without_wheels", "-rs", "--continue-on-collection-errors"])
"""
    variables = {"PYTHONPATH": str(ROOT / "test"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | variables, text=True
    )
    assert outcome in printed.splitlines()[-1]
    assert ("pycolmap has no wheel for linux on aarch64" in printed) == (machine == "aarch64")


@pytest.mark.parametrize("recipe", ["Dockerfile", "docs/install.md"])
def test_each_install_on_ubuntu_hides_the_packages_that_do_not_fit(package, recipe):
    installs = re.findall(r"pip install \S*src/cbir_nav(\S*)", (ROOT / recipe).read_text())
    assert installs
    assert all("ubuntu" in extras for extras in installs)
    versions = wanted(package, ["ubuntu"], "x86_64")
    assert "7.4.4" not in versions["coverage"]
    assert "1.26.4" in versions["numpy"]
    assert "2.0.0" not in versions["numpy"]


def test_no_loop_takes_its_arithmetic_from_whichever_caller_was_compiled_first():
    names = (
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in SOURCES
        if "compiled" in path.read_text("utf-8")
    )
    modules = map(importlib.import_module, names)
    loops = {v for module in modules for v in vars(module).values() if is_jitted(v)}
    assert len(loops) > 30
    for loop in loops:
        options = loop.targetoptions
        assert (
            "inline" in options or {"fastmath", "error_model", "forceinline"} <= options.keys()
        ), loop
