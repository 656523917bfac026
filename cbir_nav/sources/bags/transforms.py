"""A bag's TF tree."""

from contextlib import suppress
from typing import Any

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.sensors.history import PoseHistory
from cbir_nav.sources.sensors.sensor_messages import pose_of, stamp_of

MAX_FRAMES = 2000


class TransformTree:
    """Each frame's parent, and where it is in that parent."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Pose | PoseHistory]] = {}

    def add(self, message: Any, *, static: bool) -> None:
        """Take a TFMessage. A transform that is no pose is left out, as tf2 leaves it."""
        for item in message.transforms:
            parent, child = item.header.frame_id.lstrip("/"), item.child_frame_id.lstrip("/")
            if child in self._links or len(self._links) < MAX_FRAMES:
                with suppress(CbirNavError):
                    pose = pose_of(item.transform.translation, item.transform.rotation)
                    self._link(parent, child, pose, None if static else stamp_of(item))

    def lookup(self, target: str, source: str, stamp: float) -> Pose | None:
        """`target_from_source` at that time, if the tree joins the two then."""
        above_source, above_target = self._ancestors(source, stamp), self._ancestors(target, stamp)
        common = next((frame for frame in above_source if frame in above_target), None)
        return above_target[common].inverse() @ above_source[common] if common else None

    def _link(self, parent: str, child: str, pose: Pose, stamp: float | None) -> None:
        known_parent, history = self._links.get(child, (None, None))
        if stamp is None:
            self._links[child] = parent, pose
            return
        if known_parent != parent or not isinstance(history, PoseHistory):
            history = PoseHistory(500)
            self._links[child] = parent, history
        history.add(stamp, pose)

    def _ancestors(self, frame: str, stamp: float) -> dict[str, Pose]:
        frame = frame.lstrip("/")
        chain = {frame: Pose()}
        while frame in self._links and self._links[frame][0] not in chain:
            parent, link = self._links[frame]
            step = link.at(stamp) if isinstance(link, PoseHistory) else link
            if step is None:
                break
            chain[parent], frame = step @ chain[frame], parent
        return chain
