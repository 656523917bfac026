"""What the benchmarks of live nodes share."""

import os

import psutil

from benchmarks.support.network import PROFILE, PROFILE_VARIABLE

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
