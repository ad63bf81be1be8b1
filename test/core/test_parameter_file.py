"""rcl itself is the oracle: a file must mean to the offline commands what it means to a node."""

from pathlib import Path

import pytest
import rclpy
from rclpy.context import Context

from follower_ros.core.parameter_file import ParameterFile, read_parameter_file
from follower_ros.errors import InvalidInput
from follower_ros.nodes.catalog import default_settings
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.tools.ros.domain import private_domain
from support.graph import Graph


def section(name, *lines):
    return f"{name}:\n  ros__parameters:\n" + "".join(f"    {line}\n" for line in lines)


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "robot.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "robot.yaml"

    return save


def as_a_node_reads(path):
    context = Context()
    with private_domain() as domain:
        arguments = ["--ros-args", "--params-file", str(path)]
        rclpy.init(args=arguments, context=context, domain_id=int(domain["ROS_DOMAIN_ID"]))
        node = rclpy.create_node("recognition", namespace="/follower", context=context)
        values = {name: one.value for name, one in node._parameter_overrides.items()}
        node.destroy_node()
        context.shutdown()
    return values


SPELLINGS = [
    "1e5",
    "1E-2",
    "010",
    "0x10",
    "1.",
    ".5",
    "+3",
    "yes",
    "Off",
    "n",
    "'7'",
    "1_000",
    "1:30",
]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (section("/**", *(f"p{at}: {one}" for at, one in enumerate(SPELLINGS))), "utf-8"),
        (section("/**/recognition", "effort: 0.5").replace("\n", "\r\n"), "utf-8-sig"),
        (section("/**/recognition", "store: /tmp/küche"), "utf-16"),
        (
            section("/**", "effort: 0.1", "paused: true") + section("/*/recognition", "effort: 1"),
            "ascii",
        ),
        (section("/follower/recognition", "effort: 0.1") + section("/**", "effort: 0.3"), "ascii"),
        (section("recognition", "effort: 0.1") + section("/follower/*", "paused: on"), "ascii"),
        ("follower:\n  recognition:\n    ros__parameters: {a: {b: 2}}\n", "ascii"),
    ],
)
def test_a_file_gives_the_values_that_rcl_gives_a_node(saved, text, encoding):
    path = saved(text, encoding)
    ours, theirs = ParameterFile(path, "/follower").values("recognition"), as_a_node_reads(path)
    assert theirs
    assert {k: (v, type(v)) for k, v in ours.items()} == {
        k: (v, type(v)) for k, v in theirs.items()
    }


def test_a_dump_of_a_node_is_read_without_a_warning(saved):
    lines = ("effort: 0.5", "use_sim_time: false", "start_type_description_service: true")
    path = saved(section("/follower/recognition", *lines))
    assert list(ParameterFile(path).check(default_settings())) == []
    assert read_parameter_file(path, "recognition", RecognitionSettings()).effort == 0.5


def test_of_two_robots_it_asks_which_and_takes_the_one_named(saved):
    path = saved(
        section("/a/recognition", "effort: 0.1") + section("/b/recognition", "effort: 0.9")
    )
    with pytest.raises(InvalidInput, match="several robots: /a, /b"):
        ParameterFile(path)
    named = Path(f"{path}:/a")
    assert read_parameter_file(named, "recognition", RecognitionSettings()).effort == 0.1


def test_a_misspelt_parameter_is_refused_and_a_misspelt_node_warned_of(saved):
    with pytest.raises(InvalidInput, match="Did you mean effort"):
        list(ParameterFile(saved(section("/**", "efort: 0.5"))).check(default_settings()))
    path = saved(
        section("/**/Recognition", "effort: 0.5") + section("/**/operator", "console: false")
    )
    (warning,) = ParameterFile(path).unheeded(["recognition"])
    assert "Name it /**/recognition" in warning


def test_a_node_warns_of_a_file_that_is_all_for_another_namespace(saved, tmp_path):
    path = saved(section("/other/recognition", "effort: 0.5"))
    with Graph(tmp_path) as graph:
        graph.start("recognition", "--params-file", path).wait_for_output("No section of")
