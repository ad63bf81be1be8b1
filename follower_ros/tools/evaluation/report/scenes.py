"""What was found in scenes: each object's hits, misses and false names, as pictures."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from markupsafe import Markup

from follower_ros.core.encounter import Box, Image
from follower_ros.core.text import count
from follower_ros.sources.scenes import Frame, TruePicture
from follower_ros.tools.evaluation.detections import Case, Matching, SceneScores
from follower_ros.tools.evaluation.report import breakdown, figures, page
from follower_ros.tools.evaluation.study import PublishedBox
from follower_ros.vision.regions import clipped, cut_out

T = TypeVar("T")
ReadFrames = Callable[[Collection[Frame]], Iterable[tuple[Frame, Image]]]
"""The pixels of those frames that can be read, one at a time."""

_SHOWN = 6
_OBJECTS_SHOWN = 60
_SIDE = 160
_GREEN, _RED, _ORANGE = (0, 200, 120), (255, 60, 40), (255, 170, 0)


class _Picture(NamedTuple):
    case: Case
    colour: tuple[int, int, int]


_Rows = dict[str, dict[str, list[_Picture]]]
"""By object, and then by what happened."""


def sentence(scores: SceneScores, frames: int) -> str:
    found, where = scores.figures, f"In {count(frames, 'labelled frame')}"
    if "recall" in found:
        return (
            f"{where} the robot named {figures.percent(found['recall'])} of the taught objects in "
            f"view, and {found['false_names']} of the {count(int(found['names_given']), 'name')} "
            "that it gave were wrong."
        )
    if "names_given" in found:
        given = count(int(found["names_given"]), "name")
        return f"{where} none of the taught objects is in view, and the robot gave {given}."
    return f"{where} the robot boxed {figures.percent(found['boxed'])} of the objects in view."


def scored(
    scores: SceneScores, truth: Mapping[Frame, TruePicture], read: ReadFrames
) -> list[Markup]:
    """By name where names were taught, and otherwise by whether each true box was boxed."""
    if scores.named:
        header = ["Object", "Found", "Missed", "False names", "Precision", "Recall", "AP50"]
        objects, found = scores.named, "Found"
        caption = "A box is right if it overlaps the true one by half or more (IoU)."
    else:
        header, objects, found = ["Object", "Boxed", "Missed"], _by_object(scores.boxed), "Boxed"
        caption = "An object is boxed if some box overlaps its true one by half or more (IoU)."
    table: list[list[page.Cell]] = [
        [name, *list(one.figures().values())[: len(header) - 1]] for name, one in objects.items()
    ]
    rows = {
        name: {
            found: [_Picture(case, _GREEN) for case in _subsample(one.hits)],
            "Missed (the true box)": [_Picture(case, _ORANGE) for case in _subsample(one.misses)],
            "False names, the surest first": _most_confident(one.false, _RED),
        }
        for name, one in objects.items()
    }
    false = [case for one in scores.named.values() for case in one.false]
    worst = [one.case for one in _most_confident(false, _RED, 2 * _SHOWN)]
    jpegs = cut_outs([(case, False) for case in worst], read)
    cards = [_card(case, jpeg, True) for case, jpeg in zip(worst, jpegs, strict=True)]
    return [
        worst_mistakes(cards) if scores.named else Markup(),
        page.section("Each object", page.table(header, table, caption)),
        _breakdown(scores),
        _gallery(rows, truth, read),
    ]


def worst_mistakes(cards: Sequence[Markup]) -> Markup:
    if not cards:
        return page.section("Worst mistakes", page.paragraph("No name is known to be wrong."))
    said = page.paragraph("Things that were taken for another, the surest first.")
    return page.section("Worst mistakes", said, page.gallery(cards, "narrow"))


def cut_outs(cases: Sequence[tuple[Case, bool | None]], read: ReadFrames) -> list[bytes]:
    """A JPEG of each published box, coloured by whether it is right. Empty if it cannot be read."""
    colours = {True: _GREEN, False: _RED, None: _ORANGE}
    pictures = [_Picture(case, colours[right]) for case, right in cases]
    jpegs = _jpegs(pictures, {}, read)
    return [jpegs.get(one, b"") for one in pictures]


def _breakdown(scores: SceneScores) -> Markup:
    def namings(matchings: Iterable[Matching]) -> list[breakdown.Naming]:
        return [
            breakdown.Naming(bool(true), box.confidence, breakdown.side_of((true or box).box))
            for one in matchings
            for _, true, box in (*one.hits, *one.false)
            if box
        ]

    named = scores.named.values()
    missed = [breakdown.side_of(case.true.box) for one in named for case in one.misses if case.true]
    return breakdown.section(namings(named), namings(scores.however_unsure), 0, missed)


def unscored(
    boxes: Mapping[Frame, Sequence[PublishedBox]], names: Sequence[str], read: ReadFrames
) -> list[Markup]:
    """With no true boxes, a person judges the names from their pictures."""
    frames: dict[str, list[Frame]] = {name: [] for name in names}
    for frame, shown in boxes.items():
        for box in (box for box in shown if box.named):
            frames[box.name].append(frame)

    def picture(frame: Frame, name: str) -> _Picture:
        box = next(box for box in boxes[frame] if box.named and box.name == name)
        return _Picture(Case(frame, None, box), _GREEN)

    table = page.table(["Object", "Pictures with its name"], ((n, len(frames[n])) for n in names))
    rows = {
        name: {"Named": [picture(f, name) for f in _subsample(own)]} for name, own in frames.items()
    }
    return [page.section("Names given", table), _gallery(rows, {}, read)] if names else []


def _by_object(boxed: Matching) -> dict[str, Matching]:
    objects: dict[str, Matching] = {}
    for case in (*boxed.hits, *boxed.misses):
        assert case.true
        own = objects.setdefault(case.true.name, Matching([], [], [], np.nan))
        (own.hits if case.published else own.misses).append(case)
    return dict(sorted(objects.items()))


def _subsample(items: Sequence[T]) -> list[T]:
    chosen = np.linspace(0, len(items) - 1, min(len(items), _SHOWN)).round().astype(int)
    return [items[at] for at in chosen]


def _most_confident(
    cases: Sequence[Case], colour: tuple[int, int, int], most: int = _SHOWN
) -> list[_Picture]:
    ranked = sorted(cases, key=lambda case: -case.published.confidence if case.published else 0)
    return [_Picture(case, colour) for case in ranked[:most]]


def _jpegs(
    pictures: Iterable[_Picture], truth: Mapping[Frame, TruePicture], read: ReadFrames
) -> dict[_Picture, bytes]:
    wanted: dict[Frame, list[_Picture]] = {}
    for picture in pictures:
        wanted.setdefault(picture.case.frame, []).append(picture)
    return {
        picture: _cut_out(image, picture, truth[frame].size if frame in truth else None)
        for frame, image in (read(wanted) if wanted else ())
        for picture in wanted[frame]
    }


def _gallery(rows: _Rows, truth: Mapping[Frame, TruePicture], read: ReadFrames) -> Markup:
    rows = {name: own for name, own in rows.items() if any(own.values())}
    shown = dict(list(rows.items())[:_OBJECTS_SHOWN])
    wanted = (one for own in shown.values() for part in own.values() for one in part)
    jpegs = _jpegs(wanted, truth, read)
    blocks = []
    for name, own in shown.items():
        blocks.append(page.heading(name))
        for what, pictures in own.items():
            if cards := [_card(one.case, jpegs[one]) for one in pictures if jpegs.get(one)]:
                blocks += [page.paragraph(what), page.gallery(cards, "narrow")]
    if len(rows) > len(shown):
        blocks.append(page.paragraph(f"Only the first {len(shown)} objects have pictures."))
    return page.section("In pictures", *blocks) if blocks else Markup()


def _card(case: Case, jpeg: bytes, with_name: bool = False) -> Markup:
    frame = f"Frame {case.frame}" if isinstance(case.frame, int) else case.frame.split("/")[-1]
    box = case.published
    frame = f"{box.name}: {frame}" if box and with_name else frame
    return page.card(
        [(jpeg, frame)], f"Confidence {box.confidence:.2f}" if box and box.name else ""
    )


def _cut_out(image: Image, picture: _Picture, true_size: tuple[int, int] | None) -> bytes:
    """The box, drawn in a square of its surroundings."""
    height, width = image.shape[:2]
    _, true, published = picture.case
    if published:
        box = np.array(published.box) * width / published.frame_size[0]
    else:
        assert true
        box = true.box * np.tile(np.divide((width, height), true_size or (width, height)), 2)
    side = max(1.4 * box[2:].max(), 32)
    corner = box[:2] + (box[2:] - side) / 2
    region = clipped(Box(*map(round, (*corner.tolist(), side, side))), width, height)
    if region is None:
        return b""
    scale = _SIDE / max(region.width, region.height)
    size = [max(round(scale * length), 1) for length in region[2:]]
    small = cv2.resize(cut_out(image, region), size, interpolation=cv2.INTER_AREA)
    drawn = (scale * (box - (region.x, region.y, 0, 0))).round().astype(int).tolist()
    cv2.rectangle(small, drawn, picture.colour, 2)
    bgr = cv2.cvtColor(small, cv2.COLOR_RGB2BGR)
    return bytes(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes())
