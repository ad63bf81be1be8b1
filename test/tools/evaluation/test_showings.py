import math
from dataclasses import replace

from follower_ros.core.encounter import SECOND, Box, View
from follower_ros.sources.labels import Span
from follower_ros.tools.evaluation import showings
from follower_ros.tools.evaluation.protocols import stream
from follower_ros.tools.evaluation.truth import OUTSIDE, Labels
from support.points import point
from support.studies import on_a_line


def cut(start, end):
    start, end = round(start * SECOND), round(end * SECOND)
    return point(0, start=start, end=end, views=(View(start, Box(0, 0, 1, 1), b"", {}),))


def test_cutting_is_scored_by_spans_missed_divided_and_run_together():
    times = {"cup": (0, 10), "box": (10, 20), "pen": (20, 30), "key": (40, 50)}
    spans = [Span(start * SECOND, end * SECOND, name) for name, (start, end) in times.items()]
    encounters = [cut(0, 4), cut(5, 10.1), cut(11, 28), cut(32, 35)]
    assert showings.cutting_scores(encounters, spans) == {
        "spans_found": 2 / 4,
        "encounters_per_span": 3 / 2,
        "mixed_encounters": 1 / 4,
        "encounters_outside": 1 / 4,
    }


def test_junk_is_what_was_only_ever_met_outside_the_spans():
    study = on_a_line(("cup", 0), ("", 0.5), ("", 10), ("", 10.5), ("", 20))
    decisions = stream.run(study, 0)
    junk = showings.junk_scores(study, decisions, 1800 * SECOND)
    assert (junk["junk_objects"], junk["junk_objects_per_hour"]) == (2, 4)
    assert math.isnan(showings.junk_scores(study, decisions, SECOND)["junk_objects_per_hour"])


def spans_of(*rows):
    return [Span(start * SECOND, end * SECOND, name, row=start) for name, start, end in rows]


def test_a_span_is_found_missed_or_filed_under_another_object():
    spans = spans_of(("cup", 0, 5), ("cup", 10, 15), ("box", 20, 25), ("box", 30, 35))
    study = on_a_line(("cup", 0), ("cup", 0.25), ("box", 0.5))
    samples = [
        replace(one, encounter=replace(cut(10 * at, 10 * at + 4), blocks=one.encounter.blocks))
        for at, one in enumerate(study.samples)
    ]
    study = replace(study, samples=samples)
    outcomes, errors = showings.outcomes(
        study, stream.run(study, 0), spans, showings.Names([], spans), set()
    )
    assert outcomes == {"cup": {"found": 2}, "box": {"misnamed": 1, "missed": 1}}
    assert [study.truths[one.sample] for one in errors] == ["box"]


def test_taught_objects_that_are_in_view_together_go_by_the_names_published():
    spans = spans_of(("cup", 0, 6), ("Pen", 2, 6), ("key", 3, 5), ("key", 10, 14))
    shown = {1: {"cup"}, 3: {"cup", "pen"}, 4: {"cup"}, 11: {"key"}, 12: {"cup"}, 13: {"cup"}}
    names = showings.Names([(at * SECOND, own) for at, own in shown.items()], spans)
    assert list(map(names.outcome, spans)) == ["found", "found", "missed", "misnamed"]
    assert names.precision == 1 - 2 / 7


def test_of_several_things_in_view_a_span_means_the_outlined_one_or_that_in_the_middle():
    def thing(second, x):
        view = View(second * SECOND, Box(x, 40, 20, 20), b"", {})
        return point(0, views=(view,), frame_size=(100, 100), visible_with=("other",))

    cup, pen, _, box = spans = spans_of(
        ("cup", 0, 10), ("pen", 8, 12), ("key", 9, 11), ("box", 20, 30)
    )
    box = replace(box, outline=Box(2, 40, 20, 20))
    labels = Labels([*spans[:3], box])
    shown = [(1, 40), (1, 0), (9, 40), (15, 40), (21, 0), (21, 40)]
    assert [labels.shown_by(thing(*one)) for one in shown] == [cup, None, None, OUTSIDE, box, None]
    assert labels.alone() == [replace(cup, end=pen.start)]
