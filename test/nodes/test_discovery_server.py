"""A robot whose nodes find each other through a Fast DDS Discovery Server, as on a TurtleBot 4."""

import json
import re
import shutil
import socket
import sys
import urllib.request

import pytest

from support.camera import SMALL_MODEL
from support.graph import Graph, executable, wait_for

SERVER = shutil.which("fast-discovery-server")
pytestmark = pytest.mark.skipif(not SERVER, reason="Fast DDS's discovery server is not installed")

CAMERA = """
import itertools, time
import rclpy
from sensor_msgs.msg import CompressedImage
from follower_ros.tools.synthetic import footage

rclpy.init()
node = rclpy.create_node("camera")
publisher = node.create_publisher(CompressedImage, "/camera/image/compressed", 10)
pictures = [footage.jpeg(footage.view(footage.cast(1)[0], seed)) for seed in range(3)]
for picture in itertools.cycle(pictures):
    message = CompressedImage(format="jpeg", data=picture)
    message.header.stamp = node.get_clock().now().to_msg()
    publisher.publish(message)
    time.sleep(0.2)
"""

PRIVATE = """
import os, subprocess, sys
from follower_ros.tools.ros.domain import command_prefix, private_domain

users_own = dict(os.environ)
with private_domain() as domain:
    os.environ.update(domain)
    ask = f"{sys.argv[1]} status --timeout 4"
    here = subprocess.Popen(ask, shell=True)
    other_terminal = subprocess.Popen(f"{command_prefix()} {ask}", shell=True, env=users_own)
    here.wait(), other_terminal.wait()
"""


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with Graph(tmp_path_factory.mktemp("robot")) as graph:
        graph.spawn(SERVER, "-i", "0", "-l", "127.0.0.1", "-p", port)
        # A TurtleBot's setup turns ROS_SUPER_CLIENT off for whatever starts without a terminal.
        graph.environment |= {"ROS_DISCOVERY_SERVER": f"127.0.0.1:{port}"}
        graph.environment |= {"ROS_SUPER_CLIENT": "False"}
        graph.spawn(sys.executable, "-c", CAMERA)
        remaps = ["-r", "__node:=hand", "-r", "image:=/camera/image"]
        graph.start("embedding", *remaps, **SMALL_MODEL).wait_for_output("Watching")
        graph.start("recognition")
        graph.operator = graph.start("operator")
        yield graph


def test_teach_finds_the_one_camera_which_is_only_compressed(robot):
    wait_for(lambda: robot.follower("teach", "mug", "--seconds", 2).returncode == 0, 60, "a lesson")
    assert "mug" in robot.follower("objects").stdout


def test_the_console_reaches_the_other_nodes(robot):
    address = wait_for(lambda: re.search(r"http://127[\d.:]+", robot.operator.output)).group()
    request = urllib.request.Request(
        f"{address}/api/status", b"{}", {"Content-Type": "application/json", "Origin": address}
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert json.load(opener.open(request))["method"] == "default"


def test_a_private_domain_does_not_reach_the_robot(robot):
    wait_for(lambda: robot.follower("status").returncode == 0)
    asking = robot.spawn(sys.executable, "-c", PRIVATE, executable("follower"))
    asking.wait()
    assert asking.output.count("Nothing serves") == 2, asking.output
