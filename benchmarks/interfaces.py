"""Each feature by the library, the command, the page and its node, on small and large inputs."""

import itertools
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from fastapi.testclient import TestClient

from benchmarks import replay
from benchmarks.common import DATA, median_ms, print_table, side_by_side
from benchmarks.ros_stack import OUTPUTS, cropped, processor_s, use_our_profile, warm_up
from benchmarks.support.boards import board_photos
from benchmarks.support.drives import real_drive
from benchmarks.support.network import private_network
from benchmarks.support.rig import frame_messages
from cbir_nav import Fix, Guide, Localizer, Mount, Pipeline, Recognizer, SceneSegmenter, build_map
from cbir_nav.calibration.board import board_picture
from cbir_nav.calibration.board_fit import lens_from_board
from cbir_nav.features.keypoints import working_side
from cbir_nav.features.silhouettes import read_mask
from cbir_nav.recognition.shapes.teaching import read_classes, train_shape_model
from cbir_nav.retrieval.indexing import build_index
from cbir_nav.retrieval.searcher import Searcher
from cbir_nav.sources.calibration import read_camera, write_camera
from cbir_nav.sources.images import decode_image
from cbir_nav.sources.inputs import InputSettings, read_frames
from cbir_nav.web.app import make_app

CASTLE = DATA / "castle"
SIZES = (640, 480), (4032, 3024)
CASTLE_SIZES = (648, 432), (4272, 2848)
STREAM_SIZES = (640, 480), (1920, 1080)
IN_A_FOLDER = 100, 12
"""Pictures of each size."""
MOST_ASKED = 30
STREAM_FRAMES, SETTLING_FRAMES = 50, 10


def main():
    print(
        "Times are processor time on one thread, but for one column. The library is warm; a "
        "command is a whole process, and *in a folder* is what each picture after the first adds, "
        "of 100 small or 12 large ones. The pictures are `castle`'s for maps, `lund`'s for "
        "segment, detect and index, `mpeg7`'s for shapes and a rendered board, resized and given "
        "a sensor's grain; the stream is the middle of `second-pass` at 10 Hz. Nothing was tuned "
        "at these sizes, but the localizer's constants were set on `castle` and that drive, and "
        "an enlarged picture has less detail than a phone's. The library's replay writes nothing. "
        "A node runs alone, and all its threads count. Search has its own table under Search, "
        "and larger maps are under Large maps."
    )
    with tempfile.TemporaryDirectory() as name:
        pictures, jobs = [], []
        for size, castle_size, count in zip(SIZES, CASTLE_SIZES, IN_A_FOLDER, strict=True):
            (folder := Path(name, label(size))).mkdir()
            for part in (
                mapping(folder, castle_size, count),
                street_photos(folder, size, count),
                silhouettes(folder, size, count),
                calibration(folder, size),
            ):
                pictures += part[0]
                jobs += part[1]
        drive = real_drive(DATA, Path(name))
        warm_up(drive)
        streams = [stream(Path(name), drive, size) for size in STREAM_SIZES]
    header = ["Feature", "Picture", "Library", "Page", "Command, in a folder"]
    header += ["The same on two cores, wall", "Command, alone", "Its peak memory"]
    print_table("One picture, from its file to the result", header, in_order(pictures))
    header = ["Feature", "Input", "Library", "Command", "Its peak memory"]
    print_table("A whole job", header, in_order(jobs + [job for _, job in streams]))
    rows = in_order([row for rows, _ in streams for row in rows])
    print_table("A frame of a stream", ["Stage", "JPEG frames", "Library", "Node"], rows)


def mapping(folder, size, count):
    camera, made = folder / "castle.yaml", folder / "castle.map"
    write_camera(camera, read_camera(CASTLE / "camera.yaml").resized(*size))
    settings, poses = InputSettings(camera=str(camera)), CASTLE / "database-poses.csv"
    mapped = saved(folder / "database", read(CASTLE / "database"), size)
    job = time_job(
        ["map build", f"15 of {label(size)}"],
        lambda out: build_map(mapped, out, settings, poses=poses),
        ["map", "build", mapped, "--camera", camera, "--poses", poses],
    )
    build_map(mapped, made, settings, poses=poses)
    queries = saved(folder / "queries", read(CASTLE / "queries"), size, count)
    with Localizer(made) as localizer, Searcher(made) as searcher:
        client = TestClient(make_app(searcher, camera=str(camera)), "http://localhost")

        def locate(path):
            found = localizer.locate(frame_of(path, settings, grey=True, max_side=working_side))
            assert isinstance(found, Fix), f"{path} is not placed, so its time would mean little"

        row = time_pictures(
            ["localize", label(size)],
            queries,
            locate,
            lambda _: ["localize", made, "--camera", camera],
            lambda path: client.post("/api/localize", content=path.read_bytes()).raise_for_status(),
        )
    return [row], [job]


def street_photos(folder, size, count):
    photos = saved(folder / "photos", read(DATA / "lund"), size, count)
    segmenter, recognizer = SceneSegmenter(), Recognizer()
    rows = [
        time_pictures(
            ["segment", label(size)],
            photos,
            lambda path: segmenter.segment(frame_of(path)),
            lambda out: ["segment", "--out", out],
        ),
        time_pictures(
            ["detect", label(size)],
            photos,
            lambda path: recognizer.detect(frame_of(path)),
            lambda _: ["detect"],
        ),
    ]
    job = time_job(
        ["index", f"{count} of {label(size)}"],
        lambda out: build_index(photos, out),
        ["index", photos],
    )
    return rows, [job]


def silhouettes(folder, size, count):
    """The larger pictures come with ten times the classes."""
    classes = sorted(path for path in (DATA / "mpeg7").iterdir() if path.is_dir())
    classes, taught = classes[: 3 if size == SIZES[0] else 30], folder / "taught"
    for shape in classes:
        (taught / shape.name).mkdir(parents=True)
        for path in sorted(shape.iterdir())[:10]:
            (taught / shape.name / path.name).write_bytes(path.read_bytes())
    model, made = train_shape_model(read_classes(taught)), folder / "shapes.model"
    model.save(made)
    job = time_job(
        ["shapes train", f"{len(classes)} classes of 10"],
        lambda out: train_shape_model(read_classes(taught)).save(out),
        ["shapes", "train", taught],
    )
    row = time_pictures(
        ["shapes classify", label(size)],
        saved(folder / "asked", list(read(classes[0]))[10:], size, count),
        lambda path: model.name(read_mask(path)),
        lambda _: ["shapes", "classify", made],
    )
    return [row], [job]


def calibration(folder, size):
    photos = ((f"{k}.jpg", photo) for k, photo in enumerate(board_photos(board_picture())))
    boards = saved(folder / "boards", photos, size)
    job = time_job(
        ["calibrate", f"12 of {label(size)}"],
        lambda out: write_camera(out, lens_from_board([boards], InputSettings())),
        ["calibrate", boards],
    )
    return [], [job]


def stream(folder, drive, size):
    frames = [cropped(frame, size) for frame in drive.frames]
    bag, mount = replay.laps(folder / f"bag-{label(size)}", frames, 6), Mount(1.65)

    def library(_):
        stages = Localizer(drive.map), SceneSegmenter(), Recognizer(), Guide()
        with Pipeline(*stages) as pipeline:
            for _moment in pipeline.run(read_frames([bag], mount=mount), parallel=False):
                pass

    options = "--map", drive.map, "--camera-height", mount.height_m
    job = time_job(["replay", f"6 s of {label(size)}"], library, ["replay", bag, *options])
    frames = [
        replace(frame, stamp=k / replay.RATE_HZ, mount=mount)
        for k, frame in enumerate(frames[: SETTLING_FRAMES + STREAM_FRAMES])
    ]
    by_library, by_node = stages_ms(drive, frames), nodes_ms(drive, frames)
    rows = [
        [
            name.removesuffix("_node"),
            label(size),
            *(f"{ms[name]:.0f} ms" for ms in (by_library, by_node)),
        ]
        for name in OUTPUTS
    ]
    return rows, job


def stages_ms(drive, frames):
    def timed(stage, **decoding):
        return lambda pair: stage(replace(pair[0], image=decode_image(pair[1], **decoding)))

    with Localizer(drive.map) as localizer:
        segmenter = SceneSegmenter()
        stages = (
            timed(localizer.follow, grey=True),
            timed(lambda frame: segmenter.segment(frame, full_labels=False)),
            timed(Recognizer().recognise),
        )
        pairs = [(frame, bytes(sent(frame)["image/compressed"].fields["data"])) for frame in frames]
        times_ms = side_by_side(dict(zip(OUTPUTS, stages, strict=True)), pairs)[1]
    return {name: np.mean(times[SETTLING_FRAMES:]) for name, times in times_ms.items()}


def nodes_ms(drive, frames):
    """Each node alone, and all that its process does meanwhile, over the frames that it answers."""
    use_our_profile()
    found = {}
    for name, output in OUTPUTS.items():
        with private_network() as network:
            node, answers = drive.start(network, name), network.record(*output)
            network.wait_until_ready(name)
            for k, frame in enumerate(frames):
                if k == SETTLING_FRAMES:
                    before_s, answered = processor_s(node), len(answers)
                due = time.monotonic() + 1 / replay.RATE_HZ
                network.send(sent(replace(frame, stamp=None)))
                time.sleep(max(due - time.monotonic(), 0))
            found[name] = 1000 * (processor_s(node) - before_s) / (len(answers) - answered)
    return found


def sent(frame):
    return frame_messages(frame, frame.stamp, compressed=True, noise=False)


def time_pictures(names, folder, library, command, page=None):
    """`command` gives all arguments but the input, for a new folder that it may write to."""
    paths = sorted(folder.iterdir())
    median_ms(library, paths[:2])  # Models are loaded, and loops compiled.
    asks = {"library": library} | ({"page": page} if page else {})
    times_ms = side_by_side(asks, paths[:MOST_ASKED])[1]

    def took(given, threads):
        with tempfile.TemporaryDirectory() as out:
            return replay.run(*command(Path(out)), given, threads=threads)

    one, one_on_two = (min(took(paths[0], threads) for _ in range(2)) for threads in (1, 2))
    further_s = (
        took(folder, 1).processor_s - one.processor_s,
        took(folder, 2).wall_s - one_on_two.wall_s,
    )
    return [
        *names,
        *(f"{np.mean(times_ms[way]):.0f} ms" if way in asks else "" for way in ("library", "page")),
        *(f"{1000 * seconds / (len(paths) - 1):.0f} ms" for seconds in further_s),
        f"{one.processor_s:.2f} s",
        f"{one.peak_mb:.0f} MB",
    ]


def time_job(names, library, command):
    """Both are given a new path to write to. The library's first call, which loads, is left out."""
    with tempfile.TemporaryDirectory() as folder:
        first, second, third = (Path(folder, name) for name in "123")
        library(first)
        library_s = median_ms(library, [second]) / 1000
        took = replay.run(*command, "--out", third, threads=1)
    return [*names, f"{library_s:.1f} s", f"{took.processor_s:.1f} s", f"{took.peak_mb:.0f} MB"]


def read(folder):
    return ((path.name, cv2.imread(str(path))) for path in sorted(folder.iterdir()))


def saved(folder, named, size, count=None):
    """The pictures as JPEGs of that size, with a sensor's grain. A `count` repeats them."""
    folder.mkdir()
    if count:
        repeated = zip(range(count), itertools.cycle(named))
        named = ((f"{number:03d}.jpg", image) for number, (_, image) in repeated)
    grain = np.random.default_rng(0).integers(0, 6, (*size[::-1], 3), np.uint8)
    for name, image in named:
        filtering = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_LINEAR
        image = cv2.resize(image, size, interpolation=filtering)
        image = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        cv2.imwrite(str(folder / name), cv2.add(image, grain), [cv2.IMWRITE_JPEG_QUALITY, 92])
    return folder


def frame_of(path, *settings, **reading):
    return next(read_frames([path], *settings, **reading))


def label(size):
    return "{}×{}".format(*size)


def in_order(rows):
    """Each feature's rows together."""
    features = [row[0] for row in rows]
    return sorted(rows, key=lambda row: features.index(row[0]))
