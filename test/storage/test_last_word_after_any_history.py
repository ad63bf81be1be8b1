"""After any history, the operator's last word about each name, identity and class holds."""

import random
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

import pytest

from follower_ros.classes.restructurer import Restructurer
from follower_ros.classes.settings import ClassSettings
from follower_ros.core.identity import derived_id
from follower_ros.errors import Conflict, NotFound
from follower_ros.recognition import corrections, questions
from follower_ros.recognition.changes import changes_after
from follower_ros.recognition.sightings import sighting_of
from follower_ros.recognition.teaching import teach
from follower_ros.recognition.undo import next_to_undo
from follower_ros.storage import inspection, transfer
from follower_ros.storage.class_store import ClassStore
from follower_ros.storage.memory_store import MemoryStore
from support import looks
from support.points import recognizer

NAMES = ["mug", "key", "box", "Ölkanne", "茶碗", "pen"]
CLASSES = ["tools", "dishes", "toys", "food"]


class History:
    """Both nodes on one store, and an operator who notes down what they say."""

    def __init__(self, folder, seed):
        self.folder, self.rng, self.files = folder / "store", random.Random(seed), ExitStack()
        self.names = {}  # name: object
        self.places = {}  # encounter: object
        self.ignored = {}  # object: whether
        self.classes = []  # (operation, object, class), the latest last
        self.called = {}  # name: class, which outlives its name
        self.before = {}  # operation: the notes before it
        self.class_operations = []
        self.erased = set()
        self.exported = None
        self.start()

    def start(self):
        self.store = self.files.enter_context(MemoryStore(self.folder))
        class_store = self.files.enter_context(closing(ClassStore(self.folder)))
        for store in (self.store, class_store):
            store.database.value("PRAGMA synchronous = OFF")
        self.robot = recognizer(
            self.store, method="default", asking="always", max_encounters_per_object=4
        )
        self.memory = self.robot.memory
        self.restructurer = Restructurer(ClassSettings(splits="never"), class_store)
        self.catch_up()

    def catch_up(self):
        """As the restructuring node reads the log."""
        memory, core, at = self.memory, self.restructurer, self.restructurer.taxonomy.position
        log = self.store.id, memory.fingerprint, memory.tally.fresh_start
        if core.restored and log == (at.store_id, at.fingerprint, at.fresh_start):
            core.follow(changes_after(memory, at.change, 10**6))
        else:
            core.restore(changes_after(memory, 0, 10**6), *log)

    def act(self):
        weights = {self.see: 8, self.teach: 5, self.answer: 5, self.undo: 5, self.rename: 2}
        weights |= {self.merge: 2, self.reassign: 2, self.ignore: 1, self.forget: 0.7}
        weights |= {self.assign: 3, self.rename_class: 1, self.undo_class: 1.5}
        weights |= {self.export: 0.7, self.restart: 1.5, self.forget_all: 0.1}
        [action] = self.rng.choices(list(weights), list(weights.values()))
        self.notes = dict(self.names), dict(self.places), dict(self.ignored)
        with suppress(Conflict, NotFound):
            update = (action if self.memory.objects else self.see)()
            if update and update.operation_id:
                self.before[update.operation_id] = self.notes
                for name in [n for n in self.names if f'"{n}"' in dropped(update.message)]:
                    del self.names[name]
        return action.__name__

    def check(self):
        memory = self.memory
        named = {record.name: record.id for record in memory.objects.values() if record.name}
        assert named == {name: memory.resolve(i) for name, i in self.names.items()}
        for encounter_id in self.places.keys() & memory.assignments.keys():
            assert memory.object_of(encounter_id) == memory.resolve(self.places[encounter_id])
        for object_id in self.ignored.keys() & memory.objects.keys():
            assert memory.objects[object_id].ignored == self.ignored[object_id]
        assert self.erased.isdisjoint(memory.assignments)

    def check_classes(self):
        self.catch_up()
        taxonomy, memory = self.restructurer.taxonomy, self.memory
        said = {memory.resolve(object_id): kind for _, object_id, kind in self.classes}
        for object_id in said.keys() & memory.objects.keys():
            if not memory.objects[object_id].ignored:
                found = taxonomy.classes[taxonomy.members[object_id].class_id].name
                assert self.called.get(found) is said[object_id]

    def some_object(self):
        return self.rng.choice(sorted(self.memory.objects))

    def sighting(self):
        thing, seed, noise = self.rng.randrange(6), self.rng.random(), self.rng.choice([0.2, 1.5])
        seen = looks.encounter(thing, seed=seed, frames=1, noise=noise)
        earlier = self.rng.choice(["", "", *list(self.memory.assignments)[-1:]])
        return replace(seen, id=derived_id(seed), continues=earlier)

    def speak_of(self, object_ids):
        """What was said of their encounters, and of ignoring them, gives way to what comes."""
        resolve = self.memory.resolve
        self.places = {e: i for e, i in self.places.items() if resolve(i) not in object_ids}
        self.ignored = {i: v for i, v in self.ignored.items() if resolve(i) not in object_ids}

    def see(self):
        """A thing comes into view, and may leave before its encounter is stored."""
        seen = self.sighting()
        self.robot.observe(replace(seen, final=False))
        self.robot.see("camera", seen.end, [sighting_of(seen, "")])
        if self.rng.random() < 0.8:
            self.robot.observe(seen)

    def teach(self):
        seen, name = self.sighting(), self.rng.choice(NAMES)
        class_name = self.rng.choice(["", *CLASSES])
        update = teach(self.robot, seen, name, class_name)
        self.names[name] = self.places[seen.id] = update.object_id
        self.ignored[update.object_id] = False
        if class_name:
            kind = self.called.setdefault(class_name, object())
            self.classes.append((update.operation_id, update.object_id, kind))
        return update

    def answer(self):
        if not self.memory.questions:
            return self.see()
        question = self.rng.choice(list(self.memory.questions.values()))
        option, subject = self.rng.choice(question.candidates), question.encounter_id
        verdict = self.rng.choice(["same", "same", "none", "none", "not_an_object"])
        self.speak_of(self.memory.objects_of(questions.pictured(question)))
        update = self.robot.answer(questions.Answer(question.id, verdict, (option.object_id,)))
        self.places[subject] = update.object_id
        if verdict == "not_an_object":
            self.ignored[update.object_id] = True
        else:
            together = self.memory.object_of(option.encounter_id) == update.object_id
            assert together == (verdict == "same")
        return update

    def rename(self):
        object_id, name = self.some_object(), self.rng.choice(NAMES)
        former = self.memory.objects[object_id].name
        update = corrections.rename(self.robot, object_id, name)
        self.names.pop(former, None)
        self.names[name] = object_id
        if not former:
            self.ignored[object_id] = False
        return update

    def merge(self):
        one, other = self.some_object(), self.some_object()
        moved = self.memory.members(one)
        if one != other:
            self.speak_of({one, other})
            self.places |= dict.fromkeys(moved, other)
        return corrections.merge(self.robot, one, other)

    def reassign(self):
        moved = self.rng.choice(sorted(self.memory.assignments))
        source, to = self.memory.object_of(moved), self.rng.choice(["", self.some_object()])
        update = corrections.reassign(self.robot, moved, to)
        self.places[moved] = to or update.object_id
        self.ignored.pop(source, None)
        return update

    def ignore(self):
        object_id = self.some_object()
        self.ignored[object_id] = self.rng.random() < 0.6
        return corrections.ignore(self.robot, object_id, self.ignored[object_id])

    def undo(self):
        operation_id, had = next_to_undo(self.memory).id, set(self.memory.assignments)
        corrections.undo(self.robot, "")
        self.names, self.places, self.ignored = map(dict, self.before[operation_id])
        self.classes = [word for word in self.classes if word[0] != operation_id]
        self.erased |= had - self.memory.assignments.keys()

    def forget(self):
        object_id = self.some_object()
        self.names.pop(self.memory.objects[object_id].name, None)
        self.erased.update(self.memory.members(object_id))
        corrections.forget(self.robot, object_id, confirmed=True)

    def forget_all(self):
        corrections.forget(self.robot, None, confirmed=True)
        self.names, self.called, self.exported = {}, {}, None
        self.catch_up()
        assert len(self.restructurer.taxonomy.classes) == 1

    def assign(self):
        self.catch_up()
        object_id, class_name = self.some_object(), self.rng.choice(CLASSES)
        update = self.restructurer.assign(object_id, class_name)
        if update.operation_id:
            kind = self.called.setdefault(class_name, object())
            self.classes.append((update.operation_id, object_id, kind))
            self.class_operations.append((update.operation_id, None))

    def rename_class(self):
        self.catch_up()
        old, new = self.rng.sample([*CLASSES, "junk", "spares"], 2)
        update = self.restructurer.rename(old, new)
        self.called[new] = self.called.pop(old)
        self.class_operations.append((update.operation_id, (old, new)))

    def undo_class(self):
        self.catch_up()
        if self.class_operations:
            operation_id, renamed = self.class_operations.pop()
            self.restructurer.undo(operation_id)
            self.classes = [word for word in self.classes if word[0] != operation_id]
            if renamed and renamed[1] in self.called:
                self.called[renamed[0]] = self.called.pop(renamed[1])

    def export(self):
        self.exported = self.folder.with_name(f"{self.rng.random()}.follower")
        transfer.export(self.folder, self.exported)

    def restart(self):
        self.files.close()
        if self.exported:
            transfer.import_file(self.exported, self.folder)
        self.start()


def dropped(message):
    return message.partition("No object is called")[2]


@pytest.mark.parametrize("seed", range(6))
def test_the_last_word_holds_after_any_history(tmp_path, seed):
    history = History(tmp_path, seed)
    with history.files:
        for step in range(120):
            print(step, history.act())
            history.check()
            if history.rng.random() < 0.6:  # otherwise the classes lag behind
                history.check_classes()
    assert inspection.check(history.folder) == []
