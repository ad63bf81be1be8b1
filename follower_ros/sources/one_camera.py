"""Keeps to one camera on a topic that several publish on."""

from collections import deque

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.sources.transforms import frame_name

_SILENCE = (SECOND // 4, 2 * SECOND)
"""A camera has stopped once it has missed three frames, which takes at least and at most this."""
_MISSED = 3
_MOST_PASSED_OVER = 90
_COUNTER = 8
"""So many frame_ids in a row, all different, are a driver's frame count and name no camera."""
_FRAMES_REMEMBERED = 30


class OneCamera:
    """It follows the first frame_id that it meets, or the wanted one, until that falls silent."""

    def __init__(self, wanted: str = "") -> None:
        self.followed: str | None = frame_name(wanted) if wanted else None
        self._fixed = bool(wanted)
        self._stamp: int | None = None
        self._period = _SILENCE[1]
        self._latest: deque[str] = deque(maxlen=_COUNTER)
        self._waiting: dict[str, int] = {}
        """The first stamp of each other camera since the followed one's last frame."""
        self.passed_over = 0
        """Frames since the last one that was admitted."""
        self._other, self._frames_since_other = "", _FRAMES_REMEMBERED

    @property
    def warning(self) -> str:
        """A sentence while it is unclear which camera is meant."""
        if self._fixed and self.passed_over >= _COUNTER and self._stamp is None:
            return f"The frames are of {self._other!r}, but camera_frame is {self.followed!r}."
        if self._fixed or self._frames_since_other >= _FRAMES_REMEMBERED:
            return ""
        return (
            f"Two cameras share the topic, and only {self.followed!r} is watched, not"
            f" {self._other!r}. Give each a topic of its own, or set the parameter camera_frame."
        )

    def admits(self, frame: Observation) -> bool:
        name = frame_name(frame.frame_id)
        self._latest.append(name)
        if self.followed is None or (not self._fixed and len(set(self._latest)) == _COUNTER):
            self.followed, self._waiting = self.followed or name, {}
        elif name != self.followed:
            self._other, self.passed_over = name, self.passed_over + 1
            if self._fixed or not self._has_stopped(name, frame.stamp):
                return False
            self.followed, self._stamp, self._waiting = name, None, {}
            self._frames_since_other = _FRAMES_REMEMBERED
        if self._stamp is not None and frame.stamp > self._stamp:
            self._period = frame.stamp - self._stamp
        self._frames_since_other = 0 if self._waiting else self._frames_since_other + 1
        self._stamp, self._waiting, self.passed_over = frame.stamp, {}, 0
        return True

    def _has_stopped(self, other: str, stamp: int) -> bool:
        """By the other's stamps alone, since the two clocks may differ."""
        silence = stamp - self._waiting.setdefault(other, stamp)
        patience = min(max(_MISSED * self._period, _SILENCE[0]), _SILENCE[1])
        return silence > patience or self.passed_over > _MOST_PASSED_OVER
