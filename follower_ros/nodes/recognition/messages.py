"""What memory holds, as messages."""

import math

from std_msgs.msg import Header

from follower_ros import msg
from follower_ros.classes.summary import ObjectSummary
from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.core.place import Place
from follower_ros.nodes.convert import (
    header_of,
    to_floats,
    to_place_message,
    to_region,
    to_sighting_message,
    to_time,
)
from follower_ros.recognition import questions
from follower_ros.recognition.events import Event
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.outcomes import Recognition
from follower_ros.recognition.places.history import Stay
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.records import Candidate, Question
from follower_ros.recognition.sightings import sighting_of


def recognition(found: Recognition) -> msg.Recognition:
    encounter = found.encounter
    return msg.Recognition(
        header=header_of(encounter),
        encounter_id=encounter.id,
        revision=found.revision,
        final=encounter.final,
        source=encounter.source,
        track=encounter.track,
        box=to_region(encounter.latest.box),
        status=found.status,
        object_id=found.object_id,
        name=found.name,
        distance=math.nan if found.distance is None else float(found.distance),
        confidence=float(found.confidence),
        decided_by=found.decided_by,
        question_id=found.question_id,
        revised=found.revised,
        maybe=found.maybe,
        maybe_confidence=float(found.maybe_confidence),
    )


def encounter_info(memory: Memory, encounter_id: str) -> msg.EncounterInfo:
    encounter, assignment = memory.encounters[encounter_id], memory.assignments[encounter_id]
    return msg.EncounterInfo(
        header=header_of(encounter),
        id=encounter_id,
        source=encounter.source,
        box=to_region(encounter.latest.box),
        frame_width=encounter.frame_size[0],
        frame_height=encounter.frame_size[1],
        views=len(encounter.views),
        taught=assignment.taught,
        decided_by=assignment.decided_by,
        confidence=float(assignment.confidence),
    )


def object_info(recognizer: Recognizer, object_id: str) -> msg.ObjectInfo:
    memory = recognizer.memory
    record, members = memory.objects[object_id], memory.members(object_id)
    info = msg.ObjectInfo(
        id=record.id,
        name=record.name,
        ignored=record.ignored,
        times_seen=sum(memory.assignments[i].stands_for for i in members),
        encounters=len(members),
        shown_encounter_id=memory.shown(object_id),
        last_seen=encounter_info(memory, memory.seen_last(object_id)),
        seconds_ago=math.nan,
        suggestion=_suggestion(recognizer, object_id),
    )
    if last := recognizer.sightings.latest(object_id):
        sighting = to_sighting_message(last.sighting)
        info.sighting, info.in_view = [sighting], last.in_view
        info.seconds_ago = math.nan if last.seconds_ago is None else float(last.seconds_ago)
        for field in ("header", "source", "box", "frame_width", "frame_height"):
            setattr(info.last_seen, field, getattr(sighting, field))
    if location := recognizer.places.of(object_id):
        info.place = to_place_message(location.place)
        info.approach = _approach(recognizer, location.place, object_id)
        info.region = recognizer.regions.at(location.place)
        info.gone, info.place_doubtful = location.gone, location.doubtful
        for sighting in info.sighting:
            record_there = recognizer.places.record(sighting.encounter_id)
            sighting.place = to_place_message(record_there.place if record_there else None)
    return info


def candidate(recognizer: Recognizer, maybe: Candidate, seen: Encounter) -> msg.Candidate:
    found = msg.Candidate(score=float(maybe.probability), encounter_id=seen.id)
    info = object_info(recognizer, maybe.object_id) if maybe.object_id else None
    if info and info.sighting:
        found.object_id, found.sighting, found.place = info.id, info.sighting[0], info.place
        found.seconds_ago, found.in_view = info.seconds_ago, info.in_view
        found.approach = info.approach
    else:
        found.sighting = to_sighting_message(sighting_of(seen, "", 0.0))
        found.sighting.place = found.place = to_place_message(seen.place)
        found.approach = _approach(recognizer, seen.place)
        found.in_view = seen.id in recognizer.sightings.encounters_in_view()
        ago = recognizer.clock() - recognizer.sightings.time_of(seen)
        found.seconds_ago = 0.0 if found.in_view else float(ago)
    return found


def stay(recognizer: Recognizer, object_id: str, one: Stay) -> msg.Stay:
    return msg.Stay(
        place=to_place_message(one.place),
        first_seen=to_time(int(one.first_seen * SECOND)),
        last_seen=to_time(int(one.last_seen * SECOND)),
        region=recognizer.regions.at(one.place),
        approach=_approach(recognizer, one.place, object_id),
    )


def event(recognizer: Recognizer, header: Header, one: Event) -> msg.Event:
    return msg.Event(
        header=header,
        kind=one.kind,
        object=object_info(recognizer, one.object_id),
        previous_place=to_place_message(one.previous_place),
    )


def _approach(recognizer: Recognizer, place: Place | None, object_id: str = "") -> msg.Approach:
    distance = recognizer.settings.approach_distance
    found = place and recognizer.places.approach(place, distance, object_id)
    return msg.Approach(**found._asdict()) if found else msg.Approach()


def question(recognizer: Recognizer, asked: Question) -> msg.Question:
    memory = recognizer.memory
    subject = memory.objects[memory.object_of(asked.encounter_id)]
    options = [
        msg.Option(
            id=object_id,
            name=memory.objects[object_id].name,
            encounter_ids=[shown],
            suggestion=_suggestion(recognizer, object_id),
            ignored=memory.objects[object_id].ignored,
        )
        for object_id, shown, *_ in questions.options(memory, asked.candidates)
    ]
    return msg.Question(
        id=asked.id,
        kind=asked.kind,
        text=questions.wording(memory, asked),
        asked=to_time(int(asked.asked * SECOND)),
        expires=to_time(int(asked.expires * SECOND)),
        encounter_id=asked.encounter_id,
        subject_id=subject.id,
        subject_name=subject.name,
        options=options,
        subject_suggestion=_suggestion(recognizer, subject.id),
    )


def _suggestion(recognizer: Recognizer, object_id: str) -> str:
    record = recognizer.memory.objects[object_id]
    return "" if record.name or record.ignored else recognizer.suggestions.get(object_id, "")


def change(number: int, summary: ObjectSummary) -> msg.Change:
    return msg.Change(
        number=number,
        object_id=summary.id,
        object_number=summary.number,
        name=summary.name,
        taught_class=summary.taught_class,
        lesson_number=summary.lesson_number,
        encounters=summary.encounters,
        shown_encounter_id=summary.shown,
        vector=[] if summary.vector is None else to_floats(summary.vector),
        scatter=summary.scatter,
        merged_into=summary.merged_into,
        undone=summary.undone,
        shape=[] if summary.shape is None else to_floats(summary.shape),
        shape_scatter=summary.shape_scatter,
        pictured=summary.pictured,
    )
