"""The class tree: its shape and its names. The paper's K is its leaves."""

import itertools
from collections.abc import Collection

from follower_ros.classes.ledger import Ledger
from follower_ros.classes.records import ClassRecord
from follower_ros.core.identity import MAX_NAME_LENGTH, derived_id, match_id, name_key
from follower_ros.errors import Conflict, InvalidInput

ROOT_NAME = "things"
MAX_CLASSES = 2000


class Tree:
    """There may be several classes at the top. Their parent is the empty id."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._classes = ledger.classes

    def ordered(self) -> list[ClassRecord]:
        """Every class, each followed by all that is below it."""
        return sorted(self._classes.values(), key=lambda c: [a.number for a in self.path(c.id)])

    def path(self, class_id: str) -> list[ClassRecord]:
        """From the top of the tree down to the class."""
        path = []
        while record := self._classes.get(class_id):
            path.append(record)
            class_id = record.parent_id
        return path[::-1]

    def is_within(self, class_id: str, ancestor: str) -> bool:
        return not ancestor or any(record.id == ancestor for record in self.path(class_id))

    def leaves(self) -> set[str]:
        return self._classes.keys() - {record.parent_id for record in self._classes.values()}

    def named(self, name: str) -> ClassRecord | None:
        key = name_key(name)
        return next((c for c in self._classes.values() if name_key(c.name) == key), None)

    def find(self, text: str) -> ClassRecord:
        """The class that a person means by a name or an id."""
        return self.named(text) or self._classes[match_id(text, self._classes, "class")]

    def find_leaf(self, text: str) -> ClassRecord:
        record = self.find(text)
        if record.id not in self.leaves():
            raise Conflict(f'Class "{record.name}" is split already; name one of its parts.')
        return record

    def has_room(self, classes: int) -> bool:
        return len(self._classes) + classes <= MAX_CLASSES

    def add(self, name: str, parent_id: str = "", class_id: str = "") -> ClassRecord:
        """A new class. The caller has seen that the name is free."""
        if not self.has_room(1):
            raise InvalidInput(f"There can be no more than {MAX_CLASSES} classes.")
        number = self._ledger.next_number()
        record = ClassRecord(class_id or derived_id("class", name, number), name, parent_id, number)
        self._ledger.put(record)
        return record

    def free_name(self, wanted: str, taken: Collection[str] = ()) -> str:
        """`wanted`, shortened and numbered as far as is needed to make it a name not in use."""
        used = {name_key(name) for name in (*taken, *(c.name for c in self._classes.values()))}
        endings = itertools.chain([""], (f" ({count})" for count in itertools.count(2)))
        names = (wanted[: MAX_NAME_LENGTH - len(end)].rstrip() + end for end in endings)
        return next(name for name in names if name_key(name) not in used)
