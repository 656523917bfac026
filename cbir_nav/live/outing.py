"""A walk from beginning to end: opening the devices, wiring them up, and closing them."""

import functools
import os
import shlex
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from cbir_nav.guidance.guide import Guide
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
from cbir_nav.pipeline.monitor import Monitor
from cbir_nav.sources.calibration import read_camera


def go_walking(stages: Stages, settings: WalkSettings, sound: SpeakerSettings) -> None:
    """Until Ctrl-C or SIGTERM. What is misnamed raises at once; what fails later is spoken of."""
    monitor, guide = stages.monitor, Guide(sound)
    watchdog = guide.situation.watchdog
    watchdog.ground.expected, watchdog.objects.expected = settings.ground, settings.objects
    camera = read_camera(Path(settings.camera)) if settings.camera else None
    video = Video(
        settings.video or WEBCAM, settings.rate_hz, camera.size if camera else WEBCAM_SIZE
    )
    receiver = Receiver(settings.gps, settings.baud) if settings.gps else None
    open_voice(sound, guide.phrases.language)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        stages_running = running.enter_context(ExitStack())  # Last, as a download holds it up.
        recorder = None
        if settings.record:
            recorder = running.enter_context(
                closing(Recorder(Path(settings.record), camera, monitor))
            )
            _show(f"Recording. To replay it: {_replay_command(settings)}")
        feed = Feed(stages.runners.values(), recorder)
        walk = Walk(guide, stages, sound, feed.now_ns)
        speaker = Speaker(
            sound, guide.phrases.language, walk.on_sound_fault, on_loss=guide.say_afresh
        )
        running.callback(speaker.close)
        stages.start(walk.hear)
        stages_running.callback(stages.close)
        running.enter_context(
            reading(
                video.name, video.pictures, lambda p: feed.add_picture(p, feed.now_ns()), monitor
            )
        )
        if receiver:
            running.enter_context(reading(f"{settings.gps}", receiver.fixes, feed.add_fix, monitor))
        _take_keys(walk, settings, monitor, running)
        walk.run(speaker.follow, _show_phrase)


def _take_keys(walk: Walk, settings: WalkSettings, monitor: Monitor, running: ExitStack) -> None:
    if settings.buttons:
        pressed = functools.partial(keys.pressed_requests, settings.buttons)
        running.enter_context(reading(settings.buttons, pressed, walk.request, monitor))
    try:
        typed = sys.stdin.fileno()
        if os.isatty(typed):
            if os.tcgetpgrp(typed) != os.getpgrp():  # Reading would stop a background job.
                return
            running.enter_context(keys.key_by_key(typed))
            names = (f"{key} {name.replace('_', ' ')}" for key, name in keys.KEYS.items())
            _show(f"Keys: {', '.join(names)}. Ctrl-C ends the walk.")
    except (AttributeError, OSError):  # There is no standard input, or it is another's terminal.
        return
    requests = keys.typed_requests(blocks(typed))
    running.enter_context(reading("keys", lambda: requests, walk.request, monitor))


def _replay_command(settings: WalkSettings) -> str:
    words = ["cbir-nav", "replay", f"{settings.record}", "--out", "result"]
    words += ["--camera-height", f"{settings.camera_height:g}"]
    words += ["--fov-deg", f"{settings.rough_fov_deg:g}"] if settings.rough_fov_deg else []
    return shlex.join(words)


def _show_phrase(advice: Advice) -> None:
    if advice.utterance:
        _show(advice.utterance.text)


def _show(line: str) -> None:
    with suppress(OSError):  # The wearer does not need the terminal.
        print(line, flush=True)
