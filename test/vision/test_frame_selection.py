import cv2
import numpy as np
import pytest

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import Observation
from follower_ros.vision.frame_selection import Scheduler
from follower_ros.vision.keyframes import Settling
from follower_ros.vision.proposals import Pace, Step
from follower_ros.vision.thumbnails import thumbnail_of
from follower_ros.vision.tracking import Tracked

PACE = Pace(rate=10, batch=10, borrowed=10)
IMAGE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


def embed(scheduler, seconds, names):
    time, whole = round(seconds * SECOND), Box(0, 0, 160, 120)
    step = Step(Observation.of(time, IMAGE), time, (160, 120), whole)
    tracks = [Tracked(Box(10, 10, 40, 40), 0.9, track=name) for name in names]
    chosen = scheduler.choose(step, tracks, PACE, 0.02)
    scheduler.embedded(time, chosen)
    return [track.track for track in chosen]


def test_a_newcomer_just_after_a_full_batch_is_embedded_at_once():
    scheduler, crowd = Scheduler(), list("abcdefghij")
    assert embed(scheduler, 10.0, crowd) == crowd
    assert embed(scheduler, 10.4, [*crowd, "new"]) == ["new"]


def test_newcomers_without_end_keep_to_the_rate():
    scheduler = Scheduler()
    crowds = [[f"{frame}/{thing}" for thing in range(10)] for frame in range(100)]
    looks = sum(len(embed(scheduler, 10 + at / 10, crowd)) for at, crowd in enumerate(crowds))
    assert 10 * PACE.rate <= looks <= 10 * PACE.rate + PACE.borrowed + PACE.batch


VIEW = cv2.resize(IMAGE[:24, :32], (160, 120), interpolation=cv2.INTER_NEAREST)


def admitted(images, rate):
    settling = Settling()
    return [settling.admits(n * SECOND // rate, thumbnail_of(i)) for n, i in enumerate(images)]


@pytest.mark.parametrize("rate", [4, 6, 15])
def test_frames_wait_for_the_exposure_to_settle_at_any_rate(rate):
    gains = [*np.geomspace(0.1, 1, 2 * rate), *[1] * rate]
    found = admitted([cv2.convertScaleAbs(VIEW, alpha=gain) for gain in gains], rate)
    assert not any(found[rate // 4 : 2 * rate]) and found[-1]


def test_a_knock_is_waited_out_but_another_view_or_endless_flicker_is_not():
    assert admitted([VIEW, cv2.blur(VIEW, (7, 7)), VIEW], 6) == [True, False, True]
    assert all(admitted([VIEW, VIEW[::-1] // 3], 6))
    assert all(admitted([VIEW, VIEW // 2] * 15, 6)[20:])
