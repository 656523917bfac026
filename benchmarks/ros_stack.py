"""What the benchmarks of live nodes share. They start and feed nodes with the tests' own tools."""

import os
import sys
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).parents[1] / "test"))

from ros.drives import NODES, real_drive
from ros.guided import World
from ros.large_camera import frames_delivered
from ros.network import PROFILE, PROFILE_VARIABLE, private_network
from ros.rig import Player, frame_messages

__all__ = [
    "NODES",
    "Player",
    "World",
    "frame_messages",
    "frames_delivered",
    "private_network",
    "real_drive",
]

OUTPUTS = {
    "localization_node": ("camera_pose", "geometry_msgs/msg/PoseWithCovarianceStamped"),
    "segmentation_node": ("obstacles/scan", "sensor_msgs/msg/LaserScan"),
    "recognition_node": ("objects/points", "sensor_msgs/msg/PointCloud2"),
}


def use_our_profile():
    """For the nodes that are started from now on, as the launch files do."""
    os.environ[PROFILE_VARIABLE] = str(PROFILE)


def memory_mb(node, kind="rss"):
    return getattr(psutil.Process(node.process.pid).memory_full_info(), kind) / 1e6


def processor_s(node):
    times = psutil.Process(node.process.pid).cpu_times()
    return times.user + times.system
