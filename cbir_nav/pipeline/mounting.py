"""A stated mount as a link in TF, for a robot whose URDF lacks the camera."""

from dataclasses import dataclass

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.ground import MountSettings
from cbir_nav.geometry.pose import Pose
from cbir_nav.messages.transforms import Link
from cbir_nav.settings import setting
from cbir_nav.sources.sensors.transforms import TransformTree


@dataclass(frozen=True)
class MountNodeSettings(MountSettings):
    camera_frame: str | None = setting(None, "The `frame_id` in the images' header")
    camera_x: float = setting(0.0, "How far the camera is ahead of `base_frame`", unit="m")
    camera_y: float = setting(0.0, "How far the camera is left of `base_frame`", unit="m")
    base_frame: str = setting("base_link", "The robot's frame in TF, on the ground")


def mount_link(settings: MountNodeSettings, tree: TransformTree) -> Link | None:
    """What puts the camera at its mount, or None if `tree` joins it to the base already.

    A frame has one parent, and a driver may have given the image's frame its own. So the link
    goes to the root of the camera's tree.
    """
    if settings.mount is None or not settings.camera_frame:
        raise CbirNavError("a mount needs both camera_height and camera_frame")
    base, camera = settings.base_frame.lstrip("/"), settings.camera_frame.lstrip("/")
    root = tree.lineage(camera)[-1]
    camera_from_root = tree.lookup(camera, root, 0.0)
    if camera_from_root is None or root in tree.lineage(base):
        return None
    base_from_ground = Pose.planar(settings.camera_x, settings.camera_y, 0)
    return Link(base, root, base_from_ground @ settings.mount.ground_from_camera @ camera_from_root)
