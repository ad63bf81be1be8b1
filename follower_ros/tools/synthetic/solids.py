"""A small renderer for objects turned on a lathe.

Such a body has the same outline and lighting however it is turned, so those are worked out once,
and a frame only slides the print around it.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from follower_ros.core.encounter import Image
from follower_ros.tools.synthetic.things import PRINT_HEIGHT, PRINT_WIDTH, Thing, printed

Floats = NDArray[np.float32]
Sprite = NDArray[np.uint8]
"""A square of RGBA pixels, already multiplied by their opacity."""

_LIGHT = np.array((-0.48, 0.6, 0.64), np.float32)
_HALFWAY = np.array((-0.265, 0.331, 0.906), np.float32)
"""Between the light and the camera: a surface that faces this way shows the highlight."""
_POINTS_PER_PIXEL = 1.6
_DEPTH_OFFSET, _DEPTH_STEPS = 2, 2**20
_GLAZE = (238, 232, 218)


class _Body(NamedTuple):
    depth: Floats
    print_x: Floats
    print_y: Floats
    print_light: Sprite
    """What the print is multiplied by: black wherever there is none."""
    rest: Sprite
    """What is added to that: unprinted parts, highlights and the shadow."""


class Rendering(NamedTuple):
    sprite: Sprite
    relief: Floats
    """How far each pixel lies before the object's centre, in half sides. NaN beside the object."""


def render(thing: Thing, side: int, tilt: float, turn: float) -> Rendering:
    """The object seen from `tilt` radians above, and turned by `turn` about its own axis."""
    body = _body(thing, side, tilt)
    slid = (body.print_x + np.float32(-turn / (2 * np.pi) % 1 * PRINT_WIDTH), body.print_y)
    wrapped = cv2.remap(printed(thing), *slid, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    lit = cv2.multiply(cv2.cvtColor(wrapped, cv2.COLOR_RGB2RGBA), body.print_light, scale=1 / 255)
    sprite, depth = cv2.add(lit, body.rest), body.depth
    if thing.kind == "mug":
        depth = _add_handle(sprite, thing, depth, view_rotation(tilt, turn))
    relief = np.where(depth > 0, depth / _DEPTH_STEPS - _DEPTH_OFFSET, np.float32("nan"))
    return Rendering(np.asarray(cv2.GaussianBlur(sprite, (3, 3), 0.7), np.uint8), relief)


def composite(layer: Sprite, image: Image) -> Image:
    """(height, width, 3): premultiplied RGBA pixels over an image of the same size."""
    through = cv2.cvtColor(255 - cv2.extractChannel(layer, 3), cv2.COLOR_GRAY2RGB)
    behind = cv2.multiply(image, through, scale=1 / 255)
    return np.asarray(cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB)), np.uint8)


def proportions(thing: Thing) -> tuple[float, float]:
    """Radius and half the height, where the sprite runs from -1 to 1."""
    wide, tall = thing.rng().uniform(0.93, 1.07, 2)
    sizes = {"mug": (0.5 * wide, 0.56 * tall), "bottle": (0.3 * wide, 0.84)}
    return sizes.get(thing.kind, (0.66 * wide, 0.66 * wide))


def _outline(thing: Thing) -> tuple[list[tuple[float, float]], tuple[float, float]]:
    """Corners (radius, height) from the foot upwards, and the heights that the print spans."""
    r, h = proportions(thing)
    if thing.kind == "mug":
        outside = [(0.8 * r, -h), (0.96 * r, 0.07 - h), (r, h)]
        return [*outside, (r - 0.055, h), (0.86 * r, 0.3 * h), (0, 0.3 * h)], (-h, h - 0.04)
    if thing.kind == "bottle":
        shoulder = [(0.8 * r, -h), (r, 0.05 - h), (r, 0.2), (0.85 * r, 0.33), (0.11, 0.52)]
        cap = [(0.095, h - 0.14), (0.125, h - 0.14), (0.125, h), (0, h)]
        return shoulder + cap, (0.12 - h, 0.16)
    return [(r * np.cos(a), r * np.sin(a)) for a in np.linspace(-np.pi / 2, np.pi / 2, 90)], (-h, h)


@lru_cache(maxsize=32)
def _body(thing: Thing, side: int, tilt: float) -> _Body:
    corners, (low, high) = _outline(thing)
    radius, height = _evenly(np.array(corners), side)
    angle = np.linspace(-np.pi, np.pi, _count(2 * np.pi * radius.max(), side), dtype=np.float32)
    points, normals = _revolved(radius, height, angle)
    rotation = view_rotation(tilt, 0)
    depth, index = _nearest(points @ rotation.T, side)
    ring, spoke = np.divmod(index, len(angle))
    seen = index >= 0
    diffuse, shine = _lighting(normals[index] @ rotation.T)

    inside = ring > height.argmax() if thing.kind == "mug" else np.zeros_like(seen)
    has_print = seen & ~inside & (low <= height[ring]) & (height[ring] <= high)
    plain = _plain_colours(thing, radius, height)[ring] * (seen & ~has_print)[..., None]
    down = np.arccos(np.clip(height / high, -1, 1)) / np.pi
    if thing.kind != "ball":
        down = (high - height) / (high - low)
    opacity = np.maximum(seen, _shadow(thing, side, tilt))
    return _Body(
        depth,
        (angle[spoke] / (2 * np.pi) + 0.5) * np.float32(PRINT_WIDTH),
        np.clip(down[ring] * PRINT_HEIGHT, 0, PRINT_HEIGHT - 1).astype(np.float32),
        _sprite(255 * diffuse * has_print[..., None].repeat(3, 2), 0 * opacity),
        _sprite(plain * diffuse + shine * seen[..., None], 255 * opacity),
    )


def _plain_colours(thing: Thing, radius: Floats, height: Floats) -> Floats:
    """For each ring, its colour where there is no print."""
    colours = np.tile(np.array(thing.colour, np.float32), (len(height), 1))
    if thing.kind == "bottle":
        colours *= 0.72
        colours[height > height.max() - 0.145] = (200, 200, 205)
    elif thing.kind == "mug":
        inside = np.arange(len(height)) > height.argmax()
        colours[height > height.max() - 0.045] = _GLAZE
        colours[inside] = np.outer(1 - 0.9 * (height.max() - height[inside]), _GLAZE)
        colours[inside & (height < height[-1] + 0.02)] = (70, 42, 24)
    return colours


def _add_handle(sprite: Sprite, thing: Thing, body_depth: Floats, rotation: Floats) -> Floats:
    """Returns the depth of both."""
    points, normals = _handle(thing, len(sprite))
    depth, index = _nearest(points @ rotation.T, len(sprite))
    front = depth > body_depth
    diffuse, shine = _lighting(normals[index[front]] @ rotation.T)
    sprite[front, :3] = np.minimum(diffuse * thing.colour + shine, 255)
    sprite[front, 3] = 255
    return np.maximum(depth, body_depth)


@lru_cache(maxsize=16)
def _handle(thing: Thing, side: int) -> tuple[Floats, Floats]:
    """Half a ring, whose ends lie in the mug's wall."""
    bend, thickness = 0.31, 0.06
    around = np.linspace(-np.pi, np.pi, _count(2 * np.pi * thickness, side), dtype=np.float32)
    along = np.linspace(-0.03, np.pi + 0.03, _count(np.pi * (bend + thickness), side))
    tube = np.array((bend + thickness * np.cos(around), thickness * np.sin(around)), np.float32)
    points, normals = (
        each[:, (0, 2, 1)] for each in _revolved(tube[0], tube[1], along.astype(np.float32))
    )
    return points + np.array((proportions(thing)[0] - 0.03, 0, 0), np.float32), normals


def _count(length: float, side: int) -> int:
    return int(length * side / 2 * _POINTS_PER_PIXEL) + 4


def _evenly(corners: NDArray[np.float64], side: int) -> Floats:
    """Radii and heights at equal steps along an outline, with its corners rounded."""
    travelled = np.append(0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum())
    steps = np.linspace(0, travelled[-1], _count(travelled[-1], side))
    line = np.array([np.interp(steps, travelled, each) for each in corners.T], np.float32)
    return np.asarray(gaussian_filter1d(line, side / 70, axis=1, mode="nearest"))


def _revolved(radius: Floats, height: Floats, angle: Floats) -> tuple[Floats, Floats]:
    """The points and normals of an outline swept about the upright axis, ring by ring."""

    def swept(out: Floats, up: Floats) -> Floats:
        parts = (np.outer(out, np.sin(angle)), up[:, None], np.outer(out, np.cos(angle)))
        return np.stack(np.broadcast_arrays(*parts), axis=-1).reshape(-1, 3)

    slope = np.arctan2(-np.gradient(radius), np.gradient(height))
    return swept(radius, height), swept(np.cos(slope), np.sin(slope))


def view_rotation(tilt: float, turn: float) -> Floats:
    """(3, 3): `turn` radians about y, which is up, and then `tilt` about x."""
    about_x, about_y = (cv2.Rodrigues(np.array(a, float))[0] for a in ((tilt, 0, 0), (0, turn, 0)))
    return np.asarray(about_x @ about_y, np.float32)


def _nearest(points: Floats, side: int) -> tuple[Floats, NDArray[np.int64]]:
    """A z-buffer of (N, 3) points: each pixel's depth, and its point's index or -1.

    Depth and index share one integer, so that a maximum picks both.
    """
    column, row = (
        np.clip((1 + each) * (side / 2), 0, side - 1).astype(np.int32)
        for each in (points[:, 0], -points[:, 1])
    )
    keys = ((points[:, 2] + _DEPTH_OFFSET) * _DEPTH_STEPS).astype(np.int64) << 32
    keys |= np.arange(1, len(points) + 1)
    buffer = np.zeros(side * side, np.int64)
    np.maximum.at(buffer, row * side + column, keys)
    depth, point = np.divmod(buffer.reshape(side, side), 1 << 32)
    return depth.astype(np.float32), point - 1


def _lighting(normals: Floats) -> tuple[Floats, Floats]:
    """The share of a colour that is seen, and the white of the highlight on top."""
    diffuse = 0.3 + 0.14 * normals[..., 2] + 0.6 * np.maximum(normals @ _LIGHT, 0)
    glint = np.maximum(normals @ _HALFWAY, 0)
    return np.minimum(diffuse, 1)[..., None], (110 * glint**70 + 30 * glint**10)[..., None]


def _shadow(thing: Thing, side: int, tilt: float) -> Floats:
    radius, half_height = proportions(thing)
    y, x = np.mgrid[1 : -1 : side * 1j, -1 : 1 : side * 1j]
    reach = np.hypot(x - 0.1, (y + half_height * np.cos(tilt)) / np.sin(tilt)) / radius
    fade_at_edges = np.clip(12 * (1 - np.maximum(abs(x), abs(y))), 0, 1)
    return np.asarray(0.55 * np.exp(-((reach / 1.1) ** 4)) * fade_at_edges, np.float32)


def _sprite(colours: Floats, opacity: Floats) -> Sprite:
    return np.dstack([colours, opacity]).clip(0, 255).astype(np.uint8)
