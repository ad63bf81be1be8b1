"""The verdict of `verify` on a fresh look at one thing."""

from dataclasses import replace
from typing import NamedTuple

from follower_ros.core.encounter import Encounter
from follower_ros.core.sighting import Sighting
from follower_ros.recognition.method import THRESHOLDS
from follower_ros.recognition.outcomes import KNOWN
from follower_ros.recognition.records import ObjectRecord
from follower_ros.recognition.sightings import sighting_of
from follower_ros.recognition.view_quality import shortcoming

YES, NO, UNSURE = "yes", "no", "unsure"


class Check(NamedTuple):
    verdict: str
    confidence: float
    """From 0 to 1, that the thing is the object."""
    reason: str


NOTHING_IN_VIEW = Check(UNSURE, 0.0, "nothing is in view")
REJECTED = Check(NO, 0.0, "an operator has rejected it")


def check(look: Encounter, probability: float, name_confidence: float, rival: str) -> Check:
    """`rival` is another name that the robot would give the thing, if there is one."""
    if probability >= name_confidence:
        if rival:
            return Check(UNSURE, probability, f'it is more like "{rival}"')
        return Check(YES, probability, "it matches what was taught")
    if flaw := shortcoming(look):
        return Check(UNSURE, probability, flaw)
    if probability < THRESHOLDS.maybe:
        return Check(NO, probability, "it differs from what was taught")
    return Check(UNSURE, probability, "it is alike, but not enough to tell from this side")


def wording(found: Check, label: str) -> str:
    start = {YES: "Yes, it is", NO: "No, it is not", UNSURE: "Unsure whether it is"}[found.verdict]
    return f"{start} {label}: {found.reason}."


def sighting(look: Encounter, found: Check, record: ObjectRecord) -> Sighting:
    """Only a yes carries the name."""
    seen = replace(sighting_of(look, "", 0.0), place=look.place)
    if found.verdict == YES:
        seen = replace(seen, object_id=record.id, name=record.name, status=KNOWN)
        return replace(seen, confidence=found.confidence)
    if found.confidence >= THRESHOLDS.maybe and record.name:
        return replace(seen, maybe=record.name, maybe_confidence=found.confidence)
    return seen
