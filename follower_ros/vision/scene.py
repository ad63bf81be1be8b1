"""The scene proposer: every thing in view, from an open-vocabulary detector."""

import timeit
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from follower_ros.core.encounter import Box, Image
from follower_ros.core.observation import Detection, Observation
from follower_ros.core.turning import turned, turned_box, turned_size
from follower_ros.models.box_model import BoxModel
from follower_ros.models.drawings import drawings
from follower_ros.models.tiles import GRID, Tiles, tiles_of
from follower_ros.vision.camera_settings import StreamSettings
from follower_ros.vision.capture import may_be_meant, most_central
from follower_ros.vision.focus import in_focus
from follower_ros.vision.objectness import Logits, faces_among, shows_people, things_among
from follower_ros.vision.overlap import Corners, corners_of
from follower_ros.vision.proposals import Found, Pace, Step, whole_frame
from follower_ros.vision.regions import crop_of, cut_out, off_centre, outside
from follower_ros.vision.tuning import DETECT, KEYFRAME, SELECT

_TIMED_SIDE = 640
_AT_EDGE = 0.008
"""Of a part's width."""


class SceneProposer:
    def __init__(self, model: BoxModel) -> None:
        self.description, self._model = model.description, model
        gain = rate_gain(self._keyframe_seconds()) if model.on_gpu else 1
        self.keyframe_rate, self._gain = gain * KEYFRAME.rate, min(gain, KEYFRAME.max_crop_gain)

    def pace(self, max_rate: float) -> Pace:
        crops = self._gain * SELECT.scene_crop_rate
        batch = min(round(crops / KEYFRAME.rate), DETECT.max_tracked)
        # What a keyframe leaves out waits seconds for the next, so a newcomer may borrow a batch.
        return Pace(crops * max_rate, batch, SELECT.rest, batch // 3, borrowed=batch)

    def detect(self, step: Step) -> Found:
        """The model is shown a turned camera's picture upright, and its boxes are turned back."""
        turns = step.observation.turns
        upright, size = turned(step.observation.image, turns), turned_size(step.size, turns)
        region = turned_box(step.region, step.size, turns)
        spots = [turned_box(spot, step.size, turns) for spot in step.spots]
        found = self._detect_in(upright, region, focus=spots or [region])
        if found.people and spots:
            found = self._detect_in(upright, region, focus=[region])
        things, faces, people = found.mapped(lambda box: turned_box(box, size, -turns))
        # A crop's margin may reach out of the region, where nobody has looked for faces.
        return Found(
            things[: DETECT.max_tracked], [*faces, *outside(step.region, *step.size)], people
        )

    def survey(self, picture: Observation) -> Found:
        image, size = picture.image, picture.size
        boxes, logits = raw_boxes(self._model, image)
        found = things_among(boxes, logits, size)
        if len(found) > DETECT.crowded:
            runs = [(boxes, logits), *(self._boxes_in_part(image, part) for part in _parts(size))]
            boxes, logits = (np.vstack(each) for each in zip(*runs, strict=True))
            found = things_among(boxes, logits, size)
        return Found(found[: DETECT.max_surveyed], faces_among(boxes, logits))

    def subject(self, picture: Observation, pointed: Sequence[Detection]) -> Found:
        whole = whole_frame(picture)
        things, faces, _ = self._detect_in(picture.image, whole.box, DETECT.photo_grid)
        subject = pointed[0] if pointed else _subject_among(things, whole)
        if subject.tight:  # A face too small to be found in the photo may be plain in the crop.
            crop = crop_of(subject, picture.size)
            faces = [*faces, *self._detect_in(picture.image, crop, DETECT.photo_grid).private]
        return Found([subject], faces)

    def find(self, image: Image) -> list[Detection]:
        return things_among(*raw_boxes(self._model, image), (image.shape[1], image.shape[0]))

    def _detect_in(
        self, image: Image, region: Box, longest: int = GRID, focus: Sequence[Box] = ()
    ) -> Found:
        """The things and faces in a region, in the pixels of the whole image.

        With a `focus`, only its tiles are run, and of those not the bare ones.
        """
        size, tiles = region[2:], tiles_of(cut_out(image, region), longest)
        unchecked: list[Box] = []
        if focus and not self._model.on_gpu:  # A GPU has a recorded graph for each count of tiles.
            wanted = corners_of(focus) - np.tile(region[:2], 2)
            tiles, unchecked = in_focus(tiles, wanted, size)
        boxes, logits = _boxes_of(self._model, tiles, size)
        private = [*faces_among(boxes, logits), *unchecked]
        found = Found(things_among(boxes, logits, size), private, shows_people(boxes, logits))
        return found.mapped(lambda box: box._replace(x=box.x + region.x, y=box.y + region.y))

    def _keyframe_seconds(self) -> float:
        (frame,) = drawings(_TIMED_SIDE, 1, seed=0)
        return min(
            timeit.repeat(lambda: self.find(frame[: _TIMED_SIDE * 3 // 4]), repeat=4, number=1)
        )

    def _boxes_in_part(self, image: Image, part: Box) -> tuple[Corners, Logits]:
        """Less those that the part's own edges cut."""
        boxes, logits = raw_boxes(self._model, cut_out(image, part))
        edges, outer = corners_of([part])[0], (0, 0, image.shape[1], image.shape[0])
        boxes = boxes + np.tile(edges[:2], 2)
        cut = (np.abs(boxes - edges) < _AT_EDGE * part.width) & (edges != outer)
        return boxes[~cut.any(axis=1)], logits[~cut.any(axis=1)]


def raw_boxes(model: BoxModel, image: Image, longest: int = GRID) -> tuple[Corners, Logits]:
    """(N, 4) in pixels and (N, phrases), for N patches with `longest` along the longer side."""
    return _boxes_of(model, tiles_of(image, longest), (image.shape[1], image.shape[0]))


def rate_gain(seconds: float) -> int:
    """For a GPU that takes so long over a keyframe. A power of two is the same at every start."""
    affordable = KEYFRAME.gpu_load / seconds / (KEYFRAME.rate * StreamSettings().max_rate)
    return int(2 ** np.floor(np.log2(np.clip(affordable, 1, KEYFRAME.max_gpu_gain))))


def _boxes_of(model: BoxModel, tiles: Tiles, size: tuple[int, int]) -> tuple[Corners, Logits]:
    boxes, logits = model.run(tiles)
    middles, sides = np.split(boxes * np.tile(np.divide(size, tiles.extent), 2), 2, axis=1)
    corners = np.hstack([middles - sides / 2, middles + sides / 2]).clip(0, np.tile(size, 2))
    return corners, logits.astype(float)


def _subject_among(things: Sequence[Detection], whole: Detection) -> Detection:
    """A close-up is embedded whole. In a wider photo, it is the thing nearest the middle."""
    likely = list(filter(may_be_meant, things))
    if not likely:
        return whole
    subject = most_central(likely, whole.box)
    off, area = off_centre(subject.box, whole.box)
    if area >= DETECT.close_up * whole.box.width * whole.box.height or (subject.doubtful and off):
        return whole
    return replace(subject, score=1.0)


def _parts(size: tuple[int, int]) -> list[Box]:
    width, height = (max(int(DETECT.part_side * side), 1) for side in size)
    return [Box(x, y, width, height) for y in (0, size[1] - height) for x in (0, size[0] - width)]
