import json
import random
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace

import pytest

from follower_ros.classes.summary import ObjectSummary
from follower_ros.classes.taxonomy import Taxonomy
from follower_ros.errors import FollowerError, InvalidInput, StoreError
from follower_ros.storage.class_store import FILE_NAME, VERSIONS, ClassStore
from follower_ros.storage.class_transfer import (
    check_classes,
    erase_classes,
    export_classes,
    import_classes,
)
from follower_ros.storage.database import Database
from support.kinds import Robot, names, thing, things, vector

MUGS, BALLS = things("mug", 3), things("ball", 3)


class FailingStore(ClassStore):
    """Its writes fail for real while `full` is set."""

    full = False

    def commit(self, edits):
        self.database.value(f"PRAGMA query_only = {int(self.full)}")
        super().commit(edits)


@pytest.fixture
def store(tmp_path):
    with closing(FailingStore(tmp_path)) as store:
        store.database.value("PRAGMA synchronous = OFF")
        yield store


@pytest.fixture
def robot(store):
    robot = Robot(store)
    robot.see(*MUGS, *BALLS)
    robot.core.answer(robot.question().id, "accept", ["mug", "ball"])
    return robot


def tables(taxonomy):
    kinds = ("classes", "former_names", "members", "histories", "splits", "operations", "position")
    return [getattr(taxonomy, kind) for kind in kinds]


def act(robot, rng):
    core, kind = robot.core, rng.choice(["mug", "ball", "fork"])
    one, name = thing(kind, rng.randrange(8)), rng.choice(["things", "a", "b", "c", "d", "e"])
    waiting = [split.id for split in core.splits.open()] or [""]
    rng.choice(
        [
            *[lambda: robot.see(replace(one, vector=vector(kind, rng.random())))] * 6,
            lambda: robot.see(replace(one, taught_class=name)),
            lambda: robot.see(ObjectSummary(one.id, None)),
            lambda: robot.see(replace(one, vector=None)),
            lambda: robot.see(ObjectSummary(one.id, None, merged_into=thing(kind, 8).id)),
            lambda: core.assign(one.id, name),
            lambda: core.delete(name),
            lambda: core.rename(rng.choice(list(core.taxonomy.classes)), name),
            lambda: core.split(name, 2, rng.random() < 0.5, rng.sample("abcdefg", 2)),
            lambda: core.answer(waiting[0], rng.choice(["accept", "accept", "refuse"])),
            lambda: core.undo(rng.choice(["", "", *core.taxonomy.operations])),
        ]
    )()


@pytest.mark.parametrize("seed", range(10))
def test_any_history_with_failed_writes_and_restarts_stays_whole(store, tmp_path, seed):
    rng, robot = random.Random(seed), Robot(store, split_pause=0)
    for _ in range(200):
        store.full = rng.random() < 0.05
        with suppress(FollowerError):
            act(robot, rng)
        assert tables(Taxonomy(store)) == tables(robot.core.taxonomy)
        if store.full:
            store.full = False
            robot.restart(store, split_pause=0)
        core = robot.core
        alive = sorted(i for i, (_, one) in robot.log.items() if one.vector is not None)
        assert (
            sorted(i for leaf in core.taxonomy.leaves for i in core.classifier.members(leaf))
            == alive
        )
        assert check_classes(tmp_path) == []


def test_a_restart_keeps_the_classes_and_takes_in_what_was_missed(robot, store):
    robot.write(thing("ball", 3))
    robot.write(replace(MUGS[0], vector=vector("ball", 7)))
    robot.write(ObjectSummary(MUGS[1].id, None))
    robot.restart(store)
    assert robot.classes() == {"mug": ["mug 2"], "ball": [*names(things("ball", 4)), "mug 0"]}


def test_a_restart_does_not_end_the_pause_after_an_undone_split(robot, store):
    robot.core.undo("")
    robot.see(*things("fork", 8))
    robot.restart(store)
    assert not robot.core.splits.open()
    robot.wait(robot.core.settings.split_pause)
    assert len(robot.question().parts) == 3


def test_features_of_a_new_backbone_keep_every_class(robot, store):
    before = robot.classes()
    for number, one in enumerate(MUGS + BALLS):
        robot.write(replace(one, vector=vector("other", number % 2)[:16]))
    robot.restart(store, fingerprint="another backbone")
    assert robot.classes() == before


def test_a_page_that_could_not_be_written_is_taken_again(robot, store):
    page = [robot.write(replace(MUGS[0], vector=vector("ball", 7)))]
    store.full = True
    with pytest.raises(StoreError):
        robot.core.follow(page)
    store.full = False
    robot.core.follow(page)
    assert robot.class_of(MUGS[0]) == "ball"


def test_a_renamed_class_of_the_starting_tree_does_not_come_back(store, tmp_path):
    (tmp_path / "tree.yaml").write_text("kitchen: [mug]")
    robot = Robot(store, tree=str(tmp_path / "tree.yaml"))
    robot.core.rename("mug", "cup")
    (tmp_path / "tree.yaml").write_text("kitchen: [mug, bowl]")
    robot.restart(store, tree=str(tmp_path / "tree.yaml"))
    assert [record.name for record in robot.core.taxonomy.ordered()] == ["kitchen", "cup", "bowl"]


def test_no_name_of_an_object_is_stored(robot, store):
    robot.core.assign("mug 0", "ball")
    assert "mug 0" not in repr(store.rows())


def test_a_damaged_row_is_reported_and_left(robot, tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection, connection:
        connection.execute("UPDATE records SET fields = '{' WHERE kind = 'split'")
    (problem,) = check_classes(tmp_path)
    assert "damaged" in problem


def test_an_import_joins_classes_by_name_and_sorts_the_stores_own_objects(robot, tmp_path):
    data, folder = json.loads(json.dumps(export_classes(tmp_path))), tmp_path / "other"
    with closing(ClassStore(folder)) as store:
        other = Robot(store)
        other.see(thing("ball", 9), replace(MUGS[0], taught_class="cup"))
    renamed = {one.id: replace(one, id=f"{one.id}x") for one in MUGS[1:] + BALLS}
    homes = {MUGS[0].id: MUGS[0].id} | {old: new.id for old, new in renamed.items()}
    with pytest.raises(InvalidInput):
        import_classes(folder, data | {"members": [{"id": MUGS[1].id, "class": "?"}]}, homes)
    assert len(export_classes(folder)["classes"]) == 2
    import_classes(folder, data, homes)
    for one in renamed.values():
        other.write(one)
    with closing(ClassStore(folder)) as store:
        other.restart(store)
    expected = {"cup": ["mug 0"], "mug": ["mug 1", "mug 2"], "ball": [*names(BALLS), "ball 9"]}
    assert other.classes() == expected
    assert check_classes(folder) == []


def test_a_proposal_is_withdrawn_when_the_starting_tree_gives_its_class_parts(store, tmp_path):
    robot = Robot(store)
    robot.see(*MUGS, *BALLS)
    (tmp_path / "tree.yaml").write_text("things: [cup]")
    robot.restart(store, tree=str(tmp_path / "tree.yaml"))
    assert robot.question().class_id == robot.core.taxonomy.find("other things").id


def test_a_deleted_class_of_the_starting_tree_does_not_come_back(store, tmp_path):
    (tmp_path / "tree.yaml").write_text("kitchen: [mug, bowl]")
    robot = Robot(store, tree=str(tmp_path / "tree.yaml"))
    robot.see(MUGS[0])
    robot.core.delete("mug")
    robot.core.undo(robot.core.assign("mug 0", "cup").operation_id)
    (tmp_path / "tree.yaml").write_text("kitchen: [mug, bowl, cup]")
    robot.restart(store, tree=str(tmp_path / "tree.yaml"))
    found = [record.name for record in robot.core.taxonomy.ordered()]
    assert found == ["kitchen", "bowl", "cup", "things"]


def test_an_import_brings_back_no_class_that_was_renamed_deleted_or_undone(tmp_path):
    with closing(ClassStore(tmp_path)) as store:
        robot = Robot(store)
        robot.see(*MUGS, *BALLS, thing("fork", 0, taught_class="forks"))
        split = robot.core.answer(robot.question().id, "accept", ["mug", "ball"]).operation_id
        robot.core.assign("fork 0", "cutlery")
        data = export_classes(tmp_path, "store")
        robot.core.undo(split)
        robot.core.delete("forks")
        robot.core.rename("cutlery", "tools")
    before = export_classes(tmp_path)
    for origin in ("store", None):  # Files of version 1 do not say.
        homes = {i: i for i in robot.log}
        import_classes(tmp_path, data | {"store": origin}, homes, "store")
        assert export_classes(tmp_path) == before


def file_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_a_forgotten_object_leaves_no_trace_and_undo_skips_nothing(robot, store, tmp_path):
    robot.core.assign("mug 0", "cup")
    robot.see(ObjectSummary(MUGS[0].id, None))
    store.scrub()
    assert MUGS[0].id[:8].encode() not in file_bytes(tmp_path)
    assert 'in class "cup"' in robot.core.undo("").message
    assert list(robot.classes()) == ["mug", "ball"]


@pytest.mark.parametrize("by", ["the node", "recognition", "an import"])
def test_forgetting_everything_leaves_no_class_name_figure_or_proposal(tmp_path, by):
    with closing(ClassStore(tmp_path)) as store:
        robot = Robot(store)
        robot.see(*MUGS, *BALLS)
        robot.core.rename("things", "medicine")
        assert robot.question()
    assert export_classes(tmp_path, "store", fresh_start=50)["classes"] == []
    if by == "recognition":
        erase_classes(tmp_path, "store", 50)
        assert b"medicine" not in file_bytes(tmp_path)
    elif by == "an import":
        data = {"classes": [{"name": "things", "parent": ""}], "members": []}
        import_classes(tmp_path, data, {}, "store", 50)
    with closing(ClassStore(tmp_path)) as store:
        robot.log, robot.fresh_start = {}, 50
        robot.restart(store)
        store.scrub()
        assert [type(row).__name__ for row in store.rows() if row.id != "place"] == ["ClassRecord"]
        assert b"medicine" not in file_bytes(tmp_path)
        robot.see(thing("fork", 0, taught_class="forks"))
        robot.core.rename("forks", "cutlery")
        robot.restart(store)
        assert robot.classes() == {"cutlery": ["fork 0"]}


def test_an_assignment_made_with_version_1_holds_and_can_be_undone(tmp_path):
    def member(class_id):
        return {"id": MUGS[0].id, "class_id": class_id, "pinned": class_id, "taught": "mug"}

    mug, cup = ({"id": name, "name": name, "parent_id": "", "number": 1} for name in ("mug", "cup"))
    edits = {"classes": [[None, cup]], "members": [[member("mug"), member("cup")]]}
    operation = {"id": "assignment", "number": 3, "description": "Put it in.", "undone": False}
    position = {"id": "place", "store_id": "store", "fingerprint": "", "change": 1}
    rows = [("class", mug), ("class", cup), ("member", member("cup")), ("place", position)]
    with Database(tmp_path / FILE_NAME, VERSIONS[:1]) as old, old.transaction() as sql:
        for kind, row in [*rows, ("operation", operation | edits)]:
            sql.execute("INSERT INTO records VALUES (?, ?, ?)", (kind, row["id"], json.dumps(row)))
    robot = Robot()
    robot.log[MUGS[0].id] = 1, replace(MUGS[0], taught_class="mug")
    with closing(ClassStore(tmp_path)) as store:
        robot.restart(store)
        assert robot.classes() == {"cup": ["mug 0"]}
        robot.core.undo("")
        assert robot.classes() == {"mug": ["mug 0"]}
        assert robot.core.taxonomy.members[MUGS[0].id].pinned == "mug"
