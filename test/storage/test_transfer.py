import random
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from follower_ros.errors import Conflict, InvalidInput, NotFound, StoreError, WrongEmbedder
from follower_ros.recognition import corrections
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.teaching import teach
from follower_ros.storage import inspection, transfer
from follower_ros.storage.memory_store import MemoryStore
from support import looks
from support.activity import act
from support.points import meaning, point, recognizer


def stored(folder):
    with MemoryStore(folder, readonly=True) as store:
        return Memory(store)


def taught(folder, lessons, **fields):
    with MemoryStore(folder) as store:
        robot = recognizer(store)
        for name, x in lessons.items():
            teach(robot, point(x, **fields), name)
    return folder


def lived(folder, seed):
    with MemoryStore(folder) as store:
        robot, rng = recognizer(store, asking="always"), random.Random(seed)
        for _ in range(50):
            act(robot, rng)
    return folder


def exported(folder):
    file = folder.with_suffix(".follower")
    file.unlink(missing_ok=True)
    transfer.export(folder, file)
    return file


def test_a_backup_of_a_store_in_use_is_a_store(tmp_path):
    with MemoryStore(tmp_path / "robot") as store:
        robot = recognizer(store)
        teach(robot, point(0), "mug")
        transfer.backup(tmp_path / "robot", tmp_path / "copy")
    assert meaning(stored(tmp_path / "copy")) == meaning(robot.memory)
    assert inspection.check(tmp_path / "copy") == []


def test_nothing_is_overwritten_and_a_failure_leaves_nothing_behind(tmp_path):
    first, second = taught(tmp_path / "a", {"mug": 0}), taught(tmp_path / "b", {"key": 0})
    with pytest.raises(Conflict):
        transfer.backup(first, second)
    with pytest.raises(StoreError):
        transfer.backup(tmp_path / "misspelt", tmp_path / "copy")
    assert stored(second).named("key")
    assert sorted(tmp_path.iterdir()) == [first, second]


def test_one_robot_teaches_another_and_one_name_is_one_object(tmp_path):
    teacher = taught(tmp_path / "teacher", {"Mug": 0, "key": 10}, source="theirs")
    pupil = taught(tmp_path / "pupil", {"mug": 3, "box": 20}, source="ours")
    assert transfer.import_file(exported(teacher), pupil) == (2, 1, 2, 0)
    with MemoryStore(pupil) as store:
        robot = recognizer(store)
    assert [robot.recognize(point(x)).recognitions[0].name for x in (0, 10)] == ["mug", "key"]
    mug = robot.memory.find(stored(teacher).named("mug").id).id
    assert robot.sightings.latest(mug).sighting.source == "ours"
    assert robot.sightings.latest(robot.memory.find("key").id) is None


@pytest.mark.parametrize("seed", range(4))
def test_an_import_into_a_new_store_keeps_every_id_name_and_answer(tmp_path, seed):
    def essence(memory):
        names = {i: (r.name, r.taught_class, r.ignored) for i, r in memory.objects.items()}
        return names, meaning(memory)[1], {i: pair.same for i, pair in memory.pairs.items()}

    transfer.import_file(exported(lived(tmp_path / "a", seed)), tmp_path / "b")
    assert essence(stored(tmp_path / "b")) == essence(stored(tmp_path / "a"))


@pytest.mark.parametrize("seed", range(4))
def test_robots_that_keep_teaching_each_other_stay_sound_and_lose_nothing(tmp_path, seed):
    robots = [tmp_path / "a", tmp_path / "b"]
    for turn in range(3):
        source, target = (lived(r, f"{seed}{turn}{r.name}") for r in robots)
        before, file = stored(target), exported(source)
        transfer.import_file(file, target, restore=True)
        after = stored(target)
        assert inspection.check(target) == []
        assert (
            after.encounters.keys() == before.encounters.keys() | stored(source).encounters.keys()
        )
        assert all(after.object_of(i) == before.object_of(i) for i in before.encounters)
        transfer.import_file(file, target)
        assert meaning(stored(target)) == meaning(after)
        robots.reverse()


def see_a_lot(robot):
    for seed in range(8):
        robot.observe(looks.encounter("mug", seed=seed))


@pytest.mark.parametrize(
    ("before_export", "after_export"),
    [
        (lambda r: teach(r, looks.encounter("box"), "key"), lambda r: corrections.undo(r, "")),
        (lambda r: teach(r, looks.encounter("box"), "mug"), lambda r: corrections.undo(r, "")),
        (lambda r: teach(r, looks.encounter("cup"), "key"), lambda r: corrections.undo(r, "")),
        (lambda r: corrections.rename(r, r.cup, "key"), lambda r: corrections.undo(r, "")),
        (lambda r: corrections.merge(r, r.cup, "mug"), lambda r: corrections.undo(r, "")),
        (lambda r: None, lambda r: corrections.forget(r, "mug", confirmed=True)),
        (see_a_lot, see_a_lot),
    ],
)
def test_the_store_stands_against_its_own_older_export(tmp_path, before_export, after_export):
    folder = tmp_path / "robot"
    with MemoryStore(folder) as store:
        robot = recognizer(store, method="default", max_encounters_per_object=3)
        teach(robot, looks.encounter("mug"), "mug")
        robot.cup = robot.observe(looks.encounter("cup")).object_id
        before_export(robot)
        file = exported(folder)
        after_export(robot)
    transfer.import_file(file, folder)
    after = stored(folder)
    assert (meaning(after), after.assignments) == (meaning(robot.memory), robot.memory.assignments)


@pytest.mark.parametrize("target", ["mug", None])
def test_what_was_forgotten_comes_back_on_request_or_after_a_fresh_start(tmp_path, target):
    file = exported(folder := taught(tmp_path / "robot", {"mug": 0}))
    with MemoryStore(folder) as store:
        corrections.forget(recognizer(store), target, confirmed=True)
    assert transfer.import_file(file, folder).left_out == bool(target)
    assert bool(stored(folder).named("mug")) == (not target)
    transfer.import_file(file, folder, restore=True)
    assert stored(folder).named("mug")


def test_undo_after_an_import_does_not_skip_to_an_older_change(tmp_path):
    folder = taught(tmp_path / "pupil", {"mug": 0})
    transfer.import_file(exported(taught(tmp_path / "teacher", {"key": 9})), folder)
    with MemoryStore(folder) as store, pytest.raises(NotFound, match="import"):
        corrections.undo(recognizer(store), "")


@pytest.mark.parametrize(("objects", "kept"), [((), ["Tagebuch", "mug"]), (["MUG"], ["mug"])])
def test_a_limited_export_holds_nothing_of_the_other_objects(tmp_path, objects, kept):
    folder, file = taught(tmp_path / "robot", {"mug": 0, "Tagebuch": 9}), tmp_path / "some"
    with MemoryStore(folder) as store:
        recognizer(store).observe(stranger := point(30))
    assert transfer.export(folder, file, objects, named_only=True) == len(kept)
    assert stranger.views[0].picture not in file.read_bytes()
    assert (b"Tagebuch" in file.read_bytes()) == ("Tagebuch" in kept)
    transfer.import_file(file, tmp_path / "new")
    assert sorted(record.name for record in stored(tmp_path / "new").objects.values()) == kept


def test_stores_old_and_new_and_their_copies_are_for_their_owner_alone(tmp_path):
    folder = taught(tmp_path / "robot", {"mug": 0})
    for path in (folder, *folder.iterdir()):
        path.chmod(0o755)
    with MemoryStore(folder) as store:
        teach(recognizer(store), point(9), "key")
        transfer.backup(folder, tmp_path / "backup")
        exported(folder)
        assert [path for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077] == []


def test_an_export_that_is_terminated_leaves_no_file(tmp_path):
    folder = taught(tmp_path / "robot", {"mug": 0})
    program = """
import os, signal, sys
from follower_ros.cli.main import main
from follower_ros.storage.database import Database
copy = Database.copy_to
Database.copy_to = lambda *a: (copy(*a), os.kill(os.getpid(), signal.SIGTERM))
sys.exit(main())"""
    arguments = ["memory", "export", tmp_path / "out", "--store", folder]
    assert subprocess.run([sys.executable, "-c", program, *arguments]).returncode == 143
    assert list(tmp_path.iterdir()) == [folder]


def edited(sql):
    def edit(file):
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute(sql)

    return edit


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda file: file.write_bytes(file.read_bytes()[:30_000]), InvalidInput),
        (lambda file: file.write_text("name,picture"), InvalidInput),
        (lambda file: file.write_text(""), InvalidInput),
        (lambda file: file.unlink(), InvalidInput),
        (edited("UPDATE pictures SET jpeg = x'00'"), InvalidInput),
        (edited("DELETE FROM objects"), InvalidInput),
        (edited("UPDATE exported_classes SET json = '[7]'"), InvalidInput),
        (edited("UPDATE encounters SET fingerprint = 'other'"), WrongEmbedder),
    ],
)
def test_a_refused_import_leaves_the_store_as_it_was(tmp_path, spoil, error):
    file = exported(taught(tmp_path / "teacher", {"key": 10}))
    pupil = taught(tmp_path / "pupil", {"mug": 0})
    before = meaning(stored(pupil))
    spoil(file)
    with pytest.raises(error):
        transfer.import_file(file, pupil)
    assert meaning(stored(pupil)) == before


def test_the_check_finds_what_sqlite_cannot(tmp_path):
    folder = taught(tmp_path / "robot", {"mug": 0, "key": 9})
    edited("DELETE FROM objects WHERE name = 'key'")(folder / "recognition.db")
    edited("UPDATE pictures SET jpeg = x'00' WHERE rowid = 1")(folder / "recognition.db")
    missing, damaged = inspection.check(folder)
    assert "missing object" in missing
    assert "damaged" in damaged
