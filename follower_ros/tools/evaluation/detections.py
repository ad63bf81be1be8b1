"""Published boxes against true ones. The matching and the average precision are pycocotools'."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from follower_ros.core.identity import name_key
from follower_ros.errors import InvalidInput
from follower_ros.sources.scenes import Frame, TrueBox, TruePicture
from follower_ros.tools.evaluation import metrics
from follower_ros.tools.evaluation.study import PublishedBox
from follower_ros.tools.evaluation.truth import SAME_BOX

_SAME_SHAPE = 0.02
_STRETCHED = (
    "Roboflow's pictures have another shape than the frames, and are taken to be stretched, as by"
    " its default. If they were padded or cropped, export them without Resize."
)


class Case(NamedTuple):
    """A true box, a published one, or a pair of them."""

    frame: Frame
    true: TrueBox | None
    published: PublishedBox | None


class Matching(NamedTuple):
    hits: list[Case]
    misses: list[Case]
    false: list[Case]
    average_precision: float

    def figures(self) -> dict[str, float]:
        hits, misses, false = len(self.hits), len(self.misses), len(self.false)
        return {
            "found": hits,
            "missed": misses,
            "false_names": false,
            "precision": metrics.share(hits, hits + false),
            "recall": metrics.share(hits, hits + misses),
            "ap50": self.average_precision,
        }


class SceneScores(NamedTuple):
    figures: dict[str, float]
    """Those that the input allows."""
    named: dict[str, Matching]
    """For each known name: the boxes published under it, and the AP of all that may be it."""
    boxed: Matching
    """Of all boxes, whatever their names."""
    warnings: Sequence[str] = ()
    however_unsure: Sequence[Matching] = ()
    """For each known name: the boxes whose likeliest name it is."""


def score(
    boxes: Mapping[Frame, Sequence[PublishedBox]],
    truth: Mapping[Frame, TruePicture],
    names: Sequence[str],
) -> SceneScores:
    """Over the frames that have a truth. A name that the truth lacks is wrong wherever given."""
    boxes = {frame: boxes.get(frame, ()) for frame in truth}
    boxed = _match(boxes, truth, lambda _: True, lambda _: True)
    matched = [_match_name(boxes, truth, name) for name in names]
    named = {name: published for name, (published, _) in zip(names, matched, strict=True)}
    hits = sum(len(one.hits) for one in named.values())
    misses = sum(len(one.misses) for one in named.values())
    false = sum(len(one.false) for one in named.values())
    figures: dict[str, float] = {}
    if hits + misses:
        figures = {
            "ap50": metrics.mean(one.average_precision for one in named.values()),
            "precision": metrics.share(hits, hits + false),
            "recall": hits / (hits + misses),
        }
    if names:
        figures |= {"names_given": hits + false, "false_names": false}
    figures["boxed"] = metrics.share(len(boxed.hits), len(boxed.hits) + len(boxed.misses))
    stretched = any(_is_stretched(own[0], truth[frame]) for frame, own in boxes.items() if own)
    return SceneScores(figures, named, boxed, [_STRETCHED] * stretched, [one for _, one in matched])


def by_name(scores: SceneScores) -> dict[str, dict[str, float]]:
    return {name: one.figures() for name, one in scores.named.items()}


def id_agreement(boxed: Matching) -> float:
    """The ARI of the ids on the true boxes. A box with no id counts as an object of its own."""
    pairs = [(case.true, case.published) for case in boxed.hits if case.true and case.published]
    ids = [published.object_id or at for at, (_, published) in enumerate(pairs)]
    return metrics.ari([true.name for true, _ in pairs], ids)


def in_true_pixels(published: PublishedBox, picture: TruePicture) -> list[float]:
    """The truth may have been drawn on larger or smaller copies of the frames."""
    size = picture.size or published.frame_size
    across, down = (own / frame for own, frame in zip(size, published.frame_size, strict=True))
    if _is_stretched(published, picture) and not picture.of_roboflow:
        raise InvalidInput(
            f"The truth has {picture.file_name} as {size[0]} x {size[1]}, but that frame is"
            f" {published.frame_size[0]} x {published.frame_size[1]}."
        )
    return (np.array(published.box) * (across, down, across, down)).tolist()


def _is_stretched(published: PublishedBox, picture: TruePicture) -> bool:
    across, down = np.divide(picture.size or published.frame_size, published.frame_size)
    return not math.isclose(across, down, rel_tol=_SAME_SHAPE)


def _match_name(
    boxes: Mapping[Frame, Sequence[PublishedBox]], truth: Mapping[Frame, TruePicture], name: str
) -> tuple[Matching, Matching]:
    """The boxes published under the name, and all that may be it."""

    def is_it(true: TrueBox) -> bool:
        return name_key(true.name) == name_key(name)

    however_unsure = _match(boxes, truth, lambda box: box.name == name, is_it)
    published = _match(boxes, truth, lambda box: box.name == name and box.named, is_it)
    return published._replace(average_precision=however_unsure.average_precision), however_unsure


def _match(
    boxes: Mapping[Frame, Sequence[PublishedBox]],
    truth: Mapping[Frame, TruePicture],
    is_candidate: Callable[[PublishedBox], bool],
    is_wanted: Callable[[TrueBox], bool],
) -> Matching:
    """As one category of COCO, at an IoU of 0.5, with no limit on the boxes of a frame."""
    wanted = [Case(f, true, None) for f in truth for true in truth[f].boxes if is_wanted(true)]
    offered = [Case(f, None, box) for f in truth for box in boxes[f] if is_candidate(box)]
    images = {frame: number for number, frame in enumerate(truth)}

    def data_set(cases: list[Case]) -> COCO:
        coco, annotations = COCO(), []
        for number, (frame, true, box) in enumerate(cases, 1):
            item = {"id": number, "image_id": images[frame], "category_id": 1, "area": 1}
            if true:
                annotations.append(item | {"bbox": list(true.box), "iscrowd": int(true.crowd)})
            elif box:
                place = in_true_pixels(box, truth[frame])
                annotations.append(item | {"bbox": place, "score": box.confidence})
        listed = [{"id": number} for number in images.values()]
        coco.dataset = {"images": listed, "categories": [{"id": 1}], "annotations": annotations}
        coco.createIndex()
        return coco

    with redirect_stdout(io.StringIO()):
        coco = COCOeval(data_set(wanted), data_set(offered), "bbox")
        coco.params.iouThrs, coco.params.areaRng = np.array([SAME_BOX]), [[0, math.inf]]
        coco.params.maxDets = [len(offered) + 1]
        coco.evaluate()
        coco.accumulate()
    precision = float(coco.eval["precision"].mean())
    found = Matching([], [], [], precision if precision >= 0 else math.nan)
    for image in filter(None, coco.evalImgs):
        for own, other, ignored in zip(
            image["gtIds"], image["gtMatches"][0], image["gtIgnore"], strict=True
        ):
            if other and not ignored:
                published = offered[int(other) - 1].published
                found.hits.append(wanted[own - 1]._replace(published=published))
            elif not ignored:
                found.misses.append(wanted[own - 1])
        unmatched = zip(image["dtIds"], image["dtMatches"][0], strict=True)
        found.false.extend(offered[own - 1] for own, other in unmatched if not other)
    return found
