"""Builds that lose a worker, their process or their disk."""

import resource
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from cbir_nav.store.map import Map

QUICK = "--no-mask-movers", "--no-looks"


def command(*arguments):
    return [sys.executable, "-m", "cbir_nav", "map", *map(str, arguments)]


def inputs(walk):
    return walk.pictures, "--camera", walk.camera, "--poses", walk.poses, *QUICK


def wait_for_line(process, start):
    assert any(line.startswith(start) for line in process.stderr), f"no {start!r} was printed"


@pytest.fixture
def earlier(street_map, tmp_path):
    """A map from elsewhere, to which the same pictures are new."""
    (tmp_path / "a" / "b").mkdir(parents=True)
    return shutil.copyfile(street_map, tmp_path / "a" / "b" / "street.map")


def test_kill_9_leaves_the_earlier_map_whole(earlier, mapping_walk, cli):
    before = earlier.read_bytes()
    build = command("build", *inputs(mapping_walk), "--out", earlier)
    with subprocess.Popen(build, stderr=subprocess.PIPE, text=True) as process:
        wait_for_line(process, "Matching pairs")
        process.kill()
    assert earlier.read_bytes() == before
    assert "Finding keypoints" not in cli(*build[3:]).stderr
    assert list(earlier.parent.iterdir()) == [earlier]


@pytest.mark.parametrize("action", ["build", "add", "tag"])
def test_a_full_disk_leaves_the_earlier_map_whole(earlier, mapping_walk, action):
    name = min(mapping_walk.pictures.iterdir()).name
    arguments = {
        "build": (*inputs(mapping_walk), "--out", earlier),
        "add": (earlier, *inputs(mapping_walk)),
        "tag": (earlier, "--image", name, "--at", "520,200", "--name", "Spot"),
    }
    before = earlier.read_bytes()
    result = subprocess.run(
        command(action, *arguments[action]),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.stderr.splitlines()[-1].startswith(f"error: cannot write {earlier}")
    assert earlier.read_bytes() == before
    assert list(earlier.parent.iterdir()) == [earlier]


def test_a_dask_cluster_builds_the_same_map_though_a_worker_dies(
    street_map, mapping_walk, tmp_path
):
    dask, file = Path(sys.executable).with_name("dask"), tmp_path / "scheduler.json"
    local = ["--scheduler-file", file, "--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as running:

        def start(arguments, **options):
            process = running.enter_context(subprocess.Popen(arguments, text=True, **options))
            running.callback(process.kill)
            return process

        start([dask, "scheduler", "--port", "0", *local], stderr=subprocess.DEVNULL)
        worker = [dask, "worker", "--no-nanny", "--nthreads", "1", *local]
        workers = [start(worker, stderr=subprocess.DEVNULL) for _ in range(2)]
        from distributed import Client

        with Client(scheduler_file=file, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            where = "--out", tmp_path / "m", "--scheduler", client.scheduler.address
            build = start(command("build", *inputs(mapping_walk), *where), stderr=subprocess.PIPE)
            while build.poll() is None and not all(client.processing().values()):
                time.sleep(0.01)
        workers[0].kill()
        assert build.poll() is None
        assert build.wait(300) == 0, build.stderr.read()
    with Map(tmp_path / "m") as built, Map(street_map) as local_map:
        assert built.picture_count == local_map.picture_count
        assert built.points(7).to_bytes() == local_map.points(7).to_bytes()
