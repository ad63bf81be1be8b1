"""Masks from boxes, by SAM."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from follower_ros.core.encounter import Box, Image
from follower_ros.models import hub, sam
from follower_ros.models.network import Floats
from follower_ros.models.runtime import open_model
from follower_ros.models.settings import RuntimeSettings
from follower_ros.vision.overlap import corners_of


class Segment(NamedTuple):
    logits: Floats
    """(MASK_SIDE, MASK_SIDE), over the whole image. The mask is where they are above 0."""
    quality: float
    """The IoU that the model expects of it."""


class Segmenter:
    def __init__(self, settings: RuntimeSettings) -> None:
        if settings.precision == "int8":  # Its many small layers gain nothing by that.
            settings = settings.updated({"precision": "auto"})
        self._encoder, self._decoder = (open_model(n, settings) for n in (sam.ENCODER, sam.DECODER))
        self.description = f"{hub.SAM.name}, {self._encoder.description}"

    def segment(self, image: Image, boxes: Sequence[Box]) -> list[Segment]:
        how = cv2.INTER_AREA if min(image.shape[:2]) > sam.SIDE else cv2.INTER_LINEAR
        features = self._encoder.run(cv2.resize(image, (sam.SIDE,) * 2, interpolation=how)[None])
        shares = corners_of(boxes) / np.tile(image.shape[1::-1], 2)
        prompts = sam.box_prompts(shares.astype(np.float32))
        found = (self._decoder.run(*features, prompt[None]) for prompt in prompts)
        return [Segment(masks[0, 0], float(ious[0, 0])) for masks, ious in found]
