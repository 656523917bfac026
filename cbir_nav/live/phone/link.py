"""The phone as a walk's sensors, controls and player. One phone at a time: the newest."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.geodesy import GeoPoint, is_position
from cbir_nav.guidance.notice import Advice
from cbir_nav.live.feed import Feed
from cbir_nav.live.phone import protocol
from cbir_nav.live.phone.protocol import Hello, as_text
from cbir_nav.live.walk import Walk
from cbir_nav.messages.fields import NANOSECONDS
from cbir_nav.pipeline.pace import Pace
from cbir_nav.sources.frame import GpsFix
from cbir_nav.sources.positions.logs import BEST_PLAIN_SIGMA_M

REPLACED, TOO_SLOW = 4000, 4001
"""Codes with which a connection is closed. After the first, its phone does not try again."""

_PLACES_SHOWN = 100
_OLDEST_PICTURE_S = 60


@dataclass
class Connection:
    """`send` takes a message, or a code to close with. Any thread may call it; it never waits."""

    send: Callable[[str | bytes | int], None]
    since: float
    heard: float = -math.inf
    """The time of the newest sound that the phone has said it plays."""


class Link:
    """To a `Speaker` it is the player, which is ready only while the phone keeps up with the sound.

    So phrases that a weak link would deliver late count as lost, and are said afresh.
    """

    def __init__(self, walk: Walk, feed: Feed, hello: Hello) -> None:
        self.is_ready, self.trouble = False, ""
        self._walk, self._feed, self._hello = walk, feed, hello
        self._phone: Connection | None = None
        self._playing: Connection | None = None
        self._pace, self._stamp_ns = Pace(1.5 * hello.rate_hz), 0

    def connect(self, send: Callable[[str | bytes | int], None]) -> Connection:
        send(as_text(self._hello))
        earlier, self._phone = self._phone, (phone := Connection(send, self._now()))
        if earlier:
            earlier.send(REPLACED)
        return phone

    def disconnect(self, phone: Connection) -> None:
        if self._phone is phone:
            self._phone = None

    def receive(self, phone: Connection, message: str | bytes) -> None:
        """Raises for a message that cannot be used."""
        if phone is not self._phone:
            return
        if isinstance(message, bytes):
            phone.send(as_text(protocol.Next()))
            self._take_picture(protocol.read_picture(message))
            return
        match protocol.read_text(message):
            case protocol.Heard(time):
                phone.heard = min(time, self._now())
            case protocol.Fix() as fix if self._hello.gps:
                self._take_fix(fix)
            case protocol.Ask(request):
                self._ask(phone, request)
            case protocol.Go(name):
                self._walk.go_to(name)
            case protocol.Add(name):
                self._walk.add_place(name)

    def show(self, advice: Advice) -> None:
        """Put each phrase on the page too."""
        if advice.utterance and (phone := self._phone):
            phone.send(as_text(protocol.Phrase(advice.utterance.text)))

    def write(self, block: bytes) -> None:
        phone, now = self._phone, self._now()
        if phone and now - max(phone.heard, phone.since) > self._hello.timeout_s:
            phone.send(TOO_SLOW)
            self.disconnect(phone)
            phone = None
        if phone:
            phone.send(protocol.sound_block(now, block))
        is_ready = phone is not None and phone is self._playing and phone.heard > -math.inf
        if is_ready and not self.is_ready:  # What the last link carried at its end went unheard.
            self._walk.say_afresh()
        self._playing, self.is_ready = phone, is_ready
        self.trouble = "" if is_ready else "no sound: no phone is connected"

    def close(self) -> None:
        self._phone = None

    def _take_picture(self, picture: protocol.Picture) -> None:
        """It keeps the time when it was taken, so that one which was held up is known as late."""
        now = self._now()
        if not (self._hello.camera and self._pace.admits(now)):
            return
        taken = min(max(picture.time, now - _OLDEST_PICTURE_S), now)
        self._stamp_ns = max(round(taken * NANOSECONDS), self._stamp_ns + NANOSECONDS // 1000)
        if picture.heading_deg is not None:
            self._walk.see_compass(picture.heading_deg)
        if picture.up is not None:
            self._feed.add_tilt(picture.up, self._stamp_ns)
        self._feed.add_picture(picture.jpeg, self._stamp_ns)

    def _take_fix(self, fix: protocol.Fix) -> None:
        if not is_position(fix.latitude, fix.longitude):
            raise CbirNavError(f"{fix.latitude:g}, {fix.longitude:g} is no position")
        altitude = math.nan if fix.altitude is None else fix.altitude
        point = GeoPoint(fix.latitude, fix.longitude, altitude)
        self._feed.add_fix(GpsFix(point, max(fix.accuracy_m, BEST_PLAIN_SIGMA_M)))

    def _ask(self, phone: Connection, request: str) -> None:
        if request not in self._walk.controls.requests:
            raise CbirNavError(f"there is no request {request!r}")
        self._walk.request(request)
        if request == "list_places":
            self._walk.call(lambda _: phone.send(self._places()))

    def _places(self) -> str:
        places = self._walk.controls.places()[:_PLACES_SHOWN]
        return as_text(protocol.Places([(mark.name, words) for mark, words in places]))

    def _now(self) -> float:
        return self._feed.now_ns() / NANOSECONDS
