import pytest

from follower_ros.evaluation.report import stream
from support.studies import on_a_line


@pytest.mark.parametrize(("limit", "timed", "warned"), [(2, True, 1), (4, True, 0), (2, False, 0)])
def test_a_warning_says_when_the_hourly_limit_was_reached(limit, timed, warned):
    study = on_a_line(*[("", x) for x in range(4)], asking="always", timed=timed, operator=False)
    findings = stream.findings(study.with_settings(max_questions_per_hour=limit))
    assert sum("questions an hour" in warning for warning in findings.warnings) == warned
