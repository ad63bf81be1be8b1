"""Parts of the map: the regions that the user has named, and circles."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import yaml

from follower_ros.core.identity import name_key, near_names
from follower_ros.core.place import Place
from follower_ros.core.pose import Points
from follower_ros.core.yaml_file import line_of, name_in, yaml_file
from follower_ros.errors import InvalidInput, NotFound

_EXAMPLE = "as in `kitchen: [[0, 0], [4, 0], [4, 3], [0, 3]]`"
_MAX_CORNERS = 1000


class Region:
    def __init__(self, name: str, corners: Points) -> None:
        """`corners` is (N, 2), in metres in the map."""
        self.name, self._origin = name, corners[0]
        # OpenCV computes in single precision, which is too coarse for UTM coordinates.
        self._polygon = (corners - self._origin).astype(np.float32)
        self.area = cv2.contourArea(self._polygon)

    def holds(self, place: Place) -> bool:
        point = (place.position[:2] - self._origin).tolist()
        return place.in_map and cv2.pointPolygonTest(self._polygon, point, False) >= 0


@dataclass(frozen=True)
class Area:
    """Where a query looks. With nothing set, that is everywhere."""

    region: Region | None = None
    centre: tuple[float, float] = (0.0, 0.0)
    radius: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.region or self.radius)

    def __str__(self) -> str:
        x, y = self.centre
        parts = [f"in the {self.region.name}"] if self.region else []
        return " and ".join(
            parts + [f"within {self.radius:g} m of ({x:g}, {y:g})"] * bool(self.radius)
        )

    def holds(self, place: Place | None) -> bool:
        if not (self and place and place.in_map):
            return not self
        near = not self.radius or math.dist(place.position[:2], self.centre) <= self.radius
        return near and (self.region is None or self.region.holds(place))


class Regions:
    def __init__(self, file: str = "") -> None:
        self._by_key = _read(file) if file else {}

    def at(self, place: Place) -> str:
        """The name of the smallest region that holds it, or "" if none does."""
        around = (region for region in self._by_key.values() if region.holds(place))
        smallest = min(around, key=lambda region: region.area, default=None)
        return smallest.name if smallest else ""

    def area(self, region: str, x: float, y: float, radius: float) -> Area:
        if not (math.isfinite(x + y + radius) and radius >= 0):
            raise InvalidInput("An area needs a finite x and y, and a radius above 0.")
        if (x or y) and not radius:
            raise InvalidInput("A point needs a radius above 0.")
        return Area(self._named(region) if region.strip() else None, (x, y), radius)

    def _named(self, name: str) -> Region:
        if found := self._by_key.get(name_key(name)):
            return found
        if not self._by_key:
            raise NotFound("No region has a name. Give a file of them in the parameter regions.")
        near = " or ".join(map(repr, near_names(name, (r.name for r in self._by_key.values()))))
        raise NotFound(
            f"There is no region {name[:100]!r}." + f" Did you mean {near}?" * bool(near)
        )


def _read(file: str) -> dict[str, Region]:
    found: dict[str, Region] = {}
    with yaml_file(file, "regions") as document:
        if not isinstance(document, yaml.MappingNode):
            raise InvalidInput(f"each region is a name and its corners, {_EXAMPLE}.")
        for key, corners in document.value:
            name = name_in(key)
            if name_key(name) in found:
                raise InvalidInput(f'line {line_of(key)} repeats "{name}".')
            found[name_key(name)] = Region(name, _polygon(corners))
    return found


def _polygon(node: yaml.Node) -> Points:
    if not (isinstance(node, yaml.SequenceNode) and 3 <= len(node.value) <= _MAX_CORNERS):
        raise InvalidInput(f"line {line_of(node)} needs 3 to {_MAX_CORNERS} corners, {_EXAMPLE}.")
    corners = np.array([_corner(one) for one in node.value])
    start = corners - corners[0]
    edges = np.roll(start, -1, axis=0) - start

    def side(points: Points) -> Points:
        """(N, N): on which side of each edge each point lies."""
        offsets = points[None] - start[:, None]
        return np.asarray(edges[:, :1] * offsets[..., 1] - edges[:, 1:] * offsets[..., 0])

    straddles = side(start) * side(start + edges) < -1e-12
    if (straddles & straddles.T).any() or not cv2.contourArea(start.astype(np.float32)):
        raise InvalidInput(
            f"the corners in line {line_of(node)} enclose no area; list them in order round it."
        )
    return corners


def _corner(node: yaml.Node) -> tuple[float, float]:
    try:
        x, y = (float(part.value) for part in node.value)
        if math.isfinite(x + y):
            return x, y
    except (AttributeError, TypeError, ValueError):
        pass
    raise InvalidInput(f"a corner in line {line_of(node)} is not two numbers, as in [1.5, -2].")
