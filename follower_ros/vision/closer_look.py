"""A second look at a small object, which spans too few patches to be told from its like."""

from follower_ros.core.encounter import Box
from follower_ros.vision.cutouts import Cutout
from follower_ros.vision.recipe import CUES, LEAST_PROMINENCE, PROMINENCE, CropEmbedding

_LARGEST_SIDE = 0.4
_MARGIN = 1.3
"""The crop must have a border of background, since the foreground is found by it."""
_SMALLEST_CROP = 0.3


def closer_crop(image: Cutout, wide: CropEmbedding) -> Cutout | None:
    """The part of the image to embed again, or None when `wide` saw enough."""
    left, top, right, bottom = wide.extent
    side = max(right - left, bottom - top)
    if side > _LARGEST_SIDE or wide.blocks[PROMINENCE][0] < LEAST_PROMINENCE:
        return None
    share = max(_MARGIN * side, _SMALLEST_CROP)
    x, width = _around(left + right, share, image.size[0])
    y, height = _around(top + bottom, share, image.size[1])
    return image.part(Box(x, y, width, height))


def sharpened(wide: CropEmbedding, close: CropEmbedding) -> CropEmbedding:
    """The whole frame's embedding, with the cues of the close one."""
    if close.blocks[PROMINENCE][0] < wide.blocks[PROMINENCE][0]:
        return wide  # The crop's border is more of the same thing: this was a part of it.
    return CropEmbedding(
        {**wide.blocks, **{name: close.blocks[name] for name in CUES}}, wide.extent
    )


def _around(twice_centre: float, share: float, length: int) -> tuple[int, int]:
    start = int(min(max((twice_centre - share) / 2, 0), 1 - share) * length)
    return start, min(max(round(share * length), 1), length - start)
