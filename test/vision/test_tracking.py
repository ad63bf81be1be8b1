import numpy as np

from follower_ros.core.encounter import SECOND, Box
from follower_ros.vision.proposals import Proposal, Step
from follower_ros.vision.tracking import BoxTracker


def at(x, id=""):
    return Proposal(Box(1000 + x, 50, 40, 40), 1.0, id)


def follow(tracker, proposals, seconds=0):
    step = Step(None, seconds * SECOND, (3000, 200), Box(0, 0, 3000, 200))
    return [proposal.track for proposal in tracker.follow(step, proposals, 1.5)]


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
    follow(tracker, [at(0, "7")])
    assert follow(tracker, [at(300, "7"), at(0)])[0] == "7"
    assert len(set(follow(tracker, [at(0, "cup"), at(100, "cup")]))) == 2
