import random
import sqlite3
from contextlib import closing

import pytest

from follower_ros.errors import Conflict, InvalidInput, StoreError, WrongEmbedder
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.teaching import teach
from follower_ros.storage import inspection, transfer
from follower_ros.storage.memory_store import MemoryStore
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
    assert transfer.import_file(exported(teacher), pupil) == (2, 1, 2)
    with MemoryStore(pupil) as store:
        robot = recognizer(store)
    assert [robot.recognize(point(x)).recognitions[0].name for x in (0, 10)] == ["mug", "key"]
    mug = robot.memory.find(stored(teacher).named("mug").id).id
    assert robot.memory.encounters[robot.memory.last_seen(mug)].source == "ours"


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
        transfer.import_file(file, target)
        after = stored(target)
        assert inspection.check(target) == []
        assert (
            after.encounters.keys() == before.encounters.keys() | stored(source).encounters.keys()
        )
        assert all(after.object_of(i) == before.object_of(i) for i in before.encounters)
        transfer.import_file(file, target)
        assert meaning(stored(target)) == meaning(after)
        robots.reverse()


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
