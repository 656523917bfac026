"""Finding a phrase in a recording."""

import shutil
import wave

import numpy as np
import pytest
from scipy.signal import correlate

from cbir_nav.guidance.speech import RATE

needs_espeak = pytest.mark.skipif(
    not shutil.which("espeak-ng"), reason="espeak-ng is not installed"
)


def read_wav(path):
    """Left and right, (n, 2)."""
    with wave.open(str(path)) as sound:
        assert (sound.getnchannels(), sound.getframerate()) == (2, RATE)
        return np.frombuffer(sound.readframes(sound.getnframes()), "<i2").reshape(-1, 2) / 32768


def heard_at(recording, spoken, after_s=0.0):
    """When these very samples first sound after that time, or None."""
    mono = recording.mean(1)[round(after_s * RATE) :]
    energy = np.cumsum(np.r_[0, mono**2])
    norms = np.sqrt(np.maximum(energy[len(spoken) :] - energy[: -len(spoken)], 1e-3))
    likeness = correlate(mono, spoken, "valid") / norms / np.linalg.norm(spoken)
    matches = np.flatnonzero(likeness > 0.95)
    return after_s + matches[0] / RATE if len(matches) else None
