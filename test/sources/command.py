"""The `cbir-nav` command, run in this process, for a new one takes longer than most of its jobs."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from cbir_nav.cli.main import app
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, distance_m
from cbir_nav.geometry.pose import Pose


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def refusal(*arguments):
    """The one line with which the command ends."""
    with pytest.raises(CbirNavError) as caught:
        run(*arguments)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def localize(*arguments):
    """The records of `localize --json`, by picture."""
    records = map(json.loads, run("localize", *arguments, "--json").splitlines())
    return {record["image"]: record for record in records}


def is_right(record, step, within_m=0.15):
    """Whether a record has the position and the viewing direction of a step of a walk."""
    if record["status"] not in ("fix", "tracked"):
        return False
    off_m = distance_m(GeoPoint(record["latitude"], record["longitude"]), step.geo.point)
    rotation = Pose.from_quaternion([record[name] for name in ("qx", "qy", "qz", "qw")]).rotation
    return off_m < within_m and rotation[:, 2] @ step.geo.rotation[:, 2] > np.cos(np.radians(1))
