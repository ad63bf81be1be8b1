"""The one record in which a frame reaches the pipeline, whatever its source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.camera import CameraModel
from follower_ros.core.encounter import OBJECT_LIKE, Box, Image
from follower_ros.core.pose import Pose

Depth = NDArray[np.float32]
"""Metres along the optical axis, by row and column. NaN where nothing was measured."""


class Canvas(NamedTuple):
    """The picture that a detector made of a frame, and in whose pixels its boxes are."""

    width: int
    height: int
    fit: str
    """letterbox, corner, crop or stretch, as in docs/detectors.md."""

    def enlarged(self, times: int) -> "Canvas":
        return Canvas(self.width * times, self.height * times, self.fit)

    def to_frame(self, box: Box, size: tuple[int, int]) -> Box:
        across, down = size[0] / self.width, size[1] / self.height
        if self.fit != "stretch":
            across = down = (min if self.fit == "crop" else max)(across, down)
        left, top = (size[0] - across * self.width) / 2, (size[1] - down * self.height) / 2
        if self.fit == "corner":
            left = top = 0
        x, y = round(left + across * box.x), round(top + down * box.y)
        return Box(x, y, round(across * box.width), round(down * box.height))


@dataclass(frozen=True)
class Detection:
    """One thing in one frame, from whichever detector."""

    box: Box
    score: float = 1.0
    """From 0 to 1."""
    mask: NDArray[np.bool_] | None = field(default=None, repr=False, compare=False)
    """(H, W), as the frame, if one has been made."""
    track: str = ""
    """The detector's own id, if it keeps any, until the tracker gives it ours."""
    tight: bool = True
    """Whether the box outlines the thing. If not, it only says where to look: the embedding then
    tells whether an object is there, and where."""
    canvas: Canvas | None = None
    """The picture that an outside detector's box is in, if that is not the frame itself."""
    maybe_person: bool = False
    """Of class 0: a person in COCO, but the only class of many a detector. Its pixels must tell."""

    @property
    def doubtful(self) -> bool:
        """Worth comparing with what the robot knows, but not worth storing."""
        return self.score < OBJECT_LIKE

    def box_in(self, size: tuple[int, int]) -> Box:
        return self.canvas.to_frame(self.box, size) if self.canvas else self.box


class Geometry(Protocol):
    """Where a frame's depth, camera model and pose are found. A size is a width and a height."""

    @property
    def has_map(self) -> bool: ...

    @property
    def optical_frame(self) -> str:
        """The TF frame of the camera model's rays. Empty for the frame's own."""

    def depth_for(self, size: tuple[int, int]) -> Depth | None: ...

    def camera_for(self, size: tuple[int, int]) -> CameraModel | None: ...

    @property
    def pose(self) -> Pose | None: ...


@dataclass(frozen=True, eq=False)
class KnownGeometry:
    """For values that are at hand already, and fit the frame's size."""

    depth: Depth | None = field(default=None, repr=False)
    camera: CameraModel | None = None
    pose: Pose | None = None
    optical_frame: str = ""

    @property
    def has_map(self) -> bool:
        return self.pose is not None

    def depth_for(self, size: tuple[int, int]) -> Depth | None:
        return self.depth

    def camera_for(self, size: tuple[int, int]) -> CameraModel | None:
        return self.camera


@dataclass(frozen=True, eq=False)
class Observation:
    """One frame, with whatever else belongs to its stamp. It is decoded only when needed."""

    stamp: int
    decode: Callable[[], Image] = field(repr=False)
    frame_id: str = "camera"
    detections: Sequence[Detection] = ()
    geometry: Geometry = field(default_factory=KnownGeometry, repr=False)
    """It is asked each time, so what was late for the frame may be there a moment after."""
    arrived: int | None = None
    """When it came or was recorded, by any steady clock, if that can show up a wrong stamp."""
    turns: int = 0
    """Quarters, clockwise, that make it upright. Models are shown it so, and boxes turned back."""

    @classmethod
    def of(cls, stamp: int, image: Image, frame_id: str = "") -> "Observation":
        """For pixels that are at hand already."""
        return cls(stamp, image.view, frame_id)

    @cached_property
    def image(self) -> Image:
        return self.decode()

    @property
    def depth(self) -> Depth | None:
        """One distance for each pixel of `image`."""
        return self.geometry.depth_for(self.size)

    @property
    def camera(self) -> CameraModel | None:
        """In the pixels of `image`."""
        return self.geometry.camera_for((self.image.shape[1], self.image.shape[0]))

    @property
    def pose(self) -> Pose | None:
        """From the camera's optical frame into the map."""
        return self.geometry.pose

    @property
    def has_map(self) -> bool:
        """Whether transforms join the camera to the map at all, be it not at this stamp."""
        return self.geometry.has_map

    @property
    def size(self) -> tuple[int, int]:
        """Width and height. It takes decoding."""
        height, width = self.image.shape[:2]
        return width, height

    def decoded(self) -> "Observation":
        """A copy that holds its pixels, and so outlives the reader that it came from."""
        return replace(self, decode=self.image.view)
