"""Several things on a table in a room, as a depth camera sees them from anywhere.

Lengths are metres in the room's frame: z is up, and the origin is on the floor.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from follower_ros.core.camera import CameraModel
from follower_ros.core.encounter import Box, Image
from follower_ros.core.observation import Depth
from follower_ros.core.pose import Points, Pose
from follower_ros.tools.synthetic import solids
from follower_ros.tools.synthetic.rooms import ROOMS, surfaces
from follower_ros.tools.synthetic.things import Thing

MAP = "map"
MIDDLE = (2.0, 1.0, 0.75)
"""Of the table's top."""

_TOP = (1.4, 1.0)
_ROOM = (5.0, 2.5)  # The width of its square floor, centred under the table, and its height.
_HALF_SIDES = {"mug": 0.1, "ball": 0.09, "bottle": 0.125}  # Of a sprite.
_ROW_OF_SPOTS, _SPOT_WIDTH, _SPOT_DEPTH = 4, 0.2, 0.29
_FOCAL_LENGTH = 0.9  # In widths of the picture.
_TILT_STEP = 0.04  # Radians. A solid is worked out anew for each tilt and size.
_SPRITE_SIDES = (128, 192, 384)
_LEAST_VISIBLE = 0.25


class Standing(NamedTuple):
    """A thing, and where it stands from the table's middle."""

    thing: Thing
    x: float
    y: float
    turn: float = 0.0

    @property
    def centre(self) -> Points:
        height = solids.proportions(self.thing)[1] * _HALF_SIDES[self.thing.kind]
        return np.asarray(np.add(MIDDLE, (self.x, self.y, height)))


class Truth(NamedTuple):
    """A thing that a picture shows."""

    thing: Thing
    box: Box
    """Around as much of it as can be seen."""
    centre: tuple[float, float, float]
    visible: float
    """The share of it that is in the picture and not hidden."""


class Picture(NamedTuple):
    image: Image
    depth: Depth
    truths: list[Truth]


@dataclass(frozen=True)
class Table:
    """Each change gives a new table. Of a thing that is there twice, the first is changed."""

    things: tuple[Standing, ...] = ()
    room: int = 0

    @classmethod
    def laid(cls, things: Sequence[Thing], seed: int = 0) -> "Table":
        """In rows along x, of which two fit the picture of a `Tour`. Tall things go to the back."""
        rng = np.random.default_rng(seed)
        shuffled = [things[at] for at in rng.permutation(len(things))]
        ordered = sorted(shuffled, key=lambda thing: thing.kind == "bottle")
        rows = np.array_split(np.arange(len(things)), math.ceil(len(things) / _ROW_OF_SPOTS) or 1)
        standing, even = [], len(rows[0]) == len(rows[-1])
        for number, row in enumerate(rows):
            for spot, at in enumerate(row):
                # Rows of one length are set off, so that each is seen through the other's gaps.
                offset = (number % 2 - 0.5) / 2 if len(rows) > 1 and even else 0
                x = (spot - (len(row) - 1) / 2 + offset) * _SPOT_WIDTH
                y = (number - (len(rows) - 1) / 2) * _SPOT_DEPTH
                x, y = np.add((x, y), rng.uniform(-0.01, 0.01, 2))
                turn = rng.uniform(-0.6, 0.6) + np.pi * rng.integers(2)
                standing.append(Standing(ordered[at], float(x), float(y), float(turn)))
        return cls(tuple(standing), seed % ROOMS)

    def where(self, thing: Thing) -> Standing:
        return self.things[self._index(thing)]

    def added(self, thing: Thing, x: float, y: float, turn: float = 0.0) -> "Table":
        """One that is there already is then doubled."""
        return replace(self, things=(*self.things, Standing(thing, x, y, turn)))

    def removed(self, thing: Thing) -> "Table":
        return self._with(thing)

    def moved(self, thing: Thing, x: float, y: float) -> "Table":
        return self._with(thing, self.where(thing)._replace(x=x, y=y))

    def swapped(self, thing: Thing, other: Thing) -> "Table":
        """The other takes its place. If the other is on the table too, the two change places."""
        mine = self.where(thing)
        if all(one.thing != other for one in self.things):
            return self._with(thing, mine._replace(thing=other))
        theirs = self.where(other)
        return self.moved(thing, theirs.x, theirs.y).moved(other, mine.x, mine.y)

    def picture(self, pose: Pose, camera: CameraModel) -> Picture:
        """From an upright pinhole camera whose optical frame has that pose in the room."""
        image, depth = _room(self.room, pose, camera)
        owners = np.full(depth.shape, -1, np.int16)
        far_first = sorted(self.things, key=lambda one: -math.dist(one.centre, pose.translation))
        drawn = [
            _draw(one, at, pose, camera, image, depth, owners) for at, one in enumerate(far_first)
        ]
        truths = []
        for at, (one, area) in enumerate(zip(far_first, drawn, strict=True)):
            mask = (owners == at).view(np.uint8)
            if area and (visible := min(cv2.countNonZero(mask) / area, 1)) >= _LEAST_VISIBLE:
                box = Box(*cv2.boundingRect(mask))
                truths.append(Truth(one.thing, box, tuple(one.centre.tolist()), visible))
        return Picture(image, depth, truths[::-1])

    def _index(self, thing: Thing) -> int:
        return [one.thing for one in self.things].index(thing)

    def _with(self, thing: Thing, *instead: Standing) -> "Table":
        at = self._index(thing)
        return replace(self, things=(*self.things[:at], *instead, *self.things[at + 1 :]))


def pinhole(width: int = 640, height: int = 480) -> CameraModel:
    focal = _FOCAL_LENGTH * width
    return CameraModel(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


def looking(position: ArrayLike, target: ArrayLike) -> Pose:
    """The pose of an upright camera's optical frame."""
    place = np.asarray(position, float)
    rotation = Rotation.from_matrix(_axes(np.subtract(target, place))).as_quat()
    return Pose(MAP, tuple(place.tolist()), tuple(rotation.tolist()))


def viewpoint(angle: float = 0.0, distance: float = 0.8, target: ArrayLike = MIDDLE) -> Pose:
    """Looking down at the target from its -y side, or from `angle` radians around it."""
    away = np.array((math.sin(angle), -math.cos(angle), 0.7))
    return looking(target + away * distance / np.linalg.norm(away), target)


def photos(thing: Thing, count: int = 4, seed: int = 0) -> list[Image]:
    """Close pictures of the thing alone, from all around it, to teach it with."""
    alone = Table((Standing(thing, 0.0, 0.0),), seed % ROOMS)
    distance, centre = 2.7 * _HALF_SIDES[thing.kind], alone.things[0].centre
    angles = np.random.default_rng(seed).uniform(-0.4, 0.4) + np.arange(count) * 2 * np.pi / count
    return [alone.picture(viewpoint(a, distance, centre), pinhole(320, 240)).image for a in angles]


def _axes(ahead: Points) -> Points:
    """As columns: right, down and ahead."""
    ahead = ahead / np.linalg.norm(ahead)
    right = np.cross(ahead, (0, 0, 1))
    right /= np.linalg.norm(right)
    return np.column_stack([right, np.cross(ahead, right), ahead])


def _homography(
    corner: ArrayLike, column: ArrayLike, row: ArrayLike, pose: Pose, camera: CameraModel
) -> Points:
    """From a texture's pixels, each `column` by `row` in the room, to the picture's times depth."""
    plane = np.column_stack([column, row, np.subtract(corner, pose.translation)])
    return np.asarray(camera.matrix @ pose.matrix.T @ plane)


def _room(room: int, pose: Pose, camera: CameraModel) -> tuple[Image, Depth]:
    """The floor, the walls and the table's top. Above the walls nothing is measured."""
    (width, height), paint, size = _ROOM, surfaces(room), (camera.width, camera.height)
    east, north, up = np.eye(3)
    corner = np.array((MIDDLE[0] - width / 2, MIDDLE[1] - width / 2, 0))
    opposite = corner + width * (east + north)
    top = MIDDLE - _TOP[0] / 2 * east - _TOP[1] / 2 * north
    planes = [
        (paint.table, top, _TOP[0] * east, _TOP[1] * north),
        (paint.floor, corner, width * east, width * north),
        *((paint.wall, corner, width * along, height * up) for along in (east, north)),
        *((paint.wall, opposite, -width * along, height * up) for along in (east, north)),
    ]
    image = np.full((*size[::-1], 3), 230, np.uint8)
    nearness = np.zeros(size[::-1], np.float32)
    columns, rows = np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)
    for texture, origin, along, across in planes:
        steps = along / (texture.shape[1] - 1), across / (texture.shape[0] - 1)
        back = np.linalg.pinv(_homography(origin, *steps, pose, camera))
        a, b, c = back[2].tolist()
        own = a * columns + (b * rows + c)[:, None]  # 1 / depth, which is linear in a plane
        nearer = (own > nearness).view(np.uint8)
        if nearer.any():
            flags = cv2.WARP_INVERSE_MAP
            whole = np.ones(texture.shape[:2], np.uint8)
            nearer &= cv2.warpPerspective(whole, back, size, flags=flags | cv2.INTER_NEAREST)
            flags |= cv2.INTER_LINEAR
            seen = cv2.warpPerspective(texture, back, size, None, flags, cv2.BORDER_REPLICATE)
            cv2.copyTo(seen, nearer, image)
            cv2.copyTo(own, nearer, nearness)
    return image, np.asarray(1 / np.where(nearness > 0, nearness, np.nan), np.float32)


def _draw(
    standing: Standing,
    number: int,
    pose: Pose,
    camera: CameraModel,
    image: Image,
    depth: Depth,
    owners: NDArray[np.int16],
) -> float:
    """Put the thing's sprite across the ray to its centre. Returns its whole area, in pixels."""
    half, ray = _HALF_SIDES[standing.thing.kind], standing.centre - pose.translation
    distance, centre_depth = float(np.linalg.norm(ray)), float(ray @ pose.matrix[:, 2])
    if centre_depth < 2 * half:
        return 0.0
    width = 2 * half * camera.fx / centre_depth
    side = next((side for side in _SPRITE_SIDES if side >= width), _SPRITE_SIDES[-1])
    right, down, _ = _axes(ray).T * (2 * half / side)
    corner = standing.centre - (right + down) * (side - 1) / 2
    forth = _homography(corner, right, down, pose, camera)
    corners = np.array([[(0, 0), (side, 0), (0, side), (side, side)]], float)
    outline = cv2.perspectiveTransform(corners, forth)[0]
    left, top = np.maximum(np.floor(outline.min(axis=0)), 0).astype(int).tolist()
    ends = np.minimum(np.ceil(outline.max(axis=0)), (camera.width, camera.height))
    size = tuple((ends - (left, top)).astype(int).tolist())
    if min(size) <= 0:
        return 0.0

    tilt = max(round(math.asin(-ray[2] / distance) / _TILT_STEP), 1) * _TILT_STEP
    turn = standing.turn + math.atan2(ray[0], ray[1])
    sprite, relief = solids.render(standing.thing, side, tilt, turn)
    forth = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ forth
    layer = cv2.warpPerspective(sprite, forth, size)
    nothing = (math.nan,)
    before = cv2.warpPerspective(relief, forth, size, None, cv2.INTER_NEAREST, 0, nothing)
    region = np.s_[top : top + size[1], left : left + size[0]]
    image[region] = solids.composite(layer, image[region])
    rows, columns = np.nonzero(np.isfinite(before))
    a, b, c = np.linalg.inv(forth)[2]
    nearer_by = before[rows, columns] * half / distance
    depth[region][rows, columns] = (1 - nearer_by) / (a * columns + b * rows + c)
    owners[region][rows, columns] = number
    return float(np.isfinite(relief).mean()) * cv2.contourArea(outline[[0, 1, 3, 2]].astype("f4"))
