"""The report: one page that needs no other file and no network."""

import base64
import hashlib
import io
import wave
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from cbir_nav import __version__
from cbir_nav.outputs import Kind, writing
from cbir_nav.pipeline.moment import PARTS, RECOGNITION
from cbir_nav.replay import charts
from cbir_nav.replay.charts import Chart, Series
from cbir_nav.replay.journal import STATUSES
from cbir_nav.replay.summary import ERROR_COLUMNS, Summary, metres
from cbir_nav.replay.truth import percentile

_SHOWN_SAMPLES = 6
_SHOWN_PHRASES = 500
_HELD_SOUND_S = 60
_BACKDROP_PLACES, _BACKDROP_RADIUS_M = 12, 40.0
_STAGE_STYLES = ("visual", "gps", "third")
_SCRIPT = """
const audio = document.querySelector("audio");
if (audio?.dataset.whole) {
  new Audio(audio.dataset.whole).onloadedmetadata = () => { audio.src = audio.dataset.whole; };
}
document.querySelector("#said")?.addEventListener("click", ({ target }) => {
  if (target.tagName !== "BUTTON") return;
  audio.currentTime = Number(target.value);
  audio.play();
});
"""


class _Sound(NamedTuple):
    """The beginning of the sound file of that name."""

    name: str
    wav: bytes
    is_whole: bool


def write_report(path: Path, summary: Summary, sound: Path) -> None:
    """The `sound`, if there is one, plays in the page."""
    journal, rows = summary.journal, summary.journal.rows
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "data"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["base64"] = _base64
    pages.filters["sha256"] = lambda text: _base64(hashlib.sha256(text.encode()).digest())
    shown = np.linspace(0, len(journal.samples) - 1, _SHOWN_SAMPLES).round().astype(int)
    statuses = np.nan_to_num(rows["status"], nan=STATUSES.index("lost"))
    nearest = [Series("Nearest obstacle", "third", rows["nearest_m"])]
    page = pages.get_template("report.html").render(
        version=__version__,
        summary=summary,
        journal=journal,
        headlines=_headlines(summary),
        error_columns=ERROR_COLUMNS,
        plan=_plan(summary),
        errors=_errors(summary),
        statuses={name: int((statuses == k).sum()) for k, name in enumerate(STATUSES)},
        runs=charts.runs(rows["time_s"], statuses),
        nearest=charts.over_time(rows["time_s"], "Range (m)", nearest),
        costs=_costs(summary),
        cost_rows=_cost_rows(summary),
        samples=[journal.samples[k] for k in np.unique(shown)],
        phrases=summary.phrases[:_SHOWN_PHRASES],
        sound=_beginning(sound) if sound.exists() else None,
        script=_SCRIPT,
    )
    with writing(path, Kind("report")) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _beginning(path: Path) -> _Sound:
    held = io.BytesIO()
    with wave.open(str(path)) as whole, wave.open(held, "wb") as part:
        count = _HELD_SOUND_S * whole.getframerate()
        part.setparams(whole.getparams())
        part.writeframes(whole.readframes(count))
        is_whole = whole.getnframes() <= count
    return _Sound(path.name, held.getvalue(), is_whole)


def _headlines(summary: Summary) -> list[tuple[str, str]]:
    journal, found = summary.journal, []
    if summary.map is not None:
        found.append((f"{journal.placed} of {journal.frames}", "frames placed in the map"))
    visual, gps = journal.errors("visual"), journal.errors("gps")
    for values, title in (
        (visual.fitted, "median visual error within the map"),
        (visual.on_earth, f"median visual error {journal.unfitted}"),
        (gps.on_earth, "median GPS error"),
    ):
        if np.isfinite(values).any():
            found.append((metres(percentile(values, 50)), title))
    if journal.placed and not np.isfinite(visual.on_earth).any():
        found.append((metres(percentile(journal.rows["sigma_m"], 50)), "median reported sigma"))
    if np.isfinite(journal.rows[RECOGNITION]).any():
        found.append((str(journal.objects.total()), "objects tracked"))
    return found


def _plan(summary: Summary) -> Chart | None:
    tracks, backdrop = summary.journal.tracks, [np.empty((0, 3))]
    placed = tracks["visual"][np.isfinite(tracks["visual"][:, 0])]
    if summary.map is not None:
        for place in placed[:: len(placed) // _BACKDROP_PLACES + 1]:
            points = summary.map.points_near(place, _BACKDROP_RADIUS_M)
            backdrop.append(points[:: len(points) // 5000 + 1])
    labels = {"truth": "Truth", "gps": "GPS", "visual": "Vision"}
    series = [Series(label, name, tracks[name]) for name, label in labels.items()]
    axes = ("East", "North") if summary.journal.on_earth else ("x", "y")
    return charts.plan(series, np.concatenate(backdrop)[:, :2], axes)


def _errors(summary: Summary) -> Chart | None:
    journal = summary.journal
    visual, tracks = journal.errors("visual"), journal.tracks
    lines = [
        Series("GPS", "gps", journal.errors("gps").on_earth),
        Series(f"Vision, {journal.unfitted}", "visual", visual.on_earth),
        Series("Vision, within the map", "third", visual.fitted),
    ]
    if not np.isfinite(tracks["truth"]).any():
        apart = np.linalg.norm(tracks["visual"] - tracks["gps"], axis=1)
        lines = [Series("From vision to GPS", "gps", apart)]
    lines.append(Series("Reported sigma", "claimed", journal.rows["sigma_m"]))
    return charts.over_time(journal.rows["time_s"], "Metres", lines, logarithmic=True)


def _costs(summary: Summary) -> Chart | None:
    rows = summary.journal.rows
    lines = [
        Series(n.title(), style, rows[n]) for n, style in zip(PARTS, _STAGE_STYLES, strict=True)
    ]
    return charts.over_time(rows["time_s"], "Milliseconds", lines, logarithmic=True)


def _cost_rows(summary: Summary) -> list[tuple[str, list[str]]]:
    rows = summary.journal.rows
    columns = {name.title(): rows[name][np.isfinite(rows[name])] for name in PARTS}
    return [
        (name, [f"{ms:.1f} ms" for ms in (np.mean(costs), *np.percentile(costs, (50, 95)))])
        for name, costs in columns.items()
        if len(costs)
    ]
