"""Pooling the embeddings of many frames into one encounter, in bounded memory."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import WHOLE, Blocks, Box, Encounter, Image, View
from follower_ros.core.observation import Detection, Observation
from follower_ros.errors import InvalidInput
from follower_ros.vision import recipe
from follower_ros.vision.crops import Crop, embed_frames
from follower_ros.vision.egomotion import Egomotion
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.tuning import CUT

_PICTURE_SIDE = 256
_JPEG_QUALITY = 85


@dataclass(frozen=True, eq=False)
class _Kept:
    stamp: int
    box: Box
    crop: Box
    picture: bytes
    embedding: recipe.CropEmbedding


class EncounterBuilder:
    """An open encounter. However long it lasts, it holds a bounded number of unlike embeddings."""

    def __init__(self, id: str, source: str, fingerprint: str, track: str = "") -> None:
        self.id = id
        self.frames = 0
        self.start = self.end = 0
        self.visible_with: set[str] = set()
        """Add the ids of the encounters that share a frame with this one."""
        self.tight, self.score = False, 0.0
        """Whether a tight box has shown it, and the best score of those. Without one, objectness
        goes by how its foreground stands out."""
        self.continues = ""
        self._source, self._fingerprint, self._track = source, fingerprint, track
        self._frame_id, self._frame_size = "", (0, 0)
        self._kept: list[_Kept] = []
        self._whole_sum: NDArray[np.float64] = np.zeros(())
        self._egomotion = Egomotion()
        self._revisions = itertools.count()

    def add(self, crop: Crop) -> None:
        seen = crop.observation
        if not self.frames:
            self.start = self.end = seen.stamp
            self._frame_id, self._frame_size = seen.frame_id, seen.size
        self.frames += 1
        self.end = max(self.end, seen.stamp)
        self.rate(crop.detection)
        self._whole_sum = self._whole_sum + crop.embedding.blocks[WHOLE].astype(np.float64)

        if not crop.detection.tight:
            self._egomotion.add(crop.pixels, crop.embedding.extent)
        self._kept.append(
            _Kept(seen.stamp, crop.box, crop.region, _jpeg(crop.pixels), crop.embedding)
        )
        if len(self._kept) > CUT.pooled_embeddings:
            del self._kept[_most_redundant(self._similarities())]

    def rate(self, detection: Detection) -> None:
        if detection.tight:
            self.tight, self.score = True, max(self.score, detection.score)

    def continue_from(self, earlier: "EncounterBuilder") -> None:
        """Only a thing with an outline is followed: the middle of the picture may hold anything."""
        if earlier.tight:
            self.tight, self.score, self.continues = True, earlier.score, earlier.id

    def encounter(self, final: bool) -> Encounter:
        """The encounter so far, of at least one frame. Each call gives the next revision."""
        blocks, view_blocks = recipe.pool([kept.embedding for kept in self._kept])
        chosen = [(self._kept[i], view_blocks[i]) for i in _diverse(self._similarities(), final)]
        overall = {
            # The paper's mean is over every frame, not only those that are kept.
            WHOLE: self._whole_sum / self.frames,
            recipe.PROMINENCE: blocks[recipe.PROMINENCE] / self._egomotion.discount,
        }
        blocks = halved({**blocks, **overall})
        return Encounter(
            id=self.id,
            source=self._source,
            fingerprint=self._fingerprint,
            start=self.start,
            end=self.end,
            blocks=blocks,
            views=tuple(View(k.stamp, k.box, k.picture, halved(own), k.crop) for k, own in chosen),
            frames=self.frames,
            revision=next(self._revisions),
            final=final,
            frame_id=self._frame_id,
            frame_size=self._frame_size,
            track=self._track,
            visible_with=tuple(sorted(self.visible_with)),
            objectness=self.score if self.tight else recipe.objectness(blocks),
            continues=self.continues,
        )

    def _similarities(self) -> NDArray[np.float32]:
        descriptors = np.stack([recipe.descriptor(kept.embedding) for kept in self._kept])
        return np.asarray(descriptors @ descriptors.T)


def pool(crops: Iterable[Crop], *, id: str, source: str, fingerprint: str) -> Encounter:
    """Crops of one thing as one final encounter."""
    builder = EncounterBuilder(id, source, fingerprint)
    for crop in crops:
        builder.add(crop)
    if not builder.frames:
        raise InvalidInput(f"{source} has no frames.")
    return builder.encounter(final=True)


def encounter_of(
    embedder: Embedder, frames: Iterable[Observation], *, id: str, source: str
) -> Encounter:
    """A sequence as one final encounter, with every frame embedded whole."""
    crops = embed_frames(embedder, frames)
    return pool(crops, id=id, source=source, fingerprint=embedder.fingerprint)


def _most_redundant(similarities: NDArray[np.float32]) -> int:
    """The earlier of the most alike pair in (N, N) cosines, so that the newest always stays."""
    others = np.where(np.tri(len(similarities), dtype=bool), -np.inf, similarities)
    return int(others.max(axis=1).argmax())


def _diverse(similarities: NDArray[np.float32], final: bool) -> list[int]:
    """The most typical embedding first, then each time the one least like those chosen."""
    chosen = [int(similarities.sum(axis=1).argmax())]
    newest = len(similarities) - 1
    if not final and newest not in chosen:
        chosen.append(newest)  # Its box says where the object is now.
    while len(chosen) < min(CUT.views, len(similarities)):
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


def halved(blocks: Blocks) -> Blocks:
    """Flat and in float16, as they are stored."""
    return {name: block.astype(np.float16).ravel() for name, block in blocks.items()}
