"""What a recognition method decides. The recognizer does the bookkeeping around it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from follower_ros.core.encounter import Encounter
from follower_ros.recognition.records import Candidate, Row
from follower_ros.recognition.settings import RecognitionSettings

FIRST_QUESTIONS = 10
"""Questions that may be asked before `effort` applies."""


class Judgement(NamedTuple):
    candidates: tuple[Candidate, ...]
    """Different objects, the likeliest first; at most as many as a question shows."""
    known: bool
    """Whether, unaided, it takes the encounter for the first candidate. Eq. 4 scores this."""
    confidence: float
    """From 0 to 1, that this decision is right."""
    empty: bool = False
    """The encounter shows no object, and is not worth storing."""
    settled: bool | None = None
    """Overrules `known`, as the paper's two thresholds do outside their band."""
    sure: bool = True
    """Whether a match is certain enough to carry a name. Unnamed objects are matched on less."""
    named: Candidate | None = None
    """The likeliest object that has a name, however unlikely. It need not be a candidate."""
    residents: tuple[Candidate, ...] = ()
    """The objects that lie at its place, with that weighed in. No method fills this."""

    @property
    def match(self) -> Candidate | None:
        """The candidate that the encounter is given to, if any."""
        known = self.known if self.settled is None else self.settled
        return self.candidates[0] if known and not self.empty else None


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

    def judge(self, encounter: Encounter, excluded: Collection[str]) -> Judgement:
        """Compare an encounter that is not in memory with all objects but the excluded.

        Later decisions must not depend on how often this was called.
        """

    def question(self, encounter_id: str, judgement: Judgement) -> Ask | None:
        """What to ask now that the encounter is stored. Called only when the budget allows one."""

    def repairs(self, encounter_id: str) -> Sequence[Merge | Move]:
        """What to mend now that the encounter was stored, taught or answered about.

        Repairs that would go against the operator are skipped.
        """

    def expendable(self, encounter_ids: Sequence[str]) -> str | None:
        """Which of one object's encounters would be missed least; None keeps them all."""

    def compare(self, encounter: Encounter, object_id: str) -> Candidate:
        """An encounter that is not in memory with one object, however unlike, and no rival."""

    def distance(self, first: str, second: str) -> float:
        """Between two stored encounters."""
