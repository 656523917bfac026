"""Video as cameras encode it: packets for messages, and a GoPro's file with its GPS track."""

import struct
from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np

ENCODERS = {"h264": "libx264", "h265": "libx265", "vp9": "libvpx-vp9"}


def packets(images, codec="h264", *, keyframe_every=6, reordered=False):
    """Each packet's bytes, after the number of the picture that it holds."""
    encoder = av.CodecContext.create(ENCODERS[codec], "w")
    encoder.height, encoder.width = images[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", Fraction(1, 10), 1
    tuning = f"keyint={keyframe_every}:scenecut=0:bframes={2 * reordered}:b-adapt=0"
    quiet = ":log-level=none:repeat-headers=1:pools=none" * (codec == "h265")
    encoder.options = {"preset": "veryfast", "crf": "14", f"x{codec[1:]}-params": tuning + quiet}
    if codec == "vp9":
        encoder.options = {"g": str(keyframe_every), "crf": "10", "lag-in-frames": "0"}
    frames = [av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "bgr24") for image in images]
    for number, frame in enumerate(frames):
        frame.pts = number
    return [(p.pts, bytes(p)) for frame in [*frames, None] for p in encoder.encode(frame)]


def write_movie(path, images, *, rate=10, tags=None, times=None, gpmf=()):
    """`times` are in seconds. `gpmf` has one payload for each second of the video."""
    with av.open(path, "w", options={"movflags": "use_metadata_tags"}) as movie:
        movie.metadata.update(tags or {})
        video = movie.add_stream("mpeg4", rate, {"qmin": "2", "qmax": "2"})
        video.cctx.height, video.cctx.width = images[0].shape[:2]
        video.cctx.time_base = Fraction(1, 1000)
        if gpmf:
            data = movie.add_data_stream("bin_data")
            data.codec_tag, data.metadata["handler_name"] = "gpmd", "GoPro MET"
        for number, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = round(1000 * (times[number] if times else number / rate))
            frame.time_base = Fraction(1, 1000)
            movie.mux(video.encode(frame))
        movie.mux(video.encode())
        for second, payload in enumerate(gpmf):
            packet = av.Packet(payload)
            packet.stream, packet.time_base = data, Fraction(1, 1000)
            packet.pts, packet.dts, packet.duration = 1000 * second, 1000 * second, 1000
            movie.mux(packet)
    return path


def gpmf_payload(samples, *, newer=False, lock=3):
    """Of (Unix time, latitude, longitude): GPS9 if `newer`, and otherwise GPS5."""
    scales = [10**7, 10**7, 1000, 1000, 100]
    rows = [(round(lat * 1e7), round(lon * 1e7), 451_000, 0, 0) for _, lat, lon in samples]
    if newer:
        times = (divmod(round(1000 * (t - 946_684_800)), 86_400_000) for t, _, _ in samples)
        rows = [(*row, *time, 150, lock) for row, time in zip(rows, times, strict=True)]
        body = _item("SCAL", "l", "i", [(s,) for s in [*scales, 1, 1000, 100, 1]])
        body += _item("GPS9", "?", "7i2H", rows)
    else:
        clock = f"{datetime.fromtimestamp(samples[0][0], UTC):%y%m%d%H%M%S.%f}"[:16]
        body = _item("GPSF", "L", "I", [(lock,)]) + _item("GPSU", "U", "16s", [(clock.encode(),)])
        body += _item("GPSP", "S", "H", [(150,)]) + _item("SCAL", "l", "i", [(s,) for s in scales])
        body += _item("GPS5", "l", "5i", rows)
    for key in "STRM", "DEVC":
        body = struct.pack(">4sBBH", key.encode(), 0, 1, len(body)) + body
    return body


def _item(key, kind, layout, rows):
    data = b"".join(struct.pack(f">{layout}", *row) for row in rows)
    head = struct.pack(">4scBH", key.encode(), kind.encode(), len(data) // len(rows), len(rows))
    return head + data + bytes(-len(data) % 4)
