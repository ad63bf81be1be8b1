import numpy as np
import pytest

from follower_ros.recognition.default.cues import cue_sizes
from follower_ros.recognition.default.metric import Appearance, Metric, TrainingSet
from follower_ros.recognition.default.search import Index, sketch
from follower_ros.recognition.default.tuning import Tuning
from follower_ros.recognition.table import VectorTable
from follower_ros.vision.recipe import COLOUR, TINT
from support.looks import encounter


def fitted(objects):
    """The distances between encounters, under a metric that is fitted to these objects."""
    known = {one.id: Appearance(one) for own in objects for one in own}
    sample = TrainingSet(tuple(tuple(one.id for one in own) for own in objects), ())
    metric = Metric(known.__getitem__, sample, cue_sizes(encounter("any").blocks), Tuning())
    return lambda encounters: metric.distances([metric.point(Appearance(e)) for e in encounters])


def painted(thing, paint, seed):
    """The shape and texture of one thing in the colours of another."""
    own, other = encounter(thing, seed=seed), encounter(paint)
    return encounter(thing, blocks=own.blocks | {cue: other.blocks[cue] for cue in (COLOUR, TINT)})


@pytest.mark.parametrize("known", [0, 1, 2, 9])
def test_distances_are_symmetric_and_zero_only_for_the_same_look(known):
    metric = fitted([[encounter(n, seed=seed) for seed in range(2)] for n in range(known)])
    distances = metric([encounter(n % 3, seed=n + 5) for n in range(6)])
    assert distances == pytest.approx(distances.T, abs=1e-5)
    assert distances.diagonal() == pytest.approx(0, abs=1e-4)
    assert (distances + np.eye(6) > 1e-3).all()


def test_colour_counts_for_less_where_it_changes_within_objects():
    def distance_of_a_change_of_colour(paint):
        metric = fitted([[painted(n, paint(n, s), s) for s in range(3)] for n in range(12)])
        return metric([painted("new", "red", 0), painted("new", "blue", 1)])[0, 1]

    changing = distance_of_a_change_of_colour(lambda thing, seed: (thing, seed))
    steady = distance_of_a_change_of_colour(lambda thing, seed: thing)
    assert changing < steady / 2


def test_the_first_pass_finds_an_objects_encounters_but_not_the_hidden_or_removed():
    sketches = VectorTable()
    index, mugs = Index(Tuning(), sketches), [encounter("mug", seed=seed) for seed in range(4)]
    for one in [*(encounter(n, frames=1) for n in range(60)), *mugs]:
        sketches.add(one.id, sketch(one, Tuning()))
    sketches.remove(mugs[0].id)
    found = index.nearest(encounter("mug", seed=9), 5, hidden=[mugs[1].id])
    assert set(found[:2]) == {mugs[2].id, mugs[3].id}
    assert not {mugs[0].id, mugs[1].id} & set(found)
