"""The one rule for writing, by itself and behind each command."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image
from sources.command import refusal, run

from cbir_nav.errors import CbirNavError
from cbir_nav.outputs import LEDGER, RESULTS_KIND, Kind, check_output, writing, writing_folder
from cbir_nav.segmentation.network import BUILT_IN
from cbir_nav.store.arrays import save_arrays
from cbir_nav.store.map_writer import create_map
from cbir_nav.training.segmentation.export import NETWORK

NAMES = ("poses.csv", "sound.wav", "bag")


def write(out, text, *files, fail=False):
    with writing_folder(out, NAMES, RESULTS_KIND) as scratch:
        for name in files:
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)
        if fail:
            raise KeyboardInterrupt


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(out).as_posix(): path.read_text("latin-1") for path in files}


def test_a_second_run_replaces_the_first_and_nothing_else(tmp_path):
    write(tmp_path, "first", "poses.csv", "sound.wav", "bag/data")
    for name in "notes.txt", "bag/notes.txt":
        (tmp_path / name).write_text("mine")
    write(tmp_path, "second", "poses.csv", "bag/data")
    assert contents(tmp_path) == {
        "poses.csv": "second",
        "bag/data": "second",
        "notes.txt": "mine",
        "bag/notes.txt": "mine",
    }


@pytest.mark.parametrize("name", ["poses.csv", "sound.wav"])
def test_a_users_file_of_the_same_name_is_refused_before_the_work(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(CbirNavError, match=f"{name} would be replaced"):
        write(tmp_path, "new", "poses.csv", fail=True)
    assert contents(tmp_path) == {name: "mine"}


def test_an_interrupted_run_changes_nothing(tmp_path):
    write(tmp_path / "old", "first", "poses.csv")
    for name in "old", "new":
        with pytest.raises(KeyboardInterrupt):
            write(tmp_path / name, "second", "poses.csv", "bag/data", fail=True)
    assert contents(tmp_path) == {"old/poses.csv": "first"}
    assert sorted(path.name for path in tmp_path.rglob("*")) == [LEDGER, "old", "poses.csv"]


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(CbirNavError, match=r"cannot write .*out"):
        write(tmp_path / "out", "new", "poses.csv")
    assert contents(tmp_path) == {"out": "mine"}


@pytest.mark.parametrize("name", ["poses.csv", "bag/data"])
def test_a_result_that_was_edited_is_the_users(tmp_path, name):
    write(tmp_path, "first", "poses.csv", "bag/data", "bag/more")
    (tmp_path / name).write_text("corrected")
    with pytest.raises(CbirNavError, match=f"{name} would be replaced"):
        write(tmp_path, "second", "poses.csv", "bag/data")


def test_a_users_folder_of_the_same_name_is_refused(tmp_path):
    (tmp_path / "bag").mkdir()
    (tmp_path / "bag/metadata.yaml").write_text("mine")
    with pytest.raises(CbirNavError, match="bag would be replaced"):
        write(tmp_path, "new", "bag/data")


def test_a_ledger_of_bare_names_vouches_for_files_that_are_no_newer(tmp_path):
    write(tmp_path, "first", "poses.csv", "bag/data")
    (tmp_path / LEDGER).write_text("bag\nposes.csv\n")
    os.utime(tmp_path / "poses.csv", (2**32, 2**32))
    with pytest.raises(CbirNavError, match="would be replaced"):
        write(tmp_path, "second", "poses.csv")
    os.utime(tmp_path / "poses.csv", (0, 0))
    for text in "second", "third":
        write(tmp_path, text, "poses.csv", "bag/data")
        assert set(contents(tmp_path).values()) == {text}


def test_one_file_is_replaced_by_its_own_kind_only_and_never_as_an_input(tmp_path):
    path, kind = tmp_path / "a.txt", Kind("note")
    (link := tmp_path / "link.txt").symlink_to(path)
    for target, text in (path, "first"), (link, "second"), (path, "first"):
        with writing(target, kind) as scratch:
            scratch.write_text(text)
        assert path.read_text() == text
    assert len((tmp_path / LEDGER).read_text().splitlines()) == 2
    with pytest.raises(CbirNavError, match="not an unchanged list"):
        check_output(path, Kind("list"))
    with pytest.raises(CbirNavError, match="is an input"):
        check_output(path, kind, [link])


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    def work(path):
        with writing(path, Kind("note")) as scratch:
            scratch.write_text("new")
            path.write_text("mine")

    with pytest.raises(CbirNavError, match="would be replaced"):
        work(tmp_path / "a.txt")
    assert contents(tmp_path) == {"a.txt": "mine"}


def test_a_model_replaces_only_a_model_of_its_kind(tmp_path):
    path = tmp_path / "model"
    for _ in range(2):
        save_arrays(path, "shape model", 1, {})
    with pytest.raises(CbirNavError, match="not an unchanged texture model"):
        save_arrays(path, "texture model", 1, {})
    with pytest.raises(CbirNavError, match="not an unchanged map"), create_map(path, None, "fast"):
        pass
    with pytest.raises(CbirNavError, match="not an unchanged segmentation network"):
        check_output(path, NETWORK)
    check_output(shutil.copyfile(BUILT_IN, tmp_path / "own.onnx"), NETWORK)


@pytest.mark.parametrize(
    ("mine", "out"),
    [("a.yaml",) * 2, ("a.pgm", "a.yaml"), ("a.csv",) * 2, ("a.ply",) * 2, ("a.geojson",) * 2],
)
def test_an_export_replaces_only_an_unchanged_export(street_map, mapping_walk, tmp_path, mine, out):
    export = "map", "export", street_map, "--out", tmp_path / out
    shutil.copy(mapping_walk.poses if out == "a.csv" else mapping_walk.camera, tmp_path / mine)
    before = contents(tmp_path)
    assert f"{mine} would be replaced" in refusal(*export)
    assert contents(tmp_path) == before
    (tmp_path / mine).unlink()
    run(*export)
    if out != "a.csv":  # Which looks just like a user's surveyed poses.
        (tmp_path / LEDGER).unlink()
    run(*export)
    with (tmp_path / mine).open("ab") as file:
        file.write(b" ")
    assert f"{mine} would be replaced" in refusal(*export)


def test_a_colmap_export_is_repeated_but_hides_no_model(street_map, tmp_path):
    pytest.importorskip("pycolmap")
    export = "map", "export", street_map, "--format", "colmap", "--out", tmp_path
    for _ in range(2):
        run(*export)
    (tmp_path / "cameras.txt").write_text("mine")
    assert "cameras.txt would be replaced" in refusal(*export)


def test_segment_replaces_neither_labels_nor_its_input(tmp_path):
    photos, out = tmp_path / "photos", tmp_path / "out"
    pixels = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    for folder in photos, out:
        folder.mkdir()
    for name in "a.jpg", "b.jpg":
        Image.fromarray(pixels).save(photos / name)
    Image.fromarray(pixels[..., 0] % 4).save(out / "b.png")
    segment = "segment", photos, "--out", out, "--overlay"
    assert "b.png would be replaced" in refusal(*segment)
    assert contents(out).keys() == {"b.png"}
    (out / "b.png").unlink()
    run(*segment)
    run(*segment)
    assert "is an input" in refusal("segment", out / "overlays", *segment[2:])
    for ledger in out.rglob(LEDGER):
        ledger.unlink()
    run(*segment)
    (out / LEDGER).unlink()
    Image.fromarray(pixels[..., 0] % 4).save(out / "b.png")
    assert "b.png would be replaced" in refusal(*segment)
