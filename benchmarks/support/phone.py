"""Chromium as the phone of a walk: a video for its camera, a made-up position, and its sound."""

import shutil
from contextlib import contextmanager

from benchmarks.support.outing import PATIENCE_S, noisy
from cbir_nav.sources.pictures.jpeg import encode_jpeg

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
ADDRESS = r"https://127\.0\.0\.1:\d+/\?key=[\w-]+"

# Notes each piece of sound that the page plays: when it leaves the speaker, in Unix seconds.
_EAVESDROP = """
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (at) {
  const { currentTime, outputLatency, baseLatency } = this.context;
  const wait = Math.max(at - currentTime, 0) + outputLatency + baseLatency;
  const samples = this.buffer.getChannelData(0);
  const peak = samples.reduce((most, sample) => Math.max(most, sample), 0);
  played.push({ time: Date.now() / 1000 + wait, seconds: this.buffer.duration, peak });
  start.call(this, at);
};
"""
SPEECH_PEAK = 0.22
"""Ticks and tones are softer."""


@contextmanager
def phone_page(image, point, folder):
    """A tab whose camera shows that picture, at that `GeoPoint`. No script in it may fail."""
    from playwright.sync_api import sync_playwright

    video = folder / "camera.mjpeg"
    video.write_bytes(b"".join(encode_jpeg(noisy(image, seed), 90) for seed in range(97)))
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={video}"]
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=CHROMIUM, args=flags).new_context(
            viewport={"width": 390, "height": 720},
            ignore_https_errors=True,
            permissions=["camera", "geolocation"],
            geolocation={"latitude": point.latitude, "longitude": point.longitude, "accuracy": 4},
        )
        context.set_default_timeout(1000 * PATIENCE_S)
        context.add_init_script(_EAVESDROP)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        yield page
        assert not faults, faults
