"""What the name of an image topic says, to a node and to the reader of a bag."""


def camera_info_topic(image_topic: str) -> str:
    """The sibling of an image topic, or of the one that it is the compressed form of."""
    return f"{split_topic(image_topic)[0]}/camera_info"


def is_rectified(image_topic: str) -> bool:
    """By the names that image_proc and the stereo cameras' drivers use."""
    return bool({"rect", "rectified"} & set(image_topic.replace("/", "_").split("_")))


def split_topic(image_topic: str) -> tuple[str, str]:
    """The camera's namespace and its view, such as `image_raw`."""
    namespace, _, view = image_topic.removesuffix("/compressed").rpartition("/")
    return namespace, view
