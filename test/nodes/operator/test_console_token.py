"""Nothing that the operator node says over ROS holds the console's token."""

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import Log, ParameterEvent
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile

from follower_ros.console.settings import ConsoleSettings
from follower_ros.errors import InvalidInput
from support.graph import Graph, wait_for

TOKEN = "a token for this test"


def test_the_token_is_in_no_parameter_event_diagnostic_or_log(tmp_path):
    with Graph(tmp_path) as graph:
        events = graph.listen(ParameterEvent, "/parameter_events")
        kept = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        logs = graph.listen(Log, "/rosout", kept)
        node = graph.start("operator", console_token=TOKEN)
        reports = graph.listen(DiagnosticArray, "/diagnostics")
        wait_for(lambda: reports and "Console: " in str(logs))
        names = ["console_token"]
        read = graph.call(GetParameters, "operator/get_parameters", names=names)
        described = graph.call(DescribeParameters, "operator/describe_parameters", names=names)
        assert read.values[0].string_value == "(hidden)"
        assert TOKEN not in f"{described} {events} {logs} {reports} {node.output}"


def test_a_token_that_yaml_read_as_a_number_is_refused_without_being_repeated():
    with pytest.raises(InvalidInput, match="quotes") as refusal:
        ConsoleSettings().updated({"console_token": 1234567890123456})
    assert "1234" not in str(refusal.value)
    assert TOKEN not in repr(ConsoleSettings(console_token=TOKEN))


def test_dumped_parameters_cannot_start_a_console_whose_token_is_the_placeholder():
    with pytest.raises(InvalidInput, match="hidden in a dump"):
        ConsoleSettings(console_token="(hidden)")
