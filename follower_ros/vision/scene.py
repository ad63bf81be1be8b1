"""The scene proposer: every thing in view, from a model that looks at keyframes."""

from collections.abc import Sequence

import numpy as np

from follower_ros.core.encounter import SECOND, Box, Image
from follower_ros.core.observation import Observation
from follower_ros.models.box_model import BoxModel
from follower_ros.models.tiles import GRID, tiles_of
from follower_ros.vision.camera_settings import StreamSettings
from follower_ros.vision.capture import may_be_meant, most_central
from follower_ros.vision.flow import Novelty
from follower_ros.vision.frame_selection import Budget, Need, Selector, Settling
from follower_ros.vision.objectness import Logits, faces_among, proposals_among
from follower_ros.vision.overlap import Corners, corners_of
from follower_ros.vision.proposals import Found, Pace, Proposal, Step, whole_frame
from follower_ros.vision.regions import cut_out, off_centre, outside
from follower_ros.vision.thumbnails import thumbnail_of

_KEYFRAMES_A_LOOK = 0.25
_CROPS_A_LOOK = 2.5
"""With the one above: what each of the parameter max_rate's looks a second buys in a scene."""
_GPU_GAIN = 4
_LONG_AGO = 3600 * SECOND
_MOST_FOLLOWED = 32
_MOST_SURVEYED = 64
_CROWDED = 56
"""Proposals. A picture with more is surveyed again in four parts, for its small things."""
_PART, _CUT = 0.6, 0.008
_SMALL_THINGS = 8
"""A scene has changed when this many times less of it differs than a crop of one thing must."""
_REST = 8 * SECOND
_NEWS, _NEW_GROUND = 0.002, 0.15
"""Shares of the picture that call for a keyframe: what has changed, and what has come into view."""
_DRIFTING = 3
_LONGEST_BEHIND = 5 * SECOND
"""A machine that never catches up with its camera still gets a keyframe this often."""
_PHOTO_GRID = 14
"""Tiles along a photo of one thing, which is large in it."""
_CLOSE_UP = 0.2
"""The share of a photo from which its thing counts as filling it."""


class SceneProposer:
    in_keyframes = True

    def __init__(self, model: BoxModel) -> None:
        self.description = model.description
        self.keyframes = 0
        self._model = model
        self._gain = _GPU_GAIN if model.on_gpu else 1
        self._capturing, self._caught_up_at = False, 0
        self._found = Found([])
        self._start_anew(None)

    def pace(self, settings: StreamSettings) -> Pace:
        batch = min(round(self._gain * _CROPS_A_LOOK / _KEYFRAMES_A_LOOK), _MOST_FOLLOWED)
        rate = self._gain * _CROPS_A_LOOK * settings.max_rate
        # What a keyframe leaves out waits seconds for the next, so a newcomer may borrow a batch.
        return Pace(rate, batch, _REST, batch // 3, borrowed=batch)

    def propose(self, step: Step, settings: StreamSettings) -> Found | None:
        """For a keyframe. While nothing changes, its proposals hold again from time to time."""
        if not step.sampled:
            return None
        if step.fresh or step.region != self._region:
            self._start_anew(step.region)
        if step.fresh or not step.behind:
            self._caught_up_at = step.time
        if step.capturing and not self._capturing:  # However short a capture is, it gets a look.
            self._budget, self._given_at = Budget(), -_LONG_AGO
        self._capturing = step.capturing
        rate = self._gain * _KEYFRAMES_A_LOOK * settings.max_rate * (2 if step.capturing else 1)
        half_period = round(SECOND / rate / 2)
        image = cut_out(step.observation.image, step.region)
        thumbnail = thumbnail_of(image)
        if not self._settling.admits(step.time, thumbnail) and not step.capturing:
            return None
        need = self._selector.need(step.time, thumbnail, settings.min_change / _SMALL_THINGS)
        if need is not Need.NONE or not self._selector.up_to_date:
            self._novelty.advance(image)
        if self._is_due(step, need, rate):
            proposals, faces = self._look_at(step.observation.image, step.region)
            # A crop's margin may reach out of the region, where nobody has looked for faces.
            private = [*faces, *outside(step.region, *step.size)]
            self._found = Found(proposals[:_MOST_FOLLOWED], private)
            self._selector.embedded(step.time)
            self._novelty.reset()
            self._budget.spend(step.time, 1, rate)
            self.keyframes += 1
        elif not self._selector.up_to_date or step.time - self._given_at < half_period:
            return None
        self._given_at = step.time
        return self._found

    def survey(self, picture: Observation) -> Found:
        image, size = picture.image, picture.size
        boxes, fits = self.raw_boxes(image)
        found = proposals_among(boxes, fits, size)
        if len(found) > _CROWDED:
            looks = [(boxes, fits), *(self._boxes_in_part(image, part) for part in _parts(size))]
            boxes, fits = (np.vstack(each) for each in zip(*looks, strict=True))
            found = proposals_among(boxes, fits, size)
        return Found(found[:_MOST_SURVEYED], faces_among(boxes, fits))

    def subject(self, picture: Observation, pointed: Proposal | None) -> Found:
        whole = whole_frame(picture)
        proposals, faces = self._look_at(picture.image, whole.box, _PHOTO_GRID)
        subject = pointed or _subject_among(proposals, whole)
        if subject.outlines:  # A face too small to be found in the photo may be plain in the crop.
            crop = subject.crop(picture.size)
            faces = [*faces, *self._look_at(picture.image, crop, _PHOTO_GRID).private]
        return Found([subject], faces)

    def find(self, image: Image, longest: int = GRID) -> list[Proposal]:
        return proposals_among(*self.raw_boxes(image, longest), (image.shape[1], image.shape[0]))

    def _look_at(self, image: Image, region: Box, longest: int = GRID) -> Found:
        """The things and faces in a region, in the pixels of the whole image."""
        boxes, fits = self.raw_boxes(cut_out(image, region), longest)
        found = Found(proposals_among(boxes, fits, region[2:]), faces_among(boxes, fits))
        return found.mapped(lambda box: box._replace(x=box.x + region.x, y=box.y + region.y))

    def _is_due(self, step: Step, need: Need, rate: float) -> bool:
        """While the picture only slides, the tracker does well enough, and keyframes are rarer."""
        period, novelty = SECOND / rate, self._novelty
        news = novelty.changed >= _NEWS or novelty.entered >= _NEW_GROUND
        waited = step.time - self._selector.embedded_at
        awaited = step.capturing and self._given_at == -_LONG_AGO
        lately = min(waited, step.time - self._caught_up_at) < _LONGEST_BEHIND
        if step.behind and lately and not awaited:
            return False
        if not (need is Need.URGENT or news or step.capturing or waited >= _DRIFTING * period):
            return False
        # A sudden change may have its keyframe early, but never right after another.
        early = round(period / 2) if need is Need.URGENT else 0
        return self._budget.allows(step.time + early, need, rate)

    def raw_boxes(self, image: Image, longest: int = GRID) -> tuple[Corners, Logits]:
        tiles = tiles_of(image, longest)
        boxes, fits = self._model.run(tiles)
        size = image.shape[1], image.shape[0]
        middles, sides = np.split(boxes * np.tile(np.divide(size, tiles.extent), 2), 2, axis=1)
        corners = np.hstack([middles - sides / 2, middles + sides / 2]).clip(0, np.tile(size, 2))
        return corners, fits.astype(float)

    def _boxes_in_part(self, image: Image, part: Box) -> tuple[Corners, Logits]:
        """Less those that the part's own edges cut."""
        boxes, fits = self.raw_boxes(cut_out(image, part))
        edges, outer = corners_of([part])[0], (0, 0, image.shape[1], image.shape[0])
        boxes = boxes + np.tile(edges[:2], 2)
        cut = (np.abs(boxes - edges) < _CUT * part.width) & (edges != outer)
        return boxes[~cut.any(axis=1)], fits[~cut.any(axis=1)]

    def _start_anew(self, region: Box | None) -> None:
        self._region, self._selector, self._budget = region, Selector(), Budget()
        self._found, self._novelty, self._settling = Found([]), Novelty(), Settling()
        self._given_at = -_LONG_AGO


def _subject_among(proposals: Sequence[Proposal], whole: Proposal) -> Proposal:
    """A close-up is embedded whole. In a wider photo, it is the thing nearest the middle."""
    likely = list(filter(may_be_meant, proposals))
    if not likely:
        return whole
    subject = most_central(likely, whole.box)
    central = not off_centre(subject.box, whole.box)[0]
    if _area(subject.box) >= _CLOSE_UP * _area(whole.box) or (subject.doubtful and not central):
        return whole
    return subject._replace(objectness=1.0)


def _parts(size: tuple[int, int]) -> list[Box]:
    width, height = (max(int(_PART * side), 1) for side in size)
    return [Box(x, y, width, height) for y in (0, size[1] - height) for x in (0, size[0] - width)]


def _area(box: Box) -> int:
    return box.width * box.height
