"""The rows that classes keep. None holds a picture, or an object's embedding or name."""

from dataclasses import dataclass
from typing import NamedTuple

PROPOSED = "proposed"
APPLIED = "applied"
REFUSED = "refused"
UNDONE = "undone"

_KEPT_POINTS = 64


@dataclass(frozen=True)
class ClassRecord:
    id: str
    name: str
    parent_id: str = ""
    number: int = 0
    """Rises with the order in which classes were made."""
    made_up: bool = False
    """The robot chose the name, as in "things 1"."""
    from_lesson: bool = False
    """It was made by a lesson, and goes when no lesson that named it stands."""
    planted: bool = False
    """The starting tree has named it."""


@dataclass(frozen=True)
class FormerName:
    """A class name that the operator did away with, so that no file brings it back."""

    id: str
    """A hash of the name."""
    class_id: str
    """The class that had it, which exists if it was only renamed."""
    planted: bool = False


class Label(NamedTuple):
    """One time that the operator gave an object a class."""

    class_id: str
    number: int
    """The later label has the higher."""
    lesson: int | None = None
    """Recognition's number for the lesson that gave it. None if it was assigned."""


@dataclass(frozen=True)
class Member:
    """The class of an object. Its id is the object's."""

    id: str
    class_id: str = ""
    """A leaf. Empty while the object is ignored or merged, or until its vector is at hand."""
    pinned: str = ""
    """The class of its latest label. The object stays in it, or below it once it is split."""
    taught: str = ""
    lesson: int = 0
    """With `taught`, the lesson last seen in recognition's log, so that it is applied once."""
    labels: tuple[Label, ...] = ()
    """Those given under this id, the oldest first. An undo uncovers the one before."""
    unlabelled: str = ""
    """Where it goes back to when it has no label left, or is no longer ignored or merged."""

    @property
    def number(self) -> int:
        return self.labels[-1].number if self.labels else 0


class Variability(NamedTuple):
    """One look at a class. The fields are those of msg/Variability.msg."""

    stamp: float
    objects: int
    diagonal_entropy: float
    eigenvalue_entropy: float
    spread: float
    score: float
    threshold: float


@dataclass(frozen=True)
class History:
    """How a class developed, the oldest first. Its id is the class's."""

    id: str
    points: tuple[Variability, ...] = ()

    def extended(self, point: Variability) -> "History":
        """While the count stands still, the last point moves. Old ones thin out, but the first."""
        points = self.points
        if len(points) > 1 and points[-1].objects == points[-2].objects == point.objects:
            points = points[:-1]
        if len(points) >= _KEPT_POINTS:
            points = points[: _KEPT_POINTS // 2 : 2] + points[_KEPT_POINTS // 2 :]
        return History(self.id, (*points, point))


class Part(NamedTuple):
    """A sub-group of a class, and the class that it would become."""

    id: str
    name: str
    object_ids: tuple[str, ...]
    """The most typical first."""
    made_up: bool = False


@dataclass(frozen=True)
class SplitRecord:
    """A split at its latest step. While that is PROPOSED, it is an open question."""

    id: str
    number: int
    class_id: str
    state: str
    reason: str
    variability: Variability
    parts: tuple[Part, ...]
    expires: float
    verdict: str = ""
    """The operator's answer, if there was one."""
    closed: float | None = None
    """When it was refused or undone."""


@dataclass(frozen=True)
class Examples:
    """What a class keeps of the pictures that were retrieved for it. Its id is the class's."""

    id: str
    fingerprint: str = ""
    count: int = 0
    vector: tuple[float, ...] = ()
    shape: tuple[float, ...] = ()
    """The means of their class blocks and of their shape blocks."""


@dataclass(frozen=True)
class TunedHead:
    """A head as retrieved examples have changed it. There is one such row."""

    id: str = "head"
    of: str = ""
    """The digest of the head's file. With another head this row counts for nothing."""
    weights: str = ""
    """Little-endian float32, in base64."""
    scatter_scale: float = 1.0


@dataclass(frozen=True)
class Operation:
    """Something that can be undone, with each row as it was before and after."""

    id: str
    number: int
    description: str
    classes: tuple[tuple[ClassRecord | None, ClassRecord | None], ...]
    members: tuple[tuple[Member, Member], ...]
    undone: bool = False
    after: int = 0
    """The taxonomy's `log_counter` at the time."""
    examples: tuple[tuple[Examples | None, Examples | None], ...] = ()
    heads: tuple[TunedHead, ...] = ()
    """The one from before, if it tuned the head."""


@dataclass(frozen=True)
class LogPosition:
    """How far recognition's log has been followed. There is one such row."""

    id: str = "place"
    store_id: str = ""
    fingerprint: str = ""
    change: int = 0
    fresh_start: int = 0
    """The latest time that everything was forgotten, as far as classes have heard."""


Row = (
    ClassRecord
    | FormerName
    | Member
    | History
    | SplitRecord
    | Examples
    | TunedHead
    | Operation
    | LogPosition
)
