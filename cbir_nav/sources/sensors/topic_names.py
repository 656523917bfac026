"""What the name of an image topic says, to a node and to the reader of a bag."""

TRANSPORTS = ("compressed", "ffmpeg", "foxglove", "h264", "h265", "zstd", "theora")
"""What image_transport's plugins and some drivers add to a topic's name, best first."""


def camera_info_topic(image_topic: str) -> str:
    """The sibling of an image topic, or of the one that it is the compressed form of."""
    return f"{split_topic(image_topic)[0]}/camera_info"


def is_rectified(image_topic: str) -> bool:
    """By the names that image_proc and the stereo cameras' drivers use."""
    return bool({"rect", "rectified"} & set(image_topic.replace("/", "_").split("_")))


def split_topic(image_topic: str) -> tuple[str, str, str]:
    """The camera's namespace, its view such as `image_raw`, and the transport, if any."""
    base, _, transport = image_topic.rpartition("/")
    base, transport = (base, transport) if transport in TRANSPORTS else (image_topic, "")
    return *base.rpartition("/")[::2], transport
