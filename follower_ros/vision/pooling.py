"""Gathering the looks of many frames into one encounter, in bounded memory."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import WHOLE, Blocks, Box, Encounter, Image, View
from follower_ros.core.observation import Observation
from follower_ros.errors import InvalidInput
from follower_ros.vision import recipe
from follower_ros.vision.egomotion import Passing
from follower_ros.vision.embedder import MAX_BATCH, Embedder

KEPT_VIEWS = 4
KEPT_LOOKS = 32

_PICTURE_SIDE = 256
_JPEG_QUALITY = 85


@dataclass(frozen=True, eq=False)
class _Kept:
    stamp: int
    box: Box
    picture: bytes
    look: recipe.Look


class Gatherer:
    """An open encounter. However long it lasts, it holds `KEPT_LOOKS` unlike looks at most."""

    def __init__(self, id: str, source: str, fingerprint: str, track: str = "") -> None:
        self.id = id
        self.frames = 0
        self.start = self.end = 0
        self.visible_with: set[str] = set()
        """Add the ids of the encounters that share a frame with this one."""
        self._source, self._fingerprint, self._track = source, fingerprint, track
        self._frame_id, self._frame_size = "", (0, 0)
        self._kept: list[_Kept] = []
        self._whole_sum: NDArray[np.float64] = np.zeros(())
        self._passing = Passing()
        self._revisions = itertools.count()

    def add(self, frame: Observation, look: recipe.Look, region: Box | None = None) -> None:
        """Add a frame, of which `region` (by default all) was embedded as `look`."""
        height, width = frame.image.shape[:2]
        region = region or Box(0, 0, width, height)
        if not self.frames:
            self.start = self.end = frame.stamp
            self._frame_id, self._frame_size = frame.frame_id, (width, height)
        self.frames += 1
        self.end = max(self.end, frame.stamp)
        self._whole_sum = self._whole_sum + look.blocks[WHOLE].astype(np.float64)
        image = crop(frame.image, region)
        self._passing.add(image, look.extent)
        self._kept.append(_Kept(frame.stamp, look.box(region), _jpeg(image), look))
        if len(self._kept) > KEPT_LOOKS:
            del self._kept[_most_redundant(self._similarities())]

    def encounter(self, final: bool) -> Encounter:
        """The encounter so far, of at least one frame. Each call gives the next revision."""
        blocks, view_blocks = recipe.pool([kept.look for kept in self._kept])
        chosen = [(self._kept[i], view_blocks[i]) for i in _diverse(self._similarities(), final)]
        overall = {
            # The paper's mean is over every frame, not only those that are kept.
            WHOLE: self._whole_sum / self.frames,
            recipe.PROMINENCE: blocks[recipe.PROMINENCE] / self._passing.discount,
        }
        return Encounter(
            id=self.id,
            source=self._source,
            fingerprint=self._fingerprint,
            start=self.start,
            end=self.end,
            blocks=_halved({**blocks, **overall}),
            views=tuple(View(k.stamp, k.box, k.picture, _halved(own)) for k, own in chosen),
            frames=self.frames,
            revision=next(self._revisions),
            final=final,
            frame_id=self._frame_id,
            frame_size=self._frame_size,
            track=self._track,
            visible_with=tuple(sorted(self.visible_with)),
        )

    def _similarities(self) -> NDArray[np.float32]:
        descriptors = np.stack([recipe.descriptor(kept.look) for kept in self._kept])
        return np.asarray(descriptors @ descriptors.T)


def encounter_of(
    embedder: Embedder, frames: Iterable[Observation], *, id: str, source: str
) -> Encounter:
    """A whole sequence as one final encounter, with every frame embedded."""
    gatherer = Gatherer(id, source, embedder.fingerprint)
    remaining = iter(frames)
    while batch := list(itertools.islice(remaining, MAX_BATCH)):
        for frame, look in zip(batch, embedder.embed([f.image for f in batch]), strict=True):
            gatherer.add(frame, look)
    if not gatherer.frames:
        raise InvalidInput(f"{source} has no frames.")
    return gatherer.encounter(final=True)


def crop(image: Image, region: Box) -> Image:
    return image[region.y : region.y + region.height, region.x : region.x + region.width]


def _most_redundant(similarities: NDArray[np.float32]) -> int:
    """The earlier of the two looks that are most alike, so that the newest always stays."""
    others = np.where(np.tri(len(similarities), dtype=bool), -np.inf, similarities)
    return int(others.max(axis=1).argmax())


def _diverse(similarities: NDArray[np.float32], final: bool) -> list[int]:
    """The most typical look first, then each time the one least like those chosen."""
    chosen = [int(similarities.sum(axis=1).argmax())]
    newest = len(similarities) - 1
    if not final and newest not in chosen:
        chosen.append(newest)  # Its box says where the object is now.
    while len(chosen) < min(KEPT_VIEWS, len(similarities)):
        closeness = similarities[chosen].max(axis=0)
        closeness[chosen] = np.inf
        chosen.append(int(closeness.argmin()))
    return chosen


def _jpeg(image: Image) -> bytes:
    height, width = image.shape[:2]
    scale = _PICTURE_SIDE / max(height, width)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA) if scale < 1 else image
    bgr = cv2.cvtColor(small, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()


def _halved(blocks: Blocks) -> Blocks:
    return {name: block.astype(np.float16).ravel() for name, block in blocks.items()}
