"""A finished replay in words and small tables, for the terminal and the report alike."""

import math
from dataclasses import dataclass

import numpy as np

from cbir_nav.replay.journal import Journal
from cbir_nav.replay.narrator import Phrase
from cbir_nav.replay.truth import percentile
from cbir_nav.store.map import Map
from cbir_nav.store.surroundings import Landmark

ERROR_COLUMNS = ("Vision", "Vision 95%", "GPS", "GPS 95%")


@dataclass(frozen=True, eq=False)
class Summary:
    name: str
    journal: Journal
    map: Map | None
    phrases: list[Phrase]
    no_voice: str
    """Why the phrases are not in a sound file."""
    cuts: list[tuple[float, float]]
    """From when to when the recording is left out of the sound."""
    ticks: bool
    """Whether guidance ran with its tick on."""
    destinations: list[Landmark]

    @property
    def extent(self) -> str:
        count, duration_s = self.journal.frames, self.journal.duration_s
        return "One frame." if count == 1 else f"{count} frames over {duration_s:.1f} s."

    @property
    def notes(self) -> list[str]:
        """What was not done, and why."""
        journal, notes = self.journal, []
        if self.map is None:
            notes.append("There is no map, so nothing was localized: --map gives one.")
        elif not journal.placed and (reasons := journal.no_pose.rows()):
            notes.append(f"No frame was placed, most often because {reasons[0][0]}.")
        if journal.lens_remark:
            frames = f"{journal.lens_remarks} of {journal.frames} frames"
            notes.append(f"In {frames}, {journal.lens_remark}.")
        if journal.uncalibrated:
            notes.append(
                f"{self._share(journal.uncalibrated)} had no calibration, so nothing in them is "
                "placed on the ground: --camera or --fov-deg gives one."
            )
        if journal.unmounted:
            notes.append(
                f"{self._share(journal.unmounted)} had no camera height, so nothing in them is "
                "placed on the ground: --camera-height gives one."
            )
        if journal.has_truth and not np.isfinite(journal.rows["truth"]).any():
            notes.append("No row of the truth file matches a frame's name or time.")
        elif journal.truth_is_fitted:
            notes.append(
                "The truth has latitudes and the map has none, so the truth is fitted to the "
                "track, which takes ten poses."
            )
        if journal.skipped:
            first = next(text for text, _, _ in journal.faults.rows() if text.startswith("Skipped"))
            notes.append(f"{journal.skipped} could not be used. {first}.")
        if self.no_voice:
            notes.append(f"The phrases are not in a sound file: {self.no_voice}.")
        return notes

    @property
    def error_rows(self) -> list[tuple[str, list[str]]]:
        """A row for each kind of `Errors` that is known, with the cells of `ERROR_COLUMNS`."""
        tracks, rows = [self.journal.errors(name) for name in ("visual", "gps")], []
        unfitted = self.journal.unfitted
        titles = {
            "on_earth": unfitted[0].upper() + unfitted[1:],
            "shifted": "Less the median offset",
            "fitted": "Within the map (fitted)",
        }
        for kind, title in titles.items():
            values = [percentile(getattr(errors, kind), p) for errors in tracks for p in (50, 95)]
            if np.isfinite(values).any():
                rows.append((title, [metres(value) for value in values]))
        return rows

    def lines(self) -> list[str]:
        journal = self.journal
        lines = [self.extent]
        if self.map is not None:
            lines[0] += f" Placed in the map: {journal.placed}."
        if rows := self.error_rows:
            lines += ["", *table("Median error", ERROR_COLUMNS, rows), ""]
        return lines + self.notes

    def _share(self, count: int) -> str:
        return "The frames" if count == self.journal.frames else f"{count} of the frames"


def metres(value: float) -> str:
    if not math.isfinite(value):
        return "unknown"
    return f"{value:.3f} m" if value < 0.1 else f"{value:.2f} m"


def table(title: str, columns: tuple[str, ...], rows: list[tuple[str, list[str]]]) -> list[str]:
    """Lines of aligned text."""
    width = max(len(title), *(len(name) for name, _ in rows))
    return [
        name.ljust(width) + "".join(cell.rjust(12) for cell in cells)
        for name, cells in [(title, columns), *rows]
    ]
