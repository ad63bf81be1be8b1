import numpy as np

from follower_ros.core.encounter import Box
from follower_ros.core.observation import Detection
from follower_ros.vision.tracking import Tracker


def at(x, id=""):
    return Detection(Box(x, 50, 40, 40), id)


def test_boxes_keep_their_tracks_in_any_order_while_the_camera_pans():
    rng, tracker = np.random.default_rng(0), Tracker()
    places = np.array([0, 45, 90, 200])
    tracks = tracker.follow([at(x) for x in places])
    for _ in range(50):
        places, order = places + rng.integers(-25, 26), rng.permutation(4)
        assert tracker.follow([at(x) for x in places[order]]) == [tracks[i] for i in order]


def test_a_far_box_or_a_forgotten_one_begins_a_new_track():
    tracker = Tracker()
    tracks = tracker.follow([at(0)]) + tracker.follow([at(300)])
    tracker.keep(())
    assert len({*tracks, *tracker.follow([at(300)])}) == 3


def test_the_detectors_ids_are_believed_unless_two_boxes_share_one():
    tracker = Tracker()
    tracker.follow([at(0, "7")])
    assert tracker.follow([at(300, "7"), at(0)])[0] == "7"
    assert len(set(tracker.follow([at(0, "cup"), at(100, "cup")]))) == 2
