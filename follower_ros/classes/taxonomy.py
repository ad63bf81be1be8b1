"""The class tree and every other table of classes, in memory. The paper's K is the leaves."""

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from follower_ros.classes.records import (
    ClassRecord,
    Examples,
    FormerName,
    History,
    LogPosition,
    Member,
    Operation,
    Row,
    SplitRecord,
    TunedHead,
)
from follower_ros.core.identity import MAX_NAME_LENGTH, derived_id, match_id, name_key, short
from follower_ros.core.transactions import Journal, Tables
from follower_ros.errors import Conflict, InvalidInput

ROOT_NAME = "things"
MAX_CLASSES = 2000


class Taxonomy(Tables[Row]):
    """There may be several classes at the top. Their parent is the empty id.

    Every method that changes something is called inside a transaction.
    """

    def __init__(self, journal: Journal[Row] | None = None) -> None:
        self.classes: dict[str, ClassRecord] = {}
        self.former_names: dict[str, FormerName] = {}
        self.members: dict[str, Member] = {}
        self.histories: dict[str, History] = {}
        self.splits: dict[str, SplitRecord] = {}
        self.examples: dict[str, Examples] = {}
        self._heads: dict[str, TunedHead] = {}
        self.operations: dict[str, Operation] = {}
        self._positions: dict[str, LogPosition] = {}
        self.leaves: set[str] = set()
        self.log_counter = 0
        """Recognition's, as last heard. It orders the operations here among those there."""
        self.on_member: Callable[[str], None] = lambda _: None
        """Hears of each object whose row changed, also when a transaction is taken back."""
        self._named: dict[str, str] = {}
        self._children: Counter[str] = Counter()
        tables: dict[type, dict[str, Any]] = {
            ClassRecord: self.classes,
            FormerName: self.former_names,
            Member: self.members,
            History: self.histories,
            SplitRecord: self.splits,
            Examples: self.examples,
            TunedHead: self._heads,
            Operation: self.operations,
            LogPosition: self._positions,
        }
        super().__init__(tables, journal)

    @property
    def position(self) -> LogPosition:
        return self._positions.get(LogPosition.id, LogPosition())

    @property
    def tuned_head(self) -> TunedHead:
        return self._heads.get(TunedHead.id, TunedHead())

    def put(self, row: Row) -> None:
        if self.current(row) != row:
            super().put(row)

    def ordered(self) -> list[ClassRecord]:
        """Every class, each followed by all that is below it."""
        return sorted(self.classes.values(), key=lambda c: [a.number for a in self.path(c.id)])

    def path(self, class_id: str) -> list[ClassRecord]:
        """From the top of the tree down to the class."""
        path = []
        while record := self.classes.get(class_id):
            path.append(record)
            class_id = record.parent_id
        return path[::-1]

    def is_within(self, class_id: str, ancestor: str) -> bool:
        return not ancestor or any(record.id == ancestor for record in self.path(class_id))

    def named(self, name: str) -> ClassRecord | None:
        return self.classes.get(self._named.get(name_key(name), ""))

    def former_name(self, name: str) -> FormerName | None:
        return self.former_names.get(_hashed(name))

    def once_named(self, name: str) -> ClassRecord | None:
        """The class that had this name before it was renamed."""
        former = self.former_name(name)
        return self.classes.get(former.class_id) if former else None

    def find(self, text: str) -> ClassRecord:
        """The class that a person means by a name or an id."""
        return self.named(text) or self.classes[match_id(text, self.classes, "class")]

    def find_leaf(self, text: str) -> ClassRecord:
        record = self.find(text)
        if record.id not in self.leaves:
            raise Conflict(f'Class "{record.name}" is split already; name one of its parts.')
        return record

    def has_room(self, classes: int) -> bool:
        return len(self.classes) + classes <= MAX_CLASSES

    def free_name(self, wanted: str, taken: Collection[str] = ()) -> str:
        """`wanted`, shortened and numbered as far as is needed to make it a name not in use."""
        used = self._named.keys() | map(name_key, taken)
        return next(name for name in _numbered(wanted) if name_key(name) not in used)

    def name_variants(self, wanted: str) -> list[ClassRecord]:
        """The classes that hold the names which `free_name` would pass over."""
        return list(filter(None, itertools.takewhile(bool, map(self.named, _numbered(wanted)))))

    def add(self, name: str, parent_id: str = "", class_id: str = "", **marks: bool) -> ClassRecord:
        """A new class. The caller has seen that the name is free."""
        if not self.has_room(1):
            raise InvalidInput(f"There can be no more than {MAX_CLASSES} classes.")
        number = self.next_number()
        class_id = class_id or derived_id("class", name, number)
        self.put(ClassRecord(class_id, name, parent_id, number, **marks))
        return self.classes[class_id]

    def merge_tree(
        self,
        classes: Sequence[tuple[str, str]],
        known: Callable[[str], ClassRecord | None],
        is_wanted: Callable[[str], bool],
    ) -> dict[str, str]:
        """Add a file's classes, each with its parent's name, parents first. Returns their ids.

        One that is `known` stays where it is. One that is not wanted is left out, unless a new
        class is below it.
        """
        ids, parents = {"": ""}, {"": ""}
        for name, parent in classes:
            if name in parents or parent not in parents:
                raise InvalidInput(f'Class "{name}" is repeated, or comes before its parent.')
            parents[name] = parent
            if record := known(name):
                ids[name] = record.id
            elif is_wanted(name):
                missing = [name]
                while parents[missing[-1]] not in ids:
                    missing.append(parents[missing[-1]])
                for new in reversed(missing):
                    ids[new] = (self.named(new) or self.add(new, ids[parents[new]])).id
        return ids

    def rename(self, record: ClassRecord, name: str, made_up: bool = False) -> None:
        holder = self.named(name)
        if holder and holder.id != record.id:
            raise Conflict(f'Another class is called "{holder.name}".')
        self.put(FormerName(_hashed(record.name), record.id, record.planted))
        self.put(replace(record, name=name, made_up=made_up, from_lesson=False))

    def remove_leaf(self, record: ClassRecord) -> None:
        """Remove a leaf, and hand its objects to its parent. Their labels are left as they are."""
        for member in [m for m in self.members.values() if record.id in (m.class_id, m.pinned)]:
            class_id = record.parent_id if member.class_id == record.id else member.class_id
            pinned = record.parent_id if member.pinned == record.id else member.pinned
            self.put(replace(member, class_id=class_id, pinned=pinned))
        if history := self.histories.get(record.id):
            self.remove(history)
        if examples := self.examples.get(record.id):
            self.remove(examples)
        for split in [split for split in self.splits.values() if split.class_id == record.id]:
            self.remove(split)
        self.put(FormerName(_hashed(record.name), record.id, record.planted))
        self.remove(record)

    def labelled_with(self, class_ids: Collection[str]) -> list[Member]:
        members = self.members.values()
        return [m for m in members if any(label.class_id in class_ids for label in m.labels)]

    def erase(self, object_ids: Iterable[str]) -> None:
        """Leave nothing of these objects. A change to one stays, so that undo does not skip it."""
        gone = {i for i in object_ids if i in self.members}
        if not gone:
            return
        for object_id in gone:
            self.remove(self.members[object_id])
        for split in list(self.splits.values()):
            kept = ([i for i in part.object_ids if i not in gone] for part in split.parts)
            pairs = zip(split.parts, kept, strict=True)
            self.put(replace(split, parts=tuple(p._replace(object_ids=(*k,)) for p, k in pairs)))
        for operation in list(self.operations.values()):
            text = operation.description
            for object_id in gone.intersection(after.id for _, after in operation.members):
                text = text.replace(f"object {short(object_id)}", "an object, now gone,")
            members = tuple(edit for edit in operation.members if edit[1].id not in gone)
            self.put(replace(operation, description=text, members=members))

    def is_stale(self, store_id: str, fresh_start: int) -> bool:
        """Whether recognition has forgotten everything since these rows were made."""
        return store_id == self.position.store_id and fresh_start > self.position.fresh_start

    def start_afresh(self, store_id: str, fresh_start: int) -> None:
        """Erase everything if it is stale, and note that it is not."""
        position = self.position
        if self.is_stale(store_id, fresh_start):
            for table in self._tables.values():
                for row in list(table.values()):
                    self.remove(row)
            position = LogPosition(store_id=store_id)
        self.put(replace(position, store_id=position.store_id or store_id, fresh_start=fresh_start))

    def _on_edit(self, before: Row | None, after: Row | None) -> None:
        row = after or before
        if isinstance(row, Member):
            self.on_member(row.id)
        elif isinstance(row, ClassRecord):
            if isinstance(before, ClassRecord):
                self._named.pop(name_key(before.name), None)
                self._children[before.parent_id] -= 1
            if isinstance(after, ClassRecord):
                self._named[name_key(after.name)] = after.id
                self._children[after.parent_id] += 1
            for class_id in (row.id, row.parent_id):
                if class_id in self.classes and not self._children[class_id]:
                    self.leaves.add(class_id)
                else:
                    self.leaves.discard(class_id)


def _numbered(name: str) -> Iterator[str]:
    endings = itertools.chain([""], (f" ({count})" for count in itertools.count(2)))
    return (name[: MAX_NAME_LENGTH - len(end)].rstrip() + end for end in endings)


def _hashed(name: str) -> str:
    return derived_id("class name", name_key(name))
