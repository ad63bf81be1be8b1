import math

import pytest

from follower_ros.core.encounter import Box
from follower_ros.errors import InvalidInput
from follower_ros.sources.scenes import TrueBox, TruePicture
from follower_ros.tools.evaluation import detections
from follower_ros.tools.evaluation.study import PublishedBox

SIZE = (200, 100)


def box(x, name="", confidence=0.5, named=False, object_id=""):
    return PublishedBox(Box(x, 0, 10, 10), SIZE, object_id, name, confidence, named)


def picture(*things, size=SIZE, side=10):
    return TruePicture("a.jpg", size, [TrueBox(n, (x, 0, side, side), *c) for n, x, *c in things])


def test_all_likeliest_names_count_for_ap_and_only_published_ones_for_precision_and_recall():
    truth = {0: picture(("Cup", 0), ("stranger", 50)), 1: picture(("Cup", 0)), 2: picture()}
    boxes = {
        0: [box(1, "cup", 0.9, True), box(50, "cup", 0.8, True)],
        1: [box(0, "cup", 0.2)],
        3: [box(0, "cup", 1.0, True)],
    }
    scores = detections.score(boxes, truth, ["cup"])
    assert scores.figures == pytest.approx(
        {"ap50": (51 + 50 * 2 / 3) / 101, "precision": 0.5, "recall": 0.5}
        | {"names_given": 2, "false_names": 1, "boxed": 1}
    )
    hits, misses, false, _ = scores.named["cup"]
    assert (hits[0].published.box.x, misses[0].frame, false[0].published.box.x) == (1, 1, 50)


def test_a_crowd_counts_neither_way_and_a_second_box_on_one_thing_is_false():
    truth = {0: picture(("cup", 0, True)), 1: picture(("cup", 0, True)), 2: picture(("cup", 0))}
    boxes = {0: [box(0, "cup", 1, True)], 2: [box(0, "cup", 0.9, True), box(1, "cup", 0.8, True)]}
    figures = detections.score(boxes, truth, ["cup"]).figures
    assert [figures[n] for n in ("ap50", "recall", "precision")] == pytest.approx([1, 1, 0.5])


def test_names_taught_from_another_set_are_only_counted():
    scores = detections.score({0: [box(0, "pen", 1, True)]}, {0: picture(("cup", 0))}, ["pen"])
    assert scores.figures == {"names_given": 1, "false_names": 1, "boxed": 1}
    assert math.isnan(scores.named["pen"].average_precision)


def test_an_object_that_never_gets_a_box_has_an_ap_of_zero():
    assert detections.score({}, {0: picture(("cup", 0))}, ["cup"]).figures["ap50"] == 0


@pytest.mark.parametrize(("ids", "ari"), [("ab", 1), ("aa", 0), (("", ""), 0)])
def test_ids_are_scored_on_the_true_boxes_that_were_boxed(ids, ari):
    truth = dict.fromkeys(range(3), picture(("cup", 0), ("pen", 50), ("key", 90), ("box", 120)))
    shown = [box(0, object_id=ids[0]), box(50, object_id=ids[1]), box(95, object_id="a")]
    scores = detections.score(dict.fromkeys(range(3), shown), truth, [])
    assert (scores.figures, detections.id_agreement(scores.boxed)) == ({"boxed": 0.5}, ari)


def test_a_truth_drawn_on_larger_pictures_fits_and_one_of_another_shape_is_refused():
    larger = {0: picture(("cup", 100), size=(400, 200), side=20)}
    assert detections.score({0: [box(50)]}, larger, []).figures == {"boxed": 1}
    with pytest.raises(InvalidInput, match="as 100 x 200, but that frame is 200 x 100"):
        detections.score({0: [box(50)]}, {0: picture(("cup", 0), size=(100, 200))}, [])
