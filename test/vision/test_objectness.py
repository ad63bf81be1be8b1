"""Made-up boxes and scores, for the rules that a render cannot provoke."""

import numpy as np

from follower_ros.vision.objectness import PHRASES, proposals_among
from follower_ros.vision.overlap import box_of

MUG, ELSEWHERE = (100, 100, 200, 200), (300, 100, 400, 200)


def proposed(*found):
    """From boxes, each with a phrase and its logit: whether each proposal is object-like."""
    fits = np.full((len(found), len(PHRASES)), -3.5)
    for row, (_, phrase, logit) in enumerate(found):
        fits[row, PHRASES.index(phrase)] = logit
    boxes = np.array([box for box, _, _ in found], float)
    return {one.box: not one.doubtful for one in proposals_among(boxes, fits, (640, 480))}


def test_duplicates_and_parts_of_a_thing_are_not_further_things():
    again, handle, half = (104, 100, 204, 200), (180, 130, 200, 170), (100, 100, 200, 140)
    found = proposed(
        (MUG, "a mug", 0), (again, "a can", -1), (handle, "a handle", 0), (half, "a bowl", -1)
    )
    assert found == {box_of(MUG): True, box_of(half): False}


def test_a_hand_is_no_proposal_even_where_another_tile_takes_it_for_a_thing():
    found = proposed((MUG, "a mug", 0), (ELSEWHERE, "a toy", -1), (ELSEWHERE, "a hand", -0.5))
    assert found == {box_of(MUG): True}


def test_nothing_on_a_face_is_proposed_but_a_face_printed_on_a_box_does_no_harm():
    glasses, printed = (310, 120, 390, 150), (130, 130, 160, 160)
    faces = [(ELSEWHERE, "a human face", 0), (printed, "a human face", 0)]
    assert proposed((MUG, "a box", 0), (glasses, "glasses", 0), *faces) == {box_of(MUG): True}


def test_furniture_is_compared_with_what_is_known_but_not_remembered():
    assert proposed((MUG, "a box", -1), (MUG, "a drawer", 0)) == {box_of(MUG): False}
