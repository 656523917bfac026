import pytest

from cbir_nav.errors import CbirNavError
from cbir_nav.staging import LEDGER, staged

NAMES = ("poses.csv", "sound.wav", "bag")


def write(out, text, *files, fail=False):
    with staged(out, NAMES) as scratch:
        for name in files:
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)
        if fail:
            raise KeyboardInterrupt


def contents(out):
    files = (path for path in out.rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(out).as_posix(): path.read_text() for path in files}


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
    with pytest.raises(CbirNavError, match=f"{name} is not from an earlier run"):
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
