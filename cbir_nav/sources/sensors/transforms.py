"""The TF tree, the same for a node and for a bag."""

from cbir_nav.geometry.pose import Pose
from cbir_nav.sources.sensors.history import PoseHistory

MAX_FRAMES = 2000


class TransformTree:
    """Each frame's parent, and its pose there. One thread may add while another looks up."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Pose | PoseHistory]] = {}

    def add(self, parent: str, child: str, parent_from_child: Pose, stamp: float | None) -> None:
        """With no stamp the transform is static: it holds at all times."""
        known_parent, history = self._links.get(child, (None, None))
        if known_parent is None and len(self._links) >= MAX_FRAMES:
            return
        if stamp is None:
            self._links[child] = parent, parent_from_child
            return
        if known_parent != parent or not isinstance(history, PoseHistory):
            history = PoseHistory(500)
        history.add(stamp, parent_from_child)
        self._links[child] = parent, history

    def lookup(self, target: str, source: str, stamp: float) -> Pose | None:
        """`target_from_source`, if the tree joins the two.

        A link that has no reading near that time is taken at its newest.
        """
        above_source, above_target = self.lineage(source), self.lineage(target)
        common = next((frame for frame in above_source if frame in above_target), None)
        if common is None:
            return None
        from_source, from_target = (
            self._along(frames[: frames.index(common)], stamp)
            for frames in (above_source, above_target)
        )
        return from_target.inverse() @ from_source

    def lineage(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        frames = [frame]
        while (link := self._links.get(frames[-1])) and link[0] not in frames:
            frames.append(link[0])
        return frames

    def _along(self, frames: list[str], stamp: float) -> Pose:
        """The first frame's pose in the last one's parent."""
        pose = Pose()
        for frame in frames:
            link = self._links[frame][1]
            if isinstance(link, PoseHistory):
                link = link.at(stamp) or (link.newest() or (stamp, Pose()))[1]
            pose = link @ pose
        return pose
