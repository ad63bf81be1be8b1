from dataclasses import replace

import pytest

from follower_ros.tools.evaluation.protocols import stream
from support.studies import clouds, drawn, on_a_line


def test_the_figures_of_a_run_that_can_be_followed_by_hand():
    study = on_a_line(("cup", 0), ("cup", 0.5), ("cup", 5), ("box", -0.5), ("pen", 9))
    scores = stream.scores(study, stream.run(study, 0))
    # Of 10 pairs, 3 share an object and 3 an id; 1 shares both, where chance would give 0.9.
    assert scores["ari"] == pytest.approx((1 - 0.9) / (3 - 0.9))
    assert (scores["ia"], scores["asked"], scores["ids"]) == (3 / 5, 0, 3)
    assert (scores["wrong_id_share"], scores["duplicate_ids"]) == (1 / 5, 1 / 3)


def test_a_run_depends_only_on_the_seed_and_its_number():
    study = clouds(8, 4, 0.6, runs=3, error_rate=0.2)
    runs = [repr(run) for run in stream.runs(study)]
    assert runs == [repr(stream.run(replace(study, runs=9), number)) for number in range(3)]
    assert len({*runs, repr(stream.run(replace(study, seed=1), 0))}) == 4


def test_the_default_method_stays_within_its_budget_at_every_step():
    asked = 0
    for step, decision in enumerate(stream.run(drawn(20, 4).with_settings(effort=0.15), 0), 1):
        asked += decision.asked
        assert asked <= max(10, 0.15 * step)


def test_a_wrong_or_absent_operator_does_harm():
    study = clouds(12, 4, 0.2, runs=3).with_settings(asking="always")
    ari = {one.operator: one.scores["ari"].mean for one in stream.other_operators(study)}
    assert ari["truthful"] == 1
    assert max(ari["wrong"], ari["absent"]) < 0.95


def test_more_effort_buys_more_questions_even_past_the_hourly_limit():
    study = clouds(20, 4, 0.7, timed=True, runs=3).with_settings(max_questions_per_hour=5)
    least, *_, most = (one.scores["questions"].mean for one in stream.other_efforts(study))
    assert 10 <= least < most / 2


@pytest.mark.parametrize(("limit", "timed", "warned"), [(2, True, 1), (4, True, 0), (2, False, 0)])
def test_a_warning_says_when_the_hourly_limit_was_reached(limit, timed, warned):
    study = on_a_line(*[("", x) for x in range(4)], asking="always", timed=timed, operator=False)
    findings = stream.findings(study.with_settings(max_questions_per_hour=limit))
    assert sum("questions an hour" in warning for warning in findings.warnings) == warned
