"""What belongs to a frame's stamp: depth, camera model and pose, live and from bags alike."""

import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakSet

from follower_ros.core.camera import CameraModel
from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Depth, Observation
from follower_ros.core.pose import Pose
from follower_ros.errors import FollowerError, InvalidInput, Unavailable
from follower_ros.sources.camera_info import camera_model, is_rectified
from follower_ros.sources.depth import decode_depth, resized, warped
from follower_ros.sources.timeline import JITTER, stamp_of
from follower_ros.sources.transforms import Transform, TransformBuffer, frame_name, transforms_of

_NEAR = 40 * SECOND // 1000
"""Depth this near to a frame in time serves as it is."""
_WITHIN_REACH = SECOND // 10
"""Depth this near serves once the camera's motion between the two has been taken out."""
_STILL = 0.002
"""Metres and radians: about a pixel."""
_DEPTH_KEPT = (3 * SECOND // 2, 100)
"""For frames that come after their depth: this long, and this many messages."""
_SETTLING = SECOND
"""After stamps have gone back, they must run on for this long to be believed again."""
_SAME_SHAPE = 0.015
_FRAMES_JUDGED = 30
_MOST_RELAYED = 100_000
_REGISTER = "turn on the driver's alignment of depth to colour, or use depth_image_proc's register"


class _Stamped(NamedTuple):
    stamp: int
    frame_id: str
    message: Any


@dataclass
class _Heard:
    """What a synchronizer shares with its frames."""

    map_frame: str
    rectified: bool
    lock: threading.RLock = field(default_factory=threading.RLock)
    transforms: TransformBuffer = field(default_factory=TransformBuffer)
    unrelayed: deque[Transform] = field(default_factory=lambda: deque(maxlen=0))
    depths: deque[_Stamped] = field(default_factory=lambda: deque(maxlen=_DEPTH_KEPT[1]))
    infos: deque[_Stamped] = field(default_factory=lambda: deque(maxlen=_DEPTH_KEPT[1]))
    size: tuple[int, int] | None = None
    """Of the frame that was asked last. Only decoding tells it."""
    refusal: str = ""
    """Why the depth image that was decoded last is of no use."""


class Synchronizer:
    """One camera's other topics. Feed it messages as they come, from any thread.

    Messages may be rclpy's or rosbags'. A frame is never kept waiting: `attach` returns at once,
    and the observation finds what has come by the time that it is asked.
    """

    def __init__(self, map_frame: str = "map", image_topic: str = "", relay: bool = False) -> None:
        """The topic's name tells whether frames are rectified. `relay` is for a player."""
        self._heard = _Heard(frame_name(map_frame), is_rectified(image_topic))
        if relay:
            self._heard.unrelayed = deque(maxlen=_MOST_RELAYED)
        self._waiting: WeakSet[Lookup] = WeakSet()
        self._recent: deque[Lookup] = deque(maxlen=_FRAMES_JUDGED)
        self._unsettled = 0

    @property
    def has_depth(self) -> bool:
        """Whether any depth has come. A camera without it lacks nothing."""
        return bool(self._heard.depths)

    def add_depth(self, message: Any) -> None:
        """A sensor_msgs Image or CompressedImage. It is decoded only if a frame needs it."""
        depth = _Stamped(stamp_of(message), frame_name(message.header.frame_id), message)
        with self._heard.lock:
            while (
                self._heard.depths
                and abs(depth.stamp - self._heard.depths[0].stamp) > _DEPTH_KEPT[0]
            ):
                self._heard.depths.popleft()
            self._heard.depths.append(depth)
            for lookup in self._waiting:
                lookup.offer(depth)

    def add_camera_info(self, message: Any) -> None:
        info = _Stamped(stamp_of(message), frame_name(message.header.frame_id), message)
        with self._heard.lock:
            self._heard.infos.append(info)

    def add_transforms(self, message: Any, static: bool = False) -> None:
        """A tf2_msgs/TFMessage, from /tf or from /tf_static."""
        transforms = transforms_of(message, static)
        with self._heard.lock:
            for transform in transforms:
                self._heard.transforms.add(transform)
            self._heard.unrelayed.extend(transforms)

    def attach(self, frame: Observation) -> Observation:
        """Call it as each frame arrives, with the stamp and frame_id of its header."""
        lookup = Lookup(self._heard, frame.stamp, frame_name(frame.frame_id))
        with self._heard.lock:
            before = next((o for o in reversed(self._recent) if o.frame == lookup.frame), None)
            step = frame.stamp - before.stamp if before else JITTER
            self._unsettled = max(self._unsettled - min(abs(step), JITTER), 0)
            if step < -JITTER:
                self._heard.transforms.rewind(frame.stamp)
                self._waiting.clear()
                self._unsettled = _SETTLING
            lookup.timed = frame.stamp > 0 and bool(step) and not self._unsettled
            if lookup.timed:
                self._waiting.add(lookup)
                for depth in self._heard.depths:
                    lookup.offer(depth)
            self._recent.append(lookup)
            # A slow consumer may ask when the transforms of this stamp have been forgotten.
            lookup.pin()
        return replace(frame, geometry=lookup)

    def missing(self) -> str:
        """One sentence on why the latest frames cannot be placed in the map; empty if one can."""
        with self._heard.lock:
            recent = list(self._recent)
        problems = []
        for lookup in recent:
            problems.append(lookup.problem())
            if not problems[-1][0]:
                return self._heard.refusal
        # Those that got furthest say most, and of them the oldest has had the most time.
        return max(problems, key=lambda problem: problem[1])[0] if problems else ""


class Lookup:
    """The geometry of one frame. It is safe to ask from any thread, and at any later time."""

    def __init__(self, heard: _Heard, stamp: int, frame: str) -> None:
        self.stamp, self.frame = stamp, frame
        self.timed = False
        """A stamp that is zero, stands still or swings does not say when the frame was taken."""
        self._heard = heard
        self._nearest: _Stamped | None = None
        self._info: _Stamped | None = None
        self._pose: Pose | None = None

    @property
    def has_map(self) -> bool:
        with self._heard.lock:
            return self._heard.transforms.joins(self._heard.map_frame, self.frame)

    @property
    def pose(self) -> Pose | None:
        with suppress(FollowerError):
            return self._find_pose()
        return None

    def camera_for(self, size: tuple[int, int]) -> CameraModel | None:
        self._heard.size = size
        with suppress(FollowerError):
            return self._find_camera().resized(*size)
        return None

    def depth_for(self, size: tuple[int, int]) -> Depth | None:
        self._heard.size = size
        with suppress(FollowerError):
            return _latest_fitted(self, size)
        return None

    def recorded_depth(self, size: tuple[int, int]) -> tuple[int, Depth] | None:
        """The depth image that would serve, with its own stamp and resolution."""
        with suppress(FollowerError):
            return self._find_depth().stamp, self._decode(size)
        return None

    def new_transforms(self) -> list[Transform]:
        """Those that have come since any frame was last asked."""
        unrelayed = self._heard.unrelayed
        return [unrelayed.popleft() for _ in range(len(unrelayed))]

    def offer(self, depth: _Stamped) -> None:
        apart = abs(depth.stamp - self.stamp)
        if apart <= _WITHIN_REACH and (
            not self._nearest or self._rank(depth) < self._rank(self._nearest)
        ):
            self._nearest = depth

    def pin(self) -> None:
        with suppress(FollowerError):
            self._find_pose()
        with suppress(FollowerError):
            self._find_camera()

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
        with self._heard.lock:
            depth = self._nearest or next(reversed(self._heard.depths), None)
        if depth is None:
            raise Unavailable("No depth image has come.")
        if depth.frame_id != self.frame:
            frames = f"its frame is {depth.frame_id!r}, not {self.frame!r}"
            raise InvalidInput(f"The depth is not registered to the camera: {frames}; {_REGISTER}.")
        self._require_time()
        if not self._nearest or depth is not self._nearest:
            apart = abs(depth.stamp - self.stamp) / SECOND
            raise Unavailable(f"No depth has the frames' stamps; the latest is {apart:.2f} s off.")
        return self._nearest

    def _fitted(self, size: tuple[int, int]) -> Depth:
        motion, depth = self._find_motion(), self._decode(size)
        if max(motion.distance, motion.angle) > _STILL:
            depth = warped(depth, self._find_camera(), motion)
        return resized(depth, size)

    def _decode(self, size: tuple[int, int]) -> Depth:
        message = self._find_depth().message
        try:
            depth = decode_depth(message)
            if not _same_shape(depth.shape[::-1], size):
                shapes = "it is {} x {} and the frames {} x {}".format(*depth.shape[::-1], *size)
                raise InvalidInput(f"It is not registered to the camera: {shapes}; {_REGISTER}.")
        except InvalidInput as error:
            self._heard.refusal = f"The depth cannot be used. {error}"
            raise
        self._heard.refusal = ""
        return depth

    def _find_motion(self) -> Pose:
        """From the camera as it stood at the depth's stamp to the camera at the frame's."""
        then, transforms = self._find_depth().stamp, self._heard.transforms
        if then == self.stamp:
            return Pose(self.frame)
        with self._heard.lock:
            if transforms.moves(self.frame):
                root = transforms.root(self.frame)
                before, now = (transforms.lookup(root, self.frame, at) for at in (then, self.stamp))
                return now.inverse(self.frame) @ before
        if abs(then - self.stamp) > _NEAR:
            raise Unavailable(
                f"The depth is {abs(then - self.stamp) / SECOND:.2f} s from the frames, and no"
                " transform tells how the camera moved meanwhile; synchronize them in the driver."
            )
        return Pose(self.frame)

    def _find_camera(self) -> CameraModel:
        with self._heard.lock:
            infos = self._heard.infos
            own = [info for info in infos if info.frame_id in (self.frame, "")]
            if not self._info and not own:
                other = (
                    f"is of the frame {infos[-1].frame_id!r}, not {self.frame!r}" if infos else ""
                )
                raise Unavailable(
                    f"The camera_info {other}." if other else "No camera_info has come."
                )
            self._info = self._info or min(reversed(own), key=lambda i: abs(i.stamp - self.stamp))
        camera = camera_model(self._info.message, self._heard.rectified)
        size = self._heard.size
        if size and not _same_shape((camera.width, camera.height), size):
            sizes = "{} x {}, and the frames are {} x {}".format(camera.width, camera.height, *size)
            raise InvalidInput(f"The camera_info is for {sizes}.")
        return camera

    def _find_pose(self) -> Pose:
        with self._heard.lock:
            if self._pose is None:
                if self._heard.transforms.moves(self.frame):
                    self._require_time()
                self._pose = self._heard.transforms.lookup(
                    self._heard.map_frame, self.frame, self.stamp
                )
            return self._pose

    def _require_time(self) -> None:
        if not self.timed:
            raise Unavailable(
                "The frames' stamps are zero, stand still or jump, so nothing fits them."
            )


# Only the latest few are kept, since many frames are remembered and decoded depth is large.
_latest_fitted = lru_cache(maxsize=4)(Lookup._fitted)


def _same_shape(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return abs(one[0] * other[1] / (one[1] * other[0]) - 1) < _SAME_SHAPE
