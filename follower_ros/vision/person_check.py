"""Whether a detector's class 0 is people, as in COCO, or the one thing that it was trained on."""

import logging
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace

import numpy as np

from follower_ros.core.encounter import Box, Image
from follower_ros.core.observation import Detection
from follower_ros.core.turning import turned
from follower_ros.errors import Unavailable
from follower_ros.models.box_model import BoxModel
from follower_ros.models.settings import RuntimeSettings
from follower_ros.vision.objectness import PHRASES
from follower_ros.vision.overlap import areas, box_iou
from follower_ros.vision.proposals import Step
from follower_ros.vision.regions import clipped, cut_out
from follower_ros.vision.scene import raw_boxes
from follower_ros.vision.tuning import PEOPLE

_PERSON = np.isin(
    PHRASES,
    [
        *("a person", "a man", "a woman", "a child", "a human face", "a head", "hair", "a hand"),
        *("a human hand", "an arm", "a leg", "a foot", "a shirt", "a sleeve", "trousers"),
    ],
)


@dataclass(eq=False)
class _Verdict:
    box: Box
    time: int
    check: Future[bool]
    before: bool
    """What the check before it said, which holds until this one is done."""

    @property
    def thing(self) -> bool:
        return self.check.result() if self.check.done() else self.before


class PersonCheck:
    """For one detector's frames, in their order. The model is loaded when it is first needed."""

    def __init__(self, settings: RuntimeSettings, models: Executor) -> None:
        self._settings, self._models = settings, models
        self._model: BoxModel | None = None
        self._verdicts: list[_Verdict] = []
        self._things = self._people = 0

    def things(self, step: Step, wait: bool) -> list[Detection]:
        """The frame's detections, in its pixels, less each that may be a person.

        That is every `maybe_person` until things lead, and without `wait` any not yet checked.
        """
        found = [
            replace(d, box=d.box_in(step.size), canvas=None) for d in step.observation.detections
        ]
        if self._things >= PEOPLE.proof + 10 * self._people:
            return found
        earlier = [
            one
            for one in self._verdicts
            if not one.check.done()
            or (0 <= step.time - one.time < 2 * PEOPLE.period and not one.check.exception())
        ]
        failed = [one.check for one in self._verdicts if one.check.done() and one.check.exception()]
        checks = sum(not one.check.done() for one in earlier)
        verdicts: dict[int, _Verdict] = {}
        for at, one in enumerate(found):
            if not (one.maybe_person and (box := clipped(one.box, *step.size))):
                continue
            same = max(earlier, key=lambda verdict: box_iou(verdict.box, box), default=None)
            if same and box_iou(same.box, box) >= PEOPLE.same_box_iou:
                earlier.remove(same)
                verdicts[at] = replace(same, box=box)
                if step.time - same.time < PEOPLE.period or not same.check.done():
                    continue
            if step.sampled and (checks := checks + 1) <= PEOPLE.max_checks:
                crop = turned(cut_out(step.observation.image, box), step.observation.turns)
                check = self._models.submit(self._is_thing, crop)
                if wait:
                    check.result()
                verdicts[at] = _Verdict(
                    box, step.time, check, at in verdicts and verdicts[at].thing
                )
        self._verdicts = [*verdicts.values(), *earlier]
        if failed:
            failed[0].result()
        passed = {at for at, one in verdicts.items() if one.thing and self._things > self._people}
        return [one for at, one in enumerate(found) if at in passed or not one.maybe_person]

    def _is_thing(self, crop: Image) -> bool:
        """Whether it is more like anything else than like a person. The verdict is counted."""
        try:
            self._model = self._model or BoxModel(PHRASES, self._settings)
        except Unavailable as error:
            raise Unavailable(
                "Class 0 may be people, and the model that would tell cannot be loaded. If it is"
                f" not, take 0 out of detector_people. {error}"
            ) from error
        boxes, logits = raw_boxes(self._model, crop, PEOPLE.grid)
        shares = areas(boxes) / (crop.shape[0] * crop.shape[1])
        large = logits[shares >= min(PEOPLE.large_share, shares.max())]
        lead = float(large[:, ~_PERSON].max() - large[:, _PERSON].max())
        self._people += lead <= 0
        self._things += lead >= PEOPLE.clear_lead
        if lead <= 0 and self._people == PEOPLE.proof > self._things:
            logging.getLogger(__name__).warning(
                "The detector's class 0 looks like people, and is left out. If it is not, take 0"
                " out of detector_people."
            )
        return lead > 0
