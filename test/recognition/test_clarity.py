"""Which picture stands for an object."""

from dataclasses import replace

import cv2
import numpy as np

from follower_ros.core.encounter import Box
from follower_ros.recognition import changes, corrections
from support import points

SHARP = np.random.default_rng(0).integers(0, 255, (16, 16), np.uint8).repeat(8, 0).repeat(8, 1)
PICTURES = {
    "sharp": cv2.imencode(".jpg", SHARP)[1].tobytes(),
    "blurred": cv2.imencode(".jpg", cv2.GaussianBlur(SHARP, (0, 0), 5))[1].tobytes(),
}
WHOLE, CUT_OFF, SMALL = Box(99, 99, 200, 200), Box(0, 99, 200, 200), Box(99, 99, 30, 30)


def seen(number, *views):
    one = points.point(0, id=f"encounter {number}", source="camera", frame_size=(640, 480))
    own = (replace(one.views[0], box=box, picture=PICTURES[kind]) for kind, box in views)
    return replace(one, views=tuple(own))


def test_the_sharp_whole_large_view_is_shown_and_searched_until_the_operator_has_chosen():
    robot = points.recognizer()
    poor = [("blurred", WHOLE), ("sharp", CUT_OFF), ("sharp", SMALL)]
    with robot.change():
        first = seen(0, *poor)
        thing = robot.store(first, robot.judge.judge(first, set()), None)
        second = seen(1, *poor, ("sharp", WHOLE))
        robot.store(second, robot.judge.judge(second, set()), thing)
    memory = robot.memory
    assert changes.pictured(memory, thing) == (memory.shown(thing),) == (second.id,)
    view = memory.encounters[second.id].views[0]
    assert (view.picture, view.box) == (PICTURES["sharp"], WHOLE)
    corrections.reassign(robot, first.id, thing)
    assert memory.shown(thing) == first.id
