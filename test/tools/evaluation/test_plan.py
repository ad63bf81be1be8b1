from pathlib import Path

import pytest

from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation.plan import Plan


def plan(**flags):
    return Plan([Path("input")], Path("out"), **flags)


def test_flags_overrule_the_parameter_file_which_overrules_the_defaults(tmp_path):
    params = tmp_path / "robot.yaml"
    params.write_text(
        "/**/recognition: {ros__parameters: {method: paper, effort: 0.5, remember: taught}}\n"
        "/**/embedding: {ros__parameters: {backbone: resnet18, max_rate: 2}}\n"
    )
    given = plan(params=params, effort=0.0, backbone="resnet50")
    recognition, embedding = given.recognition(), given.embedding()
    assert (recognition.method, recognition.effort, recognition.remember) == ("paper", 0, "taught")
    assert (embedding.backbone, embedding.max_rate) == ("resnet50", 2)


@pytest.mark.parametrize("flags", [{"method": "paper"}, {"protocol": "paper"}])
def test_the_papers_method_runs_as_published_unless_told_otherwise(flags):
    settings = plan(**flags).recognition()
    assert (settings.method, settings.effort, settings.max_questions_per_hour) == ("paper", 0.35, 0)


def test_a_parameter_file_changes_only_what_it_names(tmp_path):
    params = tmp_path / "robot.yaml"
    params.write_text("/**/embedding: {ros__parameters: {threads: 1}}")
    assert plan(protocol="paper", params=params).recognition() == plan(method="paper").recognition()


def test_the_paper_protocol_can_run_the_default_method():
    settings = plan(protocol="paper", method="default").recognition()
    assert (settings.method, settings.effort) == ("default", 0.2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"protocol": "stram"}, "--protocol must be one of stream, paper"),
        ({"order": "sorted"}, "--order must be one of"),
        ({"method": "best"}, "--method must be one of"),
        ({"effort": 20.0}, "--effort must be from 0 to 1"),
        ({"effort": float("nan")}, "--effort must be from 0 to 1"),
        ({"runs": 0}, "--runs must be from 1"),
        ({"runs": 10**9}, "--runs must be from 1"),
        ({"seed": -1}, "--seed must be 0 or more"),
        ({"protocol": "reid", "store": Path()}, "drop --store"),
        ({"protocol": "taught", "teach": Path()}, "drop --teach"),
        ({"protocol": "paper", "order": "recorded"}, "devel and random only"),
    ],
)
def test_a_wrong_flag_is_named(flags, message):
    with pytest.raises(InvalidInput, match=message):
        plan(**flags)
