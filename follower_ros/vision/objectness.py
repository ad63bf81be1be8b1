"""Which of OWL-ViT's boxes hold a thing, and not a person, the room or a part of something.

The model scores each box against phrases. They only tell things from the rest: no phrase ever
becomes a name, and a thing that none of them describes still fits the general ones.
"""

import numpy as np
from numpy.typing import NDArray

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
_GROUPS = [group.split(", ") for group in (_GENERAL, _KINDS, _FACES, _PEOPLE, _ROOM, _PARTS)]
PHRASES = tuple(phrase for group in _GROUPS for phrase in group)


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
_TOUCHES_FACE, _PRINTED_FACE = 0.2, 0.9


def proposals_among(boxes: Corners, fits: Logits, size: tuple[int, int]) -> list[Proposal]:
    """One box for each thing in a picture of that size, the likeliest first. None is a person's."""
    starts = np.cumsum([0, *map(len, _GROUPS[:-1])])
    general, kind, face, person, room, part = np.maximum.reduceat(fits, starts, axis=1).T
    thing = np.maximum(general, kind)
    rank = general + thing

    order = np.argsort(-rank, kind="stable")[
        : max(int(_CANDIDATES * len(boxes)), _FEWEST_CANDIDATES)
    ]
    order = order[(thing[order] >= _HOPELESS) & (areas(boxes[order]) >= _SMALLEST**2)]
    order = order[without_duplicates(boxes[order])]
    # Each tile gives one box, so another tile may say that much the same box is something else.
    same = iou(boxes[order], boxes) >= _SAME_BOX
    human, room, part = (
        np.where(same, other, -np.inf).max(axis=1) > thing[order]
        for other in (np.maximum(face, person), room, part)
    )
    human |= _near_a_face(boxes[order], boxes[face >= np.maximum(_OBJECT_LIKE, thing)])
    order, room, part = order[~human], room[~human], part[~human]

    found = boxes[order]
    scores = thing[order] - _PENALTY * _cut_edges(found, size)
    doubted = room | part | (areas(found) < _SMALLEST_KEPT**2)
    within = _within_a_likelier(found, scores, (scores >= _OBJECT_LIKE) & ~doubted)
    scores = np.where(doubted | within, np.minimum(scores, _OBJECT_LIKE) - _PENALTY, scores)
    objectness = 1 / (1 + np.exp(-_SLOPE * (scores - _OBJECT_LIKE)))
    return [
        Proposal(box_of(found[index]), float(objectness[index]))
        for index in np.argsort(-objectness, kind="stable")
        if not (part[index] and within[index])
    ]


def _near_a_face(boxes: Corners, faces: Corners) -> NDArray[np.bool_]:
    """Whether a box's picture would show some of a face, other than one printed on the thing."""
    shares = inside(faces, boxes).T
    printed = (shares >= _PRINTED_FACE) & (areas(faces) < _LARGE_PART * areas(boxes)[:, None])
    touches = np.maximum(shares, inside(boxes, faces)) >= _TOUCHES_FACE
    return np.asarray((touches & ~printed).any(axis=1))


def _cut_edges(boxes: Corners, size: tuple[int, int]) -> NDArray[np.int64]:
    shares = boxes / np.tile(size, 2)
    return np.asarray((shares[:, :2] < _EDGE).sum(axis=1) + (shares[:, 2:] > 1 - _EDGE).sum(axis=1))


def _within_a_likelier(
    boxes: Corners, scores: Logits, sure: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Whether a box is a part of a likelier thing, or a group around one."""
    ratios = areas(boxes)[:, None] / areas(boxes)
    small = ratios < _LARGE_PART
    # A large box around a small thing may be a thing too, such as a tray.
    lead = np.where(small, _SMALL_PART_LEAD, np.where(small.T, np.inf, 0))
    beaten = nested(boxes) & (scores > scores[:, None] + lead)
    standing = sure.copy()
    for index in np.argsort(-scores):
        standing[index] &= not beaten[index, standing].any()
    return np.asarray(beaten[:, standing].any(axis=1))
