"""How soon real people, pasted into real moving video, are reported; and what the stage costs."""

import time
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.common import DATA, print_table
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.networks.boxes import clipped, overlaps
from cbir_nav.networks.detr import Detr
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.sources.frame import Frame
from cbir_nav.sources.images import read_image
from cbir_nav.sources.inputs import InputSettings, read_frames
from cbir_nav.training.recognition.photographs import labelled
from cbir_nav.training.segmentation.augment import paste

TRIALS = 30
LATE_S = {30: 0.15, 10: 0.25}
"""At each rate in Hz, the delay above which a trial is counted as late."""
_SPEED_M_S, _STATURE_M, _PAUSE_S, _GIVEN_UP_S = 1.4, 1.7, 0.5, 1.0


def videos():
    """Each one's frames, and how many of them it has to a second."""
    lens = InputSettings(camera=str(DATA / "walks/pole.yaml"))
    walk = list(read_frames([DATA / "walks/pole.mp4"], lens, mount=Mount(1.4, 12)))
    lens = InputSettings(camera=str(DATA / "street-drive/camera.yaml"))
    drive = read_frames([DATA / "street-drive/first-pass"], lens, mount=Mount(1.65))
    return ([_cut(frame, 640, 480) for frame in walk], 30), (list(drive), 10)


def _cut(frame, width, height):
    scale = max(width / frame.size[0], height / frame.size[1])
    image = cv2.resize(frame.bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    top, left = (len(image) - height) // 2, (image.shape[1] - width) // 2
    image = image[top : top + height, left : left + width].copy()
    camera = Camera.pinhole(width, height, frame.camera.focal * scale)
    return Frame(image, camera, mount=frame.mount)


def to_and_fro(video, rate_hz, number):
    frames, video_hz = video
    index = number * max(video_hz // rate_hz, 1) % (2 * len(frames) - 2)
    return replace(frames[min(index, 2 * len(frames) - 2 - index)], stamp=number / rate_hz)


def cutouts():
    """BGRA people of the test pictures of `pedestrians`, whom nobody else's box overlaps."""
    found = []
    for photograph in labelled(DATA / "pedestrians")[::4]:
        mask = cv2.imread(str(DATA / "pedestrians/masks" / f"{photograph.path.stem}.png"), -1)
        whole = np.dstack([read_image(photograph.path), np.uint8(255) * (mask > 0)])
        alone = (overlaps(photograph.boxes, photograph.boxes) > 0).sum(1) == 1
        found += [whole[y1:y2, x1:x2] for x1, y1, x2, y2 in photograph.boxes[alone].astype(int)]
    return found


def trials(video, rate_hz, people):
    """For each: its frames with the person's box, and when half of them is in the picture."""
    random, number = np.random.default_rng(rate_hz), 0
    camera, mount = video[0][0].camera, video[0][0].mount
    for trial in range(TRIALS):
        person, ahead_m = people[trial % len(people)], random.uniform(3, 8)
        (_, foot), (_, head) = mount.pixels(
            camera, np.array([[ahead_m, 0, z] for z in (0, _STATURE_M)])
        )
        width = (foot - head) * person.shape[1] / len(person)
        speed = _SPEED_M_S * camera.focal / ahead_m
        half_s = (number + random.random()) / rate_hz + _PAUSE_S + width / 2 / speed
        frames = []
        for later in range(number, round((half_s + _GIVEN_UP_S) * rate_hz)):
            frame = to_and_fro(video, rate_hz, later)
            x = (frame.stamp - half_s) * speed
            x, image = camera.width - x if trial % 2 else x, frame.bgr.copy()
            paste(image, np.zeros(image.shape[:2]), person, 1, (x, foot), foot - head)
            if frame.image.ndim == 2:
                image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            box = clipped(np.array([[x - width / 2, head, x + width / 2, foot]]), camera.size)
            frames.append((Frame(image, camera, frame.stamp, mount=mount), box))
        number += yield frames, half_s


def delays_s(recognizer, video, rate_hz, people):
    """One unbroken stream, played by the clock: this needs a quiet machine."""
    recognizer.reset()
    delays, made, used = [], trials(video, rate_hz, people), None
    while len(delays) < TRIALS:
        frames, half_s = made.send(used)
        ahead_s, used = time.monotonic() - frames[0][0].stamp, 0
        delays.append(np.inf)
        for frame, box in frames:
            time.sleep(max(frame.stamp + ahead_s - time.monotonic(), 0))
            objects, used = recognizer.recognise(frame).objects, used + 1
            boxes = np.reshape([item.box for item in objects if item.label == "person"], (-1, 4))
            if (overlaps(box, boxes) > 0.3).any():
                delays[-1] = time.monotonic() - ahead_s - half_s
                break
    return np.array(delays)


def latency():
    recognizer, people, rows = Recognizer(background=True), cutouts(), []
    for video in videos():
        for rate_hz, late_s in LATE_S.items():
            delays = delays_s(recognizer, video, rate_hz, people)
            figures = np.median(delays), delays.max()
            size, late = "×".join(map(str, video[0][0].size)), (delays > late_s).sum()
            rows.append([size, rate_hz, *(f"{s:.2f}" for s in figures), f"{late} over {late_s} s"])
    recognizer.close()
    print_table(
        f"From half in view to reported, in {TRIALS} trials of {len(people)} people",
        ["Camera", "Hz", "Median, s", "Worst, s", "Late trials"],
        rows,
    )


def core_share(recognizer, video, rate_hz, seconds=12):
    """Of one core, for frames that follow each other by their stamps alone."""
    frames = [to_and_fro(video, rate_hz, number) for number in range(seconds * rate_hz + 1)]
    recognizer.reset()
    recognizer.recognise(frames[0])
    start = time.process_time()
    for frame in frames[1:]:
        recognizer.recognise(frame)
    return (time.process_time() - start) / seconds


def cost():
    contenders, rows = (Recognizer(), Recognizer(detector=Detr())), []
    for video in videos():
        for rate_hz in LATE_S:
            shares = [core_share(recognizer, video, rate_hz) for recognizer in contenders]
            size = "×".join(map(str, video[0][0].size))
            rows.append([size, rate_hz, *(f"{share:.0%}" for share in shares)])
    header = ["Camera", "Hz", "Defaults", "DETR alone, twice a second"]
    print_table("The whole stage's share of a core, on the same videos", header, rows)
