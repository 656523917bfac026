"""Cut and corrupted inputs: each must give a clear error, or nothing but right results."""

import logging
import os
import shutil
import signal
import tempfile
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import DATA, print_table
from benchmarks.support import bag_forms, picture_forms
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint, GeoPose, distance_m
from cbir_nav.localization.localizer import Localizer
from cbir_nav.localization.result import Fix
from cbir_nav.mapping.build import build_map
from cbir_nav.mapping.settings import MapSettings
from cbir_nav.simulation.recording import save_walk
from cbir_nav.simulation.street import Street, film, make_walk
from cbir_nav.sources.calibration import read_camera, write_camera
from cbir_nav.sources.frame import Frame, GpsFix
from cbir_nav.sources.images import read_image
from cbir_nav.sources.inputs import Skipped, read_frames
from cbir_nav.sources.positions.gps import read_gps
from cbir_nav.sources.positions.poses import PoseRow, read_poses, write_poses
from cbir_nav.sources.text.tables import write_table

OUTCOMES = ("whole", "part", "refused", "altered", "altered by a cut", "crash", "hang")
POSE_OUTCOMES = ("no pose", "right pose", "over five sigmas", "over 2 m", "crash", "hang")
TRIES, POSE_TRIES = 150, 90
PATIENCE_S = 5


class HangError(BaseException):
    """Not an Exception, so that no reader can take it for damage."""


def damaged(data, rng, way):
    """Cut, with a bit flipped, or with a run of bytes zeroed, made random, lost or doubled."""
    at, run = int(rng.integers(len(data))), int(rng.choice([4, 64, 512]))
    head, tail, run = data[:at], data[at + run :], len(data[at : at + run])
    return [
        head,
        head + bytes([data[at] ^ 1 << rng.integers(8)]) + data[at + 1 :],
        head + bytes(run) + tail,
        head + rng.bytes(run) + tail,
        head + tail,
        data[: at + run] + data[at:],
    ][way]


def frames_in(path):
    return [item for item in read_frames([path]) if not isinstance(item, Skipped)]


def frame_verdict(found, clean):
    """A frame may lack its lens, fix or stamp, or have an earlier fix, but not wrong ones."""

    def is_right(frame):
        fixes = [None, *(other.gps and other.gps.point[:2] for other in clean)]
        return (frame.gps and frame.gps.point[:2]) in fixes and any(
            frame.camera in (None, other.camera)
            and frame.stamp in (None, other.stamp)
            and frame.image.shape == other.image.shape
            and (cv2.absdiff(frame.grey, other.grey) > 16).mean() < 0.02
            for other in clean
        )

    def facts(frames):
        return [(frame.camera, frame.stamp, frame.gps and frame.gps.point[:2]) for frame in frames]

    if not all(map(is_right, found)):
        return "altered"
    return "whole" if facts(found) == facts(clean) else "part"


def row_verdict(found, clean):
    def is_right(row):
        return any(all(a in (None, b) for a, b in zip(row, other, strict=True)) for other in clean)

    return "whole" if found == clean else "part" if all(map(is_right, found)) else "altered"


def fixes_in(path):
    return [(*fix.point[:2], fix.stamp) for fix in read_gps(path).fixes]


def poses_in(path):
    return [(*r.pose.point[:2], r.time, r.pose.rotation.tobytes()) for r in read_poses(path)]


def samples(folder):
    """By name: a small sound file, its reader and the judge of what that returns."""
    photo = read_image(DATA / "lund" / "01.jpg", max_side=256)
    frames = [
        Frame(
            photo[8 * n : 8 * n + 96, :128].copy(),
            Camera.pinhole(128, 96, 100.0),
            1.7e9 + n,
            gps=GpsFix(GeoPoint(55.6981234 + n / 1e4, 13.1953456, 37.5), 3.0),
        )
        for n in range(8)
    ]
    for number, kind in enumerate(k for k in bag_forms.KINDS if "definitions" not in k):
        bag = bag_forms.write(
            folder / str(number), bag_forms.records_of(frames), kind, chunk_bytes=9000
        )
        yield f"bag: {kind}", bag_forms.storage_file(bag), frames_in, frame_verdict
    tags = {
        "gps": picture_forms.gps_tags(55.698, 13.195),
        "photo": picture_forms.photo_tags(FocalLengthIn35mmFilm=28),
    }
    for form in ("JPEG", "PNG", "WEBP", "HEIF", "TIFF"):
        (path := folder / f"a.{form}").write_bytes(picture_forms.saved(photo, form, **tags))
        yield f"picture: {form}", path, frames_in, frame_verdict
    for name, codec in (("a.mp4", "mp4v"), ("a.avi", "MJPG")):
        path = picture_forms.write_video(folder / name, [frame.image for frame in frames], codec)
        yield f"video: {path.suffix[1:].upper()}", path, frames_in, frame_verdict
    yield from text_samples(folder, frames)


def text_samples(folder, frames):
    rows = [[f"{n}.jpg", f.stamp, *f.gps.point] for n, f in enumerate(frames)]
    write_table(folder / "gps.csv", ["image", "time", "latitude", "longitude", "altitude"], rows)
    yield "GPS: CSV", folder / "gps.csv", fixes_in, row_verdict
    for name in ("pixel6.nmea", "around-visnjan-with-car.gpx"):
        path = Path(shutil.copyfile(DATA / "gps-logs" / name, folder / name))
        yield f"GPS: {path.suffix[1:].upper()}", path, fixes_in, row_verdict
    poses = [
        PoseRow(f"{n}.jpg", f.stamp, GeoPose(f.gps.point, np.eye(3))) for n, f in enumerate(frames)
    ]
    write_poses(folder / "poses.csv", poses)
    yield "poses: CSV", folder / "poses.csv", poses_in, row_verdict
    write_camera(folder / "camera.yaml", replace(frames[0].camera, distortion=(0.15, -0.28, 0, 0)))
    yield "camera: YAML", folder / "camera.yaml", lambda path: [(read_camera(path),)], row_verdict


def outcome(path, read, verdict, clean):
    signal.setitimer(signal.ITIMER_PROF, PATIENCE_S)
    try:
        found = read(path)
    except CbirNavError as error:
        return "crash" if "\n" in str(error) else "refused"
    except HangError:
        return "hang"
    except Exception:
        print(f"{path.name}: {traceback.format_exc(-3)}")
        return "crash"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return verdict(found, clean)


@contextmanager
def quiet():
    """Without the warnings of the readers, and of the codecs, which write straight to the file."""
    kept = os.dup(2)
    logging.disable(logging.WARNING)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        logging.disable(logging.NOTSET)


def give_up(*_):
    raise HangError


def trials(path, read, verdict, tries):
    """How often each outcome came."""
    data, clean, counts = path.read_bytes(), read(path), Counter()
    rng = np.random.default_rng(0)
    for number in range(tries):
        path.write_bytes(damaged(data, rng, number % 6))
        result = outcome(path, read, verdict, clean)
        counts[result] += 1
        counts["altered by a cut"] += result == "altered" and number % 6 == 0
    return counts


def survival(folder):
    rows = [(name, trials(*sample, TRIES)) for name, *sample in samples(folder)]
    total = sum((counts for _, counts in rows), Counter())
    print_table(
        f"{TRIES * len(rows)} damaged inputs, {TRIES} of each kind",
        ["Input", *OUTCOMES],
        [[name, *(counts[c] for c in OUTCOMES)] for name, counts in [*rows, ("**all**", total)]],
    )
    print(
        "\nEach file is cut, has one bit flipped, or has 4 to 512 bytes zeroed, made random, lost "
        "or doubled. *Whole* is the sound file's result; *part* lacks some of it and has nothing "
        "wrong; *refused* is one line of error. *Altered* has a changed number, or 2% of a "
        "picture's pixels changed: the damage left a file that its decoder takes for valid."
    )


def poses_of_altered_frames(folder):
    street, steps, visit = Street(), make_walk(0, 10, step_m=1), make_walk(3, 3.15, seed=1)
    walk, path = save_walk(folder, steps, film(street, steps)), folder / "street.map"
    build_map(
        [walk.pictures], path, walk.settings, MapSettings(mask_movers=False), poses=walk.poses
    )
    frames = list(film(street, visit))
    files = {
        "bag: mcap": bag_forms.storage_file(
            bag_forms.write(folder / "bag", bag_forms.records_of(frames))
        ),
        "video: MP4": picture_forms.write_video(folder / "a.mp4", [f.image for f in frames]),
    }
    for form in ("JPEG", "WEBP", "HEIF"):
        files[f"picture: {form}"] = folder / f"a.{form}"
        files[f"picture: {form}"].write_bytes(
            picture_forms.saved(frames[0].image, form, quality=70)
        )
    rows = []
    with Localizer(path) as localizer:

        def verdict(found, clean):
            altered = [frame for frame in found if frame_verdict([frame], clean) == "altered"]
            if not altered:
                return "sound"
            fix = localizer.locate(
                replace(altered[0], camera=altered[0].camera or frames[0].camera)
            )
            if not isinstance(fix, Fix):
                return "no pose"
            error_m = min(distance_m(fix.geo.point, step.geo.point) for step in visit)
            errors_m.append(error_m)
            if error_m > 2:
                return "over 2 m"
            return "over five sigmas" if error_m > 5 * fix.sigma_m else "right pose"

        for name, file in files.items():
            errors_m = [0.0]
            counts = trials(file, frames_in, verdict, POSE_TRIES)
            rows.append([name, *(counts[c] for c in POSE_OUTCOMES), f"{max(errors_m):.2f}"])
    print_table(
        f"Altered frames given to the localizer, from {POSE_TRIES} damaged files of each kind",
        ["Input", *POSE_OUTCOMES, "worst error, m"],
        rows,
    )


def main():
    signal.signal(signal.SIGPROF, give_up)
    for measure in (survival, poses_of_altered_frames):
        with tempfile.TemporaryDirectory() as folder, quiet():
            measure(Path(folder))
