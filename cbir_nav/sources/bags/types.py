"""The definitions by which a bag's messages are decoded."""

import functools
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

TF_MESSAGE = "tf2_msgs/msg/TFMessage"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FOXGLOVE_VIDEO = "foxglove_msgs/msg/CompressedVideo"
GPS_FIXES = "gps_msgs/msg/GPSFix", "gps_common/msg/GPSFix"

_MAX_DEFINITION_LETTERS = 100_000
# For SQLite bags from before Iron, which store none. Fields that are not used are lumped together.
_KNOWN = {
    TF_MESSAGE: "geometry_msgs/TransformStamped[] transforms",
    FFMPEG_PACKET: "std_msgs/Header header; int32 width; int32 height; string encoding; "
    "uint64 pts; uint8 flags; bool is_bigendian; uint8[] data",
    FOXGLOVE_VIDEO: "builtin_interfaces/Time timestamp; string frame_id; uint8[] data; "
    "string format",
    "gps_msgs/msg/GPSStatus": "std_msgs/Header header; uint16 used; int32[] used_prn; "
    "uint16 visible; int32[] prn; int32[] elevation; int32[] azimuth; int32[] snr; int16 status; "
    "uint16[3] sources",
    GPS_FIXES[0]: "std_msgs/Header header; gps_msgs/GPSStatus status; float64 latitude; "
    "float64 longitude; float64 altitude; float64[22] motion_and_errors; "
    "float64[9] position_covariance; uint8 position_covariance_type",
}


@functools.lru_cache(32)
def typestore(is_ros1: bool, kind: str = "", definition: str = "") -> Any:
    """The standard types, which a bag need not carry; and any other by the bag's `definition`."""
    if kind and (kind in typestore(is_ros1).fielddefs.keys() - GPS_FIXES or not definition):
        return typestore(is_ros1)
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_JAZZY)
    texts = {kind: definition[:_MAX_DEFINITION_LETTERS]} if kind else _KNOWN
    for name, text in texts.items():
        types = get_types_from_msg(text if kind else text.replace("; ", "\n"), name)
        store.register({key: value for key, value in types.items() if key not in store.fielddefs})
    return store
