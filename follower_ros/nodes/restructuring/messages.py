"""Classes, splits and entries of recognition's log, to and from messages."""

import numpy as np
from builtin_interfaces.msg import Time

from follower_ros import msg
from follower_ros.classes.records import PROPOSED, Part, SplitRecord, Variability
from follower_ros.classes.restructurer import Restructurer
from follower_ros.classes.summary import ObjectSummary
from follower_ros.core.encounter import CLASS, SECOND, SHAPE
from follower_ros.nodes.convert import to_time

_PICTURES = 6


def from_change(change: msg.Change) -> tuple[int, ObjectSummary]:
    return change.number, ObjectSummary(
        change.object_id,
        np.array(change.vector, np.float32) if len(change.vector) else None,
        change.name,
        change.taught_class,
        change.encounters,
        change.shown_encounter_id,
        change.object_number,
        change.merged_into,
        change.scatter,
        change.lesson_number,
        change.undone,
        np.array(change.shape, np.float32) if len(change.shape) else None,
        change.shape_scatter,
        revivable=bool(change.object_number and not change.encounters),
    )


def from_example(example: msg.Encounter) -> ObjectSummary:
    blocks = {block.name: np.array(block.values, np.float32) for block in example.blocks}
    return ObjectSummary("", blocks.get(CLASS), shape=blocks.get(SHAPE))


def to_classes(core: Restructurer) -> list[msg.ClassInfo]:
    members: dict[str, list[str]] = {}
    if core.restored:
        members = {i: core.classifier.members(i) for i in core.classifier.statistics}
    else:
        for member in core.taxonomy.members.values():
            members.setdefault(member.class_id, []).append(member.id)
    leaves = core.taxonomy.leaves
    return [
        msg.ClassInfo(
            id=record.id,
            name=record.name,
            parent_id=record.parent_id,
            leaf=record.id in leaves,
            object_ids=members.get(record.id, []),
        )
        for record in core.taxonomy.ordered()
    ]


def to_variability(core: Restructurer, class_id: str, point: Variability) -> msg.Variability:
    return msg.Variability(
        **point._asdict() | {"stamp": _time(point.stamp)},
        class_id=class_id,
        class_name=core.taxonomy.classes[class_id].name,
    )


def to_children(core: Restructurer, split: SplitRecord) -> list[msg.ClassInfo]:
    classes = core.taxonomy.classes
    return [
        msg.ClassInfo(
            id=part.id,
            name=part.name,
            parent_id=classes[part.id].parent_id if part.id in classes else split.class_id,
            leaf=True,
            object_ids=list(part.object_ids),
        )
        for part in _parts(core, split)
    ]


def to_event(core: Restructurer, split: SplitRecord, now: Time) -> msg.SplitEvent:
    return msg.SplitEvent(
        stamp=now,
        id=split.id,
        kind=split.state,
        reason=split.reason,
        variability=to_variability(core, split.class_id, split.variability),
        children=to_children(core, split),
        pictures=[_option(core, part, _PICTURES) for part in _parts(core, split)],
    )


def to_question(core: Restructurer, split: SplitRecord) -> msg.Question:
    name = core.taxonomy.classes[split.class_id].name
    parts = core.splits.parts_now(split)
    others = " The last is what fits no group." * (len(parts) > len(split.parts))
    return msg.Question(
        id=split.id,
        kind=msg.Question.SPLIT,
        text=f'Should class "{name}" be split into these {len(parts)}? {split.reason}{others}',
        asked=_time(split.variability.stamp),
        expires=_time(split.expires),
        subject_id=split.class_id,
        subject_name=name,
        options=[_option(core, part) for part in parts],
    )


def _parts(core: Restructurer, step: SplitRecord) -> tuple[Part, ...]:
    is_open = step.state == PROPOSED and step in core.splits.open()
    return core.splits.parts_now(step) if is_open and core.restored else step.parts


def _option(core: Restructurer, part: Part, most: int = 0) -> msg.Option:
    """Every object of a part, or an even sample from the most typical to the least."""
    objects = core.classifier.objects
    ids = [i for i in part.object_ids if i in objects]
    if 0 < most < len(ids):
        ids = [ids[round(at)] for at in np.linspace(0, len(ids) - 1, most)]
    shown = [objects[i].shown for i in ids]
    return msg.Option(id=part.id, name=part.name, encounter_ids=shown, object_ids=ids)


def _time(seconds: float) -> Time:
    return to_time(round(seconds * SECOND))
