"""A part of a picture that is yet to be cut out, so that a GPU can do it."""

from typing import NamedTuple

from follower_ros.core.encounter import Box, Image
from follower_ros.core.turning import turned, turned_box, turned_size


class Cutout(NamedTuple):
    image: Image
    box: Box
    turns: int = 0

    @classmethod
    def of(cls, picture: "Image | Cutout") -> "Cutout":
        if isinstance(picture, Cutout):
            return picture
        return cls(picture, Box(0, 0, picture.shape[1], picture.shape[0]))

    @property
    def pixels(self) -> Image:
        x, y, width, height = self.box
        return turned(self.image[y : y + height, x : x + width], self.turns)

    @property
    def size(self) -> tuple[int, int]:
        """Of `pixels`."""
        return turned_size(self.box[2:], self.turns)

    def part(self, box: Box) -> "Cutout":
        """That box of `pixels`."""
        x, y, width, height = turned_box(box, self.size, -self.turns)
        return self._replace(box=Box(self.box.x + x, self.box.y + y, width, height))
