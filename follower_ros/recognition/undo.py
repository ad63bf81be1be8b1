"""The operator's changes, remembered so that they can be taken back."""

from collections.abc import Iterable
from dataclasses import replace

from follower_ros.core.identity import derived_id, match_id, short
from follower_ros.errors import Conflict, NotFound
from follower_ros.recognition import questions
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import (
    Alias,
    ObjectRecord,
    Operation,
    Pair,
    Placement,
    Question,
    Undoable,
)
from follower_ros.recognition.retention import erase_encounter

OPERATIONS_KEPT = 200


def record_operation(memory: Memory, description: str) -> str:
    """Remember what the open transaction has done. Returns its id, or "" if it did nothing."""
    net: dict[tuple[type, str], list[Undoable | None]] = {}
    for before, after in memory.edits:
        if isinstance(before, Undoable | None) and isinstance(after, Undoable | None):
            net.setdefault(_key(before, after), [before, after])[1] = after
    edits = tuple((before, after) for before, after in net.values() if before != after)
    if not edits:
        return ""
    number = memory.next_number()
    operation = Operation(derived_id("operation", number, *net), number, description, edits)
    memory.put(operation)
    if len(memory.operations) > OPERATIONS_KEPT:
        memory.remove(min(memory.operations.values(), key=lambda row: row.number))
    return operation.id


def mark_irreversible(memory: Memory) -> None:
    """The open transaction cannot be undone, so `undo` must not reach past it unasked."""
    memory.put(replace(memory.tally, irreversible=memory.next_number()))


def next_to_undo(memory: Memory) -> Operation:
    """The latest change that stands. Raises NotFound, with the reason, if that cannot be undone."""
    standing = [row for row in memory.operations.values() if not row.undone]
    if not standing:
        raise NotFound("There is nothing to undo.")
    latest = max(standing, key=lambda row: row.number)
    if latest.number < memory.tally.irreversible:
        raise NotFound(
            "The latest change was to forget or import, and cannot be undone. "
            "An earlier change can be undone by its id."
        )
    return latest


def undo(memory: Memory, operation_id: str, now: float) -> Operation:
    """Put back what the operation changed. What the robot has seen since stays in memory."""
    if operation_id.strip():
        operation = memory.operations[match_id(operation_id, memory.operations, "recent operation")]
    else:
        operation = next_to_undo(memory)
    if operation.undone:
        return operation
    _check_free(memory, operation)
    for before, after in operation.edits:
        if isinstance(before or after, ObjectRecord | Alias):
            _restore_object(memory, before, after)
    for before, after in operation.edits:
        if isinstance(after, Placement):
            _restore_placement(memory, before, after)
    for before, after in operation.edits:
        if isinstance(before or after, Pair):
            _restore_pair(memory, before, after)
    # A later answer may have relied on the grouping, and be too old to be undone itself.
    for placement in (row for row in _rows(operation) if isinstance(row, Placement)):
        for pair in memory.pairs_of(placement.id):
            if not memory.agrees_with(pair):
                memory.remove(pair)
    for row in [row for edit in memory.edits for row in edit] + _rows(operation):
        object_id = row.object_id if isinstance(row, Placement) else row.id if row else ""
        if object_id in memory.objects and not memory.size(object_id):
            memory.remove(memory.objects[object_id])
    for before, after in operation.edits:
        if isinstance(before, Question) and after is None:
            questions.reopen(memory, before, now)
    memory.put(replace(operation, undone=True))
    return operation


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


def _touched(operation: Operation) -> set[str]:
    """The objects and encounters that an operation changed or relied on."""
    ids = set()
    for row in _rows(operation):
        if isinstance(row, Pair):
            ids |= {row.first, row.second} if row.same else {row.id}
        else:
            ids |= {row.id, row.object_id} if isinstance(row, Placement) else {row.id}
    return ids


def _check_free(memory: Memory, operation: Operation) -> None:
    touched = _touched(operation)
    for later in sorted(memory.operations.values(), key=lambda row: -row.number):
        if later.number > operation.number and not later.undone and touched & _touched(later):
            raise Conflict(
                f"A later change builds on it. Undo {short(later.id)} first: {later.description}"
            )
    for before, _ in operation.edits:
        holder = memory.named(before.name) if isinstance(before, ObjectRecord) else None
        if holder and holder.id not in touched:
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


def _restore_placement(memory: Memory, before: Undoable | None, after: Placement) -> None:
    now = memory.placements.get(after.id)
    if now is None:
        return
    if not isinstance(before, Placement):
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
