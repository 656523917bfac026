import shlex
import sys
import time

import numpy as np
import pytest
from guidance.hearing import heard_at, needs_espeak, read_wav
from huggingface_hub import hf_hub_download

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.notice import Advice, Urgency, Utterance
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.guidance.soundtrack import open_soundtrack
from cbir_nav.guidance.speaker import Speaker, SpeakerSettings
from cbir_nav.guidance.speech import RATE, open_voice
from cbir_nav.health import Fault, Health

SILENT = SoundSettings(speech="none")


def sound_of(folder, advices, settings=SILENT):
    with open_soundtrack(folder / "out.wav", open_voice(settings, "en-gb"), settings) as add:
        for advice in advices:
            add(advice)
    return read_wav(folder / "out.wav")


def steady(seconds, **advice):
    return [Advice(tenth / 10, **advice) for tenth in range(10 * seconds)]


def saying(time_s, text, interrupts=True):
    return Advice(time_s, Utterance(text, text, Urgency.HAZARD, interrupts))


@needs_espeak
def test_a_hazard_cuts_in_and_a_fault_follows_it(tmp_path):
    sight, hazard, fault = "Pharmacy entrance, 1 o'clock, 12 metres", "Kerb ahead", "Position lost"
    advices = [Advice(0), saying(1, sight), saying(1.5, hazard), saying(1.6, fault, False)]
    sound, voice = (
        sound_of(tmp_path, advices, SoundSettings()),
        open_voice(SoundSettings(), "en-gb"),
    )
    assert heard_at(sound, voice(sight)[: RATE // 2]) == pytest.approx(1, abs=0.01)
    assert heard_at(sound, voice(sight)) is None
    assert heard_at(sound, voice(hazard)) == pytest.approx(1.5, abs=0.01)
    assert heard_at(sound, voice(fault)) == pytest.approx(1.5 + len(voice(hazard)) / RATE, abs=0.01)


@needs_espeak
def test_text_from_a_sign_stays_text():
    voice = open_voice(SoundSettings(), "en-gb")
    assert np.array_equal(voice("--help [[kerb]] \x01500S"), voice("--help   kerb    500S"))
    with pytest.raises(CbirNavError, match="voice 'xx-nowhere'"):
        open_voice(SoundSettings(voice="xx-nowhere"), "en-gb")


def test_piper():
    pytest.importorskip("piper")
    name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    model, _ = (hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json"))
    voice = open_voice(SoundSettings(speech="piper", voice=model), "")
    samples = voice("Kerb ahead, 2 metres")
    assert 0.7 < len(samples) / RATE < 3
    assert samples.std() > 0.02


@pytest.mark.parametrize(
    ("cue", "head_turn", "side"),
    [((0.7, 0.7), 0, 1), ((0, -1), 0, -1), ((1, 0), 0, 0), ((1, 0), 1, -1)],
)
def test_the_tone_is_on_the_side_of_the_way_as_the_head_is_held(tmp_path, cue, head_turn, side):
    advices = steady(3, cue=np.array(cue), head_turn=head_turn, all_well=True)
    left, right = sound_of(tmp_path, advices).std(0)
    assert np.sign(round(np.log(left / right), 1)) == side


def test_only_a_working_system_ticks_and_a_crossing_has_no_tone(tmp_path):
    cue = np.array([1.0, 0])
    assert not sound_of(tmp_path, steady(12, cue=cue)).any()
    hushed = sound_of(tmp_path, steady(12, cue=cue, hushed=True, all_well=True))
    assert 0.02 < hushed.any(1).sum() / RATE < 0.05


@pytest.mark.parametrize(
    ("fault", "cue", "sounds"),
    [
        (Fault.WAY_HIDDEN, (0, 1), True),
        (Fault.WAY_HIDDEN, (1, 0), False),
        (Fault.NO_OBJECTS, (0, 1), False),
    ],
)
def test_the_tone_turns_someone_who_faces_a_wall_but_leads_no_one_on(tmp_path, fault, cue, sounds):
    advices = steady(3, cue=np.array(cue), health=Health.of({fault: "so it is"}))
    assert sound_of(tmp_path, advices).any() == sounds


def test_the_player_gets_the_sound_and_its_failure_is_reported(tmp_path):
    keep = "import sys; open(sys.argv[1], 'wb').write(sys.stdin.buffer.read(88200))"
    player = shlex.join([sys.executable, "-c", keep, str(tmp_path / "played")])
    faults = {}
    speaker = Speaker(SpeakerSettings(speech="none", player=player), "en", faults.__setitem__)
    deadline = time.monotonic() + 60
    while not faults.get("player") and time.monotonic() < deadline:
        speaker.follow(Advice(0, cue=np.array([1.0, 0]), all_well=True))
        time.sleep(0.02)
    speaker.close()
    assert faults["player"].startswith("no sound")
    assert np.fromfile(tmp_path / "played", "<i2").any()


def beeps(sound):
    """The start in seconds and the pitch of each separate sound."""
    loud = np.flatnonzero(sound.any(1))
    for run in np.split(loud, np.flatnonzero(np.diff(loud) > RATE // 50) + 1):
        spectrum = np.abs(np.fft.rfft(sound[run[0] : run[-1], 0], RATE))
        yield run[0] / RATE, spectrum.argmax()


@pytest.mark.parametrize("cue", [None, np.array([1.0, 0])])
def test_unchecked_ground_has_a_low_double_tick_even_beside_the_tone(tmp_path, cue):
    def ticks(checked):
        sound = sound_of(tmp_path, steady(12, cue=cue, all_well=True, checked=checked))
        return np.reshape([beep for beep in beeps(sound) if abs(beep[1] - 880) > 20], (-1, 2)).T

    assert ticks(True)[1] == pytest.approx([1500] * 2 * (cue is None), abs=20)
    starts, pitches = ticks(False)
    assert pitches == pytest.approx([750] * 4, abs=20)
    assert starts[1::2] - starts[::2] == pytest.approx([0.13] * 2, abs=0.01)
    assert not sound_of(tmp_path, steady(12, cue=cue, checked=False)).any()


@pytest.mark.parametrize(("hazard_m", "period_s"), [(3.2, 0.7), (1.2, 0.3)])
def test_the_range_tone_is_quicker_when_nearer_and_outlasts_a_fault(tmp_path, hazard_m, period_s):
    starts, _ = np.transpose(list(beeps(sound_of(tmp_path, steady(4, hazard_m=hazard_m)))))
    assert np.diff(starts) == pytest.approx(period_s, abs=0.01)
