"""Whether coordinates from two epochs of localisation can be compared.

After a restart or a gap that is unknown, and after a jump it is known that they cannot. Objects
that are recognised by appearance alone settle it: they are where they were, or they are not.
"""

from collections.abc import Sequence
from enum import Enum, auto

from follower_ros.core.place_tuning import TUNING
from follower_ros.core.recent import Recent

_EPOCHS_KEPT = 1024
_JUMPS_KEPT = 32
_STORED = "\0"
"""In place of a camera's name, for what the store tells of the time before a restart."""


class Agreement(Enum):
    ALIGNED = auto()
    UNKNOWN = auto()
    PARTED = auto()


class Alignment:
    def __init__(self, stored: Sequence[str] = ()) -> None:
        """`stored` has the epochs of the places from before a restart, the oldest first."""
        self._joined: Recent[str, str] = Recent(_EPOCHS_KEPT)
        self._votes: Recent[tuple[str, str], dict[str, bool]] = Recent(_EPOCHS_KEPT)
        """For a present and an earlier epoch: whether each object was found at its place."""
        self._cameras: Recent[str, tuple[str, Recent[str, bool]]] = Recent(_EPOCHS_KEPT)
        """Each one's present epoch, and whether it has parted from each of its earlier ones."""
        for epoch in reversed(list(dict.fromkeys(reversed(stored)))[:_EPOCHS_KEPT]):
            self.follow(_STORED, epoch)

    def follow(self, camera: str, epoch: str) -> None:
        """Note a camera's present epoch. What had parted stays so: a gap mends no jump."""
        last, earlier = self._cameras.get(camera) or self._cameras.get(_STORED) or ("", None)
        if not epoch or (camera in self._cameras and epoch == last):
            return
        past: Recent[str, bool] = Recent(_EPOCHS_KEPT)
        past.update(earlier or {})
        voted = (then for now, then in self._votes if now == self.root(last))
        parted = [e for e in voted if self.between(last, e) is Agreement.PARTED]
        past.update(dict.fromkeys([*sorted(self._before_jumps(last)), *parted], True))
        past[self.root(last)] = False
        (run, jumps), (last_run, last_jumps) = _parts(epoch), _parts(last)
        if run == last_run and jumps > last_jumps:
            past.update(dict.fromkeys(past, True))
        self._cameras[camera] = epoch, past

    def is_doubtful(self, epoch: str) -> bool:
        """Whether a camera has parted from this epoch, and none is aligned with it."""
        cameras = [name for name in self._cameras if name != _STORED] or self._cameras
        agreements = {self.between(self._cameras[name][0], epoch) for name in cameras}
        return Agreement.PARTED in agreements and Agreement.ALIGNED not in agreements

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
        displaced = votes.count(False) >= TUNING.min_displaced_objects
        if displaced or then in self._before_jumps(present):
            return Agreement.PARTED
        if any(epoch == present and past.get(then) for epoch, past in self._cameras.values()):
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
        run, jumps = _parts(epoch)
        return {self.root(f"{run}:{n}") for n in range(max(jumps - _JUMPS_KEPT, 0), jumps)}


def _parts(epoch: str) -> tuple[str, int]:
    run, _, count = epoch.rpartition(":")
    return run, int(count) if count.isdecimal() else 0
