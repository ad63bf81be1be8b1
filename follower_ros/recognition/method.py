"""What a recognition method supplies, and what is made of it. The recognizer keeps the books."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from types import MappingProxyType
from typing import NamedTuple, Protocol

from follower_ros.core.encounter import Encounter
from follower_ros.recognition.records import Candidate, Row
from follower_ros.recognition.settings import RecognitionSettings

FIRST_QUESTIONS = 10
"""Questions that may be asked before `effort` applies."""
OPTIONS = 3
"""Objects that a question shows at most."""


@dataclass(frozen=True)
class Thresholds:
    maybe: float = 0.05
    """The probability from which a name is a maybe. Lowering it brings in things of other kinds."""
    worth_a_look: float = 0.2
    """From here a maybe is asked about, and is shown even in a doubtful box."""
    sure_odds: float = 3.5
    """By appearance, for an unnamed object: enough to break a track, or to vouch for the map."""
    unverified_margin: float = 2.0
    """Log odds by which a name stays short of the gate until it is verified."""
    joining_caution: float = 1.0
    """Log odds on top of the gate for a lesson to take in an unnamed object, which is for good."""


THRESHOLDS = Thresholds()


class Evidence(NamedTuple):
    """Natural log odds, which add up, that an encounter shows one object."""

    appearance: float
    verification: float = 0.0
    """What a closer comparison adds. It is made only where a name is at stake."""
    place: float = 0.0
    rivals: float = 0.0
    """Other named objects, and counter-examples, that fit too."""
    track: float = 0.0

    @property
    def looks(self) -> float:
        return self.appearance + self.verification

    @property
    def probability(self) -> float:
        return 1 / (1 + math.exp(min(-sum(self), 700)))


class Decision(Enum):
    KNOWN = "known"
    """It is taken for the first candidate."""
    NEW = "new"
    EMPTY = "empty"
    """It shows no object, and is not worth storing."""


class Judgement(NamedTuple):
    candidates: tuple[Candidate, ...]
    """Different objects: the match, then the nearest. At most as many as a question shows."""
    decision: Decision
    confidence: float
    """From 0 to 1, that this decision is right."""
    named: Candidate | None = None
    """The likeliest object that has a name, however unlikely. It need not be a candidate."""
    evidence: Mapping[str, Evidence] = MappingProxyType({})
    """For each object that was weighed."""

    @property
    def match(self) -> Candidate | None:
        """The candidate that the encounter is given to, if any."""
        return self.candidates[0] if self.decision is Decision.KNOWN else None


class Ask(NamedTuple):
    """A question that a method wants asked, about any stored encounter."""

    kind: str
    encounter_id: str
    candidates: tuple[Candidate, ...]


class Merge(NamedTuple):
    first: str
    second: str


class Move(NamedTuple):
    encounter_ids: tuple[str, ...]
    """All of one object."""
    object_id: str | None
    """None makes them a new object."""


class Method(Protocol):
    """Built as `Method(memory, settings)`. It reads memory and never changes it.

    All that it learns must follow from memory, since nothing else outlives a restart.
    """

    settings: RecognitionSettings
    """Replaced when a live parameter changes."""

    def edited(self, before: Row | None, after: Row | None) -> None:
        """Memory has just changed one row, perhaps to take an earlier change back.

        An encounter is added before its assignment, and removed after it and its pairs.
        Keep ids and blocks, not encounters: those still hold their pictures here.
        """

    def candidates(self, encounter: Encounter, excluded: Collection[str]) -> list[Candidate]:
        """The objects nearest to an encounter that is not in memory, by appearance alone.

        Later decisions must not depend on how often this was called.
        """

    def nearest_named(self, encounter: Encounter, excluded: Collection[str]) -> list[str]:
        """The few named objects that it is most like, whatever else is in memory."""

    def compare(self, encounter: Encounter, object_id: str) -> Candidate:
        """As a candidate, however unlike."""

    def decide(self, encounter: Encounter, best: Candidate | None) -> tuple[Decision, float]:
        """Whether it shows the likeliest of the objects that need no gate, and how surely."""

    def question(self, encounter_id: str, judgement: Judgement) -> Ask | None:
        """What to ask now that the encounter is stored. Called only when the budget allows one."""

    def repairs(self, encounter_id: str) -> Sequence[Merge | Move]:
        """What to mend now that the encounter was stored, taught or answered about.

        Repairs that would go against the operator, or give a name without the gate, are skipped.
        """

    def expendable(self, encounter_ids: Sequence[str]) -> str | None:
        """Which of one object's encounters would be missed least; None keeps them all."""

    def distance(self, first: str, second: str) -> float:
        """Between two stored encounters."""
