import cv2
import numpy as np
import pytest

from follower_ros.core.encounter import WHOLE
from follower_ros.models.agreement import cosine
from follower_ros.vision import recipe
from follower_ros.vision.closer_look import closer_crop
from follower_ros.vision.cutouts import Cutout
from follower_ros.vision.egomotion import Egomotion
from support import looks
from support.looks import GRID, frame


def look(*arguments, **keywords):
    return looks.embedding_of(*frame(*arguments, **keywords))


@pytest.mark.parametrize(("at", "side"), [((3, 3), 5), ((1, 7), 2), ((7, 1), 3), ((1, 1), 8)])
def test_the_foreground_is_the_object_whatever_its_size_and_place(at, side):
    top, left = at
    expected = np.array([left, top, left + side, top + side]) / GRID
    assert look("mug", at=at, side=side).extent == pytest.approx(expected, abs=1.01 / GRID)


def test_the_cues_go_by_the_object_where_the_whole_frame_goes_by_the_room():
    mug, moved, stranger = look("mug", "kitchen"), look("mug", "garden"), look("ball", "kitchen")

    def prefers_the_object(name):
        own = mug.blocks[name]
        return cosine(own, moved.blocks[name]) > cosine(own, stranger.blocks[name])

    assert all(map(prefers_the_object, recipe.CUES))
    assert not prefers_the_object(WHOLE)


def test_the_tint_bears_a_change_of_light_better_than_the_colour():
    image, features = frame("mug")
    evening = (image * np.array([0.8, 0.65, 0.5])).astype(np.uint8)
    before, after = (looks.embedding_of(one, features).blocks for one in (image, evening))
    colour, tint = (cosine(before[name], after[name]) for name in (recipe.COLOUR, recipe.TINT))
    assert tint > colour + 0.2


def test_an_object_is_prominent_and_a_bare_wall_is_not():
    wall, mug = (look(thing).blocks[recipe.PROMINENCE][0] for thing in (None, "mug"))
    assert wall < recipe.LEAST_PROMINENCE < mug


def test_only_a_small_object_gets_a_closer_look_and_is_inside_it():
    def crop(thing, **where):
        image, features = frame(thing, **where)
        return image, closer_crop(Cutout.of(image), looks.embedding_of(image, features))

    image, small = crop("mug", at=(1, 7), side=2)
    wall, small = image[0, 0], small.pixels
    assert small.size < image.size / 4
    assert (small != wall).sum() == (image != wall).sum()
    assert crop("mug", side=6)[1] is None
    assert crop(None)[1] is None


@pytest.mark.parametrize("held", [False, True])
def test_scenery_that_slides_past_is_discounted_but_not_what_is_held_up(held):
    rng = np.random.default_rng(0)
    room, thing = (
        cv2.resize(rng.integers(0, 256, (side // 8, side // 8, 3), np.uint8), (side, side))
        for side in (400, 96)
    )
    passing = Egomotion()
    for left in range(0, 80, 8):
        image = room[:192, left : left + 192].copy()
        if held:
            image[48:144, 48:144] = thing
        passing.add(image, (0.25, 0.25, 0.75, 0.75))
    assert (passing.discount == 1) if held else (passing.discount > 1.5)
