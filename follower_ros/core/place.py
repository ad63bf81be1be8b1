"""Where a thing is, and how several measurements of that become one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from follower_ros.core.place_tuning import TUNING


class Vector(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0


_ORIGIN = Vector()


class OrientedBox(NamedTuple):
    """Its x is along its longer side, and its z is up from the plane that it stands on."""

    centre: Vector
    rotation: tuple[float, float, float, float]
    """A unit quaternion: x, y, z, w."""
    size: Vector


@dataclass(frozen=True)
class Place:
    """A centre and a size in a TF frame, in metres."""

    frame_id: str
    position: Vector
    size: Vector
    """The extent along each axis of the frame."""
    seen_from: Vector = _ORIGIN
    """Where the camera last stood."""
    measurements: int = 1
    epoch: str = ""
    """The same for as long as localisation runs without a break. Empty in a camera's frame."""
    box: OrientedBox | None = None
    """None where nothing told which way is up."""

    @property
    def in_map(self) -> bool:
        """A place in a camera's frame means nothing once the camera has moved."""
        return bool(self.epoch)

    @property
    def bounds(self) -> OrientedBox:
        """Its box, or else one along the frame's axes."""
        return self.box or OrientedBox(self.position, (0.0, 0.0, 0.0, 1.0), self.size)

    @property
    def extent(self) -> float:
        return max(self.size)

    @property
    def range(self) -> float:
        return math.dist(self.position, self.seen_from)

    def distance(self, other: "Place") -> float:
        same_frame = self.frame_id == other.frame_id
        return math.dist(self.position, other.position) if same_frame else math.inf

    def tolerance(self, other: "Place") -> float:
        """Metres by which the two may differ, and still be of one thing that has not moved."""
        farther, smaller = max(self.range, other.range), min(self.extent, other.extent)
        by_size = TUNING.tolerance_per_size * max(smaller - 0.1, 0.0)
        return TUNING.base_tolerance + TUNING.tolerance_per_metre * farther + by_size

    def coincides(self, other: "Place") -> bool:
        return self.distance(other) <= self.tolerance(other)

    def is_far_from(self, other: "Place") -> bool:
        """Too far for even a poor measurement of one thing."""
        return self.distance(other) > TUNING.outlier_tolerances * self.tolerance(other)

    def similar_size(self, other: "Place") -> bool:
        smaller, larger = sorted((self.extent, other.extent))
        return larger <= TUNING.max_size_ratio * smaller + TUNING.base_tolerance / 2

    def turn_to(self, other: "Place") -> float:
        """The angle, in radians, between the sides from which the two were seen."""
        one, two = (np.subtract(place.seen_from, place.position) for place in (self, other))
        return math.atan2(float(np.linalg.norm(np.cross(one, two))), float(one @ two))


def fuse(places: Sequence[Place]) -> Place:
    """One place from measurements of a thing that stood still, the latest last.

    Nearer ones count more. Those that lie close to the median are averaged, so that the
    errors of opposite sides cancel and a stray measurement does nothing.
    """
    if len(places) == 1:
        return places[0]
    positions = np.array([place.position for place in places])
    weights = np.array([math.sqrt(p.measurements) / max(p.range, 0.5) ** 2 for p in places])
    off = np.linalg.norm(positions - np.median(positions, axis=0), axis=1)
    weights *= off <= 2 * np.median(off) + 1e-9
    # Headings do not average, so the box is the one whose size is most like the others'.
    boxes = [
        place.box for place, weight in zip(places, weights, strict=True) if weight and place.box
    ]
    usual = np.median([box.size for box in boxes], axis=0).tolist() if boxes else ()
    return replace(
        places[-1],
        box=min(reversed(boxes), key=lambda box: math.dist(box.size, usual), default=None),
        position=Vector(*np.average(positions, axis=0, weights=weights).tolist()),
        size=Vector(*np.average([p.size for p in places], axis=0, weights=weights).tolist()),
        measurements=sum(place.measurements for place in places),
    )
