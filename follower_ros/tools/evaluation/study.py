"""What a protocol is given, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from follower_ros.core.encounter import Box, Encounter
from follower_ros.core.place import Place
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Method
from follower_ros.recognition.recognizer import chosen_method
from follower_ros.recognition.records import Row
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.verifier import Describe
from follower_ros.sources.scenes import Frame, TruePicture
from follower_ros.tools.evaluation.intervals import Estimate
from follower_ros.tools.evaluation.samples import Sample


class EmbeddedLesson(NamedTuple):
    encounter: Encounter
    name: str
    class_name: str = ""


class Scenes(NamedTuple):
    """A scene set, looked at."""

    paths: Mapping[Frame, Path]
    things: Sequence[Sequence[Encounter]]
    """For each picture in turn."""
    truth: Mapping[Frame, TruePicture]


class Outlined(NamedTuple):
    """One picture of the masks protocol."""

    name: str
    picture: bytes
    """A JPEG with the masks drawn on it."""
    masks: int
    ious: Sequence[float] | None = None
    """Of each true thing with the mask that was matched to it. None without a truth."""
    side_errors: Sequence[float] = ()
    sunk: Sequence[float] = ()
    """Metres, for each thing that was found: the worst side of its box, and how far that reaches
    into the table."""


@dataclass(frozen=True, eq=False)
class Study:
    samples: Sequence[Sample]
    settings: RecognitionSettings = field(default_factory=RecognitionSettings)
    order: str = "devel"
    runs: int = 10
    seed: int = 0
    operator: bool = True
    """Whether anybody answers. Questions that nobody answers still count as asked."""
    error_rate: float = 0.0
    """The share of answers that are wrong."""
    timed: bool = False
    """The samples are shown at their own stamps, so the hourly limit on questions applies."""
    of_recording: bool = False
    stored: Sequence[Row] = ()
    """The memory from which every run starts."""
    params: Path | None = None
    """The robot's parameter file."""
    build_method: Callable[[Memory, RecognitionSettings], Method] = chosen_method
    """An experiment puts a method with other constants here."""
    describe: Describe | None = None
    """For verification."""
    lessons: Sequence[EmbeddedLesson] = ()
    """Taught at the start of every run."""
    scenes: Scenes | None = None
    outlined: Sequence[Outlined] = ()

    @cached_property
    def truths(self) -> list[str]:
        return [sample.truth for sample in self.samples]

    @cached_property
    def labelled(self) -> bool:
        return any(self.truths)

    def with_settings(self, **values: Any) -> "Study":
        return replace(self, settings=self.settings.updated(values))


class Decision(NamedTuple):
    """What became of one sample in one run. All but the last five are from before any answer."""

    sample: int
    """Its position among the study's samples."""
    neighbour: int | None
    """The sample that came closest in the likeliest object; None if none, or one of a store."""
    known: bool
    """Whether the method, unaided, took it for that object."""
    distance: float
    probability: float
    """That it shows that object."""
    confidence: float
    seen: bool
    """Whether memory held an encounter of the same object."""
    right: float
    """Eq. 4: 1 or 0, and NaN where the labels cannot tell."""
    name: str = ""
    """Under which it was first published."""
    asked: bool = False
    object_id: str = ""
    """At the end of the run. Empty if it was neither stored nor recognised."""
    columns: Mapping[str, object] | None = None
    """More columns of decisions.csv."""
    maybe: str = ""


class PublishedBox(NamedTuple):
    """A row of detections.csv."""

    box: Box
    frame_size: tuple[int, int]
    object_id: str
    name: str
    """The likeliest of the names that were taught, however unsure."""
    confidence: float
    """In that name."""
    named: bool
    """Whether the robot would publish the name."""


class Located(NamedTuple):
    """A row of places.csv."""

    object_id: str
    name: str
    place: Place


@dataclass(frozen=True)
class Findings:
    metrics: Mapping[str, Estimate]
    """The headline figures, in the terminal and in summary.json."""
    decisions: Sequence[Sequence[Decision]]
    """For each run, step by step."""
    details: Mapping[str, object] = field(default_factory=dict)
    """More of summary.json: plain values, estimates, curves and dataclasses of them."""
    sections: Sequence[Markup] = ()
    """Of report.html."""
    warnings: Sequence[str] = ()
    sentence: str = ""
    """What the robot would have done, in plain words. It stands above all figures."""
    boxes: Mapping[Frame, Sequence[PublishedBox]] | None = None
    places: Sequence[Located] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    """By object id."""
    file: str = ""
    """In which a person can judge the names that were given."""
    further_metrics: Mapping[str, Estimate] = field(default_factory=dict)
    """Of summary.json too, but no headline: they may assume what the robot would not have."""
    further_heading: str = ""
