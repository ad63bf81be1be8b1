import numpy as np
import pytest

from follower_ros.core.encounter import Box
from follower_ros.msg import Recognition
from follower_ros.nodes.embedding.annotation import draw


def drawn(name):
    image = np.zeros((120, 200, 3), np.uint8)
    known = Recognition(status=Recognition.KNOWN, object_id="7ecfdf04-rest", name=name)
    draw(image, [(Box(20, 40, 60, 60), known)], 1.0)
    return image.tobytes()


@pytest.mark.parametrize(("one", "other"), [("чай", "дом"), ("κούπα", "μπάλα"), ("thé", "thè")])
def test_names_in_other_scripts_are_drawn_in_their_own_letters(one, other):
    assert len({drawn(one), drawn(other), drawn("?" * len(one)), drawn("")}) == 4


def test_a_name_that_no_font_can_write_gives_way_to_the_id():
    assert drawn("\U0010ff00") == drawn("7ecfdf04")


def test_a_name_wider_than_the_picture_is_cut_off():
    assert drawn("W" * 100) == drawn("W" * 99)
