"""The embedding stage: the one place where pixels become looks."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import cv2

from follower_ros.core.encounter import Box, Image
from follower_ros.core.observation import Observation
from follower_ros.core.turning import turned, turned_box, turned_size
from follower_ros.vision import recipe
from follower_ros.vision.embedder import MAX_BATCH, Embedder
from follower_ros.vision.proposals import Proposal, whole_frame
from follower_ros.vision.regions import clipped, cut_out


@dataclass(frozen=True, eq=False)
class Crop:
    """A proposal in one frame, embedded."""

    observation: Observation
    proposal: Proposal
    look: recipe.CropEmbedding = field(repr=False)

    @property
    def region(self) -> Box:
        return self.proposal.crop(self.observation.size)

    @property
    def pixels(self) -> Image:
        """Upright."""
        return _upright(self.observation, self.region)

    @property
    def box(self) -> Box:
        """Where the object is in the frame."""
        if self.proposal.outlines:
            return self.proposal.box
        size, turns = self.observation.size, self.observation.turns
        upright = self.look.box(turned_box(self.region, size, turns))
        return turned_box(upright, turned_size(size, turns), -turns)


def _upright(observation: Observation, region: Box) -> Image:
    return turned(cut_out(observation.image, region), observation.turns)


def embed_boxes(
    embedder: Embedder, frame: Observation, proposals: Sequence[Proposal], private: Sequence[Box]
) -> list[Crop]:
    """Each `private` box is filled with its mean colour, so no picture or feature shows it."""
    if proposals and private:
        image = frame.image.copy()
        for box in filter(None, (clipped(box, *frame.size) for box in private)):
            cut_out(image, box)[:] = cv2.mean(cut_out(frame.image, box))[:3]
        frame = replace(frame, decode=image.view)
    return embed_crops(embedder, [(frame, proposal) for proposal in proposals])


def embed_crops(embedder: Embedder, wanted: Sequence[tuple[Observation, Proposal]]) -> list[Crop]:
    pixels = [_upright(seen, proposal.crop(seen.size)) for seen, proposal in wanted]
    looks = embedder.embed(pixels)
    return [Crop(*pair, look) for pair, look in zip(wanted, looks, strict=True)]


def embed_frames(embedder: Embedder, observations: Iterable[Observation]) -> Iterator[Crop]:
    """Each frame whole, as pictures of one object are embedded in FOLLOWER."""
    remaining = (observation.decoded() for observation in observations)
    while batch := list(itertools.islice(remaining, MAX_BATCH)):
        yield from embed_crops(embedder, [(seen, whole_frame(seen)) for seen in batch])
