"""An encounter made by hand: one thing is followed from its start to its stop, and never cut."""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from follower_ros.core.encounter import Box
from follower_ros.core.identity import new_id
from follower_ros.errors import InvalidInput
from follower_ros.vision.overlap import corners_of, iou
from follower_ros.vision.proposals import Proposal, Step
from follower_ros.vision.regions import clipped, off_centre

_SAME_BOX = 0.5
_LEAST_SUBJECT = 0.15
_OBJECTNESS_WEIGHT = 0.3
"""How much further from the middle, in diagonals, a sure object may be than a hopeless box."""


class Pointer(NamedTuple):
    """Which thing is meant. With neither, it is what is held up or nearest the middle."""

    track: str = ""
    box: Box | None = None


def pointed_at(box: Box, size: tuple[int, int]) -> Proposal:
    if not (inside := clipped(box, *size)):
        raise InvalidInput(f"The box is outside the picture, which is {size[0]} x {size[1]}.")
    return Proposal(inside, 1.0, new_id())


def may_be_meant(proposal: Proposal) -> bool:
    """Unless it is pointed at, a hopeless box is not what the operator shows."""
    return proposal.objectness is None or proposal.objectness >= _LEAST_SUBJECT


def most_central(proposals: Sequence[Proposal], region: Box) -> Proposal:
    """Of boxes over the middle that are equally likely, the smallest: a thing, not its holder."""

    def cost(proposal: Proposal) -> tuple[float, int]:
        distance, area = off_centre(proposal.box, region)
        share = distance / math.hypot(region.width, region.height)
        return share - _OBJECTNESS_WEIGHT * (proposal.objectness or 0.0), area

    return min(proposals, key=cost)


class Capture:
    def __init__(self, encounter_id: str, pointer: Pointer) -> None:
        self.encounter_id = encounter_id
        self.searching = False
        self._found = False
        self._track, self._box = pointer
        self._pointed = any(pointer)
        self._bystanders: set[str] = set()

    def subject(
        self, step: Step, tracks: Sequence[Proposal], followed: Container[str], proposed: bool
    ) -> list[Proposal]:
        """The thing to capture, if it is in this frame. A box waits for one that was `proposed` on.

        Once it is lost, a thing that came later takes its place, unless it was pointed at.
        """
        subject = self._choose(step, tracks, followed, proposed)
        self._found |= any(one.confirmed for one in subject)
        self.searching = not self._found
        return subject

    def _choose(
        self, step: Step, tracks: Sequence[Proposal], followed: Container[str], proposed: bool
    ) -> list[Proposal]:
        if not self._track and self._box and step.sampled and proposed:
            given = pointed_at(self._box, step.size)
            outlines = [track for track in tracks if track.outlines and track.confirmed]
            overlaps = iou(corners_of([given.box]), corners_of([t.box for t in outlines]))[0]
            if overlaps.max(initial=0) < _SAME_BOX:
                self._track = given.track
                return [given]  # Nothing follows it, so it holds for this frame alone.
            self._track = outlines[overlaps.argmax()].track
        elif not self._pointed and self._track not in followed:
            likely = filter(may_be_meant, tracks)
            fresh = [t for t in likely if t.confirmed and t.track not in self._bystanders]
            self._track = most_central(fresh, step.region).track if fresh else self._track
        subject = [track for track in tracks if track.track == self._track]
        if subject:
            self._bystanders.update(track.track for track in tracks if track.track != self._track)
        # Of what is pointed at, the operator has said that it is an object.
        return [t._replace(objectness=1.0) if self._pointed and t.outlines else t for t in subject]
