"""What belongs to a frame's stamp: depth, camera model and pose, live and from bags alike."""

import threading
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakSet

from numpy.typing import NDArray

from follower_ros.core.camera import CameraModel
from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Depth, Observation
from follower_ros.core.pose import Pose
from follower_ros.errors import FollowerError, InvalidInput, Unavailable
from follower_ros.sources.camera_info import camera_model, is_rectified
from follower_ros.sources.depth import decode_depth, depth_values, resized, warped
from follower_ros.sources.optical import AxisCheck, coincide, optical_frame_of
from follower_ros.sources.settings import SourceSettings
from follower_ros.sources.timeline import JITTER, stamp_of
from follower_ros.sources.transforms import (
    NoTransform,
    Transform,
    TransformBuffer,
    clock_advice,
    frame_name,
    transforms_of,
)
from follower_ros.sources.tuning import TUNING

PATIENCE = SECOND
"""How long a frame waits for its depth and its transform, while later ones go on."""

_DEPTH_KEPT = (3 * SECOND // 2, 100)
"""For frames that come after their depth: this long, and this many messages."""
_FRAMES_JUDGED = 60
_CONFLICT_PERIOD = SECOND // 10
_MOST_RELAYED = 100_000
_REGISTER = "turn on the driver's alignment of depth to colour, or use depth_image_proc's register"


class _Stamped(NamedTuple):
    stamp: int
    frame_id: str
    message: Any


@dataclass
class _Buffers:
    """What a synchronizer shares with its frames."""

    settings: SourceSettings
    rectified: bool
    axes: AxisCheck
    lock: threading.RLock = field(default_factory=threading.RLock)
    transforms: TransformBuffer = field(default_factory=TransformBuffer)
    unrelayed: deque[tuple[Transform, str]] = field(default_factory=lambda: deque(maxlen=0))
    depths: deque[_Stamped] = field(default_factory=lambda: deque(maxlen=_DEPTH_KEPT[1]))
    infos: deque[_Stamped] = field(default_factory=lambda: deque(maxlen=_DEPTH_KEPT[1]))
    size: tuple[int, int] | None = None
    """Of the frame that was asked last. Only decoding tells it."""
    refusal: str = ""
    """Why the depth image that was decoded last is of no use."""
    doubt: str = ""
    unit_votes: Counter[bool] = field(default_factory=Counter)
    """How many depth images suggested another unit, and how many did not."""
    depth_info: Any = None
    conflict: str = ""
    """Of the link on the way to the map that has two publishers."""

    @property
    def map_frame(self) -> str:
        return frame_name(self.settings.map_frame)


class Synchronizer:
    """One camera's other topics. Feed it messages as they come, from any thread.

    Messages may be rclpy's or rosbags'. A frame is never kept waiting: `attach` returns at once,
    and the observation finds what has come by the time that it is asked.
    """

    def __init__(
        self, settings: SourceSettings, image_topic: str = "", relay: bool = False
    ) -> None:
        """The topic's name tells whether frames are rectified. `relay` is for a player."""
        self._buffers = _Buffers(
            settings, is_rectified(image_topic), AxisCheck(bool(settings.turns % 2))
        )
        if relay:
            self._buffers.unrelayed = deque(maxlen=_MOST_RELAYED)
        self._waiting: WeakSet[Lookup] = WeakSet()
        self._recent: deque[Lookup] = deque(maxlen=_FRAMES_JUDGED)
        self._unsettled = self._conflict_due = 0

    @property
    def is_apart(self) -> bool:
        """Whether frames come, and no transforms join them to the map."""
        return bool(self._recent) and not self._recent[-1].has_map

    @property
    def other_robots(self) -> set[str]:
        """The origins of transforms that have proved to be another robot's."""
        return self._buffers.transforms.other_robots

    @property
    def refusal(self) -> str:
        """Why the depth image that was decoded last is of no use, if it is not."""
        return self._buffers.refusal

    @property
    def doubt(self) -> str:
        """A sentence if things are placed, but most depth so far suggests another unit."""
        buffers = self._buffers
        return buffers.doubt if buffers.unit_votes[True] > buffers.unit_votes[False] else ""

    def add_depth(self, message: Any) -> None:
        """A sensor_msgs Image or CompressedImage. It is decoded only if a frame needs it."""
        depth = _Stamped(stamp_of(message), frame_name(message.header.frame_id), message)
        depths = self._buffers.depths
        with self._buffers.lock:
            while depths and abs(depth.stamp - depths[0].stamp) > _DEPTH_KEPT[0]:
                depths.popleft()
            depths.append(depth)
            for lookup in self._waiting:
                lookup.offer(depth)

    def add_camera_info(self, message: Any) -> None:
        info = _Stamped(stamp_of(message), frame_name(message.header.frame_id), message)
        with self._buffers.lock:
            self._buffers.infos.append(info)

    def add_depth_info(self, message: Any) -> None:
        """The depth's own camera_info. It tells a second lens in one spot from a second name."""
        self._buffers.depth_info = message

    def add_transforms(self, message: Any, static: bool = False, origin: str = "") -> None:
        """A tf2_msgs/TFMessage, from /tf or from /tf_static. `origin` is as `origin_of` gives."""
        transforms = transforms_of(message, static)
        with self._buffers.lock:
            for transform in transforms:
                self._buffers.transforms.add(transform, origin)
                self._buffers.unrelayed.append((transform, origin))

    def attach(self, frame: Observation) -> Observation:
        """Call it as each frame arrives, with the stamp and frame_id of its header."""
        lookup = Lookup(self._buffers, frame.stamp, frame_name(frame.frame_id))
        with self._buffers.lock:
            before = next((o for o in reversed(self._recent) if o.frame == lookup.frame), None)
            step = frame.stamp - before.stamp if before else JITTER
            self._unsettled = max(self._unsettled - min(abs(step), JITTER), 0)
            if step < -JITTER:
                self._buffers.transforms.rewind(frame.stamp)
                self._waiting.clear()
                self._unsettled = TUNING.settling_time
            lookup.timed = frame.stamp > 0 and bool(step) and not self._unsettled
            if lookup.timed:
                self._waiting.add(lookup)
                for depth in self._buffers.depths:
                    lookup.offer(depth)
            self._recent.append(lookup)
            buffers, optical = self._buffers, lookup.optical_frame
            buffers.transforms.now += min(abs(step), SECOND) if before else 0
            cameras = (one.frame for one in self._recent)
            buffers.transforms.watched = {buffers.map_frame, optical, *cameras}
            if buffers.transforms.now >= self._conflict_due:
                self._conflict_due = buffers.transforms.now + _CONFLICT_PERIOD
                buffers.conflict = buffers.transforms.conflict(buffers.map_frame, optical)
            # A slow consumer may ask when the transforms of this stamp have been forgotten.
            lookup.pin()
        return replace(frame, geometry=lookup)

    def missing(self) -> str:
        """One sentence on why the latest frames cannot be placed in the map; empty if one can."""
        with self._buffers.lock:
            recent = list(self._recent)
        # What comes for a frame once its patience is over places nothing.
        timely = [o for o in recent[:-2] if abs(recent[-1].stamp - o.stamp) <= PATIENCE]
        problems = []
        for lookup in timely + recent[-2:]:
            problems.append(lookup.problem())
            if not problems[-1][0]:
                return self._buffers.refusal
        # Those that got furthest say most, and of them the oldest has had the most time.
        return max(problems, key=lambda problem: problem[1])[0] if problems else ""


class Lookup:
    """The geometry of one frame. It is safe to ask from any thread, and at any later time."""

    def __init__(self, buffers: _Buffers, stamp: int, frame: str) -> None:
        self.stamp, self.frame = stamp, frame
        self.timed = False
        """A stamp that is zero, stands still or swings does not say when the frame was taken."""
        self._buffers = buffers
        self._nearest: _Stamped | None = None
        self._info: _Stamped | None = None
        self._pose: Pose | None = None

    @property
    def optical_frame(self) -> str:
        with self._buffers.lock:
            named = frame_name(self._buffers.settings.optical_frame)
            return named or optical_frame_of(self._buffers.transforms, self.frame)

    @property
    def has_map(self) -> bool:
        with self._buffers.lock:
            return self._buffers.transforms.joins(self._buffers.map_frame, self.optical_frame)

    @property
    def pose(self) -> Pose | None:
        with suppress(FollowerError):
            return self._find_pose()
        return None

    def camera_for(self, size: tuple[int, int]) -> CameraModel | None:
        self._buffers.size = size
        with suppress(FollowerError):
            return self._find_camera().resized(*size)
        return None

    def depth_for(self, size: tuple[int, int]) -> Depth | None:
        self._buffers.size = size
        with suppress(FollowerError):
            return _cached_depth(self, size)
        return None

    def recorded_depth(self) -> tuple[int, NDArray[Any]] | None:
        """The depth image that would serve, with its own stamp, resolution and units."""
        with suppress(FollowerError):
            depth = self._find_depth()
            return depth.stamp, depth_values(depth.message)
        return None

    def recorded_camera(self) -> tuple[CameraModel, Any] | None:
        """The camera model at its own resolution, and the camera_info that it is of."""
        with suppress(FollowerError):
            return self._find_camera(), self._find_info()
        return None

    def new_transforms(self) -> list[Transform]:
        """Those that have come since any frame was last asked."""
        unrelayed, takes = self._buffers.unrelayed, self._buffers.transforms.takes
        new = [unrelayed.popleft() for _ in range(len(unrelayed))]
        return [one for one, origin in new if takes(one.child, origin)]

    def offer(self, depth: _Stamped) -> None:
        apart = abs(depth.stamp - self.stamp)
        if apart <= TUNING.max_warped_offset and (
            not self._nearest or self._rank(depth) < self._rank(self._nearest)
        ):
            self._nearest = depth

    def pin(self) -> None:
        with suppress(FollowerError):
            self._find_pose(hold=False)
        with suppress(FollowerError):
            self._find_info()

    def problem(self) -> tuple[str, int]:
        """What it lacks first, and how many steps succeed before that. It decodes nothing."""
        steps = (self._find_depth, self._find_camera, self._find_motion, self._find_pose)
        for done, step in enumerate(steps):
            try:
                step()
            except FollowerError as error:
                return str(error), done
        return "", len(steps)

    def _rank(self, depth: _Stamped) -> tuple[bool, int, int]:
        return depth.frame_id != self.frame, abs(depth.stamp - self.stamp), depth.stamp

    def _find_depth(self) -> _Stamped:
        with self._buffers.lock:
            depth = self._nearest or next(reversed(self._buffers.depths), None)
        if depth is None:
            raise Unavailable("No depth image has come.")
        if depth.frame_id != self.frame:
            self._require_registered(depth.frame_id)
        self._require_time()
        if not self._nearest or depth is not self._nearest:
            apart = abs(depth.stamp - self.stamp)
            off = f"{apart / SECOND:.2f} s off{clock_advice(apart)}"
            raise Unavailable(f"No depth has the frames' stamps; the latest is {off}.")
        return self._nearest

    def _is_own(self, frame: str) -> bool:
        """Whether it is the camera's frame, under whichever name."""
        with self._buffers.lock:
            transforms = self._buffers.transforms
            return frame == self.frame or coincide(
                transforms, self.optical_frame, optical_frame_of(transforms, frame)
            )

    def _require_registered(self, frame: str) -> None:
        problem = f"The depth is not registered to the camera: its frame is {frame!r}"
        if not self._is_own(frame):
            raise InvalidInput(
                f"{problem}, and no fixed transform puts that where {self.frame!r} is; {_REGISTER}."
                " If it is aligned already, give it the camera's frame_id."
            )
        if (info := self._buffers.depth_info) is not None:
            colour = self._find_camera()
            own = camera_model(info, self._buffers.rectified).resized(colour.width, colour.height)
            if abs(own.matrix - colour.matrix).max() > TUNING.intrinsics_tolerance * colour.fx:
                raise InvalidInput(f"{problem}, and its camera_info has another K; {_REGISTER}.")

    def _aligned_depth(self, size: tuple[int, int]) -> Depth:
        motion, depth = self._find_motion(), self._decode(size)
        if max(motion.distance, motion.angle) > TUNING.min_warp_motion:
            depth = warped(depth, self._find_camera(), motion)
        return resized(depth, size)

    def _decode(self, size: tuple[int, int]) -> Depth:
        message = self._find_depth().message
        try:
            depth, doubt = decode_depth(message, self._buffers.settings.depth_scale)
            if not _same_aspect(depth.shape[::-1], size):
                shapes = "it is {} x {} and the frames {} x {}".format(*depth.shape[::-1], *size)
                raise InvalidInput(f"It is not registered to the camera: {shapes}; {_REGISTER}.")
        except InvalidInput as error:
            self._buffers.refusal = f"The depth cannot be used. {error}"
            raise
        self._buffers.refusal, self._buffers.doubt = "", doubt or self._buffers.doubt
        self._buffers.unit_votes[bool(doubt)] += 1
        return depth

    def _find_motion(self) -> Pose:
        """From the camera as it stood at the depth's stamp to the camera at the frame's."""
        then, transforms = self._find_depth().stamp, self._buffers.transforms
        if then == self.stamp:
            return Pose(self.frame)
        with self._buffers.lock:
            if transforms.moves(optical := self.optical_frame):
                root = transforms.root(optical)
                before, now = (transforms.lookup(root, optical, at) for at in (then, self.stamp))
                return now.inverse(self.frame) @ before
        if abs(then - self.stamp) > TUNING.max_depth_offset:
            raise Unavailable(
                f"The depth is {abs(then - self.stamp) / SECOND:.2f} s from the frames, and no"
                " transform tells how the camera moved meanwhile; synchronize them in the driver."
            )
        return Pose(self.frame)

    def _find_info(self) -> Any:
        with self._buffers.lock:
            if self._info is None:
                infos = self._buffers.infos
                if not infos:
                    raise Unavailable("No camera_info has come.")
                frames = {info.frame_id for info in infos}
                frames = frames & {self.frame, ""} or set(filter(self._is_own, frames))
                if not frames:
                    other = f"{infos[-1].frame_id!r}, not {self.frame!r}"
                    raise Unavailable(f"The camera_info is of the frame {other}.")
                own = (info for info in reversed(infos) if info.frame_id in frames)
                self._info = min(own, key=lambda info: abs(info.stamp - self.stamp))
            return self._info.message

    def _find_camera(self) -> CameraModel:
        camera = camera_model(self._find_info(), self._buffers.rectified)
        size = self._buffers.size
        if size and not _same_aspect((camera.width, camera.height), size):
            sizes = "{} x {}, and the frames are {} x {}".format(camera.width, camera.height, *size)
            raise InvalidInput(f"The camera_info is for {sizes}.")
        return camera

    def _find_pose(self, hold: bool = True) -> Pose:
        buffers = self._buffers
        with buffers.lock:
            if buffers.conflict:
                raise NoTransform(buffers.conflict)
            optical = self.optical_frame
            if self._pose is None:
                if buffers.transforms.moves(optical):
                    self._require_time()
                self._pose = buffers.transforms.lookup(buffers.map_frame, optical, self.stamp, hold)
                if not buffers.settings.optical_frame:
                    buffers.axes.add(optical, self._pose)
            buffers.axes.require_optical(optical)
            return self._pose

    def _require_time(self) -> None:
        if not self.timed:
            raise Unavailable(
                "The frames' stamps are zero, stand still or jump, so nothing fits them."
            )


# Only the latest few are kept, since many frames are remembered and decoded depth is large.
_cached_depth = lru_cache(maxsize=4)(Lookup._aligned_depth)


def _same_aspect(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) < TUNING.aspect_tolerance
