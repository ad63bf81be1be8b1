"""Whether coordinates from two epochs of localisation can be compared.

After a restart or a gap that is unknown, and after a jump it is known that they cannot. Objects
that are recognised by their looks alone settle it: they are where they were, or they are not.
"""

from enum import Enum, auto

from follower_ros.core.recent import Recent

_EPOCHS_KEPT = 1024
_JUMPS_KEPT = 32
_DISPLACED_TO_PART = 2
"""One object that is elsewhere may simply have been moved."""


class Agreement(Enum):
    ALIGNED = auto()
    UNKNOWN = auto()
    PARTED = auto()


class Alignment:
    def __init__(self) -> None:
        self._joined: Recent[str, str] = Recent(_EPOCHS_KEPT)
        self._votes: Recent[tuple[str, str], dict[str, bool]] = Recent(_EPOCHS_KEPT)
        """For a present and an earlier epoch: whether each object was found at its place."""

    def root(self, epoch: str) -> str:
        """The epoch that stands for all those that are aligned with this one."""
        while epoch in self._joined:
            epoch = self._joined[epoch]
        return epoch

    def between(self, present: str, earlier: str) -> Agreement:
        """`present` is as the camera named it."""
        now, then = self.root(present), self.root(earlier)
        if now == then:
            return Agreement.ALIGNED
        votes = list(self._votes.get((now, then), {}).values())
        if votes.count(False) >= _DISPLACED_TO_PART or then in self._before_jumps(present):
            return Agreement.PARTED
        return Agreement.UNKNOWN

    def vote(self, present: str, earlier: str, object_id: str, in_place: bool) -> str | None:
        """Note where an object was found. Returns the epoch that `earlier` now stands for."""
        now, then = self.root(present), self.root(earlier)
        if now == then:
            return None
        votes = self._votes.setdefault((now, then), {})
        votes[object_id] = in_place
        if 2 * sum(votes.values()) <= len(votes):
            return None
        self._joined[now] = then
        return now

    def _before_jumps(self, epoch: str) -> set[str]:
        run, _, count = epoch.rpartition(":")
        jumps = int(count) if count.isdecimal() else 0
        return {self.root(f"{run}:{n}") for n in range(max(jumps - _JUMPS_KEPT, 0), jumps)}
