"""The embedding stage: the one place where a frame's pixels are cropped for the backbone."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import cv2

from follower_ros.core.encounter import Box, Image
from follower_ros.core.observation import Detection, Observation
from follower_ros.core.turning import turned_box, turned_size
from follower_ros.vision.cutouts import Cutout
from follower_ros.vision.embedder import MAX_BATCH, Embedder
from follower_ros.vision.proposals import Found, whole_frame
from follower_ros.vision.recipe import CropEmbedding
from follower_ros.vision.regions import clipped, crop_of, cut_out


@dataclass(frozen=True, eq=False)
class Crop:
    """A detection in one frame, embedded."""

    observation: Observation
    detection: Detection
    embedding: CropEmbedding = field(repr=False)

    @property
    def region(self) -> Box:
        return crop_of(self.detection, self.observation.size)

    @property
    def pixels(self) -> Image:
        return cutout_of(self.observation, self.detection).pixels

    @property
    def box(self) -> Box:
        """Where the object is in the frame."""
        if self.detection.tight:
            return self.detection.box
        size, turns = self.observation.size, self.observation.turns
        upright = self.embedding.box(turned_box(self.region, size, turns))
        return turned_box(upright, turned_size(size, turns), -turns)


def cutout_of(frame: Observation, detection: Detection) -> Cutout:
    """Its crop, upright."""
    return Cutout(frame.image, crop_of(detection, frame.size), frame.turns)


def painted_over(frame: Observation, private: Iterable[Box]) -> Observation:
    """Each box is filled with its mean colour, so that no picture or feature shows it."""
    boxes = list(filter(None, (clipped(box, *frame.size) for box in private)))
    image = frame.image.copy() if boxes else frame.image
    for box in boxes:
        cut_out(image, box)[:] = cv2.mean(cut_out(frame.image, box))[:3]
    return replace(frame, decode=image.view)


def embed_found(embedder: Embedder, picture: Observation, found: Found) -> list[Crop]:
    picture = painted_over(picture, found.private)
    embeddings = embedder.embed([cutout_of(picture, one) for one in found.detections])
    return [Crop(picture, *pair) for pair in zip(found.detections, embeddings, strict=True)]


def embed_frames(embedder: Embedder, observations: Iterable[Observation]) -> Iterator[Crop]:
    """Each frame whole, as pictures of one object are embedded in FOLLOWER."""
    remaining = (observation.decoded() for observation in observations)
    while batch := list(itertools.islice(remaining, MAX_BATCH)):
        embeddings = embedder.embed([cutout_of(seen, whole_frame(seen)) for seen in batch])
        yield from map(Crop, batch, map(whole_frame, batch), embeddings)
