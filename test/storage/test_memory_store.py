import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from follower_ros.errors import StoreError
from follower_ros.recognition import corrections
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.teaching import teach
from follower_ros.storage.database import Database
from follower_ros.storage.memory_store import MemoryStore
from support import looks
from support.activity import act
from support.points import point, recognizer

TABLES = "assignments objects aliases pairs questions receipts log operations tally latest_change"
TABLES += " sightings tombstones preferences"


def plain(encounter):
    def lists(blocks):
        return {name: block.tolist() for name, block in blocks.items()}

    views = [(view.stamp, view.box, lists(view.blocks)) for view in encounter.views]
    return {**vars(encounter), "blocks": lists(encounter.blocks), "views": views}


def everything(memory):
    encounters = {i: plain(encounter) for i, encounter in memory.encounters.items()}
    return encounters, [getattr(memory, name) for name in TABLES.split()]


def halves(trace):
    """A page of the file may end within it, and then only one of these is there whole."""
    return trace[: len(trace) // 2], trace[len(trace) // 2 :]


def files(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize(("method", "seed"), [("paper", 1), ("paper", 2), ("default", 3)])
def test_everything_is_there_after_a_restart_and_gives_the_same_decisions(tmp_path, method, seed):
    rng = random.Random(seed)
    with MemoryStore(tmp_path) as store:
        robot = recognizer(store, method=method, asking="always", max_questions_per_hour=3000)
        for _ in range(150):
            act(robot, rng)
    with MemoryStore(tmp_path) as store:
        restarted = recognizer(store, method=method)
    assert everything(restarted.memory) == everything(robot.memory)
    robot.settings = restarted.settings
    for thing in range(6):
        probe = point(3 * thing) if method == "paper" else looks.encounter(thing)
        before, after = (r.recognize(probe).recognitions[0] for r in (robot, restarted))
        assert after.object_id == before.object_id


def test_pictures_are_kept_on_disk_and_not_in_memory(tmp_path):
    encounter = point(0)
    with MemoryStore(tmp_path) as store:
        robot = recognizer(store)
        robot.observe(encounter)
        assert robot.memory.encounters[encounter.id].views[0].picture == b""
        assert store.picture(encounter.id) == encounter.views[0].picture


def test_forgetting_leaves_no_picture_feature_or_name_in_the_files(tmp_path):
    secret = looks.encounter("diary")
    long = [block for block in secret.blocks.values() if len(block) >= 16 and block[:16].all()]
    traces = [halves(secret.views[0].picture[-300:-200]), [b"Tagebuch"]]
    traces += [halves(block.tobytes()[:32]) for block in long]
    with MemoryStore(tmp_path) as store:
        robot = recognizer(store, method="default")
        teach(robot, looks.encounter("mug"), "mug")
        teach(robot, secret, "Tagebuch")
        corrections.rename(robot, "Tagebuch", "diary")
        assert all(any(part in files(tmp_path) for part in trace) for trace in traces)
        corrections.forget(robot, "diary", confirmed=True)
        assert store.scrub()
        assert not any(part in files(tmp_path) for trace in traces for part in trace)
        assert [record.name for record in Memory(store).objects.values()] == ["mug"]


def test_forgetting_beside_a_reader_is_finished_later_and_does_not_fill_the_log(tmp_path):
    log = tmp_path / "recognition.db-wal"
    with MemoryStore(tmp_path) as store:
        robot = recognizer(store)
        teach(robot, point(0), "Tagebuch")
        with MemoryStore(tmp_path, readonly=True):
            corrections.forget(robot, "Tagebuch", confirmed=True)
            size = log.stat().st_size
            assert not store.scrub()
            assert log.stat().st_size == size
        assert store.scrub()
        assert b"Tagebuch" not in files(tmp_path)


def test_a_store_is_held_by_one_process_but_can_be_read_meanwhile(tmp_path):
    with MemoryStore(tmp_path) as store:
        teach(recognizer(store), point(0), "mug")
        with pytest.raises(StoreError, match="Another process"):
            MemoryStore(tmp_path)
        with MemoryStore(tmp_path, readonly=True) as reader:
            assert Memory(reader).named("mug")


def test_a_full_disk_refuses_the_write_and_learning_goes_on_when_there_is_room(tmp_path):
    big = point(9)
    big = replace(big, views=(replace(big.views[0], picture=bytes(500_000)),))
    with MemoryStore(tmp_path) as store:
        robot = recognizer(store)
        teach(robot, point(0), "mug")
        store.database.value("PRAGMA max_page_count = 60")
        with pytest.raises(StoreError, match="disk is full"):
            teach(robot, big, "box")
        assert everything(robot.memory) == everything(Memory(store))
        store.database.value("PRAGMA max_page_count = 10000")
        teach(robot, big, "box")
        assert Memory(store).named("box")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data, parts: b"not a database" * 100,
        lambda data, parts: data[: len(data) // 2],
        lambda data, parts: data[:4096] + b"\xff" * (len(data) - 4096),
        lambda data, parts: data.replace(parts[0], bytes(16)).replace(parts[1], bytes(16)),
    ],
)
def test_a_damaged_store_is_refused_and_kept_as_it_is(tmp_path, damage):
    encounter = looks.encounter("mug")
    with MemoryStore(tmp_path) as store:
        teach(recognizer(store), encounter, "mug")
    path = tmp_path / "recognition.db"
    damaged = damage(path.read_bytes(), halves(encounter.blocks["class"].tobytes()[:32]))
    path.write_bytes(damaged)
    with pytest.raises(StoreError, match=r"damaged.*backup"), MemoryStore(tmp_path) as store:
        Memory(store)
    assert path.read_bytes() == damaged


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "recognition.db")) as connection:
        connection.execute("CREATE TABLE recipes (name)")
    with pytest.raises(StoreError, match="not written by follower_ros"):
        MemoryStore(tmp_path)


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="file/store"):
        MemoryStore(tmp_path / "file" / "store")
    with pytest.raises(StoreError, match="a store is a folder"):
        MemoryStore(tmp_path / "file")


def test_a_migration_is_all_or_nothing_and_a_newer_format_is_refused(tmp_path):
    path, first = tmp_path / "a.db", "CREATE TABLE t (a);\nINSERT INTO t VALUES (7);\n"
    Database(path, [first]).close()
    with pytest.raises(StoreError):
        Database(path, [first, "DELETE FROM t;\nNONSENSE;\n"])
    for readonly in (True, False):
        before = path.read_bytes()
        with Database(path, [first, "ALTER TABLE t ADD b DEFAULT 1;\n"], readonly=readonly) as new:
            assert list(new.rows("SELECT * FROM t")) == [(7, 1)]
        assert (path.read_bytes() == before) == readonly
    with pytest.raises(StoreError, match="format version 2"):
        Database(path, [first])
