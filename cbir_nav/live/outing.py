"""A walk from beginning to end: opening the devices, wiring them up, and closing them."""

import functools
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cbir_nav.errors import import_extra
from cbir_nav.guidance.guide import Guide
from cbir_nav.guidance.mixer import Mixer
from cbir_nav.guidance.notice import Advice
from cbir_nav.guidance.speaker import Speaker, SpeakerSettings
from cbir_nav.guidance.speech import open_voice
from cbir_nav.live import keys
from cbir_nav.live.devices import blocks, reading
from cbir_nav.live.feed import Feed
from cbir_nav.live.receiver import Receiver
from cbir_nav.live.recorder import Recorder
from cbir_nav.live.settings import WEBCAM, WalkSettings
from cbir_nav.live.stages import Stages
from cbir_nav.live.video import WEBCAM_SIZE, Video
from cbir_nav.live.walk import Walk
from cbir_nav.sources.calibration import read_camera

if TYPE_CHECKING:
    from cbir_nav.live.phone.link import Link


class Outing:
    """What is misnamed raises before the walk begins. What fails later is spoken of."""

    def __init__(self, stages: Stages, settings: WalkSettings, sound: SpeakerSettings) -> None:
        self._stages, self._settings, self._sound = stages, settings, sound
        self._guide = guide = Guide(sound)
        watchdog = guide.situation.watchdog
        watchdog.ground.expected, watchdog.objects.expected = settings.ground, settings.objects
        self._camera = read_camera(Path(settings.camera)) if settings.camera else None
        self._size = self._camera.size if self._camera else WEBCAM_SIZE
        source = settings.video or (None if settings.phone else WEBCAM)
        self._video = Video(source, settings.rate_hz, self._size) if source else None
        self._receiver = Receiver(settings.gps, settings.baud) if settings.gps else None
        self._lost_text = guide.phrases.say("link_lost")
        self._lost_speech = open_voice(sound, guide.phrases.language)(self._lost_text)
        self._feed = Feed(stages.dispatcher)
        self._walk = Walk(guide, stages, sound, self._feed.now_ns)
        self._open = ExitStack()

    def run(self) -> None:
        """Until Ctrl-C or SIGTERM. The stages close last, since a download holds them up."""
        walk, guide = self._walk, self._guide
        with suppress(KeyboardInterrupt), ExitStack() as stages, self._open:
            with _signals_held():
                recording = self._open.enter_context(ExitStack())  # It outlasts the sensors.
                link = self._serve_phone() if self._settings.phone else None
                self._record(recording)
                speaker = Speaker(
                    self._sound,
                    guide.phrases.language,
                    walk.on_sound_fault,
                    player=link,
                    on_loss=guide.say_afresh,
                )
                self._open.callback(speaker.close)
                self._stages.start(walk.hear)
                stages.callback(self._stages.close)
                self._read_sensors()
                self._read_keys()
            walk.run(speaker.follow, _show_phrase, *[link.show] if link else [])

    def _serve_phone(self) -> "Link":
        import_extra("cbir_nav.live.phone.server", "phone")
        from cbir_nav.live.phone.link import Link
        from cbir_nav.live.phone.protocol import Hello
        from cbir_nav.live.phone.server import serving

        settings, mixer = self._settings, Mixer(self._sound)
        mixer.say(self._lost_speech, interrupts=True)
        hello = Hello(
            camera=self._video is None,
            gps=self._receiver is None,
            side_px=max(self._size),
            rate_hz=settings.rate_hz,
            timeout_s=settings.link_timeout_s,
            keys=keys.KEYS,
            lost_text=self._lost_text,
            lost_sound=mixer.render(len(self._lost_speech)),
        )
        link = Link(self._walk, self._feed, hello)
        server = serving(link, settings.host, settings.port, self._stages.monitor)
        _show(self._open.enter_context(server))
        return link

    def _record(self, recording: ExitStack) -> None:
        settings = self._settings
        if settings.record:
            recorder = Recorder(Path(settings.record), self._camera, self._stages.monitor)
            self._feed.recorder = recording.enter_context(closing(recorder))
            words = ["cbir-nav", "replay", settings.record, "--out", "result"]
            words += ["--camera-height", f"{settings.camera_height:g}"]
            if settings.camera_pitch_deg:
                words += ["--camera-pitch-deg", f"{settings.camera_pitch_deg:g}"]
            words += ["--fov-deg", f"{settings.rough_fov_deg:g}"] if settings.rough_fov_deg else []
            _show(f"Recording. To replay it: {shlex.join(words)}")

    def _read_sensors(self) -> None:
        feed = self._feed
        if video := self._video:
            self._read(video.name, video.pictures, lambda bgr: feed.add_picture(bgr, feed.now_ns()))
        if self._receiver:
            self._read("GPS", self._receiver.fixes, feed.add_fix)

    def _read_keys(self) -> None:
        if pattern := self._settings.buttons:
            self._read(
                pattern, functools.partial(keys.pressed_requests, pattern), self._walk.request
            )
        try:
            typed = sys.stdin.fileno()
            if os.isatty(typed):
                if os.tcgetpgrp(typed) != os.getpgrp():  # Reading would stop a background job.
                    return
                self._open.enter_context(keys.key_by_key(typed))
                names = (f"{key} {name.replace('_', ' ')}" for key, name in keys.KEYS.items())
                _show(f"Keys: {', '.join(names)}. Ctrl-C ends the walk.")
        except (AttributeError, OSError):
            _show("No keys are read: standard input is closed, or is another session's terminal.")
            return
        requests = keys.typed_requests(blocks(typed))
        self._read("keys", lambda: requests, self._walk.request)

    def _read[T](
        self, name: str, items: Callable[[], Iterator[T]], take: Callable[[T], None]
    ) -> None:
        self._open.enter_context(reading(name, items, take, self._stages.monitor))


@contextmanager
def _signals_held() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM, which would leave a thread that is half started unclosed."""
    held: list[int] = []
    numbers = signal.SIGINT, signal.SIGTERM
    handlers = [signal.signal(n, lambda number, _: held.append(number)) for n in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
    for received in held:
        signal.raise_signal(received)


def _show_phrase(advice: Advice) -> None:
    if advice.utterance:
        _show(advice.utterance.text)


def _show(text: str) -> None:
    with suppress(OSError):  # The wearer does not need the terminal.
        print(text, flush=True)
