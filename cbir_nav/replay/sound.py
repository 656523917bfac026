"""The beginning of the sound file, small enough to go into the page."""

import io
import wave
from pathlib import Path

import av
import numpy as np

HELD_S = 600
_BITS_A_SECOND = 32_000


def beginning_as_mp3(path: Path) -> tuple[bytes, bool]:
    """Of a 16-bit stereo WAV file, and whether that is all of it. Every browser plays MP3."""
    held = io.BytesIO()
    with wave.open(str(path)) as whole, av.open(held, "w", format="mp3") as container:
        rate = whole.getframerate()
        fastest = {"compression_level": "9", "b": str(_BITS_A_SECOND)}
        stream = container.add_stream("mp3", rate, fastest)
        for _ in range(HELD_S):
            if not (second := whole.readframes(rate)):
                break
            samples = np.frombuffer(second, "<i2")[None]
            block = av.AudioFrame.from_ndarray(samples, format="s16", layout="stereo")
            block.sample_rate = rate
            container.mux(stream.encode(block))
        container.mux(stream.encode(None))
        is_whole = whole.getnframes() <= HELD_S * rate
    return held.getvalue(), is_whole
