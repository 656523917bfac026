import errno
import itertools
import os
import queue
import struct
import termios
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pynmeagps import GET, NMEAMessage

from benchmarks.support.outing import PATIENCE_S, serving, wait_for
from cbir_nav.geometry.camera import Camera
from cbir_nav.geometry.ground import Mount
from cbir_nav.live import devices, keys
from cbir_nav.live.feed import Feed
from cbir_nav.live.receiver import Receiver, nmea_fixes
from cbir_nav.live.recorder import Recorder
from cbir_nav.live.video import Video
from cbir_nav.messages.bag import BagWriter
from cbir_nav.pipeline.dispatcher import Dispatcher
from cbir_nav.pipeline.monitor import Monitor
from cbir_nav.pipeline.settings import CameraNodeSettings
from cbir_nav.sources.inputs import read_frames

PLACE = {"lat": 55.7, "lon": -13.2}
GGA = NMEAMessage("GN", "GGA", GET, quality=1, HDOP=1.5, alt=20.0, sep=30.0, **PLACE).serialize()
RMC = NMEAMessage("GN", "RMC", GET, status="A", **PLACE).serialize()
NO_FIX = NMEAMessage("GN", "GGA", GET, quality=0, **PLACE).serialize()


@pytest.fixture
def monitor():
    logged = []
    monitor = Monitor(lambda _, text: logged.append(text))
    monitor.logged = logged
    return monitor


@pytest.fixture
def terminal():
    ends = os.openpty()
    yield ends
    for end in ends:
        os.close(end)


@given(st.lists(st.integers(0, 400), max_size=12), st.binary(max_size=30))
def test_nmea_is_read_however_it_is_cut_and_whatever_lies_between(cuts, junk):
    sent = RMC + junk + GGA + RMC + NO_FIX + GGA.replace(b"1.5", b"9.5") + GGA
    edges = [0, *sorted(cuts), len(sent)]
    fixes = list(nmea_fixes(sent[a:b] for a, b in itertools.pairwise(edges)))
    assert [fix.sigma_m for fix in fixes] == [10, 6, 6]
    assert fixes[-1].point == pytest.approx((55.7, -13.2, 50))


def test_a_serial_receiver(terminal, monitor):
    ours, theirs = terminal
    fixes, receiver = [], Receiver(os.ttyname(theirs), 4800)
    with devices.reading("gps", receiver.fixes, fixes.append, monitor):
        wait_for(lambda: termios.tcgetattr(theirs)[4] == termios.B4800)
        wait_for(lambda: os.write(ours, GGA) and fixes)
    assert fixes[0].point.latitude == pytest.approx(55.7)


def test_gpsd_is_asked_to_report_and_only_its_fixes_count():
    def gpsd(connection):
        assert connection.recv(4096).startswith(b'?WATCH={"enable":true')
        yield b'{"class":"VERSION"}\r\n\xff\r\n{"class":"TPV","mode":1,"lat":1,"lon":2}\r\n'
        yield b'{"class":"TPV","mode":3,"lat":"x"}\r\n{"class":"TPV","mode":3,"lat":99,"lon":2}\r\n'
        yield b'{"class":"TPV","mode":3,"lat":5,"lon":6,"altHAE":7,"epx":8,"epy":12}\r\n'

    with serving(gpsd) as port:
        (fix,) = Receiver(f"gpsd://127.0.0.1:{port}", 9600).fixes()
    assert (fix.point, fix.sigma_m) == ((5, 6, 7), 6)


def test_a_video_plays_over_and_over(clip, monitor, monkeypatch):
    monkeypatch.setattr(devices, "RETRY_S", 0)
    seen = []
    with devices.reading("clip", Video(str(clip), 60).pictures, seen.append, monitor):
        wait_for(lambda: len(seen) > 3)
    assert seen[0].shape == (48, 64, 3)
    assert seen[0].mean() == pytest.approx(40, abs=6)


def test_typed_keys_and_no_digit_of_another_keys_sequence():
    typed = [b"5x", b"\x1b[5~\x1b[1;2C\x1bOP\x1b7", b"\x1b[B\r\n+"]
    assert list(keys.typed_requests(typed)) == ["what_is_ahead", "next", "go", "more_talk"]


def test_a_terminal_gives_keys_without_enter_and_is_put_back(terminal):
    ours, theirs = terminal
    before = termios.tcgetattr(theirs)
    with keys.key_by_key(theirs):
        os.write(ours, b"3")
        assert next(keys.typed_requests(devices.blocks(theirs, PATIENCE_S))) == "take_me_back"
    assert termios.tcgetattr(theirs) == before


def test_a_pad_and_a_headset_that_are_plugged_in_late(tmp_path, monitor, monkeypatch):
    monkeypatch.setattr(devices, "RETRY_S", 0.01)
    asked, pattern = queue.SimpleQueue(), str(tmp_path / "event*")
    with devices.reading("pad", lambda: keys.pressed_requests(pattern), asked.put, monitor):
        assert wait_for(lambda: monitor.logged) == ["pad: there is no such input device"]
        os.mkfifo(tmp_path / "event3")
        with (tmp_path / "event3").open("wb", buffering=0) as pad:
            # Pad 5 goes down, repeats and comes up; then a scan code, a letter, Enter and Play.
            events = [(1, 76, 1), (1, 76, 2), (1, 76, 0), (4, 79, 1), (1, 30, 1), (1, 96, 1)]
            pad.write(b"".join(struct.pack("llHHi", 0, 0, *e) for e in [*events, (1, 164, 1)]))
            assert [asked.get(timeout=PATIENCE_S) for _ in "123"] == [
                "what_is_ahead",
                "go",
                "select",
            ]


def test_a_recording_gives_back_the_lens_and_the_tilt(tmp_path, monitor):
    camera, tilt = Camera.pinhole(64, 48, 50.0), Mount(1.5, 20, -5)
    with closing(Recorder(tmp_path / "bag", camera, monitor)) as recorder:
        feed = Feed(Dispatcher(CameraNodeSettings(), "camera"), recorder)
        feed.add_tilt(tilt.up, stamp_ns := feed.now_ns())
        feed.add_picture(np.full((48, 64, 3), (10, 90, 200), np.uint8), stamp_ns)
    (frame,) = read_frames(tmp_path / "bag", mount=Mount(1.5))
    assert frame.image[5, 5].tolist() == pytest.approx((10, 90, 200), abs=3)
    assert frame.camera.focal == 50
    assert frame.mount.up == pytest.approx(tilt.up)


def test_a_full_disk_ends_only_the_recording(tmp_path, monitor, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(BagWriter, "write", fail)
    with closing(Recorder(tmp_path / "bag", None, monitor)) as recorder:
        feed = Feed(Dispatcher(CameraNodeSettings(), "camera"), recorder)
        feed.add_picture(b"a picture", feed.now_ns())
        assert "No space left on device; the walk goes on" in wait_for(lambda: monitor.logged)[0]
        for _ in range(200):
            feed.add_picture(b"a picture", feed.now_ns())
