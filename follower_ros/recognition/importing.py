"""Importing what another memory knows."""

from dataclasses import replace
from typing import NamedTuple

from follower_ros.recognition import grouping
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Alias, Assignment, ObjectRecord, name_tombstone
from follower_ros.recognition.validation import check_encounter
from follower_ros.recognition.write_buffer import owner_of


class Merged(NamedTuple):
    homes: dict[str, str]
    """Where each of the other's objects now is."""
    left_out: int
    """How many of them this memory once had, and has since forgotten, undone or dropped."""


def merge_in(memory: Memory, other: Memory, restore: bool = False) -> Merged:
    """Inside a transaction, add the other's objects, encounters and answers.

    Objects that share a name, an id or an encounter are one. Where the two memories disagree,
    this one stands, so importing the same again changes nothing. What was taken back or forgotten
    here stays away, unless it is to be restored. The other's sightings are not this robot's.
    """
    barred = set() if restore else {*memory.tombstones, *memory.departed()}
    homes: dict[str, str] = {}
    arriving: list[Assignment] = []
    for record in other.objects.values():
        members = [other.assignments[i] for i in other.members(record.id)]
        new = [row for row in members if row.id not in memory.assignments and row.id not in barred]
        if record.id in barred or not (home := _home(memory, other, record, bool(new))):
            continue
        homes[record.id] = home
        known = home in memory.objects and home == memory.resolve(record.id)
        if known or len(new) < len(members):
            new = _not_yet_counted(memory, other, home, new)
        arriving += new
    for assignment in sorted(arriving, key=lambda row: row.number):
        check_encounter(memory, other.encounters[assignment.id])
        number, home = memory.next_number(), homes[assignment.object_id]
        if home not in memory.objects:
            memory.put(replace(other.objects[home], number=number, name="", lesson_number=0))
        memory.put(other.encounters[assignment.id])
        memory.put(replace(assignment, number=number, object_id=home, seen_at=None))
    for object_id, home in homes.items():
        if barred.isdisjoint(name_tombstone(i).id for i in (object_id, home)):
            _take_name(memory, other.objects[object_id], memory.objects[home])
    for object_id, home in homes.items():
        for former in {object_id, *other.former_ids(object_id)} - barred:
            if former != home and former not in memory.objects and former not in memory.aliases:
                memory.put(Alias(former, home))
    for pair in other.pairs.values():
        if pair.id not in memory.pairs and pair.id not in barred and memory.agrees_with(pair):
            grouping.add_pair(
                memory, pair.first, pair.second, pair.same, pair.distance, pair.origin
            )
    return Merged(homes, len(other.objects) - len(homes))


def bring_places(memory: Memory, other: Memory, homes: dict[str, str]) -> None:
    """Add the other's places in the map. Of two places of one encounter, the later stands."""
    for record in other.places.values():
        home = homes.get(owner_of(other, record.id, record.object_id))
        known = memory.places.get(record.id)
        is_news = record.id not in memory.tombstones and not (known and known.time >= record.time)
        if home and record.place.in_map and is_news:
            memory.put(replace(record, object_id=known.object_id if known else home))


def _home(memory: Memory, other: Memory, record: ObjectRecord, brings_any: bool) -> str:
    known = memory.objects.get(memory.resolve(record.id))
    known = known or (memory.named(record.name) if record.name else None)
    if known:
        return known.id
    shared = [i for i in other.members(record.id) if i in memory.assignments]
    if shared:
        return memory.object_of(shared[0])
    if not brings_any:
        return ""
    if record.id in memory.aliases:  # it was merged into an object that has since been dropped
        memory.remove(memory.aliases[record.id])
    return record.id


def _not_yet_counted(
    memory: Memory, other: Memory, home: str, new: list[Assignment]
) -> list[Assignment]:
    """Of an object with a common past, either memory may have pruned what the other still has."""
    if any(memory.assignments[i].stands_for > 1 for i in memory.members(home)):
        new = [row for row in new if row.taught or other.pairs_of(row.id)]
    return [replace(row, stands_for=1) for row in new]


def _take_name(memory: Memory, theirs: ObjectRecord, own: ObjectRecord) -> None:
    if theirs.name and not own.name and not memory.named(theirs.name):
        memory.put(replace(own, name=theirs.name))
