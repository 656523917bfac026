import gc
import re
import shutil
import subprocess
import sys
import tracemalloc
import wave
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from rosbags.highlevel import AnyReader

from cbir_nav import Guide, Pipeline
from cbir_nav.errors import CbirNavError
from cbir_nav.guidance.settings import SoundSettings
from cbir_nav.localization.localizer import Localizer
from cbir_nav.messages.bag import new_bag
from cbir_nav.pipeline.settings import PipelineSettings
from cbir_nav.recognition.stage import Recognizer
from cbir_nav.replay import report, sound
from cbir_nav.replay.run import Replay
from cbir_nav.replay.settings import ReplaySettings
from cbir_nav.segmentation.stage import SceneSegmenter
from cbir_nav.simulation.recording import input_messages, write_bag
from cbir_nav.simulation.street import STREET_FRAME
from cbir_nav.sources.pictures.jpeg import encode_jpeg
from cbir_nav.sources.positions.poses import read_poses

WORN = ReplaySettings(camera_height=1.5)
WITHOUT_ROS = """
import sys
sys.modules.update(dict.fromkeys(["rclpy", "sensor_msgs", "std_msgs", "pycolmap", "torch"]))
from cbir_nav.cli.main import main
main()
"""


def messages_in(bag):
    found = defaultdict(list)
    with AnyReader([bag]) as reader:
        for connection, _, data in reader.messages():
            found[connection.topic].append(reader.deserialize(data, connection.msgtype))
    return found


def positions(out):
    return STREET_FRAME.to_local([row.pose.point for row in read_poses(out / "poses.csv")])


def faults(summary):
    return " ".join(text for text, _, _ in summary.journal.faults.rows())


@pytest.fixture(scope="module")
def replayed(second_bag, street_map, tmp_path_factory):
    """The command's folder and what it printed, with every stage on a thread of its own."""
    out = tmp_path_factory.mktemp("replayed")
    options = ["--map", street_map, "--truth", second_bag.with_name("truth.csv"), "--out", out]
    command = ["--threads", "2", "replay", second_bag, "--camera-height", "1.5", *options]
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_ROS, *command], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return out, result.stdout


@pytest.fixture(scope="module")
def troubled(second_frames, street_map, tmp_path_factory):
    """The folder of a walk with three black frames from 0.4 s, and a pause of 40 s after 0.9 s."""
    folder, frames = tmp_path_factory.mktemp("troubled"), second_frames[:10]
    frames[4:7] = [replace(f, image=f.image // 100) for f in frames[4:7]]
    frames += [replace(f, stamp=f.stamp + 40, gps=None) for f in second_frames[10:12]]
    with Localizer(street_map) as localizer:
        replay = Replay(Pipeline(localizer, guide=Guide()), WORN)
        replay.run(write_bag(folder / "bag", frames), folder / "out")
    return folder / "out"


@pytest.fixture
def visit(browser, tmp_path):
    """Open a copy of a folder's report, which must ask for nothing else and log nothing."""
    alone, pages, asked, complaints = tmp_path / "alone.html", [], [], []

    def open_report(out, state="", **options):
        shutil.copy(out / "report.html", alone)
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.goto(alone.as_uri() + state)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert not [url for url in asked if not url.startswith(("data:", alone.as_uri()))]
    assert not complaints


def assert_accessible(page, part=None):
    results = Axe().run(page, part, {"preload": False, "resultTypes": ["violations"]})
    assert not results.violations_count, results.generate_report()


@pytest.fixture
def localize(street_map, tmp_path):
    """Replay with the localizer alone, into `tmp_path / "out"`."""

    def run(recording, settings=WORN, **more):
        with Localizer(street_map) as localizer:
            return Replay(Pipeline(localizer, guide=Guide()), settings).run(
                recording, tmp_path / "out", **more
            )

    return run


def test_poses_are_true_and_carry_the_frames_stamps(replayed, second_steps):
    out, printed = replayed
    truth = [step.street_from_camera.translation for step in second_steps]
    assert np.abs(positions(out) - truth).max() < 0.1
    stamps = [row.time for row in read_poses(out / "poses.csv")]
    assert stamps == pytest.approx([step.stamp for step in second_steps], abs=1e-5, rel=0)
    row = next(line for line in printed.splitlines() if line.startswith("On the Earth"))
    vision_m, _, gps_m, _ = map(float, row.split()[3::2])
    assert vision_m < 0.05 < 1 < gps_m


def test_the_bag_holds_the_nodes_topics_at_the_inputs_stamps(replayed, second_steps):
    found = messages_in(replayed[0] / "topics")
    each_frame = "pose", "visual_fix", "segmentation/labels", "obstacles/scan", "objects/points"
    for topic in *each_frame, "guidance/cue", "diagnostics":
        stamps = [m.header.stamp.sec + m.header.stamp.nanosec / 1e9 for m in found[f"/{topic}"]]
        assert stamps == pytest.approx([s.stamp for s in second_steps], abs=1e-5, rel=0), topic
    assert len(found["/datum"]) == len(found["/objects/labels"]) == 1
    parents = {link.child_frame_id: link.header.frame_id for link in found["/tf"][-1].transforms}
    for topic in "/obstacles/scan", "/objects/points", "/segmentation/labels":
        frame = found[topic][-1].header.frame_id
        while frame in parents:
            frame = parents[frame]
        assert frame == "map"


def test_one_thread_gives_the_same_bytes(replayed, second_bag, street_map, tmp_path):
    with Localizer(street_map) as localizer:
        stages = Pipeline(localizer, SceneSegmenter(), Recognizer(), Guide())
        Replay(stages, WORN, parallel=False).run(second_bag, tmp_path)
    for name in "poses.csv", "topics/topics.mcap", "guidance.wav":
        assert (tmp_path / name).read_bytes() == (replayed[0] / name).read_bytes(), name


def test_the_slider_and_the_keys_drive_every_view(replayed, visit):
    page = visit(replayed[0])
    assert page.locator("#track .legend li").all_inner_texts()[:3] == ["Truth", "GPS", "Vision"]
    assert "0 s" in page.locator("#track .label").all_text_contents()
    assert {"map point", "sidewalk"} < set(page.locator("#seen .legend li").all_inner_texts())
    views = ".stage", "#scan > svg", "#track > svg", "#status svg", "#ahead svg", "#error .legend"
    before = [page.inner_html(view) for view in views]
    page.click("#time")
    assert all(page.inner_html(view) != old for view, old in zip(views, before, strict=True))
    for key, time, frame in (
        ("End", 1.9, 20),
        ("ArrowLeft", 1.8, 19),
        ("Home", 0, 1),
        ("Shift+ArrowRight", 1, 11),
        ("ArrowRight", 1.1, 12),
    ):
        page.keyboard.press(key)
        expect(page.locator("#clock")).to_have_text(f"{time:.1f} s")
        expect(page.locator("#standing")).to_contain_text(f"Frame {frame} of 20")
        expect(page.locator("#scan .age span")).to_have_text(f"This frame, {time:.1f} s")
    assert_accessible(page)


def test_a_caption_is_its_pictures_and_another_moment_is_marked(replayed, visit):
    page = visit(replayed[0], "#t=0.1")
    expect(page.locator("#seen .age span")).to_have_text("From 0.0 s: 0.1 s earlier")
    assert_accessible(page, "#seen")
    page.click("#seen .age button")
    expect(page.locator("#seen .age span")).to_have_text("This frame, 0.0 s")
    drawn = []
    for _ in range(5):
        page.keyboard.press("PageUp")
        page.keyboard.press("PageUp")
        labels = page.locator(".stage .label").all_text_contents()
        caption = page.locator(".findings li").all_text_contents()
        assert labels == [text for text in caption if "outside the picture" not in text]
        drawn += labels
    assert drawn


def test_a_phrase_shows_its_frame_and_plays(replayed, visit):
    page = visit(replayed[0])
    said = [message.data for message in messages_in(replayed[0] / "topics")["/guidance/speech"]]
    assert page.locator("#entries q").all_inner_texts() == said
    page.keyboard.press("Shift+ArrowRight")
    page.locator("#entries .phrase .go").last.click()
    expect(page.locator("#said")).to_contain_text(said[-1])
    expect(page.locator("#seen .age span")).to_contain_text("This frame")
    page.evaluate("document.querySelector('audio').onplay = () => { document.title = 'Heard'; }; 0")
    page.locator("#entries .hear").last.click()
    expect(page).to_have_title("Heard")
    expect(page).to_have_url(re.compile("#t=1.9$"), timeout=30_000)
    expect(page.locator("#play")).to_have_text("Play")


def test_losses_and_faults_are_listed_and_the_address_keeps_the_state(troubled, visit):
    page = visit(troubled)
    page.click("#filters [value=loss]")
    loss = page.locator("#entries li:visible").first
    expect(loss).to_contain_text(re.compile(r"0\.4 s\s+No pose.*Loss for 0\.3\ss", re.DOTALL))
    loss.click()
    expect(page.locator("#standing")).to_contain_text(re.compile("Frame 5 of 12 · (lost|coarse)"))
    expect(page.locator("#track .marker.visual")).to_have_attribute("d", "")
    page.click("#overlay")
    expect(page).to_have_url(re.compile("#t=0.4&overlay=off&show=loss$"))
    page.reload()
    expect(loss).to_have_attribute("aria-current", "true")
    expect(page.locator(".stage svg")).to_be_hidden()
    page.go_back()
    expect(page.locator("#clock")).to_have_text("0.0 s")
    page.click("#filters [value=fault]")
    expect(page.locator("#entries .fault", has_text="tick silent").first).to_be_visible()
    page.keyboard.press("n")
    expect(page.locator("#entries li[aria-current=true]:visible").first).to_be_visible()
    page.evaluate("location.hash = 't=20&show=<b>'")
    expect(page.locator("#standing")).to_contain_text("No frame")
    expect(page.locator("#seen")).to_have_attribute("data-age", "far")
    page.emulate_media(color_scheme="dark")
    assert_accessible(page)


def test_a_phone_shows_all_of_it_and_takes_touch(replayed, visit):
    page = visit(replayed[0], viewport={"width": 390, "height": 720}, has_touch=True)
    overflowing = """[...document.querySelectorAll("html, section, table")]
        .filter(box => box.scrollWidth > box.clientWidth + 1).length"""
    assert page.evaluate(overflowing) == 0
    page.tap("#time")
    expect(page.locator("#clock")).to_have_text(re.compile(r"(0\.9|1\.0) s"))
    chart, touch = page.locator("#ahead svg"), page.context.new_cdp_session(page)
    chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
    box = chart.bounding_box()
    for kind, xs in ("Start", [100]), ("Move", [200]), ("Move", [385]), ("End", []):
        points = [{"x": x, "y": box["y"] + 50} for x in xs]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(page.locator("#clock")).to_have_text("1.9 s")
    expect(page.locator("#time")).to_be_in_viewport()
    page.locator("#entries .go").first.click()
    expect(page.locator("#clock")).to_have_text("0.0 s")
    expect(page.locator(".stage")).to_be_in_viewport(ratio=0.9)
    assert_accessible(page)


def test_a_long_sound_plays_whole_beside_the_report_and_in_part_without(
    browser, second_frames, tmp_path, monkeypatch
):
    for module in report, sound:
        monkeypatch.setattr(module, "HELD_S", 5)
    frames = [replace(frame, stamp=1000 + 10 * k) for k, frame in enumerate(second_frames[:2])]
    Replay(Pipeline(guide=Guide()), WORN).run(write_bag(tmp_path / "bag", frames), tmp_path / "out")
    page = browser.new_page()
    for lasts in "> 10", "< 6":
        page.goto((tmp_path / "out" / "report.html").as_uri())
        page.wait_for_function(f"() => document.querySelector('audio').duration {lasts}")
        (tmp_path / "out" / "guidance.wav").unlink(missing_ok=True)


def test_a_cut_off_bag_replays_as_far_as_it_goes(localize, second_bag, tmp_path):
    whole = (second_bag / "walk.mcap").read_bytes()
    (tmp_path / "cut").mkdir()
    (tmp_path / "cut" / "walk.mcap").write_bytes(whole[: len(whole) * 2 // 3])
    summary = localize(tmp_path / "cut")
    assert 10 <= summary.journal.placed == len(positions(tmp_path / "out")) < 15
    assert any("walk.mcap" in note for note in summary.notes)


def test_the_second_lap_of_a_looping_bag_equals_the_first(localize, second_frames, tmp_path):
    with new_bag(tmp_path / "laps") as bag:
        for k, frame in enumerate(second_frames[:8] * 2):
            for topic, message in input_messages(frame).items():
                bag.write(topic, message, 10**8 * (k + 1))
    summary = localize(tmp_path / "laps")
    first, second = np.split(positions(tmp_path / "out"), 2)
    assert np.array_equal(first, second)
    assert "Time went backwards" in faults(summary)


def test_a_frozen_camera_gives_no_more_poses_and_is_announced(localize, second_frames, tmp_path):
    first = second_frames[0]
    frames = [replace(first, stamp=first.stamp + k / 10) for k in range(40)]
    summary = localize(write_bag(tmp_path / "frozen", frames))
    assert summary.journal.placed <= 11
    assert "frozen" in faults(summary)
    assert any(phrase.utterance.urgency.name == "FAULT" for phrase in summary.phrases)


def test_a_long_gap_is_announced_and_cut_short_in_the_sound(localize, second_frames, tmp_path):
    late = [replace(frame, stamp=frame.stamp + 86400, gps=None) for frame in second_frames[3:6]]
    summary = localize(write_bag(tmp_path / "gap", second_frames[:3] + late))
    lost = next(p for p in summary.phrases if p.utterance.urgency.name == "FAULT")
    assert lost.time_s <= 0.2 + 1
    with wave.open(str(tmp_path / "out" / "guidance.wav")) as sound:
        assert summary.phrases[-1].heard_s < sound.getnframes() / sound.getframerate() < 40


def test_markup_in_a_name_stays_text(visit, second_frames, tmp_path):
    name = "<!--<script><img src=x>"
    (tmp_path / name).mkdir()
    (tmp_path / name / f"{name}.jpg").write_bytes(encode_jpeg(second_frames[0].bgr, 90))
    Replay(Pipeline()).run(tmp_path / name, tmp_path / "out")
    page = visit(tmp_path / "out")
    expect(page.locator("h1")).to_have_text(f"Replay of {name}")
    expect(page.locator("img")).to_have_attribute("alt", f"The frame {name}.jpg, at 0.0 s")
    assert_accessible(page)


def test_what_could_not_be_done_is_said(second_frames, tmp_path):
    bag = write_bag(tmp_path / "bag", second_frames[:2])
    summary = Replay(Pipeline()).run(bag, tmp_path / "out")
    assert ["--map" in summary.notes[0], "--camera-height" in summary.notes[1]] == [True, True]
    assert not (tmp_path / "out" / "guidance.wav").exists()
    mute = SoundSettings(voice="zz")
    summary = Replay(Pipeline(guide=Guide()), WORN, sound_settings=mute).run(bag, tmp_path / "out")
    assert "not in a sound file" in summary.notes[-1]


def test_with_no_calibration_the_other_stages_get_the_maps(street_map, second_frames, tmp_path):
    bag = write_bag(tmp_path / "bag", [replace(f, camera=None) for f in second_frames[:3]])
    with Localizer(street_map) as localizer:
        summary = Replay(Pipeline(localizer, SceneSegmenter()), WORN).run(bag, tmp_path / "out")
    assert summary.journal.placed == 3
    assert "no lens is stated, and the map shows a view of 69." in summary.notes[0]
    found = messages_in(tmp_path / "out" / "topics")
    assert [info.k[0] for info in found["/solved_camera_info"]] == [pytest.approx(460, rel=0.01)]
    assert len(found["/obstacles/scan"]) == 3


def test_bad_input_is_named_and_leaves_nothing(localize, second_bag, tmp_path):
    (tmp_path / "noise.mcap").write_bytes(bytes(range(256)))
    for cause, run in {
        "noise.mcap": lambda: localize(tmp_path / "noise.mcap"),
        "absent.csv": lambda: localize(second_bag, truth=tmp_path / "absent.csv"),
        "'Moon' is not a landmark": lambda: localize(second_bag, replace(WORN, destination="Moon")),
    }.items():
        with pytest.raises(CbirNavError, match=cause):
            run()
        assert not (tmp_path / "out").exists()


def test_an_earlier_result_that_is_now_an_input_is_kept(localize, second_frames, tmp_path):
    bag, out = write_bag(tmp_path / "bag", second_frames[:1]), tmp_path / "out"
    localize(bag)
    with pytest.raises(CbirNavError, match="is an input"):
        localize(bag, truth=out / "poses.csv")
    with pytest.raises(CbirNavError, match="is an input"):
        localize(out / "topics")


def test_the_command_names_a_damaged_map(cli, second_bag, tmp_path):
    (tmp_path / "bad.map").write_text("not a map")
    options = "--map", tmp_path / "bad.map", "--out", tmp_path / "out"
    assert "bad.map" in cli("replay", second_bag, *options, fails=True).stderr
    assert not (tmp_path / "out").exists()


def test_a_frame_leaves_only_a_few_numbers_behind(second_frames, tmp_path):
    small = [
        replace(f, image=f.image[::20, ::20].copy(), camera=f.camera.resized(32, 24), gps=None)
        for f in second_frames
    ]
    kept = {}
    for count in 20, 100, 400:  # The first fills the caches.
        frames = (replace(small[k % len(small)], stamp=1000 + k / 10) for k in range(count))
        pipeline = Pipeline(guide=Guide(), settings=PipelineSettings(frozen_after_s=0))
        bag = write_bag(tmp_path / f"bag{count}", frames)
        tracemalloc.start()
        summary = Replay(pipeline, WORN).run(bag, tmp_path / "out")
        gc.collect()
        kept[count] = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert summary.journal.frames == count
    assert (kept[400] - kept[100]) / 300 < 500
