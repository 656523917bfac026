"""`walk --phone`, with Chromium as the phone. How soon things happen is for `benchmarks.walk`."""

import http.client
import json
import math
import signal
import ssl
import stat
import struct
from types import SimpleNamespace
from unittest import mock
from urllib.parse import urlsplit

import cv2
import numpy as np
import psutil
import pytest
from axe_playwright_python.sync_playwright import Axe
from guidance.hearing import needs_espeak
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.support.outing import PATIENCE_S, WalkProcess, wait_for
from benchmarks.support.phone import ADDRESS, CHROMIUM, SPEECH_PEAK, phone_page
from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import distance_m
from cbir_nav.geometry.ground import Mount
from cbir_nav.live.phone.credentials import kept_credentials
from cbir_nav.live.phone.link import REPLACED, TOO_SLOW, Link
from cbir_nav.live.phone.protocol import Hello
from cbir_nav.live.phone.server import invitation, serving
from cbir_nav.pipeline.monitor import Monitor
from cbir_nav.sources.inputs import read_frames

HELLO = Hello(True, True, 640, 15, 0.7, {}, "Link lost", b"")
TILTING = """() => setInterval(() => {
  dispatchEvent(new DeviceOrientationEvent("deviceorientation", { beta: 82, gamma: 0 }));
}, 100)"""
HEADING = """async ([alpha, beta, gamma]) => {
  const { headingOf } = await import("./senses.js");
  return headingOf({ absolute: true, alpha, beta, gamma });
}"""
ANSWERS = {
    "What is ahead": "No people or signal warnings",
    "Where am I": r"Facing east\. Kiosk, 12 o'clock, 9 metres",
    "Read this": "Cannot read now",
    "Take me back": r"Arrived\. Start",
    "Stop the route": "Route cancelled",
    "List the places": r"Nearest first\. Kiosk",
    "Go to Kiosk, 12 o'clock, 9 metres": "To Kiosk, 9 metres",
    "Go to Bank <b>&</b>, 12 o'clock, 25 metres": "To Bank <b>&</b>, 25 metres",
    "Less talk": "Brief",
    "More talk": "Normal detail|Full detail",
}


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    return tmp_path / "cbir_nav"


def tab_to(page, control):
    for _ in range(40):
        if control.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {control}")


def press(page, name):
    tab_to(page, page.get_by_role("button", name=name, exact=True))
    page.keyboard.press("Enter")


def is_accessible(page):
    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


@needs_espeak
def test_ctrl_c_as_the_address_appears_ends_it_cleanly(site):
    with WalkProcess(*site.arguments, "--phone", "--port", 0, "--no-objects") as walk:
        walk.hear(ADDRESS, since=0)
        walk.interrupt()


@needs_espeak
@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium or google-chrome on PATH")
def test_from_the_command_to_speech_each_control_by_keyboard_and_a_dropped_link(site, tmp_path):
    point, bag = site.frame.gps.point, tmp_path / "bag"
    options = ["--phone", "--port", 0, "--link-timeout-s", 600, "--record", bag, "--no-objects"]
    options += ["--frozen-after-s", 0]  # The video goes round, and stalls on a busy machine.
    with (
        WalkProcess(*site.arguments, *options) as walk,
        phone_page(site.frame.image, point, tmp_path) as page,
    ):
        address = walk.hear(ADDRESS, since=0)[0]
        sockets = psutil.Process(walk.process.pid).net_connections()
        assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
        assert page.goto(address[:-3]).status == 403
        page.clock.install()
        page.goto(address)
        press(page, "Start")
        page.get_by_text("Connected").wait_for()
        page.evaluate(TILTING)

        walk.hear("Facing east", lambda: page.keyboard.press("Numpad4"))
        for name, answer in ANSWERS.items():
            walk.hear(answer, lambda name=name: press(page, name))

        def is_repeated():
            walk.hear("Facing east", lambda: page.keyboard.press("Numpad4"))
            return walk.hear("^[A-Z].*", lambda: press(page, "Repeat"))[0].startswith("Facing east")

        wait_for(is_repeated, lambda: walk.log)

        # Facing west, upright; then facing east, on its side.
        assert page.evaluate(HEADING, [90, 80, 0]) % 360 == pytest.approx(270)
        assert page.evaluate(HEADING, [0, 0, -80]) % 360 == pytest.approx(90)

        def add_place():
            tab_to(page, page.get_by_label("Its name"))
            page.keyboard.type("Café 2")
            press(page, "Add a place here")

        walk.hear("Saved as Café 2", add_place)

        def is_spoken():
            page.evaluate("() => { played.length = 0; }")
            walk.hear("Route cancelled", lambda: page.keyboard.press("Numpad0"))
            page.wait_for_timeout(500)
            is_loud = page.evaluate(f"() => played.some(sound => sound.peak > {SPEECH_PEAK})")
            return is_loud and page.locator("#phrase").inner_text() == "Route cancelled"

        wait_for(is_spoken, lambda: walk.log)
        assert is_accessible(page)

        # Out of range, a link only falls silent. The page's clock leaps past its timeout.
        walk.process.send_signal(signal.SIGSTOP)
        alert = page.get_by_role("alert").filter(has_text="Link lost. No warnings")
        wait_for(lambda: page.clock.fast_forward(601_000) or alert.count())
        warning = page.evaluate("() => played.at(-1)")
        assert warning["seconds"] > 0.8
        assert warning["peak"] > SPEECH_PEAK
        walk.process.send_signal(signal.SIGCONT)
        alert.wait_for(state="detached")
        walk.hear("Facing east", lambda: page.keyboard.press("Numpad4"))

        walk.interrupt()
        alert.wait_for()
        assert is_accessible(page)
    frames = list(read_frames(bag, mount=Mount(1.5)))
    assert frames[-1].size == site.frame.size
    assert distance_m(frames[-1].gps.point, point) < 0.01
    assert any(frame.mount.pitch_deg == pytest.approx(8) for frame in frames)


@pytest.fixture
def linked():
    return new_link()


def new_link():
    """A link with a phone on it, on a clock that stands still at 100 s."""
    walk, feed, sent = mock.Mock(), mock.Mock(), []
    walk.controls.requests, feed.now_ns.return_value = {"stop": None}, 100 * 10**9
    link = Link(walk, feed, HELLO)
    return SimpleNamespace(
        link=link, walk=walk, feed=feed, sent=sent, phone=link.connect(sent.append)
    )


def test_sound_counts_as_heard_only_while_the_phone_keeps_up(linked):
    link = linked.link
    link.write(b"\0\0\0\0")
    assert (link.is_ready, linked.sent[-1]) == (False, struct.pack("<d", 100))
    link.receive(linked.phone, '{"kind": "heard", "time": 1e9}')
    link.write(b"\1\0\0\0")
    assert (link.is_ready, link.trouble, linked.walk.say_afresh.call_count) == (True, "", 1)
    linked.feed.now_ns.return_value += 800_000_000
    link.write(b"\1\0\0\0")
    assert (link.is_ready, linked.sent[-1]) == (False, TOO_SLOW)


def test_the_newest_phone_takes_over(linked):
    linked.link.connect(lambda _: None)
    linked.link.receive(linked.phone, '{"kind": "ask", "request": "stop"}')
    assert linked.sent[-1] == REPLACED
    linked.walk.request.assert_not_called()


@pytest.mark.parametrize(("taken", "stamp"), [(97, 97), (1e300, 100), (-1e300, 40)])
def test_a_picture_that_was_held_up_keeps_its_age(linked, taken, stamp):
    linked.link.receive(linked.phone, struct.pack("<5d", taken, *[math.nan] * 3, 90) + b"jpeg")
    linked.feed.add_picture.assert_called_once_with(b"jpeg", stamp * 10**9)
    linked.feed.add_tilt.assert_not_called()
    linked.walk.see_compass.assert_called_once_with(90)


VALUES = st.none() | st.floats() | st.sampled_from(["", "two\nlines", "__class__"])
FIELDS = st.sampled_from(["time", "latitude", "longitude", "altitude", "accuracy_m", "request"])


@given(
    st.binary(max_size=50)
    | st.builds(
        lambda kind, fields: json.dumps({"kind": kind, **fields}),
        st.sampled_from(["heard", "fix", "ask", "go", "hello"]),
        st.dictionaries(FIELDS, VALUES),
    )
)
def test_any_message_is_taken_or_refused_in_one_line(message):
    linked, complaint = new_link(), ""
    try:
        linked.link.receive(linked.phone, message)
    except CbirNavError as error:
        complaint = str(error)
    assert "\n" not in complaint
    linked.walk.request.assert_not_called()


def test_only_the_key_over_tls_opens_the_page_or_the_link(linked, state):
    with serving(linked.link, "127.0.0.1", 0, Monitor(print)) as text:
        address = urlsplit(next(word for word in text.split() if word.startswith("https")))
        trust = ssl.create_default_context(cafile=state / "phone.pem")
        trust.check_hostname = False

        def status(path):
            server = http.client.HTTPSConnection(address.netloc, context=trust, timeout=PATIENCE_S)
            server.request("GET", path)
            return server.getresponse().status

        def link(query, origin=f"https://{address.netloc}"):
            where = f"wss://{address.netloc}/link?{query}"
            return connect(where, ssl=trust, origin=origin, proxy=None, open_timeout=PATIENCE_S)

        paths = f"/?{address.query}", "/", "/?key=wrong", "/phone.js", "/web/data/style.css"
        assert [status(path) for path in paths] == [200, 403, 403, 403, 403]
        for refused in [""], ["key=wrong"], [address.query, "https://localhost:1"]:
            with pytest.raises(InvalidStatus, match="403"), link(*refused):
                pass
        assert REPLACED not in linked.sent
        with link(address.query) as phone:
            assert json.loads(phone.recv(PATIENCE_S))["lost_text"] == "Link lost"


def test_the_credentials_are_private_and_kept_and_damaged_ones_are_refused(state):
    assert kept_credentials() == kept_credentials()
    assert {stat.S_IMODE(path.stat().st_mode) for path in state.iterdir()} == {0o600}
    for name in "phone.pem", "phone.key":
        (state / name).write_text("")
        with pytest.raises(CbirNavError, match=f"{name}.*delete it"):
            kept_credentials()


def test_the_qr_code_holds_an_address_that_a_phone_can_reach(monkeypatch):
    ips = [SimpleNamespace(ip=ip) for ip in ("127.0.0.1", ("fe80::1", 0, 2), "192.0.2.7")]
    monkeypatch.setattr("ifaddr.get_adapters", lambda: [SimpleNamespace(ips=ips)])
    credentials = kept_credentials()
    code, _, text = invitation("0.0.0.0", "0.0.0.0", 8443, credentials=credentials).partition(
        "Open"
    )
    halves = [[[c in lit for c in line] for lit in ("█▀", "█▄")] for line in code.splitlines()]
    picture = np.concatenate(halves).astype(np.uint8).repeat(8, 0).repeat(8, 1) * 255
    read = cv2.QRCodeDetectorAruco().detectAndDecode(picture)[0]
    assert read == f"https://192.0.2.7:8443/?key={credentials.key}"
    assert read in text
