"""Taking over what another memory knows."""

from dataclasses import replace

from follower_ros.recognition import grouping
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Alias, ObjectRecord
from follower_ros.recognition.validation import check_encounter


def adopt(memory: Memory, other: Memory) -> dict[str, str]:
    """Inside a transaction, add the other's objects, encounters and answers.

    Objects that share a name, an id or an encounter are one. Where the two memories disagree,
    this one stands, so adopting the same again changes nothing. Returns where each of the
    other's objects now is.
    """
    own_latest = {i: memory.last_seen(i) for i in memory.objects}
    homes = {record.id: _home(memory, other, record) for record in other.objects.values()}
    for placement in sorted(other.placements.values(), key=lambda row: row.number):
        if placement.id not in memory.placements:
            check_encounter(memory, other.encounters[placement.id])
            number, home = memory.next_number(), homes[placement.object_id]
            if home not in memory.objects:
                memory.put(ObjectRecord(home, number, ignored=other.objects[home].ignored))
            memory.put(other.encounters[placement.id])
            memory.put(replace(placement, number=number, object_id=home))
    for object_id, home in homes.items():
        _take_names(memory, other.objects[object_id], memory.objects[home])
    for former in [*other.objects, *other.aliases]:
        home = homes.get(other.resolve(former), former)
        if home != former and former not in memory.objects and former not in memory.aliases:
            memory.put(Alias(former, home))
    for pair in other.pairs.values():
        if pair.id not in memory.pairs and memory.agrees_with(pair):
            grouping.add_pair(
                memory, pair.first, pair.second, pair.same, pair.distance, pair.origin
            )
    for object_id, latest in own_latest.items():
        if memory.last_seen(object_id) != latest:  # `find` should tell of this robot's sighting
            memory.put(replace(memory.placements[latest], number=memory.next_number()))
    return homes


def _home(memory: Memory, other: Memory, record: ObjectRecord) -> str:
    known = memory.objects.get(memory.resolve(record.id))
    known = known or (memory.named(record.name) if record.name else None)
    if known:
        return known.id
    shared = [i for i in other.members(record.id) if i in memory.placements]
    if shared:
        return memory.object_of(shared[0])
    if record.id in memory.aliases:  # it was merged into an object that has since been dropped
        memory.remove(memory.aliases[record.id])
    return record.id


def _take_names(memory: Memory, theirs: ObjectRecord, own: ObjectRecord) -> None:
    name = own.name or ("" if memory.named(theirs.name) else theirs.name)
    named = replace(own, name=name, taught_class=own.taught_class or theirs.taught_class)
    if named != own:
        memory.put(named)
