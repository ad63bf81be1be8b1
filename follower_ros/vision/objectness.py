"""Which of OWL-ViT's boxes hold a thing, and not a person, the room or a part of something.

The model scores each box against phrases. They only tell things from the rest: no phrase ever
becomes a name, and a thing that none of them describes still fits the general ones.
"""

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Box
from follower_ros.vision.overlap import (
    Corners,
    areas,
    box_of,
    inside,
    iou,
    nested,
    without_duplicates,
)
from follower_ros.vision.proposals import Proposal

Logits = NDArray[np.float64]

_GENERAL = (
    "an object, a small object, a toy, a bottle, a box, a cup, a tool, a device, a container,"
    " a package, food, a product"
)
_KINDS = (
    "a mug, a can, a jar, a bowl, a plate, a carton, a bag, a book, a magazine, a phone,"
    " a remote control, a game controller, a keyboard, a mouse, a laptop, a camera,"
    " a circuit board, a charger, a pen, a key, a wallet, a watch, a shoe, a hat, a ball,"
    " a figurine, a stuffed animal, a toy car, a fruit, a vegetable, a snack, a spoon, a knife,"
    " a pot, a kettle, a vase, a potted plant, a lamp, a clock, a brush, a drill, a hammer,"
    " a tube, a sponge, a towel, a basket, a backpack, a helmet, a machine part, a roll of tape,"
    " a drinking glass, scissors, glasses, headphones"
)
_FACES = "a human face, a head"
_PEOPLE = (
    "a person, a man, a woman, a child, a hand, a human hand, a finger, an arm, a leg, a foot,"
    " hair, a shirt, a sleeve, trousers"
)
_ROOM = (
    "a table, a desk, a chair, a sofa, a bed, a shelf, a cabinet, a drawer, a door, a window,"
    " a wall, the floor, the ceiling, a carpet, a curtain, a counter, a shadow, a tile,"
    " a table leg, furniture, a room"
)
_PARTS = (
    "a logo, a label, text, a handle, a lid, a bottle cap, a button, a wheel, a pattern, a sticker"
)
PHRASES = tuple(f"{_GENERAL}, {_KINDS}, {_FACES}, {_PEOPLE}, {_ROOM}, {_PARTS}".split(", "))

_THINGS = f"{_GENERAL}, {_KINDS}"
_BODIES = "a person, a man, a woman, a child"
_HEADWEAR = "a hat, a helmet, glasses, headphones"
_WEAR = (
    ("a shoe", f"{_BODIES}, a leg, trousers", 0.7, 1.0),
    ("a watch", f"{_BODIES}, an arm", 0.0, 1.0),
    ("a backpack", _BODIES, 0.0, 0.4),
)
"""What is worn, on what, and between which shares of its height. Elsewhere it may be held up."""


def _logit(chance: float) -> float:
    return float(np.log(chance / (1 - chance)))


_OBJECT_LIKE = _logit(0.15)
"""The model's scores run low. This one becomes an objectness of a half."""
_HOPELESS = _logit(0.02)
_SLOPE = 1.5
_PENALTY = 0.7
"""Logits that a box loses for each edge of the picture that cuts it, or below `_OBJECT_LIKE`."""
_EDGE = 0.01
_SMALLEST, _SMALLEST_KEPT = 8, 20
"""Pixels, as the side of a square: to be looked at, and to be remembered."""
_CANDIDATES = 0.37
"""The share of the model's boxes that are considered, and no fewer than the next."""
_FEWEST_CANDIDATES = 160
_SAME_BOX = 0.55
_LARGE_PART = 0.25
_SMALL_PART_LEAD = 0.6
"""Logits by which a thing must lead a small box within it, for that to be its part."""
_TOUCHES_FACE, _ON_BODY, _PRINTED = 0.2, 0.5, 0.9
"""Shares of a box that lie in another."""
_BODY_LIKE, _FAINT = _logit(0.06), _logit(0.04)
_LEAD = 0.6
"""Logits by which a body must lead the things, lest it be a figurine, and by which a thing on a
body must lead a face or what is worn, to count as held."""
_FACE_MARGIN = 0.1


def proposals_among(boxes: Corners, fits: Logits, size: tuple[int, int]) -> list[Proposal]:
    """One box for each thing in a picture of that size, the likeliest first. None is a person's.

    `boxes` is (N, 4), in pixels, and `fits` (N, phrases).
    """
    thing = _best(fits, _THINGS)
    rank = _best(fits, _GENERAL) + thing

    order = np.argsort(-rank, kind="stable")[
        : max(int(_CANDIDATES * len(boxes)), _FEWEST_CANDIDATES)
    ]
    order = order[(thing[order] >= _HOPELESS) & (areas(boxes[order]) >= _SMALLEST**2)]
    order = order[without_duplicates(boxes[order])]
    # Each tile gives one box, so another tile may say that much the same box is something else.
    same = iou(boxes[order], boxes) >= _SAME_BOX
    human, room, part = (
        np.where(same, _best(fits, other), -np.inf).max(axis=1) > thing[order]
        for other in (f"{_FACES}, {_PEOPLE}", _ROOM, _PARTS)
    )
    human |= _worn(boxes, fits)[order]
    human |= _on_a_face(boxes[order], boxes[_heads(boxes, fits)], _bodies(boxes, fits))
    order, room, part = order[~human], room[~human], part[~human]

    found = boxes[order]
    scores = thing[order] - _PENALTY * _cut_edges(found, size)
    no_thing = room | (areas(found) < _SMALLEST_KEPT**2)
    within = _within_a_likelier(found, scores, (scores >= _OBJECT_LIKE) & ~no_thing, part)
    doubted = no_thing | part | within
    scores = np.where(doubted, np.minimum(scores, _OBJECT_LIKE) - _PENALTY, scores)
    objectness = 1 / (1 + np.exp(-_SLOPE * (scores - _OBJECT_LIKE)))
    return [
        Proposal(box_of(found[index]), float(objectness[index]))
        for index in np.argsort(-objectness, kind="stable")
        if not (part[index] and within[index])
    ]


def faces_among(boxes: Corners, fits: Logits) -> list[Box]:
    """The faces and heads, real or printed, each with a margin. Arrays as for `proposals_among`."""
    heads = boxes[_heads(boxes, fits)]
    margins = _FACE_MARGIN * (heads[:, 2:] - heads[:, :2])
    return list(map(box_of, heads + np.hstack([-margins, margins])))


def _best(fits: Logits, phrases: str) -> Logits:
    """(N,): each box's highest logit among these phrases."""
    return np.asarray(fits[:, [PHRASES.index(one) for one in phrases.split(", ")]].max(axis=1))


def _bodies(boxes: Corners, fits: Logits, phrases: str = _BODIES) -> Corners:
    return boxes[_best(fits, phrases) >= np.maximum(_BODY_LIKE, _best(fits, _THINGS) + _LEAD)]


def _heads(boxes: Corners, fits: Logits) -> NDArray[np.bool_]:
    """(N,): a clear face anywhere, and on a body also a faint one, or a hat, helmet or glasses."""
    bodies = _bodies(boxes, fits)
    clear = _best(fits, "a human face") >= np.maximum(_OBJECT_LIKE, _best(fits, _THINGS) - _LEAD)
    faint = _looks_like(fits, _FACES) & _on(boxes, bodies, 0, 0.3, _LARGE_PART)
    covered = _looks_like(fits, _HEADWEAR) & _on(boxes, bodies, 0, 0.3)
    return np.asarray(clear | faint | covered)


def _worn(boxes: Corners, fits: Logits) -> NDArray[np.bool_]:
    """(N,): whether it is worn below the head. The same thing lying on a table is not."""
    worn = np.zeros(len(boxes), bool)
    for things, wearers, top, bottom in _WEAR:
        worn |= _looks_like(fits, things) & _on(boxes, _bodies(boxes, fits, wearers), top, bottom)
    return worn


def _looks_like(fits: Logits, phrases: str) -> NDArray[np.bool_]:
    return _best(fits, phrases) >= np.maximum(_FAINT, _best(fits, _THINGS) - _LEAD)


def _on(
    boxes: Corners, bodies: Corners, top: float, bottom: float, most: float = 1
) -> NDArray[np.bool_]:
    """(N,): whether a box is on a body, in that band of its height and under `most` of its area."""
    heights = bodies[:, 3] - bodies[:, 1]
    in_band = (boxes[:, 3:] >= bodies[:, 1] + top * heights) & (
        boxes[:, 1:2] <= bodies[:, 1] + bottom * heights
    )
    larger = most * areas(bodies) > areas(boxes)[:, None]
    return np.asarray(((inside(boxes, bodies) >= _ON_BODY) & in_band & larger).any(axis=1))


def _on_a_face(boxes: Corners, faces: Corners, bodies: Corners) -> NDArray[np.bool_]:
    """Whether a box covers some of a face. One is printed on it only if its body is, too."""
    shares = inside(faces, boxes).T
    reaches_out = (inside(bodies, boxes).T < _PRINTED) @ (inside(faces, bodies).T >= _ON_BODY)
    small = areas(faces) < _LARGE_PART * areas(boxes)[:, None]
    printed = (shares >= _PRINTED) & small & ~reaches_out
    touches = np.maximum(shares, inside(boxes, faces)) >= _TOUCHES_FACE
    return np.asarray((touches & ~printed).any(axis=1))


def _cut_edges(boxes: Corners, size: tuple[int, int]) -> NDArray[np.int64]:
    shares = boxes / np.tile(size, 2)
    return np.asarray((shares[:, :2] < _EDGE).sum(axis=1) + (shares[:, 2:] > 1 - _EDGE).sum(axis=1))


def _within_a_likelier(
    boxes: Corners, scores: Logits, sure: NDArray[np.bool_], part: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Whether a box is a part of a likelier thing, or a group around one."""
    ratios = areas(boxes)[:, None] / areas(boxes)
    small = ratios < _LARGE_PART
    # A large box around a small thing may be a thing too, such as a tray.
    lead = np.where(small, _SMALL_PART_LEAD, np.where(small.T, np.inf, 0))
    beaten = nested(boxes) & (scores > scores[:, None] + lead)
    # A mug on its side may pass for a cap, and its opening is then still no thing. But a label
    # says nothing against the bottle around it.
    beaten &= ~(part & (ratios > 1))
    standing = sure.copy()
    for index in np.argsort(-scores):
        standing[index] &= not beaten[index, standing].any()
    return np.asarray(beaten[:, standing].any(axis=1))
