"""The transform tree through time, as tf2 keeps it, but with no pose where tf2's could be wrong."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from follower_ros.core.encounter import SECOND
from follower_ros.core.pose import Pose
from follower_ros.core.text import plain
from follower_ros.errors import Unavailable
from follower_ros.sources.timeline import stamp_of
from follower_ros.sources.tuning import TUNING

_HISTORY = 30 * SECOND
_MOST_SAMPLES = 10_000
_MOST_FRAMES = 2000
_CLOCKS_APART = 2 * SECOND
_ARRIVALS_JUDGED = (5 * SECOND, 300)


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
        valid = math.isfinite(t.x + t.y + t.z) and abs(length - 1) < 0.01
        if valid and child and parent and child != parent:
            rotation = (q.x / length, q.y / length, q.z / length, q.w / length)
            pose = Pose(parent, (t.x, t.y, t.z), rotation)
            found.append(Transform(child, stamp_of(one), pose, static))
    return found


def origin_of(topic: str, image_topic: str) -> str:
    """The namespace of a TF topic, or "" if the camera is in it, which makes it the robot's own."""
    namespace = f"{topic.rpartition('/')[0]}/"
    return "" if namespace == "/" or image_topic.startswith(namespace) else namespace


def topics_for(image_topic: str, topics: Collection[str]) -> list[str]:
    """The TF topics that may be a camera's. If its namespace has some, others are other robots'."""
    own = [topic for topic in topics if not origin_of(topic, image_topic)]
    return own if any("/" in topic[1:] for topic in own) else list(topics)


def clock_advice(apart: int) -> str:
    """The end of a sentence about two stamps that should be close, `apart` nanoseconds."""
    if abs(apart) < _CLOCKS_APART:
        return ""
    return (
        "; unless it has stalled, the two are stamped by different clocks, so give the camera's"
        " driver ROS time and compare use_sim_time and the machines' clocks"
    )


def _steps(before: Pose, after: Pose, unit: tuple[float, float]) -> float:
    step = before.inverse() @ after
    return max(step.distance / unit[0], step.angle / unit[1])


@dataclass
class _Link:
    """How one frame has lain in its parent, in the order of time.

    `camera` is the camera's pose in the child. Steps are judged there: a localiser turns the map
    about the robot, which moves a distant origin by much and the camera by little.
    """

    child: str
    origin: str
    parent: str = ""
    static: bool = False
    stamps: list[int] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)
    arrivals: deque[tuple[int, Pose]] = field(
        default_factory=lambda: deque(maxlen=_ARRIVALS_JUDGED[1])
    )
    """In the order in which they came, each with the buffer's time."""
    conflicting: bool = False
    """A static transform came together with another that disagrees."""

    def add(self, transform: Transform, now: int) -> None:
        _, stamp, pose, static = transform
        if self.arrivals and (static or self.static):
            came, last = self.arrivals[-1]
            differs = pose.frame_id == self.parent and _steps(last, pose, TUNING.small_step) > 1
            together = now - came < TUNING.static_conflict_window
            self.conflicting = (differs or self.conflicting) and together
        self.arrivals.append((now, pose))
        same = (self.parent, self.static) == (pose.frame_id, static)
        if static or not same or stamp < self.stamps[-1] - TUNING.max_reordering:
            self.parent, self.static, self.stamps, self.poses = pose.frame_id, static, [], []
        at = bisect_left(self.stamps, stamp)
        if self.stamps[at : at + 1] != [stamp]:
            self.stamps.insert(at, stamp)
            self.poses.insert(at, pose)
        # One from before the history stays, for the stamps between it and the next.
        old = max(bisect_left(self.stamps, stamp - _HISTORY) - 1, len(self.stamps) - _MOST_SAMPLES)
        if old > 0:
            del self.stamps[:old], self.poses[:old]

    def at(self, stamp: int, camera: Pose, hold: bool) -> Pose:
        if self.static:
            return self.poses[0]
        after = bisect_left(self.stamps, stamp)
        if after == len(self.stamps):
            lag = stamp - self.stamps[-1]
            if hold and lag <= TUNING.hold_lag[1] and self._is_steady(lag, camera):
                return self.poses[-1]
            raise self.problem(f"is {lag / SECOND:.2f} s behind the frames{clock_advice(lag)}")
        if self.stamps[after] == stamp:
            return self.poses[after]
        if not after:
            lead = self.stamps[0] - stamp
            raise self.problem(f"begins {lead / SECOND:.2f} s after the frame{clock_advice(lead)}")
        gap = self.stamps[after] - self.stamps[after - 1]
        if gap > TUNING.max_gap and self._step(after - 1, after, camera, TUNING.small_step) > 1:
            raise self.problem(f"moved while it was silent for {gap / SECOND:.1f} s")
        step = self._step(after - 1, after, camera, TUNING.large_step)
        if step > 1 and step / gap > TUNING.jump_speed_ratio * self._speed(after, camera):
            raise self.problem("jumped at the frame's stamp")
        share = (stamp - self.stamps[after - 1]) / gap
        return self.poses[after - 1].towards(self.poses[after], share)

    def oscillates(self, since: int, camera: Pose) -> bool:
        """Whether it goes to and fro between two parents or two poses, as no motion does."""
        poses = [pose for came, pose in self.arrivals if came >= since]
        if sum(a.frame_id != b.frame_id for a, b in pairwise(poses)) >= TUNING.min_oscillations:
            return True
        if len(poses) <= TUNING.min_oscillations:
            return False
        from scipy.spatial.transform import Rotation  # It takes 0.4 s, and few starts need it.

        rotations = Rotation.from_quat([pose.rotation for pose in poses]).as_matrix()
        positions = rotations @ camera.translation + [pose.translation for pose in poses]
        # Per radian, a rotation matrix changes by the square root of two.
        metres, radians = TUNING.small_step
        scaled = positions / metres, rotations.reshape(-1, 9) / (math.sqrt(2) * radians)
        steps = np.diff(np.hstack(scaled), axis=0)
        sizes = np.linalg.norm(steps, axis=1)
        # Noise has steps of all sizes. Two publishers have their offset, and the robot's motion.
        large, small = sizes > max(sizes.max() / 2, 1), sizes < sizes.max() / 3
        if large.sum() < TUNING.min_oscillations or not (large | small).all():
            return False
        directions = steps[large] / sizes[large, None]
        return bool(((directions[1:] * directions[:-1]).sum(axis=1) < -0.5).all())

    def problem(self, what: str) -> NoTransform:
        return NoTransform(plain(f"The transform from {self.parent} to {self.child} {what}."))

    def _is_steady(self, lag: int, camera: Pose) -> bool:
        """Whether, at its recent pace, it would move the camera by little in that time."""
        first = max(bisect_left(self.stamps, self.stamps[-1] - lag) - 1, 0)
        span = self.stamps[-1] - self.stamps[first]
        if not span:
            return len(self.arrivals) > 1 and self.arrivals[-2][1] == self.poses[-1]
        return self._step(first, -1, camera, TUNING.small_step) * lag <= span

    def _step(self, start: int, end: int, camera: Pose, unit: tuple[float, float]) -> float:
        return _steps(self.poses[start] @ camera, self.poses[end] @ camera, unit)

    def _speed(self, index: int, camera: Pose) -> float:
        """Of the step before this one."""
        if index < 2:
            return 0.0
        step = self._step(index - 2, index - 1, camera, TUNING.large_step)
        return step / (self.stamps[index - 1] - self.stamps[index - 2])


def _compose(chain: Sequence[_Link], stamp: int, hold: bool) -> Pose:
    """From the first link's child into the last one's parent."""
    pose, odometry = Pose(""), False
    present = max([stamp, *(link.stamps[-1] for link in chain[:-1] if not link.static)])
    for link in chain:
        # REP 105: above the odometry, a link is a correction, and not the robot's motion.
        name = link.child.lower()
        corrects = "odom" in name or (odometry and link is chain[-1] and "base" not in name)
        late = present - link.stamps[-1] > TUNING.hold_lag[0]
        pose = link.at(stamp, pose, hold and corrects and late) @ pose
        odometry = odometry or not link.static
    return pose


def _compose_latest(chain: Sequence[_Link]) -> Pose:
    """As `_compose`, with each link's latest transform."""
    pose = Pose("")
    for link in chain:
        pose = link.poses[-1] @ pose
    return pose


class TransformBuffer:
    """It extrapolates no motion, nor interpolates across a jump or a long silence."""

    def __init__(self) -> None:
        self.now = 0
        """Nanoseconds of frames so far. It says which transforms came together."""
        self.watched: Collection[str] = ()
        """The frames whose way to the root is never dropped to make room."""
        self.other_robots: set[str] = set()
        """The origins that move a frame which another origin moves too."""
        self._shared: set[str] = set()
        self._links: dict[str, _Link] = {}

    def add(self, transform: Transform, origin: str = "") -> None:
        """What has an `origin` (see `origin_of`) only fills the gaps in the robot's own tree."""
        child, link = transform.child, self._links.get(transform.child)
        if origin in self.other_robots:
            return
        rival = link if link and link.origin != origin else None
        moved_twice = rival and not (rival.static or transform.static)
        if moved_twice or (origin and child in self._shared):
            self._shared.add(child)
            self.other_robots |= {origin, rival.origin if rival else ""} - {""}
            self._links = {
                name: one
                for name, one in self._links.items()
                if one.origin not in self.other_robots
            }
        if origin and (rival or origin in self.other_robots):
            return
        if link is None or rival:
            self._make_room()
            link = self._links[child] = _Link(child, origin)
        link.add(transform, self.now)

    def takes(self, child: str, origin: str) -> bool:
        """Whether that origin's transforms of this frame count."""
        return not origin or (child in self._links and self._links[child].origin == origin)

    def rewind(self, stamp: int) -> None:
        """Time has gone back to this stamp, so what was heard of later times is of another run."""
        for link in self._links.values():
            if not link.static and link.stamps[-1] > stamp + TUNING.max_postdating:
                del link.stamps[:-1], link.poses[:-1]

    def root(self, frame: str) -> str:
        chain = self._chain(frame)
        return chain[-1].parent if chain else frame

    def moves(self, frame: str) -> bool:
        """Whether anything tells how the frame moves."""
        return not all(link.static for link in self._chain(frame))

    def joins(self, target: str, source: str) -> bool:
        return self.root(target) == self.root(source)

    def lookup(self, target: str, source: str, stamp: int, hold: bool = True) -> Pose:
        """From `source` into `target`. Raises NoTransform with the reason.

        With `hold`, a localiser's steady correction serves past its latest stamp.
        """
        up, down = self._path(target, source)
        return _compose(down, stamp, hold).inverse(target) @ _compose(up, stamp, hold)

    def fixed(self, target: str, source: str) -> Pose | None:
        """From `source` into `target`, if nothing between them has moved."""
        with suppress(NoTransform):
            up, down = self._path(target, source)
            if all(link.poses[0] == link.poses[-1] for link in (*up, *down)):
                return _compose_latest(down).inverse(target) @ _compose_latest(up)
        return None

    def fixed_frames(self, word: str) -> Iterator[str]:
        """The frames with this word in their names that have not moved in their parents."""
        named = (link for name, link in self._links.items() if word in name.lower())
        return (link.child for link in named if link.poses[0] == link.poses[-1])

    def conflict(self, target: str, source: str) -> str:
        """A sentence if a link between the two has publishers that disagree; otherwise empty."""
        for chain in self._path(target, source) if self.joins(target, source) else ():
            for below, link in enumerate(chain):
                since = self.now - _ARRIVALS_JUDGED[0]
                if link.conflicting or link.oscillates(since, _compose_latest(chain[:below])):
                    what = "has two publishers that disagree; stop one, and restart the other"
                    return str(link.problem(what))
        return ""

    def _path(self, target: str, source: str) -> tuple[list[_Link], list[_Link]]:
        """From the source, and from the target, up to the frame where they meet."""
        if not self.joins(target, source):
            raise NoTransform(plain(self._why_apart(target, source)))
        up, down = self._chain(source), self._chain(target)
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        return up, down

    def _make_room(self) -> None:
        """A node that gives each thing it finds a frame of its own would fill the memory."""
        if len(self._links) < _MOST_FRAMES:
            return
        needed = {link.child for frame in self.watched for link in self._chain(frame)}
        parents = {link.parent for link in self._links.values()}
        ranked = sorted(
            self._links.values(),
            key=lambda link: (link.child in needed, link.child in parents, link.static),
        )
        self._links = {link.child: link for link in ranked[-_MOST_FRAMES // 2 :]}

    def _chain(self, frame: str) -> list[_Link]:
        """From the frame up to its root. A tree with a loop in it joins nothing."""
        chain: dict[str, _Link] = {}
        while link := self._links.get(frame):
            if frame in chain:
                return []
            chain[frame], frame = link, link.parent
        return list(chain.values())

    def _why_apart(self, target: str, source: str) -> str:
        if self.other_robots and not self.moves(source):
            return (
                f"The transforms in {' and '.join(sorted(self.other_robots))} move the same frames;"
                " pick the camera's robot by remapping /tf and /tf_static, or with --topic."
            )
        if not self._links:
            return "No transform has come on /tf or /tf_static."
        if not self._chain(source):
            static = any(link.static for link in self._links.values())
            hint = "" if static else ", and none has come on /tf_static"
            return f"No transform leads from the camera's frame {source!r} to {target!r}{hint}."
        start = "localisation" if self.moves(source) else "robot's description and localisation"
        return (
            f"The transforms lead from {source!r} to {self.root(source)!r}, not to {target!r};"
            f" start the {start}, or set the parameter map_frame."
        )
