"""An encounter made by hand: one thing is followed from its start to its stop, and never cut."""

import math
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import NamedTuple

from follower_ros.core.encounter import Box
from follower_ros.core.identity import new_id
from follower_ros.core.observation import Detection
from follower_ros.errors import InvalidInput
from follower_ros.vision.overlap import corners_of, iou
from follower_ros.vision.proposals import Step
from follower_ros.vision.regions import clipped, off_centre
from follower_ros.vision.tracking import Tracked
from follower_ros.vision.tuning import DETECT

_SAME_BOX = 0.5


class Pointer(NamedTuple):
    """Which thing is meant. With neither, it is what is held up or nearest the middle."""

    track: str = ""
    box: Box | None = None


def pointed_at(box: Box, size: tuple[int, int]) -> Tracked:
    if not (inside := clipped(box, *size)):
        raise InvalidInput(f"The box is outside the picture, which is {size[0]} x {size[1]}.")
    return Tracked(inside, track=new_id())


def may_be_meant(detection: Detection) -> bool:
    return detection.score >= DETECT.min_subject_score


def most_central(detections: Sequence[Detection], region: Box) -> Detection:
    """Of boxes over the middle that are equally likely, the smallest: a thing, not its holder."""

    def cost(detection: Detection) -> tuple[float, int]:
        distance, area = off_centre(detection.box, region)
        share = distance / math.hypot(region.width, region.height)
        return share - DETECT.subject_score_weight * detection.score, area

    return min(detections, key=cost)


class Capture:
    def __init__(self, encounter_id: str, pointer: Pointer) -> None:
        self.encounter_id = encounter_id
        self.searching = False
        self._found = False
        self._track, self._box = pointer
        self._pointed = any(pointer)
        self._bystanders: set[str] = set()

    def subject(
        self, step: Step, tracks: Sequence[Tracked], followed: Container[str], detected: bool
    ) -> list[Tracked]:
        """The thing to capture, if it is in this frame. A box waits for a `detected` frame.

        Once it is lost, a thing that came later takes its place, unless it was pointed at.
        """
        subject = self._choose(step, tracks, followed, detected)
        self._found |= any(one.detected for one in subject)
        self.searching = not self._found
        return subject

    def _choose(
        self, step: Step, tracks: Sequence[Tracked], followed: Container[str], detected: bool
    ) -> list[Tracked]:
        if not self._track and self._box and step.sampled and detected:
            given = pointed_at(self._box, step.size)
            outlines = [track for track in tracks if track.tight and track.detected]
            overlaps = iou(corners_of([given.box]), corners_of([t.box for t in outlines]))[0]
            if overlaps.max(initial=0) < _SAME_BOX:
                self._track = given.track
                return [given]  # Nothing follows it, so it holds for this frame alone.
            self._track = outlines[overlaps.argmax()].track
        elif not self._pointed and self._track not in followed:
            likely = filter(may_be_meant, tracks)
            fresh = [t for t in likely if t.detected and t.track not in self._bystanders]
            self._track = most_central(fresh, step.region).track if fresh else self._track
        subject = [track for track in tracks if track.track == self._track]
        if subject:
            self._bystanders.update(track.track for track in tracks if track.track != self._track)
        # Of what is pointed at, the operator has said that it is an object.
        return [replace(t, score=1.0) if self._pointed else t for t in subject]
