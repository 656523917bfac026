"""Live sound through failures. Each step waits for its outcome, so a busy machine only slows it."""

import os
import shlex
import shutil
import sys
import threading
import time
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest
from guidance.hearing import needs_espeak, read_wav

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance import player, playlist, speaker
from cbir_nav.guidance.announcer import Announcer
from cbir_nav.guidance.notice import Advice, Notice, Urgency
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.speaker import Speaker, SpeakerSettings
from cbir_nav.guidance.speech import RATE, checked_voice, open_voice, resampled

LEVELS = {"1": 0.2, "Walk": 0.5, "Stairs": 0.9}
"""The test's voice says each text as a steady level."""
PLAYER = """
import os, sys, time
folder = sys.argv[1]
with open(f"{folder}/played", "ab", 0) as played:
    while block := os.read(0, 1764):
        if os.path.exists(f"{folder}/hang"):
            open(f"{folder}/hung-{os.getpid()}", "w").close()
            while os.path.exists(f"{folder}/hang"):
                time.sleep(0.01)
        played.write(block)
"""


def level_voice(text):
    return np.full(RATE // 10, LEVELS[text])


class Wearer:
    """Guidance as a node wires it: notices in, and `forget` when phrases were lost."""

    def __init__(self, folder, voice):
        (folder / "played").touch()
        command = shlex.join([sys.executable, "-S", "-c", PLAYER, str(folder)])
        settings = SpeakerSettings(player=command, heartbeat_s=0.1)
        self.troubles, self.true, self._folder = {}, [], folder
        self._announcer = announcer = Announcer(220)
        report = self.troubles.__setitem__
        self.speaker = Speaker(settings, "en", report, voice=voice, on_loss=announcer.forget)
        self.close = self.speaker.close

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            now = time.monotonic()
            assert now < deadline, self.troubles
            utterance = self._announcer.choose(self.true, Urgency.SIGHT, now)
            self.speaker.follow(Advice(now, utterance, all_well=True))
            time.sleep(0.01)

    def played(self):
        return np.fromfile(self._folder / "played", "<i2")[::2] / 32767

    def when(self, what):
        """The samples at which a text, or the "tick", was played."""
        sound = self.played()
        if what == "tick":
            return np.flatnonzero((sound < -0.02) & (sound > -0.07))
        return np.flatnonzero(np.abs(sound - 0.8 * LEVELS[what]) < 1e-3)

    def recovers_with_stairs(self):
        """The stairs are told, then the tick is back; the old signal is never heard."""
        self.true = [Notice("stairs", "Stairs", Urgency.HAZARD)]
        self.until(lambda: len(self.when("Stairs")))
        self.until(lambda: self.when("tick")[-1] > self.when("Stairs")[-1])
        self.until(lambda: not any(self.troubles.values()))
        assert len(self.when("Walk")) == len(self.when("1")) == 0


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(playlist, "LATE_S", 0.4)
    monkeypatch.setattr(player, "STALL_S", 0.3)
    monkeypatch.setattr(player, "STARTING_S", 0.5)
    monkeypatch.setattr(player, "RETRY_S", 0.1)
    monkeypatch.setattr(speaker, "RETRY_S", 0.1)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("failure", ["hangs", "raises", "is silent"])
def test_a_voice_that_fails_stops_the_tick_and_the_warning_is_said_afresh(tmp_path, failure):
    working = threading.Event()

    def voice(text):
        if failure == "hangs":
            working.wait()
        elif failure == "raises" and not working.is_set():
            raise OSError("the server has gone")
        return level_voice(text) * working.is_set()

    working.set()
    with closing(Wearer(tmp_path, voice)) as wearer:
        wearer.until(lambda: len(wearer.when("tick")))
        working.clear()
        wearer.true = [Notice("stairs", "Stairs", Urgency.HAZARD)]
        wearer.until(lambda: wearer.troubles.get("speech"))
        silent_from = len(wearer.played()) + RATE // 5  # What the pipe held is still to come.
        wearer.until(lambda: len(wearer.played()) > silent_from + RATE // 4)
        working.set()
        wearer.recovers_with_stairs()
        assert not wearer.played()[silent_from : wearer.when("Stairs")[0]].any()
        assert wearer.speaker.phrases_lost > 0


def test_a_hung_player_is_ended_with_its_old_phrase_and_started_again(tmp_path):
    with closing(Wearer(tmp_path, level_voice)) as wearer:
        wearer.until(lambda: len(wearer.when("tick")))
        (tmp_path / "hang").touch()
        wearer.until(lambda: any(tmp_path.glob("hung-*")))
        wearer.true = [Notice("signal", "Walk", Urgency.SIGNAL)]
        wearer.until(lambda: len(list(tmp_path.glob("hung-*"))) >= 3)
        assert "stopped taking sound" in wearer.troubles["player"]
        wearer.true = []
        (tmp_path / "hang").unlink()
        wearer.until(lambda: wearer.speaker.phrases_lost)
        wearer.recovers_with_stairs()
    wearer.until(lambda: all(has_ended(int(file.name[5:])) for file in tmp_path.glob("hung-*")))


@needs_espeak
def test_a_hung_espeak_is_ended_with_its_children(tmp_path, monkeypatch):
    script = '#!/bin/sh\n[ -e "$0.hang" ] && { sleep 99 & echo $! > "$0.pid"; wait; }\n'
    (fake := tmp_path / "espeak-ng").write_text(f'{script}exec {shutil.which("espeak-ng")} "$@"\n')
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "espeak-ng.hang").touch()
    while not (pid := tmp_path / "espeak-ng.pid").exists() or not pid.read_text():
        with pytest.raises(CbirNavError, match="no answer"):
            open_voice(SoundSettings(), "en-gb", limit_s=0.3)
    while not has_ended(int(pid.read_text())):  # Within 99 s only if it was killed.
        assert time.time() - pid.stat().st_mtime < 60


@pytest.mark.parametrize(
    "samples", [np.ones(9, np.int16), np.full(9, 3e4), np.ones((9, 2)), np.full(9, np.nan), None]
)
def test_what_would_be_noise_is_a_failure_of_the_voice(samples):
    with pytest.raises(CbirNavError, match="mono samples"):
        checked_voice(lambda _: samples)("Kerb")


def test_a_voice_at_another_rate_keeps_its_length():
    assert len(resampled(np.ones(16000), 16000)) == RATE


def test_the_wav_replaces_only_an_earlier_one_of_its_own(tmp_path):
    def record(path):
        troubles, settings = {}, SpeakerSettings(speech="none", player="none", wav=str(path))
        with closing(live := Speaker(settings, "en", troubles.__setitem__)):
            time.sleep(0.05)
        live._streamer.join()
        return troubles

    for _ in range(2):
        assert record(tmp_path / "heard.wav") == {}
        assert not read_wav(tmp_path / "heard.wav").any()
    theirs = (tmp_path / "heard.wav").read_bytes().replace(b"cbir_nav", b"Audacity")
    (tmp_path / "interview.wav").write_bytes(theirs)
    assert "would be replaced" in record(tmp_path / "interview.wav")["wav"]
    assert (tmp_path / "interview.wav").read_bytes() == theirs
