"""Boxes that may hold an object, and the two proposers that need no model."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from follower_ros.core.encounter import OBJECT_LIKE, Box
from follower_ros.core.observation import Detection, Observation
from follower_ros.core.turning import turned, turned_box, turned_size
from follower_ros.vision.regions import with_margin


class Step(NamedTuple):
    """An observation as the stages get it: on the steady time line, with the part to watch."""

    observation: Observation
    time: int
    size: tuple[int, int]
    region: Box
    sampled: bool = True
    """Whether the stages may look at its pixels. A fast camera's frames are not all decoded."""


class Proposal(NamedTuple):
    box: Box
    objectness: float | None
    """From 0 to 1. None when the box only says where to look: the embedding then tells whether
    an object is there, and where."""
    track: str = ""
    """The tracker fills it in, unless the proposer keeps tracks of its own."""

    @property
    def outlines(self) -> bool:
        """Whether the box is the thing's own outline."""
        return self.objectness is not None

    @property
    def doubtful(self) -> bool:
        """Worth comparing with what the robot knows, but not worth remembering."""
        return self.objectness is not None and self.objectness < OBJECT_LIKE

    def crop(self, size: tuple[int, int]) -> Box:
        """The part of a frame of that size that is embedded."""
        return with_margin(self.box, *size) if self.outlines else self.box


class Proposer(Protocol):
    def propose(self, step: Step) -> Sequence[Proposal] | None:
        """None when it did not look at this frame."""

    def survey(self, picture: Observation) -> Sequence[Proposal]:
        """For a picture by itself, such as a photo. It leaves no trace in the stream."""


def propose_upright(proposer: Proposer, step: Step) -> Sequence[Proposal] | None:
    """The proposer is shown a turned camera's picture upright, and its boxes are turned back."""
    seen, size = step.observation, step.size
    if not (turns := seen.turns):
        return proposer.propose(step)
    boxes = [Detection(turned_box(d.box_in(size), size, turns), d.id) for d in seen.detections]
    upright = Observation(seen.stamp, lambda: turned(seen.image, turns), seen.frame_id, boxes)
    region, size = turned_box(step.region, size, turns), turned_size(size, turns)
    proposals = proposer.propose(step._replace(observation=upright, size=size, region=region))
    return proposals and [one._replace(box=turned_box(one.box, size, -turns)) for one in proposals]


def whole_frame(observation: Observation) -> Proposal:
    return Proposal(Box(0, 0, *observation.size), None)


class CentreProposer:
    """One object near the middle of the watched region: the papers' setting."""

    def propose(self, step: Step) -> Sequence[Proposal]:
        return [Proposal(step.region, None, "centre")]

    def survey(self, picture: Observation) -> Sequence[Proposal]:
        return [whole_frame(picture)]


class DetectorProposer:
    """The boxes of an outside detector, which has judged each to be an object."""

    def propose(self, step: Step) -> Sequence[Proposal]:
        return [Proposal(d.box_in(step.size), 1.0, d.id) for d in step.observation.detections]

    def survey(self, picture: Observation) -> Sequence[Proposal]:
        """A detector sees only the camera's frames."""
        return [whole_frame(picture)]
