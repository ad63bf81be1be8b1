"""Boxes that may hold an object: what the stages pass on, and the proposers with no model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from follower_ros.core.encounter import OBJECT_LIKE, Box
from follower_ros.core.observation import Detection, Observation
from follower_ros.core.turning import turned, turned_box, turned_size
from follower_ros.vision.camera_settings import StreamSettings
from follower_ros.vision.embedder import MAX_BATCH
from follower_ros.vision.overlap import corners_of, one_box_a_thing
from follower_ros.vision.regions import with_margin

_BATCH_SECONDS = 0.5
"""A frame's crops may take this much of the budget, so that a crowd does not stall the stream."""


class Step(NamedTuple):
    """An observation as the stages get it: on the steady time line, with the part to watch."""

    observation: Observation
    time: int
    size: tuple[int, int]
    region: Box
    sampled: bool = True
    """Whether the stages may look at its pixels. A fast camera's frames are not all decoded."""
    fresh: bool = False
    """It does not follow on from the frame before."""
    capturing: bool = False
    behind: bool = False
    """Later frames are waiting, so slow work is better spent on one of those."""


class Pace(NamedTuple):
    """How many of a proposer's boxes are embedded."""

    rate: float
    """In a second."""
    batch: int
    """In one frame."""
    rest: int = 0
    """Nanoseconds for which a thing with two looks needs no other, unless it changes much."""
    doubtful: int = MAX_BATCH
    """How many of a frame's may be doubtful."""
    borrowed: int = 2
    """How far ahead of the rate a thing that has just appeared may be embedded."""


class Proposal(NamedTuple):
    box: Box
    objectness: float | None
    """From 0 to 1. None when the box only says where to look: the embedding then tells whether
    an object is there, and where."""
    track: str = ""
    """The tracker fills it in, unless the proposer keeps tracks of its own."""
    confirmed: bool = True
    """The proposer gave it for this very frame. A box that was only followed is not embedded."""
    steady: bool = True
    """False while it may be a single keyframe's mistake."""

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


class Found(NamedTuple):
    """What a proposer made of one picture. Boxes are in the picture's pixels."""

    proposals: Sequence[Proposal]
    private: Sequence[Box] = ()
    """Faces, and what was not checked for faces. It is painted over before anything is cropped."""

    def mapped(self, move: Callable[[Box], Box]) -> "Found":
        proposals = [one._replace(box=move(one.box)) for one in self.proposals]
        return Found(proposals, list(map(move, self.private)))


class Proposer(Protocol):
    description: str
    """Empty if it has no model."""
    in_keyframes: bool
    """Whether it skips most frames, so that its boxes must be followed by their pixels."""

    def pace(self, settings: StreamSettings) -> Pace: ...

    def propose(self, step: Step, settings: StreamSettings) -> Found | None:
        """None when it did not look at this frame."""

    def survey(self, picture: Observation) -> Found:
        """All the things in a picture by itself. It leaves no trace in the stream."""

    def subject(self, picture: Observation, pointed: Proposal | None) -> Found:
        """Likewise, the one thing that a photo is of: the one `pointed` at, if any."""


def propose_upright(proposer: Proposer, step: Step, settings: StreamSettings) -> Found | None:
    """The proposer is shown a turned camera's picture upright, and its boxes are turned back."""
    seen, size = step.observation, step.size
    if not (turns := seen.turns):
        return proposer.propose(step, settings)
    boxes = [Detection(turned_box(d.box_in(size), size, turns), d.id) for d in seen.detections]
    upright = Observation(seen.stamp, lambda: turned(seen.image, turns), seen.frame_id, boxes)
    region, size = turned_box(step.region, size, turns), turned_size(size, turns)
    found = proposer.propose(step._replace(observation=upright, size=size, region=region), settings)
    return found and found.mapped(lambda box: turned_box(box, size, -turns))


def whole_frame(observation: Observation) -> Proposal:
    return Proposal(Box(0, 0, *observation.size), None)


class _WithoutModel:
    """It cannot look into a photo, so that is taken whole."""

    description = ""
    in_keyframes = False

    def pace(self, settings: StreamSettings) -> Pace:
        rate = settings.max_rate
        return Pace(rate, min(max(int(rate * _BATCH_SECONDS), 1), MAX_BATCH))

    def survey(self, picture: Observation) -> Found:
        return Found([whole_frame(picture)])

    def subject(self, picture: Observation, pointed: Proposal | None) -> Found:
        return Found([pointed or whole_frame(picture)])


class CentreProposer(_WithoutModel):
    """One object near the middle of the watched region: the papers' setting."""

    def propose(self, step: Step, settings: StreamSettings) -> Found:
        return Found([Proposal(step.region, None, "centre")])


class DetectorProposer(_WithoutModel):
    """The boxes of an outside detector, which has judged each to be an object."""

    def propose(self, step: Step, settings: StreamSettings) -> Found:
        found = step.observation.detections
        boxes = [one.box_in(step.size) for one in found]
        distinct = one_box_a_thing(corners_of(boxes))
        return Found([Proposal(boxes[i], 1.0, found[i].id) for i in distinct])
