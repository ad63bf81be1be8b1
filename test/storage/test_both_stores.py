"""The operator's last word about each class holds, with real recognition and both files."""

import itertools
import random
import shutil
import sqlite3
import sys
from contextlib import closing, suppress
from dataclasses import dataclass

import pytest

from follower_ros.classes.restructurer import Restructurer
from follower_ros.classes.settings import ClassSettings
from follower_ros.errors import Conflict, NotFound
from follower_ros.recognition import corrections
from follower_ros.recognition.changes import changes_after
from follower_ros.recognition.teaching import teach
from follower_ros.storage import inspection, transfer
from follower_ros.storage.class_store import ClassStore
from follower_ros.storage.memory_store import MemoryStore
from support import looks
from support.points import recognizer


class Robot:
    """Recognition and classes on one store. Classes hear of changes when they are asked."""

    def __init__(self, folder):
        self.folder = folder
        self.seeds = itertools.count()
        self.open()

    def open(self):
        self.stores = MemoryStore(self.folder), ClassStore(self.folder)
        for store in self.stores:
            store.database.value("PRAGMA synchronous = OFF")
        self.recognizer = recognizer(self.stores[0], method="default")
        self.memory = self.recognizer.memory
        self._classes = Restructurer(ClassSettings(splits="never"), self.stores[1])

    def close(self):
        for store in self.stores:
            store.close()

    def restart(self, importing=None):
        self.close()
        if importing:
            transfer.import_file(importing, self.folder)
        self.open()

    @property
    def classes(self):
        core, memory = self._classes, self.memory
        position, fresh_start = core.taxonomy.position, memory.tally.fresh_start
        if core.restored and position.fresh_start == fresh_start:
            core.follow(changes_after(memory, position.change, sys.maxsize))
        else:
            log = changes_after(memory, 0, sys.maxsize)
            core.restore(log, self.stores[0].id, memory.fingerprint, fresh_start)
        return core

    def encounter(self, thing):
        seed = next(self.seeds)
        return looks.encounter(thing, seed=seed, frames=1, id=f"encounter-{seed:04}")

    def see(self, thing):
        return self.recognizer.observe(self.encounter(thing)).recognitions[0].object_id

    def teach(self, thing, class_name=""):
        return teach(self.recognizer, self.encounter(thing), thing, class_name)

    def undo(self, operation_id=""):
        corrections.undo(self.recognizer, operation_id)

    def class_of(self, target):
        core = self.classes
        return core.taxonomy.classes[core.classifier.class_of(self.memory.find(target).id)[0]].name

    def class_names(self):
        return sorted(record.name for record in self.classes.taxonomy.classes.values())


@pytest.fixture
def robot(tmp_path):
    with closing(Robot(tmp_path / "store")) as robot:
        yield robot


@pytest.mark.parametrize("word", ["assign", "rename"])
@pytest.mark.parametrize("then", ["merge into", "merge from", "teach", "undo", "import"])
def test_a_stale_class_does_not_come_back(robot, tmp_path, word, then):
    robot.teach("mug", "mugs")
    assert robot.class_of("mug") == "mugs"
    transfer.export(robot.folder, tmp_path / "export")
    box = robot.see("box")
    getattr(robot.classes, word)("mug" if word == "assign" else "mugs", "cups")
    before = robot.class_names()
    if then == "import":
        robot.restart(tmp_path / "export")
    elif then.startswith("merge"):
        corrections.merge(robot.recognizer, *(("mug", box) if "into" in then else (box, "mug")))
    elif then == "teach":
        robot.teach("mug")
    else:
        robot.teach("mug", "beakers")
        assert robot.class_of("mug") == "beakers"
        robot.undo()
    assert (robot.class_of("mug"), robot.class_names()) == ("cups", before)


def test_teaching_the_first_class_again_is_a_later_word(robot):
    robot.teach("mug", "mugs")
    robot.classes.assign("mug", "cups")
    robot.teach("mug", "mugs")
    assert robot.class_of("mug") == "mugs"


def test_undoing_a_merge_or_a_lesson_puts_each_object_back(robot):
    box = robot.see("box")
    assert robot.class_of(box) == "things"
    robot.teach("mug", "mugs")
    for change in (
        lambda: corrections.merge(robot.recognizer, "mug", box),
        lambda: corrections.merge(robot.recognizer, box, "mug"),
        lambda: robot.teach("box", "mugs"),
    ):
        change()
        assert robot.class_of(box) == "mugs"
        robot.undo()
        assert (robot.class_of(box), robot.class_of("mug")) == ("things", "mugs")


def test_a_class_goes_with_the_lesson_that_made_it_but_outlives_a_forgetting(robot):
    robot.teach("key", "keys")
    robot.teach("mug", "mgus")
    assert "mgus" in robot.class_names()
    robot.undo()
    assert robot.class_names() == ["keys", "things"]
    corrections.forget(robot.recognizer, "key", confirmed=True)
    assert robot.class_names() == ["keys", "things"]


def test_the_releases_own_store_and_export_keep_every_objects_class(tmp_path, shared_data):
    released = shared_data.parent / "releases" / "bac0333"
    if not released.is_dir():
        pytest.skip("The release's sample files are not beside FOLLOWER_TEST_DATA.")
    copy = shutil.copytree(released, tmp_path / "copy", copy_function=shutil.copyfile)
    (copy / "store").chmod(0o700)
    with closing(sqlite3.connect(copy / "store" / "classes.db")) as sql:
        query = """SELECT m.id, json_extract(c.fields, '$.name') FROM records m, records c
            WHERE m.kind = 'member' AND c.kind = 'class'
            AND c.id = json_extract(m.fields, '$.class_id')"""
        expected = dict(sql.execute(query))
    transfer.import_file(copy / "export.follower", tmp_path / "imported")
    for folder in (tmp_path / "imported", copy / "store"):
        with closing(Robot(folder)) as robot:
            present = robot.classes.classifier.objects
            assert len(present) > 10
            assert {i: robot.class_of(i) for i in present} == {i: expected[i] for i in present}
        assert inspection.check(folder) == []


@dataclass
class Word:
    """The operator gave an object a class. `of` is a list with the class's present name."""

    object_id: str
    of: list
    operation_id: str


class Operator:
    """Does anything, and keeps its own record of what it said and has not taken back."""

    def __init__(self, robot, rng, exports):
        self.robot, self.rng, self.exports = robot, rng, exports
        self.words, self.classes, self.renamings, self.exported = [], [], {}, []

    def act(self):
        robot, rng, recognizer = self.robot, self.rng, self.robot.recognizer
        thing, name = rng.choice(["mug", "key", "box", "pen", "cup"]), rng.choice("abcde")
        one, other = rng.choices(sorted(robot.memory.objects) or [""], k=2)
        actions = {
            lambda: robot.see(thing): 4,
            lambda: robot.teach(thing): 2,
            lambda: self.teach(thing, name): 5,
            lambda: self.said(one, name, robot.classes.assign(one, name)): 4,
            lambda: self.rename(name, rng.choice("abcde")): 2,
            lambda: corrections.merge(recognizer, one, other): 3,
            lambda: corrections.ignore(recognizer, one, rng.random() < 0.3): 1,
            lambda: corrections.forget(recognizer, one, confirmed=True): 0.5,
            lambda: robot.undo(rng.choice(["", "", *robot.memory.operations][:3])): 5,
            lambda: robot.classes.undo(""): 2,
            self.export: 0.7,
            lambda: robot.restart(rng.choice([None, *self.exported])): 1.5,
            self.forget_all: 0.15,
        }
        with suppress(Conflict, NotFound):
            rng.choices(list(actions), list(actions.values()))[0]()
        for operations in (robot.memory.operations, robot._classes.taxonomy.operations):
            undone = {i for i, operation in operations.items() if operation.undone}
            self.words = [word for word in self.words if word.operation_id not in undone]
            for operation_id in undone & self.renamings.keys():
                renamed, name = self.renamings.pop(operation_id)
                renamed[0] = name

    def teach(self, thing, name):
        update = self.robot.teach(thing, name)
        self.said(update.object_id, name, update)

    def said(self, object_id, name, update):
        if update.operation_id:
            self.words.append(Word(object_id, self.called(name), update.operation_id))

    def called(self, name):
        if [name] not in self.classes:
            self.classes.append([name])
        return self.classes[self.classes.index([name])]

    def rename(self, name, new):
        if operation_id := self.robot.classes.rename(name, new).operation_id:
            renamed = self.called(name)
            self.classes = [one for one in self.classes if one != [new]]
            self.renamings[operation_id], renamed[0] = (renamed, name), new

    def export(self):
        self.exported.append(self.exports / str(next(self.robot.seeds)))
        transfer.export(self.robot.folder, self.exported[-1])

    def forget_all(self):
        corrections.forget(self.robot.recognizer, None, confirmed=True)
        assert self.robot.class_names() == ["things"]
        self.words, self.classes, self.renamings, self.exported = [], [], {}, []

    def last_words(self):
        """The class of each object that was given one, and is not ignored."""
        memory = self.robot.memory
        said = {memory.resolve(word.object_id): word.of[0] for word in self.words}
        return {i: said.get(i) for i, record in memory.objects.items() if not record.ignored}


@pytest.mark.parametrize("seed", [*range(7), 32])
def test_after_any_history_each_object_is_in_the_class_that_it_was_last_given(
    robot, tmp_path, seed
):
    rng = random.Random(seed)
    operator = Operator(robot, rng, tmp_path)
    for _ in range(80):
        operator.act()
        if rng.random() < 0.6:  # Otherwise classes hear of several changes at once.
            taxonomy, expected = robot.classes.taxonomy, operator.last_words()
            given = {i: robot.class_of(i) if taxonomy.members[i].pinned else None for i in expected}
            assert given == expected
    assert inspection.check(robot.folder) == []
