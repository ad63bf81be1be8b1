"""The rows that classes keep. None holds a picture, an embedding or an object's name."""

from dataclasses import dataclass
from typing import NamedTuple

PROPOSED = "proposed"
APPLIED = "applied"
REFUSED = "refused"
UNDONE = "undone"


@dataclass(frozen=True)
class ClassRecord:
    id: str
    name: str
    parent_id: str = ""
    number: int = 0
    """Rises with the order in which classes were made."""


@dataclass(frozen=True)
class Member:
    """The class of an object. Its id is the object's."""

    id: str
    class_id: str
    """A leaf. Anything else lasts only until the object's vector is at hand to choose one."""
    pinned: str = ""
    """The class that the operator gave. The object stays in it, or below it once it is split."""
    taught: str = ""
    """The class name last seen in recognition's log, so that it is applied once."""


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
    points: tuple[Variability, ...]


class Part(NamedTuple):
    """A sub-group of a class, and the class that it would become."""

    id: str
    name: str
    object_ids: tuple[str, ...]
    """The most typical first."""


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
class Operation:
    """Something that can be undone, with each row as it was before and after."""

    id: str
    number: int
    description: str
    classes: tuple[tuple[ClassRecord | None, ClassRecord], ...]
    members: tuple[tuple[Member, Member], ...]
    undone: bool = False


@dataclass(frozen=True)
class LogPosition:
    """How far recognition's log has been followed. There is one such row."""

    id: str = "place"
    store_id: str = ""
    fingerprint: str = ""
    change: int = 0


Row = ClassRecord | Member | History | SplitRecord | Operation | LogPosition
