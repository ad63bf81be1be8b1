"""What the nodes would publish, on encounters whose distances can be worked out."""

import math
import tracemalloc
from dataclasses import replace

import pytest

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.place import Place, Vector
from follower_ros.core.sighting import Sighting
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.tools.evaluation import cache
from follower_ros.tools.evaluation.perception import FrameOutput, Perception
from follower_ros.tools.evaluation.replay import Published, look_at, replay
from follower_ros.tools.evaluation.samples import CAMERA, Sample
from follower_ros.tools.evaluation.study import EmbeddedLesson, PublishedBox, Study
from follower_ros.tools.synthetic.table import Table
from follower_ros.tools.synthetic.things import cast
from follower_ros.tools.synthetic.tour import Tour, Visit
from follower_ros.vision.camera_settings import EmbeddingSettings
from support.points import point
from support.studies import PAPER

BOX = Box(0, 0, 5, 5)
CUP = EmbeddedLesson(point(0), "cup")


def played(*frames, lessons=()):
    """Each frame as its encounters, and the ids of those in view. None was not looked at."""
    outputs = []
    for number, (encounters, ids) in enumerate(frames):
        stamp = number * SECOND
        seen = [Sighting(stamp, CAMERA, "", (9, 9), BOX, i, i) for i in ids or ()]
        outputs.append(FrameOutput(0, number, stamp, encounters, None if ids is None else seen))
    finals = [Sample(e, "", "", "") for one in outputs for e in one.encounters if e.final]
    return replay(Study(finals, PAPER, timed=True, operator=False, lessons=lessons), outputs)


def test_a_box_is_named_from_the_frame_after_its_first_look_and_stays_until_the_next_look():
    look = point(0.25, id="a", final=False)
    run = played(([look], "a"), ([], "a"), ([], None), ([], ""), lessons=[CUP])
    named = [[box.name for box in boxes if box.named] for boxes in run.boxes.values()]
    assert named == [[], ["cup"], ["cup"], []]
    assert (run.decisions, run.objects) == ([], 1)


def test_a_box_has_the_id_that_its_encounter_ends_with_and_a_guess_however_unsure():
    look = point(9, id="a", final=False)
    run = played(([look], "a"), ([replace(look, final=True)], "a"), lessons=[CUP])
    (first,), (second,) = run.boxes.values()
    assert first.object_id == second.object_id == run.decisions[0].object_id != ""
    assert (second.name, second.named) == ("cup", False)


def test_of_two_rivals_for_a_name_only_one_is_published_with_it():
    far = point(0.5, id="a", final=False, visible_with=("b",))
    near = point(0.1, id="b", final=False, visible_with=("a",))
    run = played(([far, near], "ab"), ([], "ab"), lessons=[CUP])
    (in_a_picture,), _ = look_at(Study([], PAPER, lessons=[CUP]), [[far, near]])
    for boxes in (run.boxes[1], in_a_picture):
        assert sorted(box.named for box in boxes) == [False, True]


def test_a_published_box_costs_some_tens_of_bytes():
    boxes = Published(str)
    tracemalloc.start()
    for frame in range(1000):
        shown = [
            PublishedBox(Box(frame, n, 300, 400), (640, 480), "", "cup", 0.5, True)
            for n in range(8)
        ]
        boxes.add(frame, [(f"encounter {n}", one) for n, one in enumerate(shown)])
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 8000 * 60
    assert boxes[999][7] == shown[7]._replace(object_id="encounter 7")


def test_an_object_ends_with_its_place():
    place = Place("map", Vector(1, 2, 3), Vector(0.1, 0.1, 0.1), epoch="one")
    (located,) = played(([point(0.1, id="a", place=place)], "a"), lessons=[CUP]).places
    assert (located.name, located.place.position) == ("cup", (1, 2, 3))


def test_what_is_taken_off_the_table_has_no_place_at_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda name: tmp_path / name)
    things = cast(2)
    table = Table.laid(things)
    tour = Tour([Visit(table, 3), Visit(table.removed(things[0]), 3)], rate=4)
    outputs = list(Perception(EmbeddingSettings(), pytest.fail).watch([tour]))
    finals = [Sample(e, "", "", "") for one in outputs for e in one.encounters if e.final]
    run = replay(Study(finals, RecognitionSettings(), timed=True, operator=False), outputs)
    (left,), (truth,) = run.places, tour.truths(outputs[-1].stamp)
    assert run.objects == 2
    assert math.dist(left.place.position, truth.centre) < 0.05
