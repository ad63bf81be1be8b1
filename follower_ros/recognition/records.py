"""The rows of which memory is made. A change replaces a row; none is altered in place."""

from dataclasses import dataclass
from typing import NamedTuple

from follower_ros.core.encounter import Encounter

SYSTEM = "system"
OPERATOR = "operator"

IDENTITY = "identity"
MERGE = "merge"

TEACHING = "teaching"


@dataclass(frozen=True)
class Placement:
    """Which object a stored encounter belongs to. Its id is the encounter's."""

    id: str
    number: int
    """Rises with the order in which encounters were stored."""
    object_id: str
    decided_by: str = SYSTEM
    taught: bool = False
    distance: float | None = None
    confidence: float = 1.0
    revision: int = 0
    stands_for: int = 1
    """Itself, and the encounters that were dropped to make room for it."""


@dataclass(frozen=True)
class ObjectRecord:
    id: str
    number: int
    """That of its first encounter."""
    name: str = ""
    taught_class: str = ""
    ignored: bool = False


@dataclass(frozen=True)
class Alias:
    """The id of a merged object, which still leads to the one that took its encounters."""

    id: str
    target: str


@dataclass(frozen=True)
class Pair:
    """An entry of the paper's K: the operator called two encounters the same object, or not."""

    id: str
    number: int
    first: str
    second: str
    same: bool
    distance: float
    """As the method measured it at the time."""
    origin: str
    """question, correction or teaching."""

    def other(self, encounter_id: str) -> str:
        return self.second if encounter_id == self.first else self.first


class Candidate(NamedTuple):
    """An object that an encounter may show, and its encounter that comes closest."""

    object_id: str
    encounter_id: str
    distance: float
    probability: float


@dataclass(frozen=True)
class Question:
    """An open question: which of the candidates does the encounter show?

    In a merge question the encounter stands for its whole object.
    """

    id: str
    kind: str
    encounter_id: str
    candidates: tuple[Candidate, ...]
    asked: float
    expires: float


@dataclass(frozen=True)
class Receipt:
    """Proof that an encounter or an answer was handled, so that sending it again does nothing."""

    id: str
    number: int
    content: str = ""
    operation_id: str = ""


@dataclass(frozen=True)
class LogEntry:
    """The number of an object's latest change. Its id is the object's."""

    id: str
    number: int


@dataclass(frozen=True)
class Tally:
    """Running counts. There is one such row."""

    id: str = "tally"
    number: int = 0
    """The latest number given to any row."""
    encounters: int = 0
    questions: int = 0
    asked_at: tuple[float, ...] = ()
    """When the last hour's questions were asked."""


Undoable = Placement | ObjectRecord | Alias | Pair


@dataclass(frozen=True)
class Operation:
    """Something that the operator did, with each row as it was before and after."""

    id: str
    number: int
    description: str
    edits: tuple[tuple[Undoable | None, Undoable | None], ...]
    undone: bool = False


Row = Encounter | Undoable | Question | Receipt | LogEntry | Tally | Operation

Edit = tuple[Row | None, Row | None]
