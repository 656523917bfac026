"""A camera whose stated pitch is wrong: on rendered streets, and in real recordings."""

from dataclasses import replace

import numpy as np

from benchmarks.common import DATA, print_table
from benchmarks.segmentation_street import FRONT_X, range_towards
from cbir_nav.geometry.ground import Mount
from cbir_nav.health import Fault
from cbir_nav.messages.clearing import clearing_scan
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.street import Box, Stairs, Street, film, make_walk
from cbir_nav.sources.inputs import InputSettings, read_frames

HAZARDS = (
    Stairs(FRONT_X, rise_m=-0.17),
    Stairs(FRONT_X),
    Box(FRONT_X + 0.25, 0, (0.5, 0.8, 0.6), (60, 90, 140)),
)
RIGS = (1.3, 0, 1), (1.5, 15, 1), (1.7, 30, 1), (0.6, 10, 0)  # Height, pitch and sway.
ERRORS_DEG = 0, -3, -6, -10, -20, 10, 20
RECORDINGS = {  # The calibration, the mount and the frames a second.
    "street-drive/second-pass": ("street-drive/camera.yaml", Mount(1.65), 10),
    "street-drive/first-pass": ("street-drive/camera.yaml", Mount(1.65), 10),
    "walks/oxford": ("walks/oxford.yaml", Mount(1.7), 2),
    "walks/pole.mp4": ("walks/pole.yaml", Mount(1.4, 12), None),
    "walks/robot": ("walks/robot.yaml", Mount(0.5), 5),
}


def pitched(frame, mount, error_deg):
    return replace(frame, mount=replace(mount, pitch_deg=mount.pitch_deg + error_deg))


def reaches_through(scan, step):
    """Whether the scan, on the bearings to the hazard, ends over half a metre past its edge."""
    x, y, _ = (step.mount.ground_from_camera @ step.street_from_camera.inverse()).apply(
        (FRONT_X, 0, 0)
    )
    ranges = scan.ranges[np.abs(scan.angles - np.arctan2(y, x)) < 0.04]
    return np.median(np.nan_to_num(ranges)) > np.hypot(x, y) + 0.5


def measures(scene, step):
    measured_m, true_m = range_towards(scene, step)
    return (
        FRONT_X - step.street_from_camera.translation[0] < 2.5,
        abs(measured_m / true_m - 1),
        abs(scene.mount.pitch_deg - step.mount.pitch_deg),
        Fault.TILT_UNKNOWN in scene.health,
        reaches_through(clearing_scan(scene.free_scan, scene.costs), step),
        reaches_through(scene.checked_scan, step),
    )


def wrong_pitch(model, first_seed=60):
    segmenter, results = SceneSegmenter(model=model), {error: [] for error in ERRORS_DEG}
    walks = [(thing, *rig) for thing in HAZARDS for rig in RIGS]
    for seed, (thing, height_m, pitch_deg, sway) in enumerate(walks, first_seed):
        rig = {"height_m": height_m, "pitch_deg": pitch_deg, "sway": sway, "seed": seed}
        steps = make_walk(FRONT_X - 4.5, FRONT_X - 1.5, **rig)
        frames = list(film(Street(seed, [thing]), steps))
        for error_deg, found in results.items():
            segmenter.reset()
            for step, frame in zip(steps, frames, strict=True):
                scene = segmenter.segment(pitched(frame, Mount(height_m, pitch_deg), error_deg))
                found.append(measures(scene, step))
    rows = []
    for error_deg, found in results.items():
        late, range_error, pitch_error, *counted = np.transpose(found)
        worst = f"{pitch_error[late > 0].max():.1f}°", f"{range_error[late > 0].max():.0%}"
        rows.append([f"{error_deg:+}°", *worst, *(int(each.sum()) for each in counted)])
    print_table(
        f"A wrong pitch on {len(walks)} rendered walks",
        [
            "Stated less true",
            "Worst pitch error after 2 m",
            "Worst range error after 2 m",
            "Frames with the tilt unknown",
            "Cleared through the hazard",
            "Checked through it",
        ],
        rows,
    )
    print(
        f"\nEach row is {len(found)} frames at 10 Hz, from 4.5 m to 1.5 m before stairs down, "
        "stairs up or a box. Cameras are 0.6 to 1.7 m up and point 0° to 30° down."
    )


def recording(name):
    camera, mount, rate_hz = RECORDINGS[name]
    frames = read_frames([DATA / name], InputSettings(camera=str(DATA / camera)), mount=mount)
    if rate_hz is None:
        return list(frames)[::3]
    return [replace(frame, stamp=k / rate_hz) for k, frame in enumerate(frames)]


def share(results, fault):
    return f"{np.mean([fault in result.health for result in results]):.0%}"


def real_tilts(model):
    segmenter, recognizer, rows = SceneSegmenter(model=model), Recognizer(), []
    for name in RECORDINGS:
        frames, runs = recording(name), []
        for error_deg in 0, -15, 15:
            segmenter.reset()
            stated = (pitched(frame, frame.mount, error_deg) for frame in frames)
            runs.append([segmenter.segment(frame, full_labels=False) for frame in stated])
        recognizer.reset()
        right, wrong = runs[0], runs[1] + runs[2]
        gaps = [
            abs(scene.mount.pitch_deg - other.mount.pitch_deg)
            for scene, other in zip(wrong, right * 2, strict=True)
            if Fault.TILT_UNKNOWN not in scene.health
        ]
        rows.append(
            [
                f"`{name}`",
                len(frames),
                share(right, Fault.TILT_UNKNOWN),
                share(list(map(recognizer.recognise, frames)), Fault.TILT_UNKNOWN),
                share(right, Fault.TILT_CORRECTED),
                f"{np.mean([scene.shape_checked for scene in right]):.0%}",
                share(wrong, Fault.TILT_UNKNOWN),
                "{:.1f}°, {:.1f}°".format(*np.percentile(gaps, (50, 95))),
            ]
        )
    print_table(
        "The tilt in real recordings, as shares of their frames",
        [
            "Recording",
            "Frames",
            "Unknown",
            "Unknown to recognition",
            "Corrected",
            "Some ground checked",
            "15° off: unknown",
            "15° off: pitch gap, median and 95%",
        ],
        rows,
    )
    print(
        "\nThe walks have no true tilt: their lenses and mounts, and the robot's rate, are "
        "guesses. The last two columns state a pitch 15° higher and 15° lower; the gap is "
        "to the first run's pitch, in the frames where the tilt is not unknown."
    )
