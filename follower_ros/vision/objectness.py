"""Which of OWL-ViT's boxes hold a thing, and not a person, the room or a part of something.

The model scores each box against phrases. They only tell things from the rest: no phrase ever
becomes a name, and a thing that none of them describes still fits the general ones.
"""

import numpy as np
from numpy.typing import NDArray

from follower_ros.core.encounter import Box
from follower_ros.core.observation import Detection
from follower_ros.vision.overlap import (
    Corners,
    areas,
    box_of,
    inside,
    iou,
    nested,
    without_duplicates,
)
from follower_ros.vision.tuning import DETECT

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
    " a drinking glass, scissors, glasses, headphones, a crate, a kitchen appliance, a microwave,"
    " a coffee machine, a toaster, a printer"
)
_FACES = "a human face, a head"
_PEOPLE = (
    "a person, a man, a woman, a child, a hand, a human hand, a finger, an arm, a leg, a foot,"
    " hair, a shirt, a sleeve, trousers"
)
_ROOM = (
    "a table, a desk, a chair, a sofa, a bed, a shelf, a cabinet, a drawer, a door, a window,"
    " a wall, the floor, the ceiling, a carpet, a curtain, a counter, a shadow, a tile,"
    " a table leg, furniture, a room, a couch, an armchair"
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


_OBJECT_LIKE, _HOPELESS = _logit(DETECT.object_chance), _logit(DETECT.min_chance)
_BODY_LIKE, _FAINT = _logit(DETECT.body_chance), _logit(DETECT.worn_chance)
_EDGE = 0.01


def things_among(boxes: Corners, logits: Logits, size: tuple[int, int]) -> list[Detection]:
    """One box for each thing in a picture of that size, the likeliest first. None is a person's.

    `boxes` is (N, 4), in pixels, and `logits` (N, phrases).
    """
    thing = _best(logits, _THINGS)
    rank = _best(logits, _GENERAL) + thing

    considered = max(int(DETECT.candidate_share * len(boxes)), DETECT.min_candidates)
    order = np.argsort(-rank, kind="stable")[:considered]
    order = order[(thing[order] >= _HOPELESS) & (areas(boxes[order]) >= DETECT.min_side**2)]
    order = order[without_duplicates(boxes[order])]
    # Each patch gives one box, so another may say that much the same box is something else.
    same = iou(boxes[order], boxes) >= DETECT.same_box_iou
    large = areas(boxes[order]) >= DETECT.furniture_share * size[0] * size[1]
    leads = {f"{_FACES}, {_PEOPLE}": 0, _ROOM: DETECT.furniture_lead * large, _PARTS: 0}
    human, room, part = (
        np.where(same, _best(logits, other), -np.inf).max(axis=1) + lead > thing[order]
        for other, lead in leads.items()
    )
    human |= _worn(boxes, logits)[order]
    human |= _on_a_face(boxes[order], boxes[_heads(boxes, logits)], _bodies(boxes, logits))
    order, room, part = order[~human], room[~human], part[~human]

    found = boxes[order]
    scores = thing[order] - DETECT.penalty * _cut_edges(found, size)
    no_thing = room | (areas(found) < DETECT.min_stored_side**2)
    within = _within_a_likelier(found, scores, (scores >= _OBJECT_LIKE) & ~no_thing, part)
    doubted = no_thing | part | within
    scores = np.where(doubted, np.minimum(scores, _OBJECT_LIKE) - DETECT.penalty, scores)
    objectness = 1 / (1 + np.exp(-DETECT.slope * (scores - _OBJECT_LIKE)))
    return [
        Detection(box_of(found[index]), float(objectness[index]))
        for index in np.argsort(-objectness, kind="stable")
        if not (part[index] and within[index])
    ]


def faces_among(boxes: Corners, logits: Logits) -> list[Box]:
    """The faces and heads, real or printed, each with a margin. Arrays as for `things_among`."""
    heads = boxes[_heads(boxes, logits)]
    margins = DETECT.face_margin * (heads[:, 2:] - heads[:, :2])
    return list(map(box_of, heads + np.hstack([-margins, margins])))


def shows_people(boxes: Corners, logits: Logits) -> bool:
    """Whether there is a face, a body or a limb. Arrays as for `things_among`."""
    return bool(_heads(boxes, logits).any() or len(_bodies(boxes, logits, f"{_FACES}, {_PEOPLE}")))


def _best(logits: Logits, phrases: str) -> Logits:
    """(N,): each box's highest logit among these phrases."""
    return np.asarray(logits[:, [PHRASES.index(one) for one in phrases.split(", ")]].max(axis=1))


def _bodies(boxes: Corners, logits: Logits, phrases: str = _BODIES) -> Corners:
    return boxes[
        _best(logits, phrases) >= np.maximum(_BODY_LIKE, _best(logits, _THINGS) + DETECT.body_lead)
    ]


def _heads(boxes: Corners, logits: Logits) -> NDArray[np.bool_]:
    """(N,): a clear face anywhere, and on a body also a faint one, or a hat, helmet or glasses."""
    bodies = _bodies(boxes, logits)
    clear = _best(logits, "a human face") >= np.maximum(
        _OBJECT_LIKE, _best(logits, _THINGS) - DETECT.body_lead
    )
    faint = _looks_like(logits, _FACES) & _on(boxes, bodies, 0, 0.3, DETECT.large_part)
    covered = _looks_like(logits, _HEADWEAR) & _on(boxes, bodies, 0, 0.3)
    return np.asarray(clear | faint | covered)


def _worn(boxes: Corners, logits: Logits) -> NDArray[np.bool_]:
    """(N,): whether it is worn below the head. The same thing lying on a table is not."""
    worn = np.zeros(len(boxes), bool)
    for things, wearers, top, bottom in _WEAR:
        worn |= _looks_like(logits, things) & _on(
            boxes, _bodies(boxes, logits, wearers), top, bottom
        )
    return worn


def _looks_like(logits: Logits, phrases: str) -> NDArray[np.bool_]:
    return _best(logits, phrases) >= np.maximum(_FAINT, _best(logits, _THINGS) - DETECT.body_lead)


def _on(
    boxes: Corners, bodies: Corners, top: float, bottom: float, most: float = 1
) -> NDArray[np.bool_]:
    """(N,): whether a box is on a body, in that band of its height and under `most` of its area."""
    heights = bodies[:, 3] - bodies[:, 1]
    in_band = (boxes[:, 3:] >= bodies[:, 1] + top * heights) & (
        boxes[:, 1:2] <= bodies[:, 1] + bottom * heights
    )
    larger = most * areas(bodies) > areas(boxes)[:, None]
    return np.asarray(((inside(boxes, bodies) >= DETECT.on_body) & in_band & larger).any(axis=1))


def _on_a_face(boxes: Corners, faces: Corners, bodies: Corners) -> NDArray[np.bool_]:
    """Whether a box covers some of a face. One is printed on it only if its body is, too."""
    shares, on_body = inside(faces, boxes).T, inside(faces, bodies).T
    unprinted = np.less(inside(bodies, boxes).T, DETECT.printed)
    reaches_out = unprinted @ (on_body >= DETECT.on_body)
    small = areas(faces) < DETECT.large_part * areas(boxes)[:, None]
    printed = (shares >= DETECT.printed) & small & ~reaches_out
    touches = np.maximum(shares, inside(boxes, faces)) >= DETECT.touches_face
    return np.asarray((touches & ~printed).any(axis=1))


def _cut_edges(boxes: Corners, size: tuple[int, int]) -> NDArray[np.int64]:
    shares = boxes / np.tile(size, 2)
    return np.asarray((shares[:, :2] < _EDGE).sum(axis=1) + (shares[:, 2:] > 1 - _EDGE).sum(axis=1))


def _within_a_likelier(
    boxes: Corners, scores: Logits, sure: NDArray[np.bool_], part: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Whether a box is a part of a likelier thing, or a group around one."""
    ratios = areas(boxes)[:, None] / areas(boxes)
    small = ratios < DETECT.large_part
    # A large box around a small thing may be a thing too, such as a tray.
    lead = np.where(small, DETECT.small_part_lead, np.where(small.T, np.inf, 0))
    beaten = nested(boxes) & (scores > scores[:, None] + lead)
    # A mug on its side may pass for a cap, and its opening is then still no thing. But a label
    # says nothing against the bottle around it.
    beaten &= ~(part & (ratios > 1))
    standing = sure.copy()
    for index in np.argsort(-scores):
        standing[index] &= not beaten[index, standing].any()
    return np.asarray(beaten[:, standing].any(axis=1))
