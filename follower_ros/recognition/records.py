"""The rows of which memory is made. A change replaces a row; none is altered in place."""

from dataclasses import dataclass
from typing import NamedTuple

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import derived_id
from follower_ros.core.place import Place
from follower_ros.core.sighting import Sighting

SYSTEM = "system"
OPERATOR = "operator"

IDENTITY = "identity"
MERGE = "merge"

TEACHING = "teaching"
REJECTION = "rejection"


@dataclass(frozen=True)
class Assignment:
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
    seen_at: float | None = None
    """When a camera of this robot saw it, on the robot's clock. None for photos and imports."""
    chain: str = ""
    """The first encounter from which the thing was followed without a break, if not this one."""
    clarity: float = 0.0
    """How well its first picture shows the thing. 0 in a store from before format 3."""


@dataclass(frozen=True)
class ObjectRecord:
    id: str
    number: int
    """That of its first encounter."""
    name: str = ""
    taught_class: str = ""
    """What its latest lesson with a class said. The class that it is in belongs to `classes`."""
    ignored: bool = False
    lesson_number: int = 0
    """The number of that lesson, by which `classes` can tell a new word from an old one."""


@dataclass(frozen=True)
class Alias:
    """The id of a merged object, which still leads to the one that took its encounters."""

    id: str
    target: str
    taught_class: str = ""
    lesson_number: int = 0
    """Both as the object had them, for a follower of the log that had not read so far."""


@dataclass(frozen=True)
class SightingRecord:
    """The latest sighting under one encounter, stored or not. Its id is the encounter's."""

    id: str
    object_id: str
    """What it was taken for. Where the encounter is stored, that one's assignment overrules it."""
    seen_at: float
    """Seconds on the robot's clock."""
    rank: float
    """The later sighting has the higher. It is `seen_at`, unless the clock has stepped back."""
    sighting: Sighting


class Standpoint(NamedTuple):
    """A spot on the floor, in metres in the map."""

    x: float
    y: float


class EarlierPlace(NamedTuple):
    place: Place
    first_seen: float
    last_seen: float


@dataclass(frozen=True)
class PlaceRecord:
    """Where the thing of one encounter, stored or not, last was. Its id is the encounter's."""

    id: str
    object_id: str
    """What it was taken for. Where the encounter is stored, that one's assignment overrules it."""
    time: float
    """Seconds on the robot's clock, carried on if that has stepped back."""
    place: Place
    gone_at: float | None = None
    """When a camera looked there and it was not there, on the robot's clock."""
    since: float | None = None
    """When it was first seen there, if that was before `time`."""
    earlier: tuple[EarlierPlace, ...] = ()
    """Where it lay before, if it was moved while the camera followed it."""
    standpoint: Standpoint | None = None
    """From where it can be reached. The map of the floor does not outlive a restart."""

    @property
    def began(self) -> float:
        return self.time if self.since is None else self.since


@dataclass(frozen=True)
class Tombstone:
    """The id of an encounter, answer or name that was taken back, which no import may undo."""

    id: str


def name_tombstone(object_id: str) -> Tombstone:
    return Tombstone(derived_id("name", object_id))


@dataclass(frozen=True)
class Preference:
    """What the operator set a parameter to. Its id is the parameter's name."""

    id: str
    value: float
    configured: float
    """The value that the robot was started with. A start with another one overrules it."""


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
    """question, correction, teaching or rejection. In a rejection, `first` is the stranger."""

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
    fresh_start: int = 0
    """The number at which everything was last forgotten."""
    irreversible: int = 0
    """The number of the latest change that cannot be undone: a forgetting or an import."""
    has_traces: bool = False
    """Something was forgotten, and the store's files are not yet known to be clear of it."""


Undoable = Assignment | ObjectRecord | Alias | Pair | Question


@dataclass(frozen=True)
class Operation:
    """Something that the operator did, with each row as it was before and after.

    A row that is the same on both sides tells how an object stood that the operation regrouped.
    """

    id: str
    number: int
    description: str
    edits: tuple[tuple[Undoable | None, Undoable | None], ...]
    undone: bool = False


Row = (
    Encounter
    | Undoable
    | SightingRecord
    | PlaceRecord
    | Tombstone
    | Preference
    | Receipt
    | LogEntry
    | Tally
    | Operation
)
