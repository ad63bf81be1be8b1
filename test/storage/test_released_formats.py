"""Files of format versions 1 and 2 open whole."""

import json
import shutil
import sqlite3
import struct
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from follower_ros import msg
from follower_ros.core.encounter import NO_BOX, SECOND
from follower_ros.core.place import Place, Vector
from follower_ros.errors import NotFound
from follower_ros.nodes.convert import to_encounter_message
from follower_ros.recognition import corrections
from follower_ros.recognition.memory import Memory
from follower_ros.storage import inspection, memory_schema, outbox, transfer
from follower_ros.storage.database import Database
from follower_ros.storage.memory_store import MemoryStore
from support.points import point, recognizer

NOON = 1_800_000_000


def version_1_store(folder, *more):
    """A mug, seen by a camera and named by the latest change, and a key from a photo."""
    features = np.array([1, 2, 1, 2], "<f2").tobytes()
    layout = '[{"class":2,"whole":2},{}]'
    mug = {"id": "object-mug", "number": 1, "name": "mug", "taught_class": "", "ignored": False}
    renaming = json.dumps([[["objects", mug | {"name": ""}], ["objects", mug]]])
    rows = [("operations", "operation-1", 7, "Renamed.", renaming, 0)]
    rows += [("tally", "tally", 20, 1, 0, "[]"), *more]
    for number, (name, source) in enumerate([("mug", "/head"), ("\u200b", "photos")], 1):
        stamps, views = (0, NOON * SECOND), "[[5,1,2,3,4]]"
        seen = (f"seen-{number}", source, "plane", *stamps, 1, 0, "", 64, 48, "", "[]", views)
        object_id = "object-mug" if name == "mug" else "object-key"
        rows += [
            ("encounters", *seen, layout, zlib.crc32(features), features),
            ("pictures", seen[0], 0, zlib.crc32(b"jpeg"), b"jpeg"),
            ("objects", object_id, number, name, "", 0),
            ("placements", seen[0], number, object_id, "system", 0, None, 1.0, 0, 1),
            ("log", object_id, 3 + number),
        ]
    path = folder / "recognition.db"
    with Database(path, memory_schema.VERSIONS[:1]) as database, database.transaction() as sql:
        for table, *values in rows:
            sql.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)
    return folder


def test_a_version_1_store_keeps_its_names_pictures_sightings_and_undo(tmp_path):
    with MemoryStore(version_1_store(tmp_path)) as store:
        robot = recognizer(store, lambda: NOON + 60)
        assert robot.sightings.latest("object-mug").seconds_ago == 60
        assert robot.sightings.latest("object-key") is None
        assert (store.picture("seen-1"), robot.memory.encounters["seen-1"].objectness) == (
            b"jpeg",
            1,
        )
        assert robot.memory.named("mug")
        corrections.undo(robot, "")
        assert not robot.memory.named("mug")
    assert inspection.check(tmp_path) == []


def test_what_version_1_forgot_or_undid_stays_so(tmp_path):
    lesson = json.dumps([[None, ["placements", {"id": "gone", "number": 3, "object_id": "x"}]]])
    more = [("log", "forgotten", 9), ("operations", "operation-2", 8, "Taught.", lesson, 1)]
    with MemoryStore(version_1_store(tmp_path, *more)) as store:
        robot = recognizer(store)
        assert list(robot.memory.tombstones) == ["gone"]
        with pytest.raises(NotFound, match="forget"):
            corrections.undo(robot, "")


def as_version_2_sent_it(message):
    """Serialised by rosbags, from today's definitions less the view's crop and the place's box."""
    types, name = get_typestore(Stores.ROS2_JAZZY), "follower_ros/msg/Encounter"
    older = get_typestore(Stores.ROS2_JAZZY)
    for kind in ("FeatureBlock", "OrientedBox", "Place", "View", "Encounter"):
        text = (Path(__file__).parents[2] / "msg" / f"{kind}.msg").read_text()
        types.register(get_types_from_msg(text, f"follower_ros/msg/{kind}"))
        text = text.replace("sensor_msgs/RegionOfInterest crop", "").replace("OrientedBox box", "")
        older.register(get_types_from_msg(text, f"follower_ros/msg/{kind}"))
    return bytes(older.serialize_cdr(types.deserialize_cdr(serialize_message(message), name), name))


@pytest.mark.parametrize("version", [1, 2])
def test_encounters_that_waited_in_an_older_outbox_can_still_be_read(tmp_path, version):
    place = Place("map", Vector(1, 2, 3), Vector(0.1, 0.2, 0.3), Vector(4, 5, 6), 7, "run:1")
    sent, then = [], []
    for n in range(8):  # Every alignment, with odd and even numbers of views.
        fields = {"continues": "c" * n, "place": place} if version == 2 else {}
        one = point(n, objectness=0.75, visible_with=("a" * n,) * (n % 3), **fields)
        sent.append(to_encounter_message(replace(one, views=one.views * (1 + n % 3))))
        then.append(as_version_2_sent_it(sent[-1]))
        if version == 1:  # It ended before objectness.
            then[-1], sent[-1].objectness = then[-1].rpartition(struct.pack("<f", 0.75))[0], 1.0
    path = tmp_path / "outbox-head.db"
    with Database(path, outbox.VERSIONS[:version]) as database, database.transaction() as sql:
        sql.executemany("INSERT INTO waiting VALUES (?, ?)", enumerate([*then, b"\0\1\0\0 junk"]))
    *beside, _ = (data for _, data in outbox.waiting_in(path))
    assert [deserialize_message(data, msg.Encounter) for data in beside] == sent
    with closing(outbox.Outbox(tmp_path, "/head", 9)) as waiting:
        assert len(waiting) == 9
        assert deserialize_message(waiting.first()[1], msg.Encounter) == sent[0]


@pytest.mark.parametrize("release", ["bac0333", "52b98b1"])
def test_the_releases_own_store_and_export_open_whole(tmp_path, shared_data, release):
    released = shared_data.parent / "releases" / release
    if not released.is_dir():
        pytest.skip("The release's sample files are not beside FOLLOWER_TEST_DATA.")
    copy = shutil.copytree(released, tmp_path / "copy", copy_function=shutil.copyfile)
    (copy / "store").chmod(0o700)
    transfer.import_file(copy / "export.follower", tmp_path / "imported")
    for original, folder in [
        (copy / "store" / "recognition.db", copy / "store"),
        (copy / "export.follower", tmp_path / "imported"),
    ]:
        with closing(sqlite3.connect(original)) as sql:
            names = dict(sql.execute("SELECT id, name FROM objects"))
            homes = dict(sql.execute("SELECT id, object_id FROM placements"))
            answers = dict(sql.execute("SELECT id, same FROM pairs"))
            views = {i: json.loads(v) for i, v in sql.execute("SELECT id, views FROM encounters")}
            assert sql.execute("PRAGMA user_version").fetchone()[0] < 3
        with MemoryStore(folder) as store:
            memory = Memory(store)
            assert store.database.value("PRAGMA user_version") == 3
            for one in memory.encounters.values():
                assert [[view.stamp, *view.box] for view in one.views] == views[one.id]
                assert {view.crop for view in one.views} == {NO_BOX}
        assert names and {i: record.name for i, record in memory.objects.items()} == names
        assert {i: memory.object_of(i) for i in memory.encounters} == homes
        assert {i: pair.same for i, pair in memory.pairs.items()} == answers
        assert inspection.check(folder) == []
