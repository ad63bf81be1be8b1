"""The rare fault after kill -9 that follower_ros.nodes.fast_dds describes, made to happen."""

import json
import mmap
import re
import struct
import sys
from pathlib import Path

import psutil
import pytest
from std_msgs.msg import Empty

from support.graph import Graph, wait_for

LISTENER = """
import sys
from rclpy.node import Node
from std_msgs.msg import Empty
from follower_ros.nodes.runner import run

def build(**options):
    node = Node("listener", **options)
    node.create_subscription(Empty, "ping", lambda _: print("heard", flush=True), 10)
    return node

sys.exit(run(build))
"""


def keep_port_looking_healthy(process):
    """As when its listener dies between two messages: no peer ever finds the port dead."""
    files = " ".join(file.path for file in psutil.Process(process.popen.pid).open_files())
    for name, number in re.findall(r"(/dev/shm/fastrtps_port(\d+))_el", files):
        if not Path(name).exists():  # a stale port of another test, which it only keeps clear of
            continue
        with Path(name).open("r+b") as file, mmap.mmap(file.fileno(), 0) as segment:
            # The port's number, its one listener, and the milliseconds between checks of health.
            start = segment.find(struct.pack("3I", int(number), 1, 1000))
            if start >= 0:
                struct.pack_into("I", segment, start + 8, 2**31 - 1)
                yield number


def test_a_node_that_takes_a_killed_ones_place_hears_its_peers(tmp_path):
    with Graph(tmp_path) as graph:
        publisher = graph.node.create_publisher(Empty, "ping", 10)

        def start_and_be_heard():
            process = graph.spawn(sys.executable, "-c", LISTENER)
            wait_for(lambda: publisher.publish(Empty()) or "heard" in process.output, 40, "a ping")
            return process

        first = start_and_be_heard()
        if not list(keep_port_looking_healthy(first)):
            pytest.skip("the middleware is not Fast DDS 2 with shared memory")
        first.kill()
        start_and_be_heard()


def test_commands_print_only_their_own_output_after_others_have_ended_or_were_killed(tmp_path):
    with Graph(tmp_path) as graph:
        graph.start("recognition").wait_for_output("Ready")
        for _ in range(2):
            assert json.loads(graph.follower("status", "--json").stdout)["objects"] == 0
        other = graph.start("restructuring")
        wait_for(lambda: "restructuring" in graph.node.get_node_names())
        other.kill()
        assert json.loads(graph.follower("status", "--json").stdout)["objects"] == 0
