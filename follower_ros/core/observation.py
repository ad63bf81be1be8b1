"""The one record in which a frame reaches the pipeline, whatever its source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from follower_ros.core.encounter import Box, Image


class Detection(NamedTuple):
    """A box from an outside detector."""

    box: Box
    id: str = ""
    """The detector's own track, if it keeps any."""


@dataclass(frozen=True, eq=False)
class Observation:
    """One frame, with whatever else belongs to its stamp. It is decoded only when needed."""

    stamp: int
    decode: Callable[[], Image] = field(repr=False)
    frame_id: str = "camera"
    detections: Sequence[Detection] = ()

    @classmethod
    def of(cls, stamp: int, image: Image, frame_id: str = "") -> "Observation":
        """For pixels that are at hand already."""
        return cls(stamp, image.view, frame_id)

    @cached_property
    def image(self) -> Image:
        return self.decode()

    def decoded(self) -> "Observation":
        """A copy that holds its pixels, and so outlives the reader that it came from."""
        return replace(self, decode=self.image.view)
