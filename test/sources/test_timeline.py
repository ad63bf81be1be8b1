"""Faulty stamps must give the time line that sound ones would."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from follower_ros.core.encounter import SECOND
from follower_ros.core.observation import Observation
from follower_ros.sources.one_camera import OneCamera
from follower_ros.sources.timeline import Moment, Playhead, moment_after

PERIOD, FIRST, FRAMES = SECOND // 30, 1_700_000_000 * SECOND, 120
SOUND = [FIRST + number * PERIOD for number in range(FRAMES)]


def moments(stamps):
    """Of frames that arrive in real time."""
    found = [Moment(Playhead())]
    for number, stamp in enumerate(stamps):
        found.append(moment_after(found[-1], stamp, 1.5, not number, number * PERIOD))
    return found[1:]


def test_sound_stamps_pass_unchanged():
    assert [(one.time, one.fault) for one in moments(SOUND)] == [(stamp, "") for stamp in SOUND]


@pytest.mark.parametrize(
    "stamps",
    [
        [0] * FRAMES,
        [FIRST] * FRAMES,
        [*SOUND[:30], *[SOUND[29]] * 60, *SOUND[30:60]],
        [stamp - 2 * FIRST for stamp in SOUND],
        [FIRST + (stamp - FIRST) % SECOND for stamp in SOUND],
        [stamp + SECOND * (number % 2) * (number > 9) for number, stamp in enumerate(SOUND)],
        [5, *SOUND[1:]],
        [*SOUND[:50], SOUND[51], SOUND[50], *SOUND[52:]],
    ],
    ids=["zero", "frozen", "paused", "negative", "sawtooth", "two clocks", "first", "swapped"],
)
def test_faulty_stamps_give_one_unbroken_stretch_of_the_true_length_and_are_named(stamps):
    found = moments(stamps)
    assert all(one.period for one in found[1:])
    assert found[-1].time - found[0].time == pytest.approx(SOUND[-1] - FIRST, abs=SECOND // 10)
    assert any(one.fault for one in found)


@given(st.lists(st.integers(-FIRST, 2 * FIRST) | st.sampled_from(SOUND), min_size=2, max_size=30))
def test_whatever_the_stamps_time_only_rises(stamps):
    assert (np.diff(np.array([one.time for one in moments(stamps)], object)) > 0).all()


def test_of_two_cameras_on_a_topic_one_is_kept_to_until_it_stops():
    camera = OneCamera()

    def admitted(names, first=0):
        frames = (Observation(SOUND[first + at], None, name) for at, name in enumerate(names))
        return {frame.frame_id for frame in frames if camera.admits(frame)}

    assert admitted(["left", "right"] * 20) == {"left"}
    assert "Two cameras share the topic" in camera.warning
    assert admitted(["right"] * 60, 40) == {"right"}
