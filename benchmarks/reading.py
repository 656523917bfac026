"""What it costs to get at the pixels and the fixes, beside the usual way of doing it."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
from rosbags.highlevel import AnyReader
from rosbags.image import message_to_cvimage

from benchmarks.common import DATA, print_table, side_by_side
from benchmarks.support import bag_forms, message_forms
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.geodesy import GeoPoint
from cbir_nav.sources.frame import Frame, GpsFix
from cbir_nav.sources.images import read_image
from cbir_nav.sources.inputs import read_frames
from cbir_nav.sources.positions.gps import read_gps
from cbir_nav.sources.sensors.image_messages import decode_message

SIZES = (640, 480), (1280, 720), (1920, 1080), (3840, 2160)
# VmHWM, for getrusage would report the peak of the process that started this one.
PEAK = """
import re, sys, time
from cbir_nav.sources.inputs import read_frames
count = sum(1 for _ in read_frames([sys.argv[1]]))
peak_kb = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(count, time.process_time(), peak_kb)
"""


def compared(ours, peer, item, repeats=9, count=1):
    # Pictures that were kept would make each call pay for fresh pages of memory.
    contenders = {"ours": lambda x: ours(x) is None, "peer": lambda x: peer(x) is None}
    times = side_by_side(contenders, [item] * repeats)[1]
    ours_ms, peer_ms = (statistics.median(times[name]) / count for name in ("ours", "peer"))
    return f"{ours_ms:.2f} / {peer_ms:.2f} ({peer_ms / ours_ms:.1f}×)"


def opencv_reduced(path):
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    scale = min(960 / image.shape[1], 1)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def our_frames(bag):
    for _ in read_frames([bag], grey=True):
        pass


def rosbags_frames(bag):
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            if "Image" in connection.msgtype:
                message_to_cvimage(message, "mono8")


def decoding(folder):
    photo, columns = read_image(DATA / "panoramas" / "1.jpg"), []
    colour = decode_message, lambda message: message_to_cvimage(message, "bgr8")
    grey = lambda m: decode_message(m, grey=True), lambda m: message_to_cvimage(m, "mono8")
    for width, height in SIZES:
        image = cv2.resize(photo[300:2460, 900:4740], (width, height), interpolation=cv2.INTER_AREA)
        data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].ravel()
        (path := folder / "a.jpg").write_bytes(data)
        jpeg = SimpleNamespace(format="jpeg", data=data)
        rgb = SimpleNamespace(**message_forms.raw("rgb8", image[..., ::-1]))
        frames = [Frame(image, Camera.pinhole(width, height, width), 1 + n) for n in range(20)]
        bag = bag_forms.write(folder / str(width), bag_forms.records_of(frames))
        columns.append(
            [
                compared(*colour, jpeg),
                compared(*grey, jpeg),
                compared(*colour, rgb),
                compared(lambda p: read_image(p, grey=True, max_side=960), opencv_reduced, path),
                compared(our_frames, rosbags_frames, bag, 3, 20),
            ]
        )
    jobs = [
        ("JPEG message to colour", "rosbags-image"),
        ("JPEG message to grey", "rosbags-image"),
        ("rgb8 message to colour", "rosbags-image"),
        ("JPEG file to grey, 960 wide", "OpenCV's grey imread, resize"),
        ("Bag of 20 JPEGs to grey, a frame", "rosbags, rosbags-image"),
    ]
    print_table(
        "Decoding: milliseconds, ours / the peer's",
        ["Job", "Peer", *(f"{width}×{height}" for width, height in SIZES)],
        [[*job, *cells] for job, cells in zip(jobs, zip(*columns, strict=True), strict=True)],
    )
    print("\nrosbags-image makes the same OpenCV calls as cv_bridge.")


def long_bags(folder):
    image = read_image(DATA / "lund" / "01.jpg", max_side=96)
    frame = Frame(image, Camera.pinhole(96, 72, 90), 1.0, gps=GpsFix(GeoPoint(48, 8)))
    rows, once = [], list(bag_forms.records_of([frame]))

    def records(count):
        for n in range(10, count + 10):
            for topic, _, message in once:
                message.fields["header"]["stamp"] = {"sec": n // 10, "nanosec": n % 10 * 10**8}
                if topic != "/fix" or n % 10 == 0:
                    yield topic, n / 10, message

    for minutes in (1, 60):
        bag = bag_forms.write(folder / f"{minutes} min", records(600 * minutes))
        command = [sys.executable, "-c", PEAK, bag]
        count, seconds, peak_kb = map(float, subprocess.check_output(command).split())
        size_mb = bag_forms.storage_file(bag).stat().st_size / 1e6
        rows.append(
            [minutes, int(count), f"{size_mb:.0f}", f"{seconds:.1f}", f"{peak_kb / 1e3:.0f}"]
        )
    print_table(
        "Reading a 10 Hz bag of small pictures in a new process",
        ["Minutes", "Frames", "Bag, MB", "Seconds", "Peak memory, MB"],
        rows,
    )


def long_logs(folder):
    sentences = (DATA / "gps-logs" / "Pixel4_chipset.nmea").read_text()
    point = '<trkpt lat="48.1234567" lon="8.1234567"><time>2024-05-17T09:30:00Z</time></trkpt>'
    texts = {
        "csv": lambda n: "time,lat,lon\n" + "2024-05-17T09:30:00Z,48.1234567,8.1234567\n" * n,
        "gpx": lambda n: f"<gpx><trk><trkseg>{point * n}</trkseg></trk></gpx>",
        "nmea": lambda n: sentences * (n // 1737),
    }
    rows = []
    for suffix, text in texts.items():
        rows.append([suffix.upper()])
        for count in (1737, 17370):
            (path := folder / f"log.{suffix}").write_text(text(count))
            start = time.process_time()
            read = len(read_gps(path).fixes)
            rows[-1].append(f"{1e6 * (time.process_time() - start) / read:.0f}")
    print_table(
        "Reading a GPS log: microseconds a fix",
        ["Format", "1,737 fixes", "17,370 fixes"],
        rows,
    )


def main():
    for measure in (decoding, long_bags, long_logs):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))
