"""The report: one HTML file that holds its data, pictures, sound and scripts."""

import base64
import hashlib
from collections import Counter
from pathlib import Path

import jinja2
import numpy as np

from cbir_nav import __version__
from cbir_nav.outputs import Kind, writing
from cbir_nav.pipeline.moment import PARTS, RECOGNITION
from cbir_nav.replay.bundle import bundle
from cbir_nav.replay.findings import clipped
from cbir_nav.replay.listing import MOST_PHRASES, entries
from cbir_nav.replay.page_data import as_json, data_url, page_data
from cbir_nav.replay.sound import HELD_S, beginning_as_mp3
from cbir_nav.replay.summary import ERROR_COLUMNS, Summary, metres
from cbir_nav.replay.truth import percentile


def write_report(path: Path, summary: Summary, sound: Path) -> None:
    """The `sound`, if there is one, plays in the page."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "data"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["clipped"] = clipped
    listed, script = entries(summary), bundle("main.js")
    data = page_data(summary, listed)
    mp3, is_whole = beginning_as_mp3(sound) if sound.exists() else (b"", True)
    page = pages.get_template("report.html").stream(
        version=__version__,
        summary=summary,
        journal=summary.journal,
        headlines=_headlines(summary),
        error_columns=ERROR_COLUMNS,
        cost_rows=_cost_rows(summary),
        counts=Counter(entry.kind for entry in listed),
        phrases_left_out=max(len(summary.phrases) - MOST_PHRASES, 0),
        data=data,
        json=as_json(data),
        sound=data_url("audio/mpeg", mp3) if mp3 else "",
        whole_sound="" if is_whole else sound.name,
        held_minutes=HELD_S // 60,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with writing(path, Kind("report")) as scratch, scratch.open("wb") as file:
        page.dump(file, encoding="utf-8", errors="backslashreplace")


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


def _cost_rows(summary: Summary) -> list[tuple[str, list[str]]]:
    rows = summary.journal.rows
    columns = {name.title(): rows[name][np.isfinite(rows[name])] for name in PARTS}
    return [
        (name, [f"{ms:.1f} ms" for ms in (np.mean(costs), *np.percentile(costs, (50, 95)))])
        for name, costs in columns.items()
        if len(costs)
    ]
