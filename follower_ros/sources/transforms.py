"""The transform tree through time, as tf2 keeps it, but with no pose where tf2's could be wrong."""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from follower_ros.core.encounter import SECOND
from follower_ros.core.pose import Pose
from follower_ros.core.text import plain
from follower_ros.errors import Unavailable
from follower_ros.sources.timeline import stamp_of

_HISTORY = 30 * SECOND
_MOST_SAMPLES = 10_000
_MOST_FRAMES = 2000
_OUT_OF_ORDER = SECOND // 2
"""A transform that is older than this, beside the newest of its frame, says that time went back."""
_POSTDATED = 2 * SECOND
"""Localisers stamp their transform up to a second ahead."""
_LONGEST_GAP = 0.55 * SECOND
_SMALL_STEP = (0.05, 0.03)
"""Metres and radians. Between two poses so near, any guess is near enough."""
_LARGE_STEP = (0.25, 0.35)
_SUDDEN = 3.0
"""A large step that is this many times as fast as the one before is a jump."""


class NoTransform(Unavailable):
    """The pose at a stamp is not known, or not yet."""


class Transform(NamedTuple):
    child: str
    stamp: int
    pose: Pose
    """From `child` into its parent."""
    static: bool = False


def frame_name(frame_id: str) -> str:
    """ROS 1 allowed a leading slash, and tf2 ignores it."""
    return frame_id.removeprefix("/")


def transforms_of(message: Any, static: bool) -> list[Transform]:
    """Those of a tf2_msgs/TFMessage that tf2 would accept."""
    found = []
    for one in message.transforms:
        child, parent = frame_name(one.child_frame_id), frame_name(one.header.frame_id)
        t, q = one.transform.translation, one.transform.rotation
        length = math.hypot(q.x, q.y, q.z, q.w)
        sound = math.isfinite(t.x + t.y + t.z) and abs(length - 1) < 0.01
        if sound and child and parent and child != parent:
            rotation = (q.x / length, q.y / length, q.z / length, q.w / length)
            pose = Pose(parent, (t.x, t.y, t.z), rotation)
            found.append(Transform(child, stamp_of(one), pose, static))
    return found


@dataclass
class _Link:
    """How one frame has lain in its parent, in the order of time."""

    child: str
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)

    def add(self, stamp: int, pose: Pose) -> None:
        if self.static or (self.stamps and stamp < self.stamps[-1] - _OUT_OF_ORDER):
            self.stamps, self.poses = [], []
        at = bisect_left(self.stamps, stamp)
        if self.stamps[at : at + 1] != [stamp]:
            self.stamps.insert(at, stamp)
            self.poses.insert(at, pose)
        # One from before the history stays, for the stamps between it and the next.
        old = max(bisect_left(self.stamps, stamp - _HISTORY) - 1, len(self.stamps) - _MOST_SAMPLES)
        if old > 0:
            del self.stamps[:old], self.poses[:old]

    def at(self, stamp: int) -> Pose:
        if self.static:
            return self.poses[0]
        after = bisect_left(self.stamps, stamp)
        if after == len(self.stamps):
            raise self._problem(f"is {(stamp - self.stamps[-1]) / SECOND:.2f} s behind the frames")
        if self.stamps[after] == stamp:
            return self.poses[after]
        if not after:
            raise self._problem(f"begins {(self.stamps[0] - stamp) / SECOND:.2f} s after the frame")
        gap = self.stamps[after] - self.stamps[after - 1]
        if gap > _LONGEST_GAP and self._step(after, _SMALL_STEP) > 1:
            raise self._problem(f"moved while it was silent for {gap / SECOND:.1f} s")
        if (step := self._step(after, _LARGE_STEP)) > 1 and step / gap > _SUDDEN * self._pace(
            after
        ):
            raise self._problem("jumped at the frame's stamp")
        share = (stamp - self.stamps[after - 1]) / gap
        return self.poses[after - 1].towards(self.poses[after], share)

    def _step(self, index: int, unit: tuple[float, float]) -> float:
        step = self.poses[index - 1].inverse() @ self.poses[index]
        return max(step.distance / unit[0], step.angle / unit[1])

    def _pace(self, index: int) -> float:
        """Of the step before this one."""
        if index < 2:
            return 0.0
        return self._step(index - 1, _LARGE_STEP) / (
            self.stamps[index - 1] - self.stamps[index - 2]
        )

    def _problem(self, what: str) -> NoTransform:
        return NoTransform(plain(f"The transform from {self.parent} to {self.child} {what}."))


def _staleness(link: _Link) -> tuple[bool, int]:
    return link.static, link.stamps[-1]


class TransformBuffer:
    """It never extrapolates, nor interpolates across a jump or a long silence."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, transform: Transform) -> None:
        child, stamp, pose, static = transform
        link = self._links.get(child)
        if link is None and len(self._links) >= _MOST_FRAMES:
            # A detector that gives each find a frame of its own would fill the memory.
            del self._links[min(self._links.values(), key=_staleness).child]
        if link is None or (link.parent, link.static) != (pose.frame_id, static):
            link = self._links[child] = _Link(child, pose.frame_id, static)
        link.add(stamp, pose)

    def rewind(self, stamp: int) -> None:
        """Time has gone back to this stamp, so what was heard of later times is of another run."""
        for link in self._links.values():
            if not link.static and link.stamps[-1] > stamp + _POSTDATED:
                del link.stamps[:-1], link.poses[:-1]

    def root(self, frame: str) -> str:
        chain = self._chain(frame)
        return chain[-1].parent if chain else frame

    def moves(self, frame: str) -> bool:
        """Whether anything tells how the frame moves."""
        return not all(link.static for link in self._chain(frame))

    def joins(self, target: str, source: str) -> bool:
        return self.root(target) == self.root(source)

    def lookup(self, target: str, source: str, stamp: int) -> Pose:
        """From `source` into `target`. Raises NoTransform with the reason."""
        if not self.joins(target, source):
            raise NoTransform(plain(self._why_apart(target, source)))
        up, down = self._chain(source), self._chain(target)
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        pose = Pose(target)
        for link in down:
            pose = pose @ link.at(stamp).inverse()
        for link in reversed(up):
            pose = pose @ link.at(stamp)
        return pose

    def _chain(self, frame: str) -> list[_Link]:
        """From the frame up to its root. A tree with a loop in it joins nothing."""
        chain: dict[str, _Link] = {}
        while link := self._links.get(frame):
            if frame in chain:
                return []
            chain[frame], frame = link, link.parent
        return list(chain.values())

    def _why_apart(self, target: str, source: str) -> str:
        if not self._links:
            return "No transform has come on /tf or /tf_static."
        if not self._chain(source):
            return f"No transform leads from the camera's frame {source!r} to {target!r}."
        return (
            f"The transforms lead from {source!r} to {self.root(source)!r}, not to {target!r};"
            " start the localisation, or set the parameter map_frame."
        )
