"""A `Scene` as messages."""

from collections.abc import Callable, Container
from dataclasses import replace
from functools import cache, partial

import numpy as np

from cbir_nav.geometry.pose import Pose
from cbir_nav.messages import fields
from cbir_nav.messages.clearing import clearing_scan
from cbir_nav.messages.fields import CLOUD, IMAGE, STRING, Fields, Header, Message, Messages, Topic
from cbir_nav.scenes.scene import HAZARD_KINDS, CostGrid, Hazard, Scan, Scene
from cbir_nav.segmentation.overlay import draw
from cbir_nav.sources.frame import Frame

GROUND_FROM_SCAN = Pose(translation=np.array([0, 0, 0.3]))
"""Nav2 drops what lies a hair below the ground, so scans are given in a frame well above it."""

SCAN, GRID = "sensor_msgs/msg/LaserScan", "nav_msgs/msg/OccupancyGrid"

TOPICS = {
    "obstacles/scan": Topic(
        SCAN, "For marking: finite at an obstacle, +inf where clear to the end, NaN where unseen"
    ),
    "obstacles/free_scan": Topic(
        SCAN,
        "For clearing: how far the ground is seen to be clear. It stops "
        "while the camera is covered or dark or its tilt is unknown, so that Nav2 halts",
    ),
    "obstacles/checked_scan": Topic(
        SCAN,
        "As much of `obstacles/free_scan` as motion or depth has measured to be flat; "
        "NaN where ground only looks free. It stops when that does",
    ),
    "obstacles/points": Topic(CLOUD, "A column of points at each obstacle"),
    "obstacles/hazards": Topic(
        CLOUD,
        "The near edges of hazards. Points with one `id` belong together; `kind` counts from 0 "
        f"through {', '.join(HAZARD_KINDS)}",
    ),
    "ground/costs": Topic(
        GRID,
        "0 is free and checked, `unchecked_cost` only looks free, 100 is lethal and -1 unknown",
        latched=True,
    ),
    "segmentation/classes": Topic(STRING, "One class name a line", latched=True),
    "segmentation/labels": Topic(IMAGE, "Each pixel's line of `segmentation/classes`, from 0"),
    "segmentation/overlay": Topic(IMAGE, "The picture, with what was found drawn over it"),
}


def scene_messages(
    frame: Frame, scene: Scene, header: Header, wanted: Container[str] = TOPICS
) -> Messages:
    """The wanted topics. Without a scan, only labels."""
    seen, ground = header.within(header.camera_frame), header.within(header.ground_frame)
    makers: dict[str, Callable[[], Message]] = {}
    scan, free_scan, costs = scene.scan, scene.free_scan, scene.costs
    if scan is not None and free_scan is not None and costs is not None:
        raised = header.within(header.scan_frame)
        clearing = cache(partial(clearing_scan, free_scan, costs))
        makers = {
            "obstacles/hazards": lambda: _hazards(ground, scene.hazards),
            "obstacles/free_scan": lambda: scan_message(raised, clearing()),
            "obstacles/checked_scan": lambda: scan_message(
                raised, _within(clearing(), scene.checked_scan)
            ),
            "obstacles/scan": lambda: scan_message(raised, scan),
            "obstacles/points": lambda: fields.cloud(ground, scene.points),
            "ground/costs": lambda: grid_message(ground, costs),
        }
        if scene.fault or not scene.health.may_clear:
            del makers["obstacles/free_scan"], makers["obstacles/checked_scan"]
    makers |= {
        "segmentation/classes": lambda: fields.text("\n".join(scene.classes)),
        "segmentation/labels": lambda: fields.image(seen, scene.labels),
        "segmentation/overlay": lambda: fields.image(seen, draw(frame, scene)),
    }
    return {topic: make() for topic, make in makers.items() if topic in wanted}


def _within(scan: Scan, limit: Scan | None) -> Scan:
    """No further than another scan on the same bearings, and NaN where that is."""
    return replace(scan, ranges=np.minimum(scan.ranges, limit.ranges if limit else np.nan))


def scan_message(header: Fields, scan: Scan) -> Message:
    names = ("angle_min", "angle_max", "angle_increment", "range_min", "range_max", "ranges")
    return Message(SCAN, {"header": header, **{name: getattr(scan, name) for name in names}})


def grid_message(header: Fields, grid: CostGrid) -> Message:
    info = {
        "map_load_time": header["stamp"],
        "resolution": grid.cell_m,
        "width": grid.costs.shape[1],
        "height": grid.costs.shape[0],
        "origin": fields.pose(Pose.planar(*grid.origin, 0)),
    }
    return Message(GRID, {"header": header, "info": info, "data": grid.costs.reshape(-1)})


def _hazards(header: Fields, hazards: tuple[Hazard, ...]) -> Message:
    counts = [len(hazard.points) for hazard in hazards]
    kinds = np.array([HAZARD_KINDS.index(hazard.kind) for hazard in hazards], np.uint32)
    return fields.cloud(
        header,
        np.concatenate([np.empty((0, 3)), *(hazard.points for hazard in hazards)]),
        id=np.arange(len(hazards), dtype=np.uint32).repeat(counts),
        kind=kinds.repeat(counts),
    )
