import math

from follower_ros.core.encounter import SECOND, Box, View
from follower_ros.evaluation import cuts
from follower_ros.evaluation.protocols import stream
from follower_ros.sources.labels import Span
from support.points import point
from support.studies import on_a_line


def cut(start, end):
    start, end = round(start * SECOND), round(end * SECOND)
    return point(0, start=start, end=end, views=(View(start, Box(0, 0, 1, 1), b"", {}),))


def test_cutting_is_scored_by_spans_missed_divided_and_run_together():
    times = {"cup": (0, 10), "box": (10, 20), "pen": (20, 30), "key": (40, 50)}
    spans = [Span(start * SECOND, end * SECOND, name) for name, (start, end) in times.items()]
    encounters = [cut(0, 4), cut(5, 10.1), cut(11, 28), cut(32, 35)]
    assert cuts.cutting_scores(encounters, spans) == {
        "spans_found": 2 / 4,
        "encounters_per_span": 3 / 2,
        "mixed_encounters": 1 / 4,
        "encounters_outside": 1 / 4,
    }


def test_junk_is_what_was_only_ever_met_outside_the_spans():
    study = on_a_line(("cup", 0), ("", 0.5), ("", 10), ("", 10.5), ("", 20))
    decisions = stream.run(study, 0)
    junk = cuts.junk_scores(study, decisions, 1800 * SECOND)
    assert (junk["junk_objects"], junk["junk_objects_per_hour"]) == (2, 4)
    assert math.isnan(cuts.junk_scores(study, decisions, SECOND)["junk_objects_per_hour"])
