import numpy as np

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.observation import Observation
from follower_ros.vision.frame_selection import Scheduler
from follower_ros.vision.proposals import Pace, Proposal, Step

PACE = Pace(rate=10, batch=10, borrowed=10)
IMAGE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


def embed(scheduler, seconds, names):
    time, whole = round(seconds * SECOND), Box(0, 0, 160, 120)
    step = Step(Observation.of(time, IMAGE), time, (160, 120), whole, True, False, False)
    tracks = [Proposal(Box(10, 10, 40, 40), 0.9, name, True, True) for name in names]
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
