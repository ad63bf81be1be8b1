"""With real weights, on a drawn thing and on the portrait that Matplotlib ships."""

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import Detection, Observation
from follower_ros.sources.detectors import MaybePerson
from follower_ros.sources.photos import read_photo
from follower_ros.tools.synthetic.footage import cast, view
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.person_check import PersonCheck

PERSON, THING = MaybePerson(Box(0, 0, 256, 300)), MaybePerson(Box(256, 0, 300, 300))


@pytest.fixture(scope="module")
def image():
    portrait = read_photo(get_sample_data("grace_hopper.jpg", asfileobj=False))
    return np.hstack([portrait[::2, ::2], view(cast(1)[0], 0, (300, 300))])


def test_a_detectors_only_class_is_followed_from_its_first_frame_but_never_a_person(image):
    check = PersonCheck(EmbeddingSettings())
    for second in (0, 3):
        assert check.things(Observation.of(second * SECOND, image), [THING]) == [THING]
    assert check.things(Observation.of(4 * SECOND, image), [PERSON, THING]) == [THING]


def test_where_class_0_has_been_people_a_box_that_shows_none_is_left_out_too(image):
    check, other = PersonCheck(EmbeddingSettings()), Detection(Box(1, 2, 30, 40))
    assert check.things(Observation.of(0, image), [PERSON, other]) == [other]
    assert check.things(Observation.of(SECOND, image), [PERSON, THING]) == []


def test_other_classes_cost_neither_a_model_nor_decoding():
    found = [Detection(Box(1, 2, 30, 40))]
    assert PersonCheck(EmbeddingSettings()).things(Observation(0, pytest.fail), found) == found
