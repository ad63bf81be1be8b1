import runpy
from pathlib import Path

import pytest

from follower_ros.core.parameter_file import read_parameter_file
from follower_ros.errors import InvalidInput
from follower_ros.nodes.catalog import default_settings
from follower_ros.recognition.settings import RecognitionSettings

ROOT = Path(__file__).parents[2]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "robot.yaml").write_bytes(text.encode(encoding))
    return read_parameter_file(tmp_path / "robot.yaml", "recognition", RecognitionSettings())


def test_the_parameter_file_follows_the_settings():
    script = runpy.run_path(str(ROOT / "scripts" / "write_parameter_file.py"))
    hint = "run scripts/write_parameter_file.py"
    assert (ROOT / "config" / "follower.yaml").read_text() == script["parameter_file"](), hint


@pytest.mark.parametrize(("node", "defaults"), default_settings().items())
def test_the_shipped_files_are_valid(node, defaults):
    assert read_parameter_file(ROOT / "config" / "follower.yaml", node, defaults) == defaults
    paper = read_parameter_file(ROOT / "config" / "paper.yaml", node, defaults)
    assert (paper == defaults) == (node == "operator")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "recognition:\r\n  ros__parameters:\r\n    effort: 1\r\n    asking: Never\r\n",
        "/robot1/recognition: {ros__parameters: {effort: 1.0, asking: never, use_sim_time: true}}",
        "robot1: {recognition: {ros__parameters: {effort: 1.0, asking: never}}}",
        "/**: {ros__parameters: {effort: 1.0, asking: never, wheel_radius: 0.1}}",
    ],
)
def test_every_way_of_addressing_a_node_is_read(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == RecognitionSettings(effort=1.0, asking="never")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("recognition: {ros__parameters: {effort: '0,1'}}", "must be a number"),
        ("recognition: {effort: 0.1}", "no ros__parameters"),
        ("recognition: [", "Cannot read"),
        ("calibrated: 2024-13-45", "Cannot read"),
        ("#" * 2_000_000, "over 1 MB"),
    ],
    ids=["comma", "no section", "not YAML", "no date", "huge"],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(tmp_path, text)


def test_the_papers_file_has_no_entropy_trigger_on_frozen_features():
    path, defaults = ROOT / "config" / "paper.yaml", default_settings()["restructuring"]
    classes = read_parameter_file(path, "restructuring", defaults)
    assert classes.head or classes.trigger != "paper"
