"""What the stages pass on, and the proposers with no model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from follower_ros.core.encounter import Box
from follower_ros.core.observation import Detection, Observation
from follower_ros.vision.embedder import MAX_BATCH
from follower_ros.vision.overlap import corners_of, one_box_a_thing
from follower_ros.vision.tuning import SELECT


class Step(NamedTuple):
    """An observation as the stages get it: on the steady time line, with the part to watch."""

    observation: Observation
    time: int
    size: tuple[int, int]
    region: Box
    sampled: bool = True
    """Whether the stages may read its pixels. A fast camera's frames are not all decoded."""
    capturing: bool = False
    detections: Sequence[Detection] = ()
    """An outside detector's, in the frame's pixels and less the people."""
    spots: Sequence[Box] = ()
    """Where a proposer should look, if not in all of the region."""


class Pace(NamedTuple):
    """How many of a proposer's boxes are embedded."""

    rate: float
    """In a second."""
    batch: int
    """In one frame."""
    rest: int = 0
    """Nanoseconds for which a track with two embeddings needs no other, unless it changes much."""
    doubtful: int = MAX_BATCH
    """How many of a frame's may be doubtful."""
    borrowed: int = 2
    """How far ahead of the rate a thing that has just appeared may be embedded."""


class Found(NamedTuple):
    """What a proposer made of one picture. Boxes are in the picture's pixels."""

    detections: Sequence[Detection] = ()
    private: Sequence[Box] = ()
    """Faces, and what was not checked for faces. It is painted over before anything is cropped."""
    people: bool = False
    """A person, or a part of one, is in it."""

    def mapped(self, move: Callable[[Box], Box]) -> "Found":
        detections = [replace(one, box=move(one.box)) for one in self.detections]
        return Found(detections, list(map(move, self.private)), self.people)


class Proposer(Protocol):
    """A detector, or what stands in for one. It keeps no state."""

    description: str
    """Empty if it has no model."""
    keyframe_rate: float
    """Keyframes a second for each unit of max_rate. 0 with no model: it then gets every frame."""

    def pace(self, max_rate: float) -> Pace: ...

    def detect(self, step: Step) -> Found: ...

    def survey(self, picture: Observation) -> Found:
        """All the things in a photo."""

    def subject(self, picture: Observation, pointed: Sequence[Detection]) -> Found:
        """The one thing that a photo is of: the one `pointed` at, if any."""


def whole_frame(observation: Observation) -> Detection:
    return Detection(Box(0, 0, *observation.size), tight=False)


class _WithoutModel:
    """It cannot look into a photo, so that is taken whole."""

    description, keyframe_rate = "", 0.0

    def pace(self, max_rate: float) -> Pace:
        return Pace(max_rate, min(max(int(max_rate * SELECT.batch_seconds), 1), MAX_BATCH))

    def survey(self, picture: Observation) -> Found:
        return Found([whole_frame(picture)])

    def subject(self, picture: Observation, pointed: Sequence[Detection]) -> Found:
        return Found(pointed or [whole_frame(picture)])


class CentreProposer(_WithoutModel):
    """One object near the middle of the watched region: the papers' setting."""

    def detect(self, step: Step) -> Found:
        return Found([Detection(step.region, track="centre", tight=False)])


class DetectorProposer(_WithoutModel):
    """An outside detector's boxes. Each passed its own threshold, and so counts as an object."""

    def detect(self, step: Step) -> Found:
        distinct = one_box_a_thing(corners_of([one.box for one in step.detections]))
        return Found([replace(step.detections[at], score=1.0) for at in distinct])
