"""Whether a detector's class 0 is people, as in COCO, or the one thing that it was trained on."""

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
_PERSON_LEAD = 0.0
"""Logits by which a thing must lead a person. Raising it loses more things that are held."""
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
        """Less each `MaybePerson` that may be one. While most have been people, that is all."""
        if self._things >= _PROOF + 10 * self._people:
            return list(detections)
        earlier = [one for one in self._verdicts if 0 <= frame.stamp - one.stamp < _VALID]
        verdicts: dict[int, _Verdict] = {}
        checks = 0
        for at, found in enumerate(detections):
            if isinstance(found, MaybePerson) and (
                box := clipped(found.box_in(frame.size), *frame.size)
            ):
                same = max(earlier, key=lambda one: box_iou(one.box, box), default=None)
                if same and box_iou(same.box, box) >= _SAME_BOX:
                    verdicts[at] = same._replace(box=box)
                    earlier.remove(same)
                elif (checks := checks + 1) <= _CHECKS_A_FRAME:
                    person = self.is_person(turned(cut_out(frame.image, box), self._settings.turns))
                    self._people, self._things = self._people + person, self._things + (not person)
                    verdicts[at] = _Verdict(box, frame.stamp, not person)
        self._verdicts = [*verdicts.values(), *earlier]
        passed = {at for at, one in verdicts.items() if one.thing and self._things > self._people}
        return [
            d for at, d in enumerate(detections) if at in passed or not isinstance(d, MaybePerson)
        ]

    def is_person(self, crop: Image) -> bool:
        boxes, logits = self._proposer._boxes_in(crop, _GRID)
        large = logits[
            areas(boxes) >= min(_LARGE * crop.shape[0] * crop.shape[1], areas(boxes).max())
        ]
        return bool(large[:, _PERSON].max() + _PERSON_LEAD >= large[:, ~_PERSON].max())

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
