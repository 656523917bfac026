"""A replay from beginning to end."""

from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.area import Area
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.localization.result import Fix
from cbir_nav.messages.bag import new_bag
from cbir_nav.outputs import RESULTS_KIND, writing_folder
from cbir_nav.pipeline.moment import Moment
from cbir_nav.pipeline.pipeline import Pipeline, Stream
from cbir_nav.progress import track
from cbir_nav.replay.journal import Journal
from cbir_nav.replay.narrator import Narrator
from cbir_nav.replay.report import write_report
from cbir_nav.replay.samples import Album
from cbir_nav.replay.settings import ReplaySettings
from cbir_nav.replay.summary import Summary
from cbir_nav.replay.topics import TopicRecorder
from cbir_nav.replay.truth import Truth
from cbir_nav.sources.inputs import InputSettings, is_recording, read_frames
from cbir_nav.sources.positions.poses import PoseRow, write_poses
from cbir_nav.store.map import Map
from cbir_nav.store.surroundings import Landmark

POSES, BAG, REPORT, SOUND = "poses.csv", "topics", "report.html", "guidance.wav"
RESULTS = POSES, BAG, REPORT, SOUND


@dataclass(frozen=True)
class Replay:
    """A pipeline, and how to run it over one recording."""

    pipeline: Pipeline
    settings: ReplaySettings = field(default_factory=ReplaySettings)
    input_settings: InputSettings = field(default_factory=InputSettings)
    sound_settings: SoundSettings = field(default_factory=SoundSettings)
    parallel: bool = True

    def run(self, recording: Path, out: Path, *, truth: Path | None = None) -> Summary:
        """Write the poses, the bag and the report into `out`: all of them, or none."""
        recorded, settings = is_recording(recording), self.settings
        pipeline, guide = self.pipeline, self.pipeline.guide
        opened = pipeline.localizer.map if pipeline.localizer else None
        true_track = Truth(truth, by_name=not recorded) if truth else None
        if true_track and not (true_track.on_earth or opened):
            raise CbirNavError(f"{truth} has x, y, z and no latitudes, so it needs --map")
        album = Album(anonymize=settings.anonymize, threads=2 if self.parallel else 1)
        journal = Journal(true_track, opened, album)
        narrator = Narrator(self.sound_settings)
        destinations = self._set_destination(opened)
        frames = read_frames([recording], self.input_settings, mount=settings.mount)
        moments = pipeline.run(frames, parallel=self.parallel, in_order=not recorded)
        given = recording, truth, self.input_settings.gps
        with writing_folder(out, RESULTS, RESULTS_KIND, given) as scratch:
            with (
                new_bag(scratch / BAG, zstd=True) as bag,
                narrator.recording(scratch / SOUND, guide.phrases.language)
                if guide
                else nullcontext(),
                closing(moments) as results,
            ):
                topics = TopicRecorder(bag, pipeline, overlays=settings.overlays)
                write_poses(scratch / POSES, self._record(results, journal, narrator, topics))
            if not journal.frames:
                raise CbirNavError(f"there is no picture in {recording}")
            summary = Summary(
                recording.resolve().name,
                journal,
                opened,
                narrator.phrases,
                narrator.no_voice,
                narrator.cuts,
                ticks=guide is not None and self.sound_settings.heartbeat_s > 0,
                destinations=destinations,
            )
            write_report(scratch / REPORT, summary, scratch / SOUND)
        return summary

    def _set_destination(self, opened: Map | None) -> list[Landmark]:
        """Tell guidance, and give the landmarks that the name may mean."""
        if not (name := self.settings.destination):
            return []
        guide = self.pipeline.guide
        if not (guide and opened and (found := Area.of(opened).find(name, guide.phrases.landmark))):
            raise CbirNavError(f"the destination {name!r} is not a landmark of the map")
        guide.set_destination(name)
        return found

    def _record(
        self, results: Stream, journal: Journal, narrator: Narrator, topics: TopicRecorder
    ) -> Iterator[PoseRow]:
        """Hand each moment to all that keep something of it, and yield the poses as they come."""
        for moment in track(results, "Replaying"):
            journal.add(moment)
            if isinstance(moment, Moment):
                topics.add(moment)
                for advice in moment.advices:
                    narrator.add(advice)
                if isinstance(fix := moment.location, Fix) and not fix.is_carried:
                    pose = fix.geo or fix.map_from_camera
                    yield PoseRow(moment.frame.name, moment.true_stamp, pose)
