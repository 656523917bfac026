"""What the benchmarks of live nodes share."""

import os
import re
import time
from dataclasses import replace
from pathlib import Path

import cv2
import psutil

from benchmarks.support.network import PROFILE, PROFILE_VARIABLE
from cbir_nav.geometry.ground import Mount
from cbir_nav.localization.localizer import Localizer
from cbir_nav.messages.fields import NANOSECONDS, read_time
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.segmentation.stage import SceneSegmenter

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


def peak_mb(node):
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def processor_s(node):
    times = psutil.Process(node.process.pid).cpu_times()
    return times.user + times.system


def warm_up(drive):
    """The first run on a machine downloads the detector and compiles some loops."""
    localizer, segmenter, recognizer = Localizer(drive.map), SceneSegmenter(), Recognizer()
    localizer.warm_up()
    upturned = [replace(frame, image=frame.image[::-1].copy()) for frame in drive.frames[12:18]]
    for frame in (*drive.frames[:12], *upturned):  # Being lost has loops of its own.
        mounted = replace(frame, mount=Mount(drive.mount["camera_height"]))
        localizer.follow(mounted)
        segmenter.segment(mounted)
        recognizer.recognise(mounted)


def answers(nodes, outputs, seconds):
    """Over that long: the delay of each output's messages, and each node's share of a core."""
    start, before = time.time(), {name: processor_s(node) for name, node in nodes.items()}
    time.sleep(seconds)
    shares = {name: (processor_s(node) - before[name]) / seconds for name, node in nodes.items()}
    time.sleep(0.5)

    def delays(output):
        stamps = (read_time(message.header.stamp) / NANOSECONDS for message in output.copy())
        arrivals = zip(stamps, output.times, strict=False)
        return [arrival - stamp for stamp, arrival in arrivals if 0 <= stamp - start < seconds]

    return {name: delays(output) for name, output in outputs.items()}, shares


def cropped(frame, size):
    """The middle of a wide frame, in colour, enlarged to that width and height."""
    width = frame.size[1] * size[0] // size[1]
    left = (frame.size[0] - width) // 2
    camera = replace(frame.camera, width=width, cx=frame.camera.cx - left).resized(*size)
    return replace(frame, image=cv2.resize(frame.bgr[:, left : left + width], size), camera=camera)
