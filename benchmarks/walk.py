"""`cbir-nav walk --phone` in Chromium: how soon a hazard is heard, and a dropped link."""

import base64
import os
import signal
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.support.detectors import save_detector
from benchmarks.support.outing import WalkProcess, wait_for, with_person
from benchmarks.support.phone import ADDRESS, SPEECH_PEAK, phone_page
from cbir_nav.simulation.street import Person, Street, film, make_walk
from cbir_nav.sources.pictures.jpeg import encode_jpeg

TRIALS = 5
# A camera that shows one of two pictures, so that the moment of the change is known.
_CAMERA = """async (sources) => {
  const pictures = sources.map((src) => Object.assign(new Image(), { src }));
  await Promise.all(pictures.map((picture) => picture.decode()));
  const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
  const pen = canvas.getContext("2d");
  let shown = 0;
  const draw = () => {
    pen.drawImage(pictures[shown], 0, 0);
    for (let y = 0; y < 480; y += 20) {
      pen.fillStyle = `rgba(128, 128, 128, ${0.04 * Math.random()})`;
      pen.fillRect(0, y, 640, 20);
    }
  };
  setInterval(draw, 1000 / 30);
  navigator.mediaDevices.getUserMedia = async () => canvas.captureStream();
  window.showPicture = (index) => {
    shown = index;
    return Date.now() / 1000;
  };
}"""


def main():
    steps = make_walk(3, 4, pitch_deg=8, sway=0)[:1]
    (empty,), (rendered,) = film(Street(), steps), film(Street(things=[Person(6.2, 0)]), steps)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        instant = ["--detector", save_detector(folder / "block.onnx"), "--no-signs"]
        instant += ["--notice-within-s", 0]
        path_only, silences = measure(empty, with_person(empty, 3), instant, folder)
        default, _ = measure(empty, rendered.image, [], folder)
    rows = [
        ["A person, with a stand-in detector that costs nothing", *spread(path_only)],
        ["A person, with the default detector", *spread(default)],
        ["“Link lost”, after the computer falls silent", *spread(silences)],
    ]
    title = f"Until speech leaves the browser, of {TRIALS} trials (load {os.getloadavg()[0]:.1f})"
    print_table(title, ["Of", "Median", "Worst"], rows)


def spread(delays_s):
    return [f"{1000 * pick(delays_s):,.0f} ms" for pick in (statistics.median, max)]


def measure(empty, hazard, options, folder):
    """Seconds from a hazard's appearing until speech, and from the link's silence until speech."""
    options = [*options, "--camera-height", 1.5, "--camera-pitch-deg", 8, "--phone", "--port", 0]
    with (
        WalkProcess(*options, environment={"XDG_STATE_HOME": str(folder)}) as walk,
        phone_page(empty.image, empty.gps.point, folder) as page,
    ):
        page.goto(walk.hear(ADDRESS, since=0)[0])
        jpegs = (
            base64.b64encode(encode_jpeg(image, 95)).decode() for image in (empty.image, hazard)
        )
        page.evaluate(_CAMERA, [f"data:image/jpeg;base64,{jpeg}" for jpeg in jpegs])
        page.get_by_role("button", name="Start").click()
        walk.hear("Person", lambda: page.evaluate("() => showPicture(1)"))  # All has loaded.
        page.evaluate("() => showPicture(0)")

        def speech_after(moment):
            heard = f"() => played.find(s => s.peak > {SPEECH_PEAK} && s.time > {moment})?.time"
            return wait_for(lambda: page.evaluate(heard), pause=lambda _: time.sleep(0.3)) - moment

        def await_quiet():
            wait_for(lambda: (len(walk.lines), time.sleep(4))[0] == len(walk.lines))

        def hazard_delay_s():
            await_quiet()
            since = len(walk.lines)
            delay_s = speech_after(page.evaluate("() => showPicture(1)"))
            first = walk.hear("^[A-Z].*", since=since)[0]
            page.evaluate("() => showPicture(0)")
            # A trial in which something else was said first shows nothing, and is made again.
            return delay_s if "metres" in first else print(f"Not counted: {first}")

        def silence_delay_s():
            await_quiet()
            walk.process.send_signal(signal.SIGSTOP)
            delay_s = speech_after(time.time())
            walk.process.send_signal(signal.SIGCONT)
            page.get_by_text("Connected").wait_for()
            return delay_s

        hazards = [wait_for(hazard_delay_s, lambda: walk.log) for _ in range(TRIALS)]
        return hazards, [silence_delay_s() for _ in range(TRIALS * ("--detector" in options))]
