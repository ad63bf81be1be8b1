"""A stream of frames that is read as it is used, whatever holds it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import Observation
from follower_ros.core.progress import track
from follower_ros.core.text import plain
from follower_ros.errors import InvalidInput

FIRST_STAMP = 1_000_000_000 * SECOND
"""For inputs without stamps. Far from zero, so that no label can be both relative and absolute."""


@dataclass(frozen=True)
class Extent:
    first: int
    """The stamp of the first frame, from which labels count."""
    last: int
    frames: int

    @property
    def end(self) -> int:
        """When the last frame stops being shown."""
        return self.last + (self.last - self.first) // max(self.frames - 1, 1) + 1

    def overlaps(self, start: int, end: int) -> bool:
        return start <= self.last and end > self.first


@dataclass(frozen=True)
class Span:
    """The frames with start <= stamp < end show the object."""

    start: int
    end: int
    object: str
    category: str = ""
    row: int = 0
    """Of the labels file."""
    outline: Box | None = None
    """Which of several things in view it means: the box of its encounter's picture."""


class Recording(ABC):
    """Frames in the order in which they were recorded. It can be read any number of times."""

    live = False
    """A camera: it sets its own pace and never ends."""
    stamped = False
    """The frames carry the time at which they were taken."""
    topic = ""
    """The image topic, in a bag."""
    reading: tuple[object, ...] = ()
    """The topics and parameters that decide, with the files, what the observations are."""
    has_detections = False
    """The frames come with an outside detector's boxes."""
    damaged = False
    """A part is missing. Known once it has been read through."""

    def __init__(self, path: Path, paths: Iterable[Path], expected_frames: int | None) -> None:
        self.path = path
        self.name = path.absolute().name
        self.paths = tuple(paths)
        """The files whose content decides the frames."""
        self.expected_frames = expected_frames
        """For progress bars: what the file claims, if anything."""
        self.spans: list[Span] = []
        """The labels that it brings with it, if any."""
        self.warnings: list[str] = []
        """Sentences for the user. Reading may add more."""

    @abstractmethod
    def observations(self) -> Iterator[Observation]:
        """Each can be decoded until the next one is taken."""

    def frames(self) -> Iterator[Observation]:
        """The observations, decoded. Corrupt ones are counted and skipped."""
        return (frame for _, frame in self.numbered_frames())

    def numbered_frames(self) -> Iterator[tuple[int, Observation]]:
        """`frames`, each with its position among the observations."""
        good, bad, cause = 0, 0, ""
        for number, observation in enumerate(self.observations()):
            try:
                decoded = observation.decoded()
            except InvalidInput as error:
                bad, cause = bad + 1, cause or str(error)
                continue
            good += 1
            yield number, decoded
        if bad and not good:
            raise InvalidInput(f"No frame of {self} can be decoded: {cause}")
        if not good:
            raise InvalidInput(f"{self} holds no readable frame.")
        if bad:
            self.warn(f"Skipped {bad} of {good + bad} frames of {self}. The first: {cause}")

    @cached_property
    def extent(self) -> Extent:
        """Found by reading through once, without decoding."""
        if self.live:
            raise InvalidInput(f"{self} is a live camera and has no end; record it first.")
        first, last, count = 0, 0, 0
        frames = track(self.observations(), f"Reading {self.name}", self.expected_frames)
        for count, lazy in enumerate(frames, 1):
            first = lazy.stamp if count == 1 else first
            last = max(last, lazy.stamp)
        if not count:
            raise InvalidInput(f"{self} holds no readable frame.")
        return Extent(first, last, count)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def warn_of_damage(self, text: str) -> None:
        self.damaged = True
        self.warn(text)

    def __str__(self) -> str:
        return f"{plain(self.topic)} in {self.path}" if self.topic else str(self.path)
