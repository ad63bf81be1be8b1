"""Judging anew what the robot learnt while an operation stood that is now undone."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from follower_ros.recognition import grouping
from follower_ros.recognition.outcomes import Recognition
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import Candidate
from follower_ros.recognition.undo import Meanwhile


def rejudge_stored(recognizer: Recognizer, meanwhile: Meanwhile) -> None:
    """Inside the undo's transaction, once the operation's own rows are restored."""
    memory = recognizer.memory
    stored = meanwhile.encounters & memory.assignments.keys()
    stored.update(*map(memory.members, meanwhile.merged))
    nearby = (i for own in _neighbours(recognizer, meanwhile.objects) for i in memory.members(own))
    # These move only to one of the operation's objects.
    bystanders = {i for i in nearby if memory.assignments[i].number > meanwhile.number} - stored
    stored |= bystanders
    homes = {i: memory.object_of(i) for i in stored if grouping.is_free(memory, i)}
    emptied = {i for i in set(homes.values()) if homes.keys() >= set(memory.members(i))}
    # A name, or being ignored, was the operator's word, and needs something to hold on to.
    for object_id in [i for i in emptied if memory.objects[i].name or memory.objects[i].ignored]:
        emptied.remove(object_id)
        del homes[memory.shown(object_id)]
    settled = (i for own in meanwhile.objects for i in memory.members(own) if i not in homes)
    followed = {grouping.chain_key(memory.assignments[i]): memory.object_of(i) for i in settled}
    waiting = grouping.isolate_chains(memory, homes)

    def closest(own: str) -> Candidate | None:
        return _closest(recognizer, waiting[own], emptied.union(waiting))

    # Greedy assignment of whole tracks, the closest match first.
    for own in sorted(waiting, key=lambda i: found.distance if (found := closest(i)) else math.inf):
        match, first = closest(own), waiting.pop(own)[0]
        home = homes[first]
        if match and first in bystanders and match.object_id not in meanwhile.objects:
            match = None
        may_stay = first in meanwhile.owners or home in emptied or first in bystanders
        targets = (
            followed.get(grouping.chain_key(memory.assignments[first])),
            match and match.object_id,
            may_stay and home,
        )
        for target in targets:
            if target and grouping.may_be_one(memory, own, target):
                moved = memory.members(own)
                grouping.dissolve(memory, own, target)
                for row in (memory.assignments[i] for i in moved if target != home):
                    if match and match.object_id == target:
                        memory.put(replace(row, confidence=match.probability))
                break
    for encounter_id, home in sorted(homes.items()):
        if home in memory.objects and not memory.size(home):
            grouping.merge(memory, home, memory.object_of(encounter_id))


def rejudge_unstored(recognizer: Recognizer, meanwhile: Meanwhile) -> list[Recognition]:
    """After that transaction, the sightings and places of encounters that are not in memory.

    One whose features are no longer at hand goes to the object that it showed before the
    operation, or else to the one that lies at its place, or else to none.
    """
    memory, places, association = recognizer.memory, recognizer.places, recognizer.association
    noted = recognizer.unstored_of(meanwhile.objects)
    spots = {i: places.record(i) for i in noted}
    for encounter_id in noted:
        association.reassign(encounter_id, meanwhile.owners.get(encounter_id, ""))
    revised = association.judge_anew(meanwhile.objects | _neighbours(recognizer, meanwhile.objects))
    for encounter_id, spot in spots.items():
        if spot and not (encounter_id in meanwhile.owners or encounter_id in association.unstored):
            there = (
                object_id
                for object_id in sorted(meanwhile.objects & memory.objects.keys())
                if any(places.same_spot(spot, other) for other in places.records_of(object_id))
            )
            association.reassign(encounter_id, next(there, ""))
    return revised + association.judge_again()


def _neighbours(recognizer: Recognizer, object_ids: set[str]) -> set[str]:
    """Other objects that look like these or were seen at their places, and so may hold theirs."""
    memory, places = recognizer.memory, recognizer.places
    near: set[str] = set()
    for object_id in sorted(object_ids & memory.objects.keys()):
        judgement = recognizer.association.judge_stored(memory.shown(object_id), object_ids)
        near.update(candidate.object_id for candidate in judgement.candidates)
        if location := places.of(object_id):
            at = location.place
            near.update(places.around(at.frame_id, at.position, at.tolerance(at)))
    return near - object_ids


def _closest(
    recognizer: Recognizer, encounter_ids: Sequence[str], excluded: Collection[str]
) -> Candidate | None:
    """What the stored encounters of one track would be taken for, if they came now."""
    excluded = recognizer.memory.apart_from(encounter_ids).union(excluded)
    matches = (recognizer.association.judge_stored(i, excluded).match for i in encounter_ids)
    return min(filter(None, matches), key=lambda match: match.distance, default=None)
