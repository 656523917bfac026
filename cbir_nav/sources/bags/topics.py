"""Which of a bag's topics are the camera and the sensors that go with it."""

import logging
from dataclasses import dataclass
from pathlib import PurePosixPath

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.bags.bag import Bag
from cbir_nav.sources.bags.types import FFMPEG_PACKET, FOXGLOVE_VIDEO, GPS_FIXES, TF_MESSAGE
from cbir_nav.sources.sensors.topic_names import TRANSPORTS, camera_info_topic, split_topic
from cbir_nav.sources.settings import InputSettings

_IMAGE, _INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
_PICTURES = _IMAGE, "sensor_msgs/msg/CompressedImage", FFMPEG_PACKET, FOXGLOVE_VIDEO
# image_proc's views of one camera, the one to prefer first.
_VIEWS = ("image_raw", "image_color", "image_rect_color", "image", "image_mono", "image_rect")
_NOT_CAMERAS = ("depth", "disparity", "segmentation/", "objects/overlay")

_log = logging.getLogger("cbir_nav")


@dataclass(frozen=True)
class Topics:
    """Topic names; empty where the bag has none."""

    image: str
    camera_info: str
    fix: str
    odom: str
    imu: str
    depth: str
    tf: str
    tf_static: str


def choose_topics(bag: Bag, settings: InputSettings) -> Topics:
    """What the settings name, or else the only candidate. A choice is never made by chance."""
    cameras = _cameras(_of_kind(bag, *_PICTURES))
    image = _stated(bag, settings.image_topic, *_PICTURES)
    if not image and len(cameras) != 1:
        listed = cameras or [f"{name} ({kind})" for name, kind in bag.topics.items()]
        what = f"{len(cameras)} cameras" if cameras else "no camera among its topics"
        damage = "".join(f" ({line})" for line in bag.damage[:1])
        raise CbirNavError(
            f"{bag.path} has {what}: {', '.join(listed)}; --image-topic picks one{damage}"
        )
    image = image or cameras[0]
    imu, tfs = "sensor_msgs/msg/Imu", _of_kind(bag, TF_MESSAGE)
    return Topics(
        image,
        _stated(bag, settings.info_topic, _INFO) or _camera_info(bag, image),
        "" if settings.gps else _fix(bag, settings),
        _odom(bag, settings),
        _stated(bag, settings.imu_topic, imu) or _named(_of_kind(bag, imu), "imu"),
        _stated(bag, settings.depth_topic, _IMAGE) or _named(_of_kind(bag, _IMAGE), "depth"),
        _in_namespace(tfs, "tf", image),
        _in_namespace(tfs, "tf_static", image),
    )


def _cameras(images: list[str]) -> list[str]:
    """One topic a camera."""

    def preference(topic: str) -> tuple[bool, int, int]:
        _, view, transport = split_topic(topic)
        rank = _VIEWS.index(view) if view in _VIEWS else 0
        return transport == "zstd", rank, ("", *TRANSPORTS).index(transport)

    best: dict[tuple[str, str], str] = {}
    for topic in sorted(images, key=preference):
        namespace, view, _ = split_topic(topic)
        # A depth camera's own name may hold the word, as in /depth_camera/color/image_raw.
        is_colour = namespace.endswith(("/color", "/rgb"))
        if is_colour or not any(word in topic.lower() for word in _NOT_CAMERAS):
            best.setdefault((namespace, "" if view in _VIEWS else view), topic)
    return sorted(best.values())


def _camera_info(bag: Bag, image: str) -> str:
    """The one beside the image; else the only one that is nearer to it than to any other image."""
    infos, own = _of_kind(bag, _INFO), split_topic(image)[0]
    others = {split_topic(topic)[0] for topic in _of_kind(bag, *_PICTURES)} - {own}

    def shared(info: str, namespace: str) -> int:
        above = [set(PurePosixPath("/", name).parents) for name in (info, f"{namespace}/image")]
        return len(above[0] & above[1])

    near = [i for i in infos if all(shared(i, own) > shared(i, other) for other in others)]
    nearest = [i for i in near if shared(i, own) == max(shared(other, own) for other in near)]
    return _named(infos, camera_info_topic(image)) or (nearest[0] if len(nearest) == 1 else "")


def _fix(bag: Bag, settings: InputSettings) -> str:
    """A driver that sends a GPSFix mostly sends the same as a NavSatFix too."""
    kind = "sensor_msgs/msg/NavSatFix"
    fixes = [topic for topic in _of_kind(bag, kind) if not topic.endswith("visual_fix")]
    fixes = fixes or _of_kind(bag, *GPS_FIXES)
    chosen = _stated(bag, settings.gps_topic, kind, *GPS_FIXES) or _named(fixes, "fix")
    if not chosen and len(fixes) > 1:
        raise CbirNavError(
            f"{bag.path} has {len(fixes)} GPS topics: {', '.join(fixes)}; --gps-topic picks one"
        )
    return chosen or "".join(fixes)


def _odom(bag: Bag, settings: InputSettings) -> str:
    kind = "nav_msgs/msg/Odometry"
    # navsat_transform's output is the GPS again: it jumps, and has no orientation.
    topics = [topic for topic in _of_kind(bag, kind) if not topic.endswith("odometry/gps")]
    chosen = _stated(bag, settings.odom_topic, kind) or _named(topics, "odom")
    if not chosen and len(topics) > 1:
        _log.warning("using none of %s; --odom-topic picks one", ", ".join(topics))
        return ""
    return chosen or "".join(topics)


def _of_kind(bag: Bag, *kinds: str) -> list[str]:
    return [name for name, kind in bag.topics.items() if kind in kinds]


def _named(topics: list[str], name: str) -> str:
    return next((topic for topic in topics if topic.strip("/") == name.strip("/")), "")


def _in_namespace(topics: list[str], name: str, image_topic: str) -> str:
    """One of several robots keeps TF under its own name."""
    return _named(topics, f"{image_topic.strip('/').partition('/')[0]}/{name}") or _named(
        topics, name
    )


def _stated(bag: Bag, name: str | None, *kinds: str) -> str:
    if not name:
        return ""
    topics = _of_kind(bag, *kinds)
    for transport in "", *TRANSPORTS:
        if found := _named(topics, f"{name}/{transport}"):
            return found
    raise CbirNavError(
        f"{bag.path} has no {kinds[0].rpartition('/')[2]} messages on {name}; "
        f"it has them on {', '.join(topics) or 'no topic'}"
    )
