import cv2
import numpy as np
import pytest

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import Detection, Observation
from follower_ros.vision.flow import box_motion
from follower_ros.vision.proposals import Step
from follower_ros.vision.tracking import BoxTracker, FlowTracker


def at(x, id=""):
    return Detection(Box(1000 + x, 50, 40, 40), track=id)


def follow(tracker, proposals, seconds=0):
    step = Step(None, seconds * SECOND, (3000, 200), Box(0, 0, 3000, 200))
    return [proposal.track for proposal in tracker.update(step, proposals, 1.5)]


def test_boxes_keep_their_tracks_in_any_order_while_the_camera_pans():
    rng, tracker = np.random.default_rng(0), BoxTracker()
    places = np.array([0, 45, 90, 200])
    tracks = follow(tracker, [at(x) for x in places])
    for _ in range(50):
        places, order = places + rng.integers(-25, 26), rng.permutation(4)
        assert follow(tracker, [at(x) for x in places[order]]) == [tracks[i] for i in order]


def test_a_far_box_or_a_lost_one_begins_a_new_track():
    tracker = BoxTracker()
    tracks = follow(tracker, [at(0)]) + follow(tracker, [at(300)]) + follow(tracker, [], 2)
    assert len({*tracks, *follow(tracker, [at(300)], 3)}) == 3


def test_the_detectors_ids_are_believed_unless_two_boxes_share_one():
    tracker = BoxTracker()
    (first,) = follow(tracker, [at(0, "7")])
    assert follow(tracker, [at(300, "7"), at(0)])[0] == first
    assert len(set(follow(tracker, [at(0, "cup"), at(100, "cup")]))) == 2


def test_an_id_that_a_detector_uses_again_is_another_track():
    tracker = BoxTracker()
    first = follow(tracker, [at(0, "7")]) + follow(tracker, [], 2)
    assert follow(tracker, [at(0, "7")], 3) != first


WALL = cv2.resize(
    np.random.default_rng(0).integers(256, size=(40, 120, 3), dtype=np.uint8), (960, 320)
)
THING = Box(200, 100, 60, 60)


def flow(tracker, step, detections):
    tracker.predict(step)
    if detections is None:
        return tracker.visible(step, 1.5)
    return tracker.update(step, detections, 1.5)


def pan(tracker, number, proposals=None, speed=5):
    """Frames are a tenth of a second apart, and the camera pans right."""
    image = WALL[:240, speed * number : speed * number + 320]
    step = Step(Observation.of(0, image), number * SECOND // 10, (320, 240), Box(0, 0, 320, 240))
    return flow(tracker, step, proposals and [Detection(box, 0.9) for box in proposals])


def test_between_keyframes_a_box_moves_with_its_pixels_and_keeps_its_track():
    tracker = FlowTracker()
    (first,) = pan(tracker, 0, [THING])
    for number in range(1, 10):
        (followed,) = pan(tracker, number)
        assert abs(followed.box.x - (THING.x - 5 * number)) <= 2 and not followed.detected
    (again,) = pan(tracker, 10, [THING._replace(x=150)])
    assert (again.track, again.confirmed, first.confirmed) == (first.track, True, False)


def test_another_tracker_gives_other_ids_to_the_same_boxes():
    assert pan(FlowTracker(), 0, [THING])[0].track != pan(FlowTracker(), 0, [THING])[0].track


def test_a_thing_that_a_keyframe_misses_is_not_shown_but_gets_its_track_back():
    tracker = FlowTracker()
    (first,) = pan(tracker, 0, [THING])
    for number in range(1, 20):
        shown = pan(tracker, number, [] if number == 10 else None)
        assert bool(shown) == (number < 10)
    assert pan(tracker, 20, [THING._replace(x=100)])[0].track == first.track


def test_a_thing_that_tilts_between_keyframes_keeps_its_track_from_a_doubtful_box_around_it():
    tracker, whole = FlowTracker(), Box(0, 0, 320, 240)
    upright, with_hand, tilted = Box(130, 50, 40, 110), Box(90, 50, 150, 110), Box(90, 50, 120, 110)
    first, second = (Step(Observation.of(0, WALL), n * SECOND, (320, 240), whole) for n in (1, 2))
    cup, _ = flow(tracker, first, [Detection(upright, 0.9), Detection(with_hand, 0.2)])
    shown = flow(tracker, second, [Detection(tilted, 0.8)])
    assert [one.track for one in shown if one.detected] == [cup.track]


def test_a_box_is_followed_through_changes_of_exposure():
    tracker, tracks = FlowTracker(), set()
    for number, gain in enumerate([0.15, 0.4, 1.0, 1.6, 0.5, 1.0]):
        image = cv2.convertScaleAbs(WALL[:240, 5 * number : 5 * number + 320], alpha=gain)
        step = Step(Observation.of(0, image), number * SECOND // 6, (320, 240), Box(0, 0, 320, 240))
        (followed,) = flow(tracker, step, None if number else [Detection(THING, 0.9)])
        assert abs(followed.box.x - (THING.x - 5 * number)) <= 2
        tracks.add(followed.track)
    assert len(tracks) == 1


@pytest.mark.parametrize("seed", range(5))
def test_no_box_is_carried_into_another_view_for_a_few_points_that_agree(seed):
    rng = np.random.default_rng(seed)
    one, other = (
        cv2.resize(rng.integers(256, size=(30, 40), dtype=np.uint8), (320, 240)) for _ in "ab"
    )
    other[:, :40] = one[:, :40]  # Such as the robot's own arm.
    boxes = np.array([[100.0 + 40 * at, 80, 130 + 40 * at, 150] for at in range(4)])
    assert box_motion(one, other, 1.0, boxes).cut
    assert not box_motion(one, np.roll(one, 6, axis=1), 1.0, boxes).cut
