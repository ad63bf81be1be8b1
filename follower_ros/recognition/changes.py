"""The numbered log of changed objects, which classes follow."""

import heapq
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from follower_ros.classes.summary import ObjectSummary
from follower_ros.core.encounter import CLASS, SHAPE, Blocks
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Alias, ObjectRecord

_PICTURED, _CLEAR_ENOUGH = 3, 0.5


def changes_after(memory: Memory, number: int, limit: int) -> list[tuple[int, ObjectSummary]]:
    """Objects changed since that number, each once and as it is now, by rising number."""
    entries = ((entry.number, entry.id) for entry in memory.log.values() if entry.number > number)
    return [(n, summary(memory, object_id)) for n, object_id in heapq.nsmallest(limit, entries)]


def summary(memory: Memory, object_id: str) -> ObjectSummary:
    record = memory.objects.get(object_id)
    if record is None and (former := _revivable(memory, object_id)):
        return ObjectSummary(
            object_id,
            None,
            taught_class=former.taught_class,
            number=former.number,
            lesson_number=former.lesson_number,
            revivable=True,
        )
    if record is None:
        alias = memory.aliases.get(object_id, Alias(object_id, ""))
        return ObjectSummary(
            object_id,
            None,
            taught_class=alias.taught_class,
            merged_into=alias.target,
            lesson_number=alias.lesson_number,
            undone=not alias.target and _was_undone(memory, object_id),
        )
    members = memory.members(object_id)
    blocks = [memory.encounters.blocks(i) for i in members]
    (vector, scatter), (shape, shape_scatter) = _pooled(blocks, CLASS), _pooled(blocks, SHAPE)
    return ObjectSummary(
        object_id,
        None if record.ignored else vector,
        record.name,
        record.taught_class,
        len(members),
        memory.shown(object_id),
        record.number,
        lesson_number=record.lesson_number,
        scatter=scatter,
        shape=None if record.ignored else shape,
        shape_scatter=shape_scatter,
        pictured=pictured(memory, object_id),
    )


def pictured(memory: Memory, object_id: str) -> tuple[str, ...]:
    """A picture that is far less clear than the best would only mislead."""
    first = [memory.assignments[i] for i in memory.clearest(object_id)[:_PICTURED]]
    enough = _CLEAR_ENOUGH * max(one.clarity for one in first)
    return tuple(one.id for one in first if one.taught or one.clarity >= enough)


def _pooled(blocks: Sequence[Blocks], name: str) -> tuple[NDArray[np.float32] | None, float]:
    """The mean of that block, if the embedder makes it, and its summed variance."""
    if name not in blocks[0]:
        return None, 0.0
    rows = np.array([own[name] for own in blocks], np.float32)
    return rows.mean(axis=0), float(rows.var(axis=0, ddof=1).sum()) if len(rows) > 1 else 0.0


def _revivable(memory: Memory, object_id: str) -> ObjectRecord | None:
    """The object as undoing the correction that emptied it would bring it back."""
    if object_id in memory.aliases:
        return None
    # If an operation did it, that is the last one before the log's entry.
    left_at = memory.log[object_id].number
    before = (row for row in memory.operations.values() if row.number < left_at)
    operation = max(before, key=lambda row: row.number, default=None)
    edits = operation.edits if operation and not operation.undone else ()
    removed = (old for old, new in edits if isinstance(old, ObjectRecord) and not new)
    return next((record for record in removed if record.id == object_id), None)


def _was_undone(memory: Memory, object_id: str) -> bool:
    """Forgetting an object removes the operations on it."""
    edits = (edit for row in memory.operations.values() if row.undone for edit in row.edits)
    return any(
        not old and isinstance(new, ObjectRecord) and new.id == object_id for old, new in edits
    )
