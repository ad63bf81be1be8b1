"""The operator's changes, remembered so that they can be taken back."""

from dataclasses import replace

from follower_ros.core.identity import derived_id, match_id, short
from follower_ros.errors import Conflict, NotFound
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import (
    Alias,
    ObjectRecord,
    Operation,
    Pair,
    Placement,
    Undoable,
)
from follower_ros.recognition.retention import drop_encounter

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


def undo(memory: Memory, operation_id: str) -> Operation:
    """Put back what the operation changed. What the robot has seen since stays in memory."""
    operation = _operation(memory, operation_id)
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
    memory.put(replace(operation, undone=True))
    return operation


def drop_operations_on(memory: Memory, ids: set[str], name: str) -> None:
    """Remove every operation that would keep a trace of what is being forgotten."""
    for operation in list(memory.operations.values()):
        mentioned = {value for row in _rows(operation) for value in vars(row).values()}
        if mentioned & ids or (name and f'"{name}"' in operation.description):
            memory.remove(operation)


def _key(before: Undoable | None, after: Undoable | None) -> tuple[type, str]:
    row = before or after
    assert row is not None
    return type(row), row.id


def _rows(operation: Operation) -> list[Undoable]:
    return [row for edit in operation.edits for row in edit if row is not None]


def _operation(memory: Memory, operation_id: str) -> Operation:
    if operation_id.strip():
        return memory.operations[match_id(operation_id, memory.operations, "recent operation")]
    standing = [row for row in memory.operations.values() if not row.undone]
    if not standing:
        raise NotFound("There is nothing to undo.")
    return max(standing, key=lambda row: row.number)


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
        drop_encounter(memory, after.id)
        return
    object_id = memory.resolve(before.object_id)
    if object_id not in memory.objects:
        memory.put(ObjectRecord(object_id, before.number))
    memory.put(
        replace(before, object_id=object_id, revision=now.revision, stands_for=now.stands_for)
    )


def _restore_pair(memory: Memory, before: Undoable | None, after: Undoable | None) -> None:
    if after is not None and memory.current(after) is not None:
        memory.remove(after)
    if isinstance(before, Pair) and memory.agrees_with(before):
        memory.put(before)
