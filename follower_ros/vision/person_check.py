"""Whether a detector's class 0 is people, as in COCO, or the one thing that it was trained on."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from follower_ros.core.encounter import SECOND, Box, Image
from follower_ros.core.observation import Detection, Observation
from follower_ros.core.turning import turned
from follower_ros.errors import Unavailable
from follower_ros.sources.detectors import MaybePerson
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.objectness import PHRASES
from follower_ros.vision.overlap import areas, box_iou
from follower_ros.vision.regions import clipped, cut_out
from follower_ros.vision.scene import SceneProposer
from follower_ros.vision.stream import open_proposer

_PERSON = np.isin(
    PHRASES,
    [
        *("a person", "a man", "a woman", "a child", "a human face", "a head", "hair", "a hand"),
        *("a human hand", "an arm", "a leg", "a foot", "a shirt", "a sleeve", "trousers"),
    ],
)
_GRID = 10
"""Patches along a crop."""
_LARGE = 0.25
"""The share of a crop from which a box in it says what the crop is of."""
_CLEAR_LEAD = 1.2
"""Logits by which a thing must lead, to count as evidence that the class is no people. Raising it
delays a detector of hand-held things; lowering it lets a half-hidden person pass at first."""
_SAME_BOX = 0.5
_VALID = 2 * SECOND
_CHECKS_A_FRAME = 4
_PROOF = 20
"""By so many verdicts, and ten to one, things must outnumber people for the checks to end."""


class _Verdict(NamedTuple):
    box: Box
    stamp: int
    thing: bool


class PersonCheck:
    """For one detector's frames, in their order. The model is loaded when it is first needed."""

    def __init__(self, settings: EmbeddingSettings) -> None:
        self._settings = settings
        self._verdicts: list[_Verdict] = []
        self._things = self._people = 0

    def things(self, frame: Observation, detections: Sequence[Detection]) -> list[Detection]:
        """Less each `MaybePerson` that may be one. That is all of them, until things lead."""
        if self._things >= _PROOF + 10 * self._people:
            return list(detections)
        earlier = [one for one in self._verdicts if 0 <= frame.stamp - one.stamp < _VALID]
        verdicts: dict[int, _Verdict] = {}
        checks = 0
        for at in (at for at, found in enumerate(detections) if isinstance(found, MaybePerson)):
            if not (box := clipped(detections[at].box_in(frame.size), *frame.size)):
                continue
            same = max(earlier, key=lambda one: box_iou(one.box, box), default=None)
            if same and box_iou(same.box, box) >= _SAME_BOX:
                verdicts[at] = same._replace(box=box)
                earlier.remove(same)
            elif (checks := checks + 1) <= _CHECKS_A_FRAME:
                crop = turned(cut_out(frame.image, box), self._settings.turns)
                verdicts[at] = _Verdict(box, frame.stamp, self._is_thing(crop))
        self._verdicts = [*verdicts.values(), *earlier]
        passed = {at for at, one in verdicts.items() if one.thing and self._things > self._people}
        return [
            d for at, d in enumerate(detections) if at in passed or not isinstance(d, MaybePerson)
        ]

    def _is_thing(self, crop: Image) -> bool:
        """Whether it is more like anything else than like a person. The verdict is counted."""
        boxes, logits = self._proposer.raw_boxes(crop, _GRID)
        shares = areas(boxes) / (crop.shape[0] * crop.shape[1])
        large = logits[shares >= min(_LARGE, shares.max())]
        lead = float(large[:, ~_PERSON].max() - large[:, _PERSON].max())
        self._people += lead <= 0
        self._things += lead >= _CLEAR_LEAD
        if lead <= 0 and self._people == _PROOF > self._things:
            logging.getLogger(__name__).warning(
                "The detector's class 0 looks like people, and is left out. If it is not, take 0"
                " out of detector_people."
            )
        return lead > 0

    @cached_property
    def _proposer(self) -> SceneProposer:
        try:
            proposer = open_proposer(replace(self._settings, detector=False, proposals="scene"))
        except Unavailable as error:
            raise Unavailable(
                "Class 0 may be people, and the model that would tell cannot be loaded. If it is"
                f" not, take 0 out of detector_people. {error.__cause__}"
            ) from error
        assert isinstance(proposer, SceneProposer)
        return proposer
