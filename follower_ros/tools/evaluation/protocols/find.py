"""The `find` protocol: teach a catalogue, then look for its objects in each picture by itself."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import PIL.Image

from follower_ros.core.encounter import Box, Image
from follower_ros.core.text import count
from follower_ros.errors import InvalidInput
from follower_ros.sources.photos import read_photo
from follower_ros.sources.scenes import Frame
from follower_ros.tools.evaluation import detections
from follower_ros.tools.evaluation.intervals import estimates
from follower_ros.tools.evaluation.replay import look_at
from follower_ros.tools.evaluation.report import scenes
from follower_ros.tools.evaluation.study import Findings, PublishedBox, Study


def findings(study: Study) -> Findings:
    assert study.scenes, "The plan gives this protocol a scene set."
    paths, things, truth = study.scenes
    found, names = look_at(study, things)
    boxes = {f: _in_the_file(own, paths[f]) for f, own in zip(paths, found, strict=True)}
    read = partial(_read, paths)
    if not truth:
        given = sum(box.named for own in found for box in own)
        means = estimates([{"names_given": given}])
        sentence = f"In {count(len(paths), 'picture')} the robot gave {count(given, 'name')}."
        sentence += " These are unchecked, and may be wrong." * bool(given)
        sections = scenes.unscored(boxes, names, read)
        return Findings(means, [], sections=sections, sentence=sentence, boxes=boxes)
    scores = detections.score(boxes, truth, names)
    warnings = list(scores.warnings)
    if len(truth) < len(paths):
        warnings.append(f"Only {len(truth)} of the {len(paths)} pictures have a truth to score by.")
    return Findings(
        estimates([scores.figures]),
        [],
        {"objects": detections.by_name(scores)},
        scenes.scored(scores, truth, read),
        warnings,
        scenes.sentence(scores, len(truth)),
        boxes=boxes,
    )


def _in_the_file(boxes: Sequence[PublishedBox], path: Path) -> list[PublishedBox]:
    """A large photo is shrunk as it is read, but its boxes are given in its own pixels."""
    if not boxes:
        return []
    with PIL.Image.open(path) as photo:
        size = boxes[0].frame_size
        scale = max(photo.size) / max(size)
    size = (round(scale * size[0]), round(scale * size[1]))
    return [
        one._replace(box=Box(*(round(scale * value) for value in one.box)), frame_size=size)
        for one in boxes
    ]


def _read(paths: Mapping[Frame, Path], wanted: Collection[Frame]) -> Iterator[tuple[Frame, Image]]:
    for frame in wanted:
        with suppress(InvalidInput):  # Looking at it has warned of that.
            yield frame, read_photo(paths[frame])
