"""What the client returns: plain, frozen dataclasses. Times are seconds on the robot's clock.

A field has the meaning of the message field of the same name; see msg/ and srv/.
"""

import dataclasses
import functools
import math
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


@dataclass(frozen=True)
class Box:
    """Where an object is in a frame, in pixels."""

    x_offset: int
    y_offset: int
    width: int
    height: int


@dataclass(frozen=True)
class EncounterInfo:
    id: str
    stamp: float
    frame_id: str
    source: str
    box: Box
    frame_width: int
    frame_height: int
    views: int
    taught: bool
    decided_by: str
    confidence: float | None


@dataclass(frozen=True)
class OrientedBox:
    """Its length, width and height are along the x, y and z of the quaternion `rotation`."""

    centre: list[float]
    rotation: list[float]
    size: list[float]


@dataclass(frozen=True)
class Approach:
    """Where to drive in order to face a thing."""

    frame_id: str
    x: float
    y: float
    yaw: float


@dataclass(frozen=True)
class Place:
    """A centre, its extent along x, y and z, and where the camera stood, in metres."""

    frame_id: str
    x: float
    y: float
    z: float
    size: list[float]
    seen_from: list[float]
    box: OrientedBox | None


@dataclass(frozen=True)
class Stay:
    place: Place
    first_seen: float
    last_seen: float
    region: str
    approach: Approach | None


@dataclass(frozen=True)
class Sighting:
    stamp: float
    frame_id: str
    source: str
    object_id: str
    name: str
    status: str
    confidence: float | None
    track: str
    encounter_id: str
    box: Box
    frame_width: int
    frame_height: int
    place: Place | None
    maybe: str
    maybe_confidence: float | None


@dataclass(frozen=True)
class ObjectInfo:
    id: str
    name: str
    ignored: bool
    times_seen: int
    encounters: int
    shown_encounter_id: str
    last_seen: EncounterInfo
    sighting: Sighting | None
    seconds_ago: float | None
    in_view: bool
    place: Place | None
    gone: bool
    place_doubtful: bool
    suggestion: str
    approach: Approach | None
    region: str


@dataclass(frozen=True)
class Event:
    stamp: float
    kind: str
    object: ObjectInfo
    previous_place: Place | None


@dataclass(frozen=True)
class Match(ObjectInfo):
    score: float


@dataclass(frozen=True)
class Matches:
    """The best first, and none when nothing fits."""

    message: str
    objects: list[Match]


@dataclass(frozen=True)
class Candidate:
    """A thing that may be the object. `get_picture` and `reject` take its `encounter_id`."""

    score: float
    encounter_id: str
    object_id: str
    sighting: Sighting
    seconds_ago: float | None
    in_view: bool
    place: Place | None
    approach: Approach | None


@dataclass(frozen=True)
class Found(ObjectInfo):
    """An object. For a class it is the member that was seen last, and `members` lists them."""

    members: list[ObjectInfo]
    candidates: list[Candidate]
    usual_places: list[Stay]


@dataclass(frozen=True)
class ObjectPage:
    objects: list[ObjectInfo]
    total: int


@dataclass(frozen=True)
class ObjectDetail:
    object: ObjectInfo
    encounters: list[EncounterInfo]
    places: list[Stay]


@dataclass(frozen=True, eq=False)
class Location:
    """`mask` is (H, W). `points` is (N, 3) in `frame_id`, as are `box` and `plane`.

    Without depth there are no points, and those three are empty or None.
    """

    message: str
    sighting: Sighting
    mask: NDArray[np.bool_] = dataclasses.field(repr=False)
    frame_id: str
    points: NDArray[np.float32] = dataclasses.field(repr=False)
    box: OrientedBox | None
    plane: list[float] | None
    covered: bool
    covered_by: list[Sighting]

    @classmethod
    def of(cls, reply: Any) -> "Location":
        found = reply.location
        mask, cloud = found.mask, found.points
        return cls(
            reply.result.message,
            from_message(Sighting, found.sighting),
            np.reshape(mask.data, (mask.height, mask.width)) > 0,
            cloud.header.frame_id,
            np.frombuffer(cloud.data, "<f4").reshape(-1, 3),
            _plain(OrientedBox | None, found.box),
            found.plane.tolist() if any(found.plane) else None,
            found.covered,
            _plain(list[Sighting], found.covered_by),
        )

    def summary(self) -> dict[str, Any]:
        """For JSON: the mask as polygons of x and y in pixels, and the points as their number."""
        import cv2

        contours, _ = cv2.findContours(
            self.mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        plain = dataclasses.asdict(self) | {"points": len(self.points)}
        del plain["mask"]
        return plain | {"outline": [contour[:, 0].tolist() for contour in contours]}


@dataclass(frozen=True)
class Recognition:
    encounter_id: str
    revision: int
    final: bool
    stamp: float
    frame_id: str
    source: str
    track: str
    box: Box
    status: str
    object_id: str
    name: str
    distance: float | None
    confidence: float | None
    decided_by: str
    question_id: str
    revised: bool
    maybe: str
    maybe_confidence: float | None


@dataclass(frozen=True)
class Recognized:
    message: str
    recognition: Recognition
    closest: list[ObjectInfo]
    scores: list[float]
    class_names: list[str]


@dataclass(frozen=True)
class Scene:
    """All that a picture holds: the named things first, and among them the surest."""

    message: str
    things: list[Sighting]


@dataclass(frozen=True)
class Outcome:
    """A change that was made. `operation_id` is empty when there is nothing to undo."""

    message: str
    operation_id: str


@dataclass(frozen=True)
class Learnt(Outcome):
    """The accuracies are of the `tested` objects of the other classes, and None with none."""

    tested: int
    accuracy_before: float | None
    accuracy_after: float | None
    head_tuned: bool


@dataclass(frozen=True)
class Taught(Outcome):
    object: ObjectInfo
    encounter_id: str
    resembles: list[ObjectInfo]
    joined: list[str]


@dataclass(frozen=True)
class Rejected(Outcome):
    object: ObjectInfo


@dataclass(frozen=True)
class Verified:
    """`picture` is a JPEG. It is empty, and `sighting` None, when nothing was in view."""

    message: str
    verdict: str
    confidence: float
    reason: str
    sighting: Sighting | None
    picture: bytes = dataclasses.field(repr=False)


@dataclass(frozen=True)
class Captured:
    message: str
    encounter_id: str


@dataclass(frozen=True)
class Status:
    method: str
    fingerprint: str
    paused: bool
    effort: float
    teach_seconds: float
    objects: int
    encounters: int
    answers: int
    open_questions: int
    store_bytes: int
    undo_id: str
    undo_description: str
    undo_number: int


@dataclass(frozen=True)
class Option:
    id: str
    name: str
    encounter_ids: list[str]
    object_ids: list[str]
    suggestion: str
    ignored: bool


@dataclass(frozen=True)
class Question:
    id: str
    kind: str
    owner: str
    text: str
    asked: float
    expires: float
    encounter_id: str
    subject_id: str
    subject_name: str
    options: list[Option]
    subject_suggestion: str


@dataclass(frozen=True)
class ClassInfo:
    id: str
    name: str
    parent_id: str
    leaf: bool
    object_ids: list[str]


@dataclass(frozen=True)
class Variability:
    stamp: float
    class_id: str
    class_name: str
    objects: int
    diagonal_entropy: float | None
    eigenvalue_entropy: float | None
    spread: float | None
    score: float | None
    threshold: float | None


@dataclass(frozen=True)
class ClassTree:
    classes: list[ClassInfo]
    variability: list[Variability]
    undo_id: str
    undo_description: str
    undo_after: int


@dataclass(frozen=True)
class Split(Outcome):
    split_id: str
    children: list[ClassInfo]


def from_message(kind: type[T], message: Any) -> T:
    """Fill a dataclass from the like-named fields of a message, its header or its result."""
    values = {name: _plain(hint, _field(message, name)) for name, hint in _hints(kind).items()}
    return kind(**values)


def _field(message: Any, name: str) -> Any:
    if hasattr(message, name):
        return getattr(message, name)
    return getattr(message.header if hasattr(message, "header") else message.result, name)


def _plain(hint: Any, value: Any) -> Any:
    if typing.get_origin(hint) is list:
        return [_plain(typing.get_args(hint)[0], item) for item in value]
    if isinstance(hint, types.UnionType) and isinstance(value, list):  # a list of none or one
        return _plain(typing.get_args(hint)[0], value[0]) if value else None
    if hint in (Place | None, Approach | None, OrientedBox | None):
        is_known = value.frame_id if hasattr(value, "frame_id") else any(value.size)
        return from_message(typing.get_args(hint)[0], value) if is_known else None
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return from_message(hint, value)
    if hint is bytes:
        return bytes(value.data)
    if hasattr(value, "nanosec"):
        return value.sec + value.nanosec / 1e9
    if isinstance(value, float) and not math.isfinite(value):
        return None  # JSON has no NaN
    return value
