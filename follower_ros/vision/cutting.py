"""Where encounters begin and end, in the looks of one region or track."""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import SECOND, Encounter
from follower_ros.vision import recipe
from follower_ros.vision.camera_settings import StreamSettings
from follower_ros.vision.pooling import Gatherer

Descriptor = NDArray[np.float32]

_NOTHING_NEW = 0.95
_RECENT_LOOKS = 6
_REMEMBERED_LOOKS = 128


def appearance(look: recipe.Look) -> Descriptor:
    """A unit vector. Shape alone would not cut between two mugs, nor colour between red things."""
    cues = np.concatenate([look.blocks[recipe.SHAPE], look.blocks[recipe.COLOUR]])
    return np.asarray(cues / np.sqrt(2), np.float32)


class Sighting:
    """An encounter while its thing is in view, which may be long after it was closed."""

    def __init__(self, gatherer: Gatherer, time: int, known: Iterable[Descriptor] = ()) -> None:
        self.gatherer = gatherer
        self.open = True
        self.began = self.seen = self.changed = time
        self.known: deque[Descriptor] = deque(known, _REMEMBERED_LOOKS)
        """Unlike looks of this thing, also from the encounters that this one continues."""
        self._recent: deque[Descriptor] = deque(maxlen=_RECENT_LOOKS)

    def similarity(self, descriptor: Descriptor) -> float:
        mean = np.mean(self._recent, axis=0)
        return float(mean @ descriptor / (np.linalg.norm(mean) + 1e-12))

    def is_new(self, descriptor: Descriptor) -> bool:
        return not self.known or float((np.stack(self.known) @ descriptor).max()) < _NOTHING_NEW

    def note(self, time: int, descriptor: Descriptor) -> None:
        if self.is_new(descriptor):
            self.known.append(descriptor)
            self.changed = time
        self._recent.append(descriptor)
        self.seen = time

    def lasted(self, seconds: float) -> bool:
        return self.seen - self.began >= seconds * SECOND

    def close(self) -> list[Encounter]:
        was_open, self.open = self.open, False
        return [self.gatherer.encounter(final=True)] if was_open else []


class Cutter:
    """An unlike look begins a newcomer, which ends the current encounter only if it stays.

    So a passing hand cuts nothing, and yet a new object is recognised from its first frame.
    """

    def __init__(self, current: Sighting | None = None) -> None:
        self._current = current
        self._newcomer: Sighting | None = None

    @property
    def shown(self) -> Sighting | None:
        """What the last embedded frame belonged to."""
        return self._newcomer or self._current

    def advance(self, time: int, unchanged: bool, settings: StreamSettings) -> list[Encounter]:
        """Let time pass, and return the encounters that this ends.

        Against a current encounter, a newcomer gains time only while the picture is `unchanged`
        since its last look, for it may have gone already.
        """
        finals: list[Encounter] = []
        if self.shown and (unchanged or not (self._current and self._newcomer)):
            self.shown.seen = time
        if self._newcomer and self._newcomer.lasted(settings.min_seconds):
            finals = self._current.close() if self._current else []
            self._current, self._newcomer = self._newcomer, None
        current = self._current
        if current and (
            time - current.seen > settings.gap_seconds * SECOND
            or (not self._newcomer and time - current.changed >= settings.still_seconds * SECOND)
            or current.lasted(settings.max_seconds)
        ):
            finals += current.close()
        return finals

    def place(
        self, time: int, descriptor: Descriptor, threshold: float, begin: Callable[[], Gatherer]
    ) -> Gatherer | None:
        """The encounter that a look belongs to, or None when it only repeats a closed one."""
        sightings = [s for s in (self._current, self._newcomer) if s]
        closest = max(sightings, key=lambda s: s.similarity(descriptor), default=None)
        if closest is None or closest.similarity(descriptor) < threshold:
            closest = self._newcomer = Sighting(begin(), time)
        elif not closest.open and closest.is_new(descriptor):
            closest = Sighting(begin(), time, closest.known)
            self._current, self._newcomer = closest, None
        elif closest is self._current:
            self._newcomer = None
        closest.note(time, descriptor)
        return closest.gatherer if closest.open else None

    def close(self, keep_brief: bool) -> list[Encounter]:
        """The frames have ended. `keep_brief` keeps a short encounter if it is the only one."""
        last = self._current or (self._newcomer if keep_brief else None)
        self._current = self._newcomer = None
        return last.close() if last else []
