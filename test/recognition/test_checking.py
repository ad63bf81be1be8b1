from dataclasses import replace

import cv2
import numpy as np
import pytest

from follower_ros.core.encounter import PHOTOS, Box
from follower_ros.recognition.checking import check, sighting
from follower_ros.recognition.records import ObjectRecord
from follower_ros.tools.synthetic.footage import Thing, jpeg, view
from support.points import point

PICTURE = view(Thing("mug", 0), 0)
CLOSE, FAR, AT_THE_EDGE = Box(100, 100, 240, 200), Box(100, 100, 30, 24), Box(400, 280, 240, 200)


def look(box, picture=PICTURE, **fields):
    seen = point(0, **fields)
    return replace(seen, views=(replace(seen.views[0], box=box, picture=jpeg(picture)),))


@pytest.mark.parametrize(
    ("seen", "verdict", "reason"),
    [
        (look(CLOSE), "no", "differs"),
        (look(FAR), "unsure", "too far away"),
        (look(AT_THE_EDGE), "unsure", "cut off"),
        (look(Box(0, 0, 640, 480), source=PHOTOS), "no", "differs"),
        (look(CLOSE, cv2.GaussianBlur(np.array(PICTURE), (0, 0), 12)), "unsure", "blurred"),
    ],
)
def test_a_no_takes_a_view_that_is_good_enough_to_tell(seen, verdict, reason):
    found = check(seen, 0.01, 0.6, "")
    assert found.verdict == verdict and reason in found.reason


@pytest.mark.parametrize(
    ("probability", "rival", "said"),
    [
        (0.6, "", ("yes", "mug", "")),
        (0.59, "", ("unsure", "", "mug")),
        (0.9, "cup", ("unsure", "", "mug")),
    ],
)
def test_only_a_yes_carries_the_name(probability, rival, said):
    found = check(look(CLOSE), probability, 0.6, rival)
    seen = sighting(look(CLOSE), found, ObjectRecord("id", 1, "mug"))
    assert (found.verdict, seen.name, seen.maybe) == said
