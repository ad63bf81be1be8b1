"""With real weights, on a drawn thing and on the portrait that Matplotlib ships."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import Detection, Observation
from follower_ros.sources.photos import read_photo
from follower_ros.tools.synthetic.footage import cast, view
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.person_check import PersonCheck
from follower_ros.vision.proposals import Step

PERSON = Detection(Box(0, 0, 256, 300), maybe_person=True)
THING = Detection(Box(256, 0, 300, 300), maybe_person=True)


@pytest.fixture(scope="module")
def image():
    portrait = read_photo(get_sample_data("grace_hopper.jpg", asfileobj=False))
    return np.hstack([portrait[::2, ::2], view(cast(1)[0], 0, (300, 300))])


@pytest.fixture
def models():
    with ThreadPoolExecutor(1) as models:
        yield models


@pytest.fixture
def things(image, models):
    check = PersonCheck(EmbeddingSettings(), models)

    def of(seconds, detections, wait=True, decode=image.view):
        frame = Observation(0, decode, detections=detections)
        return check.things(Step(frame, seconds * SECOND, (556, 300), Box(0, 0, 556, 300)), wait)

    return of


def test_a_detectors_only_class_is_followed_from_its_first_frame_but_never_a_person(things):
    assert things(0, [THING]) == things(3, [THING]) == things(4, [PERSON, THING]) == [THING]


def test_where_class_0_has_been_people_a_box_that_shows_none_is_left_out_too(things):
    other = Detection(Box(1, 2, 30, 40))
    assert things(0, [PERSON, other]) == [other]
    assert things(1, [PERSON, THING]) == []


def test_live_a_box_is_left_out_until_its_first_verdict_and_stays_during_the_next(things, models):
    for seconds, meanwhile in [(0, []), (3, [THING])]:
        release = threading.Event()
        models.submit(release.wait, 60)
        assert things(seconds, [THING], wait=False) == meanwhile
        release.set()
        models.submit(bool).result()
        assert things(seconds, [THING], wait=False) == [THING]


def test_other_classes_cost_neither_a_model_nor_decoding(things):
    found = [Detection(Box(1, 2, 30, 40))]
    assert things(0, found, decode=pytest.fail) == found
