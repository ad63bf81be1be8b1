"""Made-up boxes and scores, for the rules that a render cannot provoke."""

import numpy as np
import pytest

from follower_ros.vision.objectness import PHRASES, faces_among, things_among
from follower_ros.vision.overlap import box_of, corners_of, inside

MUG, ELSEWHERE = (100, 100, 200, 200), (300, 100, 400, 200)


def predictions(*found):
    """From boxes, each with a phrase and its logit."""
    fits = np.full((len(found), len(PHRASES)), -3.5)
    for row, (_, phrase, logit) in enumerate(found):
        fits[row, PHRASES.index(phrase)] = logit
    return np.array([box for box, _, _ in found], float), fits


def proposed(*found):
    """Whether each proposal is object-like."""
    return {one.box: not one.doubtful for one in things_among(*predictions(*found), (640, 480))}


def is_painted(box, *found):
    faces = corners_of(faces_among(*predictions(*found)))
    return inside(np.array([box], float), faces).max(initial=0) == 1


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


BODY, HEAD = ((200, 20, 400, 460), "a person", -1), (260, 20, 340, 120)


@pytest.mark.parametrize(
    ("phrase", "box"),
    [
        ("glasses", (270, 55, 330, 80)),
        ("a hat", (250, 10, 350, 60)),
        ("a helmet", HEAD),
        ("headphones", (250, 15, 350, 100)),
        ("a shoe", (220, 420, 290, 465)),
        ("a watch", (200, 250, 230, 280)),
        ("a backpack", (210, 120, 330, 270)),
    ],
)
def test_what_a_person_wears_is_left_out_and_the_same_on_a_table_is_a_thing(phrase, box):
    assert proposed((box, phrase, 0), BODY) == {}
    assert proposed((box, phrase, 0)) == {box_of(box): True}


@pytest.mark.parametrize("phrase", ["glasses", "a shoe", "a mug"])
def test_what_a_person_holds_up_is_a_thing(phrase):
    held = (260, 200, 340, 260)
    assert proposed((held, phrase, 0), BODY) == {box_of(held): True}


def test_a_faint_face_or_a_helmet_is_painted_over_only_on_a_body():
    for head in (HEAD, "a head", -2.8), (HEAD, "a helmet", 0):
        assert is_painted(HEAD, head, BODY) and not is_painted(HEAD, head)


def test_a_face_whose_body_reaches_out_of_a_large_box_is_not_printed_on_it():
    large, face = ((150, 10, 450, 250), "a box", 0), (HEAD, "a human face", 0)
    assert proposed(large, face, BODY) == {}
    assert proposed(large, face) == {box_of(large[0]): True} and is_painted(HEAD, large, face)


def test_the_opening_of_a_mug_that_passes_for_a_cap_is_no_thing():
    opening = (150, 110, 200, 190)
    found = proposed((MUG, "a ball", -1), (MUG, "a bottle cap", -0.5), (opening, "a cup", -1.5))
    assert found == {box_of(MUG): False, box_of(opening): False}


def test_a_label_says_nothing_against_the_thing_around_it():
    label = (100, 130, 200, 170)
    assert proposed((MUG, "a can", -1), (label, "a box", -0.5), (label, "a label", 0))[box_of(MUG)]


def test_furniture_is_compared_with_what_is_known_but_not_remembered():
    assert proposed((MUG, "a box", -1), (MUG, "a drawer", 0)) == {box_of(MUG): False}
