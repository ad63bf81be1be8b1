"""The operator's changes, remembered so that they can be taken back."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from follower_ros.core.identity import derived_id, short
from follower_ros.core.undo import net_edits, push, select, undoable
from follower_ros.errors import Conflict, NotFound
from follower_ros.recognition import questions
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import (
    Alias,
    Assignment,
    ObjectRecord,
    Operation,
    Pair,
    Question,
    Undoable,
)
from follower_ros.recognition.retention import erase_encounter

_Edit = tuple[Undoable | None, Undoable | None]


class Meanwhile(NamedTuple):
    """What the robot has done since an operation, which may rest on it."""

    number: int
    """The operation's."""
    objects: set[str]
    """Those whose encounters it changed, or that it began or ceased to ignore."""
    owners: dict[str, str]
    """The object of each of their encounters before it, stored or not."""
    encounters: set[str]
    """Stored ones that have since joined those objects, or left them."""
    merged: set[str]
    """Those of the objects that have since been merged into others."""


def record_operation(
    memory: Memory, description: str, unstored_of: Callable[[set[str]], Mapping[str, str]]
) -> str:
    """Remember what the open transaction has done. Returns its id, or "" if it did nothing.

    The other rows of the objects that it regrouped are kept too, as edits that change nothing.
    By them an undo tells what was there before from what came later.
    """
    edits = tuple(net_edits(memory, Undoable))
    if not edits:
        return ""
    objects, changed = _regrouped(edits), dict.fromkeys(_key(*edit) for edit in edits)
    context: list[Undoable] = [Assignment(i, 0, own) for i, own in unstored_of(objects).items()]
    for object_id in sorted(objects & memory.objects.keys()):
        context.append(memory.objects[object_id])
        context += (memory.assignments[i] for i in memory.members(object_id))
    edits += tuple((row, row) for row in context if _key(row, row) not in changed)
    number = memory.next_number()
    operation = Operation(derived_id("operation", number, *changed), number, description, edits)
    push(memory, memory.operations, operation)
    return operation.id


def mark_irreversible(memory: Memory) -> None:
    """The open transaction cannot be undone, so `undo` must not reach past it unasked."""
    memory.put(replace(memory.tally, irreversible=memory.next_number()))


def next_to_undo(memory: Memory) -> Operation:
    """The latest change not yet undone. Raises NotFound, with the reason, if there is none."""
    latest = next(iter(undoable(memory.operations)), None)
    if latest is None:
        raise NotFound("There is nothing to undo.")
    if latest.number < memory.tally.irreversible:
        raise NotFound(
            "The latest change was to forget or import, and cannot be undone. "
            "An earlier change can be undone by its id."
        )
    return latest


def find_operation(memory: Memory, operation_id: str) -> Operation:
    """The one with that id or short id, or with no id the next to undo."""
    return select(memory.operations, operation_id, "recent operation", lambda: next_to_undo(memory))


def undo(memory: Memory, operation: Operation, now: float) -> Meanwhile:
    """Put back what the operation changed. Returns what the caller must judge anew."""
    _check_no_conflict(memory, operation)
    meanwhile = _meanwhile(memory, operation)
    for before, after in operation.edits:
        if isinstance(before, ObjectRecord) and before.id in meanwhile.merged:
            memory.remove(memory.aliases[before.id])
            memory.put(before)
        elif isinstance(before or after, ObjectRecord | Alias) and before != after:
            _restore_object(memory, before, after)
    # A lesson is erased last, since it takes its object along if that is empty.
    for before, after in sorted(operation.edits, key=lambda edit: edit[0] is None):
        if isinstance(after, Assignment) and (before != after or _was_reassigned(memory, after)):
            _restore_assignment(memory, before, after)
    for before, after in operation.edits:
        if isinstance(before or after, Pair):
            _restore_pair(memory, before, after)
    # A later answer may have relied on the grouping, and be too old to be undone itself.
    for assignment in (row for row in _rows(operation) if isinstance(row, Assignment)):
        for pair in memory.pairs_of(assignment.id):
            if not memory.agrees_with(pair):
                memory.remove(pair)
    for row in [row for edit in memory.edits for row in edit] + _rows(operation):
        object_id = row.object_id if isinstance(row, Assignment) else row.id if row else ""
        if object_id in memory.objects and not memory.size(object_id):
            memory.remove(memory.objects[object_id])
    for before, after in operation.edits:
        if isinstance(before, Question) and after is None:
            questions.reopen(memory, before, now)
    memory.put(replace(operation, undone=True))
    return meanwhile


def drop_operations_on(memory: Memory, ids: set[str], name: str) -> None:
    """Remove every operation that would keep a trace of what is being forgotten."""
    operations = list(memory.operations.values())
    records = (row for o in operations for row in _rows(o) if isinstance(row, ObjectRecord))
    names = {name, *(record.name for record in records if record.id in ids)} - {""}
    words = [
        *(f'"{name}"' for name in names),
        *(f"object {short(i)}" for i in ids & memory.log.keys()),
    ]
    for operation in operations:
        mentions = not ids.isdisjoint(_mentioned(operation))
        if mentions or any(word in operation.description for word in words):
            memory.remove(operation)


def _mentioned(operation: Operation) -> Iterable[object]:
    for row in _rows(operation):
        yield from vars(row).values()
        for candidate in row.candidates if isinstance(row, Question) else ():
            yield from candidate


def _key(before: Undoable | None, after: Undoable | None) -> tuple[type, str]:
    row = before or after
    assert row is not None
    return type(row), row.id


def _rows(operation: Operation) -> list[Undoable]:
    return [row for edit in operation.edits for row in edit if row is not None]


def _regrouped(edits: Iterable[_Edit]) -> set[str]:
    """The objects that gained or lost an encounter, or began or ceased to be ignored."""
    ids = set()
    for before, after in edits:
        if isinstance(after, Assignment):
            source = before.object_id if isinstance(before, Assignment) else ""
            ids |= {source, after.object_id} if source != after.object_id else set()
        elif isinstance(before, ObjectRecord) and isinstance(after, ObjectRecord):
            ids |= {after.id} if before.ignored != after.ignored else set()
    return ids - {""}


def _meanwhile(memory: Memory, operation: Operation) -> Meanwhile:
    edits, objects = operation.edits, _regrouped(operation.edits)
    owners = {row.id: row.object_id for row, _ in edits if isinstance(row, Assignment)}
    left_in = {row.id: row.object_id for _, row in edits if isinstance(row, Assignment)}
    reassigned = {
        i
        for i in left_in.keys() & memory.assignments.keys()
        if left_in[i] in objects and memory.object_of(i) != memory.resolve(left_in[i])
    }
    # Operations of earlier releases list only the rows that they changed.
    listed = {row.id for row, after in edits if isinstance(row, ObjectRecord) and after} & objects
    arrivals = {
        i
        for holder in memory.objects_of(reassigned).union(map(memory.resolve, objects))
        for i in memory.members(holder)
        if i not in left_in
        and (holder in listed or memory.assignments[i].number > operation.number)
    }
    # The robot merges no object away that has a name, so that was the operator's doing.
    named = {row.id for _, row in edits if isinstance(row, ObjectRecord) and row.name}
    merged = (listed - named) & memory.aliases.keys()
    return Meanwhile(operation.number, objects, owners, reassigned | arrivals, merged)


def _was_reassigned(memory: Memory, then: Assignment) -> bool:
    """Whether it is in another object now, by no decision of the operator's."""
    now = memory.assignments.get(then.id)
    return bool(now and now.object_id != then.object_id and now.decided_by == then.decided_by)


def _touched(operation: Operation) -> set[str]:
    """The objects and encounters that an operation changed or relied on."""
    ids = set()
    changes = (edit for edit in operation.edits if edit[0] != edit[1])
    for row in (row for edit in changes for row in edit if row):
        if isinstance(row, Pair):
            ids |= {row.first, row.second} if row.same else {row.id}
        else:
            ids |= {row.id, row.object_id} if isinstance(row, Assignment) else {row.id}
    return ids


def _check_no_conflict(memory: Memory, operation: Operation) -> None:
    touched = _touched(operation)
    encounters = [row.id for row in _rows(operation) if isinstance(row, Assignment)]
    affected = touched.union(encounters, memory.objects_of(encounters))
    for later in undoable(memory.operations, operation.number):
        if affected & _touched(later):
            raise Conflict(
                f"A later change builds on it. Undo {short(later.id)} first: {later.description}"
            )
    for before, after in operation.edits:
        holder = memory.named(before.name) if isinstance(before, ObjectRecord) else None
        if holder and before != after and holder.id not in touched:
            raise Conflict(f'The name "{holder.name}" is in use again. Rename that object first.')


def _restore_object(memory: Memory, before: Undoable | None, after: Undoable | None) -> None:
    if after is not None and memory.current(after) is None:
        return  # the system has since merged or dropped it
    if before is not None:
        memory.put(before)
    elif isinstance(after, ObjectRecord):
        memory.put(ObjectRecord(after.id, after.number))  # it may hold later encounters
    elif after is not None:
        memory.remove(after)


def _restore_assignment(memory: Memory, before: Undoable | None, after: Assignment) -> None:
    now = memory.assignments.get(after.id)
    if now is None:
        return
    if not isinstance(before, Assignment):
        erase_encounter(memory, after.id)
        return
    object_id = memory.resolve(before.object_id)
    if object_id not in memory.objects:
        memory.put(ObjectRecord(object_id, before.number))
    kept = replace(before, revision=now.revision, stands_for=now.stands_for, seen_at=now.seen_at)
    memory.put(replace(kept, object_id=object_id))


def _restore_pair(memory: Memory, before: Undoable | None, after: Undoable | None) -> None:
    if after is not None and memory.current(after) is not None:
        memory.remove(after)
    if isinstance(before, Pair) and memory.agrees_with(before):
        memory.put(before)
