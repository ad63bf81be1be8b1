"""A store that is larger than the cache of encounters."""

import random

import pytest

from follower_ros.errors import StoreError
from follower_ros.recognition import corrections, encounter_table, validation
from follower_ros.recognition.teaching import teach
from follower_ros.storage import inspection
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.storage.stored_encounters import StoredEncounters
from support import looks
from support.activity import act
from support.points import meaning, recognizer

THINGS = 40


@pytest.fixture(autouse=True)
def small_cache(monkeypatch):
    monkeypatch.setattr(encounter_table, "CACHED", 3)


@pytest.fixture
def store(tmp_path):
    with MemoryStore(tmp_path) as store:
        store.database.value("PRAGMA synchronous = OFF")
        yield store


@pytest.fixture
def taught(store):
    robot = recognizer(store, method="default")
    for thing in range(THINGS):
        teach(robot, looks.encounter(thing, frames=1), f"thing {thing}")
    return store


@pytest.fixture
def reads(monkeypatch):
    ids, read = [], StoredEncounters.read
    monkeypatch.setattr(StoredEncounters, "read", lambda self, i: ids.append(i) or read(self, i))
    return ids


def nearest(robot, thing):
    candidates = robot.recognize(looks.encounter(thing, frames=1)).judgement.candidates
    return robot.memory.objects[candidates[0].object_id].name


@pytest.mark.parametrize("method", ["default", "paper"])
def test_reading_from_disk_decides_as_holding_everything_does(store, method):
    robots = [recognizer(journal, method=method, asking="always") for journal in (store, None)]
    for robot in robots:
        rng = random.Random(1)
        for _ in range(80):
            act(robot, rng)
    assert meaning(robots[0].memory) == meaning(robots[1].memory)
    assert list(validation.problems(robots[0].memory)) == []


def test_a_start_reads_only_a_few_encounters(taught, reads):
    robot = recognizer(taught, method="default")
    assert len(reads) < 10
    assert nearest(robot, 7) == "thing 7"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda store: store.database.value("DELETE FROM search_vectors WHERE rowid % 2"),
        lambda store: store.database.value("UPDATE search_vectors SET vector = zeroblob(8)"),
        recognizer,  # under the paper's method, which searches by other vectors
    ],
)
def test_search_vectors_that_are_missing_damaged_or_another_methods_are_made_again_once(
    taught, reads, spoil
):
    spoil(taught)
    robot = recognizer(taught, method="default")
    assert [nearest(robot, thing) for thing in (2, 3)] == ["thing 2", "thing 3"]
    reads.clear()
    recognizer(taught, method="default")
    assert len(reads) < 10


def test_a_reader_makes_the_vectors_that_it_lacks_and_writes_nothing(taught, tmp_path):
    taught.database.value("DELETE FROM search_vectors")
    with MemoryStore(tmp_path, readonly=True) as reader:
        assert nearest(recognizer(reader, method="default"), 7) == "thing 7"
    assert taught.database.value("SELECT count(*) FROM search_vectors") == 0


def test_a_forgotten_encounter_leaves_no_search_vector(taught):
    corrections.forget(recognizer(taught, method="default"), "thing 7", confirmed=True)
    assert taught.database.value("SELECT count(*) FROM search_vectors") == THINGS - 1


def test_damaged_features_are_noticed_when_they_are_read_and_nothing_more_is_written(
    taught, tmp_path
):
    robot = recognizer(taught, method="default")
    taught.database.value("UPDATE encounters SET checksum = 0 WHERE rowid = 8")
    with pytest.raises(StoreError, match="damaged"):
        nearest(robot, 7)
    with pytest.raises(StoreError, match="damaged"):
        corrections.rename(robot, "thing 1", "mug")
    assert "checksum" in inspection.check(tmp_path)[0]
