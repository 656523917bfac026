"""All that a wearer would hear on real walks, with every stage running."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.common import DATA, print_table
from benchmarks.segmentation_tilt import recording
from cbir_nav.geometry.ground import Mount
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.notice import Urgency
from cbir_nav.guidance.settings import GuidanceSettings
from cbir_nav.localization.localizer import Localizer
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.places import mark_walked
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.pipeline.pipeline import Pipeline
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.sources.inputs import read_frames
from cbir_nav.sources.settings import InputSettings
from cbir_nav.store.map_writer import edit_map
from cbir_nav.store.surroundings import Landmark

CAMPUS, CAMPUS_MOUNT, CAMPUS_HZ = DATA / "campus-walk", Mount(1.4), 1.0
CAMPUS_LENS, GOAL = InputSettings(fov_deg=55), "Far end"


def campus_map(path):
    """Of one side of the path, with a place at the end of its longest walked stretch."""
    settings = MapSettings(camera_height=CAMPUS_MOUNT.height_m, paths=False)
    build_map([CAMPUS / "day_right"], path, CAMPUS_LENS, settings)
    longest = max(mark_walked(path, "Path"), key=lambda walked: len(walked.points))
    with edit_map(path) as (_, writer):
        writer.set_landmark(Landmark(GOAL, "other", longest.points[-1]))
    return path


def campus_frames():
    frames = read_frames([CAMPUS / "day_left"], CAMPUS_LENS, mount=CAMPUS_MOUNT)
    return [replace(frame, stamp=k / CAMPUS_HZ) for k, frame in enumerate(frames)]


def transcript(frames, map_path=None):
    """Each phrase, with the number of its frame."""
    interval_s = frames[1].stamp - frames[0].stamp
    guide = Guide(
        GuidanceSettings(lost_after_s=max(GuidanceSettings.lost_after_s, 1.5 * interval_s))
    )
    localizer = map_path and Localizer(map_path)
    with Pipeline(localizer, SceneSegmenter(), Recognizer(), guide) as pipeline:
        guide.set_destination(GOAL if map_path else "")
        return [
            (number, advice.utterance)
            for number, moment in enumerate(map(pipeline.step, frames))
            for advice in moment.advices
            if advice.utterance
        ]


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        walks = {name: (recording(name), None) for name in ("walks/oxford", "walks/robot")}
        walks["campus-walk/day_left"] = campus_frames(), campus_map(Path(folder) / "campus.map")
        for name, (frames, map_path) in walks.items():
            said, seconds = transcript(frames, map_path), frames[-1].stamp - frames[0].stamp
            for number, utterance in said:
                print(f"- {name} {number}: {utterance.text}", file=sys.stderr)
            kinds = [utterance.urgency for _, utterance in said]
            counts = kinds.count(Urgency.HAZARD), kinds.count(Urgency.FAULT)
            total = f"{len(said)} ({60 * len(said) / seconds:.1f})"
            rows.append([f"`{name}`", f"{seconds:.0f}", total, *counts, len(said) - sum(counts)])
    print_table(
        "Phrases on real walks",
        ["Walk", "Seconds", "Phrases (a minute)", "Hazards", "Faults", "Route and others"],
        rows,
    )
