"""Text to sound, offline."""

import io
import shutil
import subprocess
import wave
from pathlib import Path
from typing import Protocol

import numpy as np

from cbir_nav.errors import CbirNavError, import_extra
from cbir_nav.guidance.processes import end_process
from cbir_nav.guidance.settings import SoundSettings

RATE = 22050
"""Samples a second, of everything that is played."""

_PIPER_WORDS_PER_MINUTE = 160


class Voice(Protocol):
    """A synthesizer. It is called from one thread, and raises if it cannot speak."""

    def __call__(self, text: str, /) -> np.ndarray:
        """The text as mono samples (n,), floats between -1 and 1, at `RATE`: see `resampled`."""


def open_voice(settings: SoundSettings, language: str, limit_s: float = 20.0) -> Voice:
    """The chosen synthesizer, tried once so that a fault shows before a phrase depends on it.

    An espeak-ng that takes longer than `limit_s` over a phrase is ended.
    """
    if settings.speech == "none":
        return lambda _: np.zeros(0, np.float32)
    if settings.speech == "piper":
        return checked_voice(_piper(settings.voice, settings.words_per_minute))
    voice = checked_voice(_espeak(settings.voice or language, settings.words_per_minute, limit_s))
    voice("1")
    return voice


def checked_voice(voice: Voice) -> Voice:
    """The voice, made to raise where what it gives would be heard as silence or as noise."""

    def speak(text: str) -> np.ndarray:
        samples = np.asarray(voice(text))
        if samples.ndim != 1 or samples.dtype.kind != "f" or not (np.abs(samples) < 2).all():
            raise CbirNavError("a voice must give mono samples, as floats between -1 and 1")
        if not samples.any():
            raise CbirNavError("the voice gave only silence")
        return samples

    return speak


def resampled(samples: np.ndarray, rate: int) -> np.ndarray:
    """Mono samples at `rate` a second, as float32 at `RATE`."""
    if rate != RATE:
        from scipy.signal import resample_poly

        samples = resample_poly(samples, RATE, rate)
    return samples.astype(np.float32)


def _espeak(name: str, words_per_minute: int, limit_s: float) -> Voice:
    program = shutil.which("espeak-ng")
    if program is None:
        raise CbirNavError("speech needs espeak-ng: install it (sudo apt install espeak-ng)")
    command = [program, "--stdin", "--stdout", "-z", "-b1", f"-v{name}", f"-s{words_per_minute}"]

    def speak(text: str) -> np.ndarray:
        # espeak-ng takes [[ ]] for phonemes and \x01 for a command, and signs can hold anything.
        plain = "".join(c if c.isprintable() and c not in "[]" else " " for c in text)
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        try:
            spoken, complaint = process.communicate(plain.encode(), limit_s)
        except subprocess.TimeoutExpired as error:
            raise CbirNavError(f"espeak-ng gave no answer in {limit_s:g} s") from error
        finally:
            end_process(process)
        if process.returncode != 0 or not spoken:
            reason = " ".join(complaint.decode(errors="replace").split())
            raise CbirNavError(f"espeak-ng failed with the voice {name!r}: {reason}")
        with wave.open(io.BytesIO(spoken)) as sound:
            # Written to a pipe, the header's length is a placeholder.
            samples = np.frombuffer(sound.readframes(len(spoken)), "<i2")
            return resampled(samples / 32768, sound.getframerate())

    return speak


def _piper(model: str | None, words_per_minute: int) -> Voice:
    piper = import_extra("piper", "piper")
    if model is None:
        raise CbirNavError("Piper needs the setting voice: an .onnx file with its .onnx.json")
    try:
        voice = piper.PiperVoice.load(Path(model).expanduser())
    except Exception as error:
        raise CbirNavError(f"cannot load the Piper voice {model}: {error}") from error
    pace = piper.SynthesisConfig(length_scale=_PIPER_WORDS_PER_MINUTE / words_per_minute)

    def speak(text: str) -> np.ndarray:
        chunks = voice.synthesize(text.replace("[", " ").replace("]", " "), pace)
        parts = [resampled(chunk.audio_float_array, chunk.sample_rate) for chunk in chunks]
        return np.concatenate([np.zeros(0, np.float32), *parts])

    return speak
