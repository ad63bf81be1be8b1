"""What vision hands to everything above it: views and encounters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.place import Place

Image = NDArray[np.uint8]
"""Pixels as height x width x 3, in RGB order."""

Blocks = Mapping[str, NDArray[np.floating[Any]]]
"""Flat feature vectors by name. In a view or an encounter they are float16, as they are stored."""

WHOLE = "whole"
"""An encounter's block: the backbone's whole-frame embedding, averaged over the frames."""

CLASS = "class"
"""An encounter's block: the whole picture as a unit vector, on which heads are trained."""

SHAPE = "shape"
"""An encounter's block: the object alone in the backbone's last layer, which knows kinds."""

ROTATED = "turned"
"""The cues after each quarter turn. Only lessons, photos and a scene's new things have it."""

SECOND = 1_000_000_000
"""Stamps are integer nanoseconds."""

MAX_VIEWS = 16
OBJECT_LIKE = 0.5
"""The objectness from which something is worth remembering."""

PHOTOS = "photos"
"""The source of an encounter that no camera saw."""


class Box(NamedTuple):
    """A rectangle of a frame, in pixels from its top left corner."""

    x: int
    y: int
    width: int
    height: int


NO_BOX = Box(0, 0, 0, 0)


@dataclass(frozen=True, eq=False)
class View:
    """One kept frame of an encounter."""

    stamp: int
    box: Box
    """Where the object is in the frame, in the camera's pixels."""
    picture: bytes = field(repr=False)
    """A JPEG of all that the backbone saw, so that another backbone can embed it again."""
    blocks: Blocks = field(repr=False)
    crop: Box = NO_BOX
    """The part of the frame that `picture` shows, shrunk and turned upright. It is empty in a view
    that was stored before format 3."""


@dataclass(frozen=True, eq=False)
class Encounter:
    """A few seconds of one thing. The first of its views is the one to show to a person."""

    id: str
    source: str
    """The camera (its embedding node), or the file that the frames came from."""
    fingerprint: str
    """The embedder that made the blocks."""
    start: int
    end: int
    blocks: Blocks = field(repr=False)
    views: tuple[View, ...] = field(repr=False)
    frames: int = 1
    """How many frames were embedded."""
    revision: int = 0
    final: bool = True
    frame_id: str = ""
    frame_size: tuple[int, int] = (0, 0)
    """Width and height of the frames."""
    track: str = ""
    """The same for the encounters of one thing that was followed. Empty for photos."""
    visible_with: tuple[str, ...] = ()
    """Encounters that shared a frame with this one, and so show other objects."""
    objectness: float = 1.0
    """From 0 to 1: how surely it shows an object, and not a wall, a floor or a part of one."""
    continues: str = ""
    """The encounter before it, if the thing was followed from that one without a break."""
    place: Place | None = None
    """Where the thing last was. Memory keeps places apart, so a stored encounter has none."""

    @property
    def latest(self) -> View:
        return max(self.views, key=lambda view: view.stamp)
