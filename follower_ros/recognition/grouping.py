"""The steps by which encounters change object. All run inside a transaction of memory."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from follower_ros.core.identity import derived_id
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Merge, Move
from follower_ros.recognition.records import OPERATOR, SYSTEM, Alias, Assignment, ObjectRecord, Pair


def new_object(memory: Memory, encounter_id: str, number: int) -> str:
    """An object for the encounter with that id and number, which the caller then places in it."""
    record = ObjectRecord(derived_id("object", encounter_id, memory.next_number()), number)
    memory.put(record)
    return record.id


def move(memory: Memory, encounter_ids: Sequence[str], target: str | None) -> str:
    """Move encounters of one object to another, or to a new one. Returns where they now are."""
    source = memory.object_of(encounter_ids[0])
    if source == target:
        return source
    if len(encounter_ids) == memory.size(source):
        return source if target is None else merge(memory, source, target)
    if target is None:
        first = min((memory.assignments[i] for i in encounter_ids), key=lambda row: row.number)
        target = new_object(memory, first.id, first.number)
    for encounter_id in encounter_ids:
        memory.put(replace(memory.assignments[encounter_id], object_id=target))
    return target


def detach(memory: Memory, encounter_id: str, target: str | None) -> str:
    """Move one encounter to another object or a new one, without its object's name or state.

    An object that is left with no encounter is gone, and so is its name.
    """
    assignment = memory.assignments[encounter_id]
    source = memory.objects[assignment.object_id]
    memory.put(replace(assignment, taught=False))
    if memory.size(source.id) > 1:
        return move(memory, [encounter_id], target)
    if not source.name:
        memory.put(replace(source, ignored=False))
        return move(memory, [encounter_id], target)
    target = target or new_object(memory, encounter_id, assignment.number)
    memory.put(replace(assignment, taught=False, object_id=target))
    memory.remove(source)
    return target


def merge(memory: Memory, source: str, target: str) -> str:
    """Give one object's encounters to another, with its name if the other has none."""
    going, staying = memory.objects[source], memory.objects[target]
    for encounter_id in memory.members(source):
        memory.put(replace(memory.assignments[encounter_id], object_id=target))
    memory.remove(going)
    memory.put(Alias(source, target, going.taught_class, going.lesson_number))
    # A name outweighs being ignored, unless it is the named object that was ignored.
    named = [record for record in (staying, going) if record.name]
    ignored = all(r.ignored for r in named) if named else staying.ignored or going.ignored
    joined = replace(staying, name=staying.name or going.name, ignored=ignored)
    if joined != staying:
        memory.put(joined)
    return target


def isolate_chains(memory: Memory, encounter_ids: Iterable[str]) -> dict[str, list[str]]:
    """Give each track's encounters a new object, so that it can be judged by itself.

    Returns each such object's encounters. The caller sees to any object that this leaves empty.
    """
    chains: dict[tuple[str, str], list[Assignment]] = {}
    for row in sorted((memory.assignments[i] for i in encounter_ids), key=lambda row: row.number):
        chains.setdefault((row.object_id, chain_key(row)), []).append(row)
    isolated = {}
    for chain in chains.values():
        own = new_object(memory, chain[0].id, chain[0].number)
        isolated[own] = [row.id for row in chain]
        for row in chain:
            memory.put(replace(row, object_id=own))
    return isolated


def dissolve(memory: Memory, isolated: str, target: str) -> None:
    """Give away the encounters of an object that the open transaction made. It leaves no alias."""
    for encounter_id in memory.members(isolated):
        memory.put(replace(memory.assignments[encounter_id], object_id=target))
    memory.remove(memory.objects[isolated])


def changed_ignoring(memory: Memory, object_id: str) -> str:
    """A sentence, with a space before it, if the open transaction joined ignored and unignored."""
    earlier = [row for row, _ in reversed(memory.edits)]
    records = {row.id: row for row in earlier if isinstance(row, ObjectRecord)}
    owners = {row.id: row.object_id for row in earlier if isinstance(row, Assignment)}
    sources = {owners.get(i, object_id) for i in memory.members(object_id)}
    ignored = memory.objects[object_id].ignored
    if all((records.get(i) or memory.objects[i]).ignored == ignored for i in sources):
        return ""
    if ignored:
        return f" One of them was ignored, so all of {memory.label(object_id)} is ignored now."
    return " It is no longer ignored."


def dropped_names(memory: Memory) -> str:
    """A sentence, with a space before it, on the names that the open transaction did away with."""
    names = {
        before.name: None
        for before, _ in memory.edits
        if isinstance(before, ObjectRecord) and before.name and not memory.named(before.name)
    }
    quoted = " or ".join(f'"{name}"' for name in names)
    return f" No object is called {quoted} any more." if names else ""


def by_seniority(memory: Memory, object_ids: Iterable[str]) -> list[str]:
    """Objects in the order in which they deserve to keep their id in a merge."""
    records = (memory.objects[i] for i in sorted(set(object_ids)))
    return [r.id for r in sorted(records, key=lambda r: (not r.name, not r.ignored, r.number))]


def confirm(memory: Memory, encounter_ids: Iterable[str]) -> None:
    """Note that the operator has said where these encounters belong."""
    for encounter_id in encounter_ids:
        memory.put(replace(memory.assignments[encounter_id], decided_by=OPERATOR, confidence=1.0))


def add_pair(
    memory: Memory, first: str, second: str, same: bool, distance: float, origin: str
) -> None:
    """Add to K, in place of anything said before about the same two encounters."""
    pair_id = derived_id("pair", *sorted((first, second)))
    memory.put(Pair(pair_id, memory.next_number(), first, second, same, distance, origin))


def linked(memory: Memory, encounter_id: str) -> list[str]:
    """The encounter, and those of its object that a chain of "same" answers ties to it."""
    object_id = memory.object_of(encounter_id)
    group = [encounter_id]
    seen = {encounter_id}
    for member in group:
        for pair in memory.pairs_of(member):
            other = pair.other(member)
            if pair.same and other not in seen and memory.object_of(other) == object_id:
                seen.add(other)
                group.append(other)
    return group


def chain_key(assignment: Assignment) -> str:
    return assignment.chain or assignment.id


def chain_of(memory: Memory, encounter_id: str) -> list[str]:
    """The encounter, and those of its object through which the thing was followed."""
    own = memory.assignments[encounter_id]
    members = memory.members(own.object_id)
    return [i for i in members if chain_key(memory.assignments[i]) == chain_key(own)]


def reconcile(memory: Memory, anchor: str) -> None:
    """Leave no "different" answer inside the object of the encounter that was just decided.

    Where the operator has contradicted an earlier answer, the earlier one goes. Elsewhere the
    system had joined the two, and the side that is not tied to `anchor` leaves.
    """
    object_id = memory.object_of(anchor)
    pairs = {p.id: p for i in memory.members(object_id) for p in memory.pairs_of(i) if not p.same}
    for pair in pairs.values():
        if memory.objects_of((pair.first, pair.second)) != {object_id}:
            continue
        sides = [linked(memory, pair.first), linked(memory, pair.second)]
        leaving = [side for side in sides if anchor not in side and not _taught(memory, side)]
        if pair.second in sides[0] or not leaving:
            memory.remove(pair)
        else:
            move(memory, min(leaving, key=len), None)


def repair(memory: Memory, repairs: Iterable[Merge | Move]) -> None:
    """Carry out those of a method's repairs that go against nothing the operator said."""
    for step in repairs:
        if isinstance(step, Merge):
            merge_if_free(memory, memory.resolve(step.first), memory.resolve(step.second))
        else:
            move_if_free(memory, _whole_chains(memory, step), step.object_id)


@contextmanager
def naming(memory: Memory, object_id: str, confidence: float) -> Iterator[None]:
    """What the robot gives to the object meanwhile carries the confidence that passed the gate."""
    before = set(memory.members(object_id))
    yield
    for encounter_id in memory.members(object_id):
        assignment = memory.assignments[encounter_id]
        if encounter_id not in before:
            memory.put(replace(assignment, confidence=confidence))


def merge_if_free(memory: Memory, first: str, second: str) -> None:
    if first == second:
        return
    target, source = by_seniority(memory, (first, second))
    going = memory.objects[source]
    if going.name or (going.ignored and memory.objects[target].name):
        return
    if may_be_one(memory, source, target):
        merge(memory, source, target)


def may_be_one(memory: Memory, first: str, second: str) -> bool:
    """Whether two objects were neither said to differ, nor seen side by side."""
    both_ways = (first, second), (second, first)
    return not any(one in memory.apart_from(memory.members(other)) for one, other in both_ways)


def move_if_free(memory: Memory, encounter_ids: Sequence[str], to: str | None) -> None:
    """Move those of one object's encounters that the operator has no part in."""
    if not encounter_ids:
        return
    source = memory.object_of(encounter_ids[0])
    target = memory.resolve(to) if to else None
    free = [i for i in encounter_ids if is_free(memory, i) and memory.object_of(i) == source]
    if target and len(free) == memory.size(source):
        merge_if_free(memory, source, target)
    elif free and target not in memory.apart_from(free):
        move(memory, free, target)


def _whole_chains(memory: Memory, step: Move) -> list[str]:
    """Looks do not part the encounters of one track: it joins what most of them would.

    It leaves for nowhere only if all of them would, since one that fits holds the rest.
    """
    moving: dict[str, None] = {}
    for encounter_id in step.encounter_ids:
        chain = chain_of(memory, encounter_id)
        share = len(set(chain).intersection(step.encounter_ids)) / len(chain)
        if (share >= 0.5 if step.object_id else share == 1) and all(
            is_free(memory, i) for i in chain
        ):
            moving.update(dict.fromkeys(chain))
        elif len(chain) > 1 and not step.object_id:
            return []
    return list(moving)


def is_free(memory: Memory, encounter_id: str) -> bool:
    """Whether the system alone put the encounter where it is."""
    by_system = memory.assignments[encounter_id].decided_by == SYSTEM
    return by_system and len(linked(memory, encounter_id)) == 1


def _taught(memory: Memory, encounter_ids: Iterable[str]) -> bool:
    return any(memory.assignments[i].taught for i in encounter_ids)
