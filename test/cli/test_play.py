"""`follower play` as a process, heard over DDS."""

import time

import numpy as np
import PIL.Image
import pytest
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from follower_ros.core.encounter import SECOND
from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.convert import from_time
from follower_ros.tools.synthetic.footage import VGA, Footage, cast
from support.bags import raw, write_bag, write_topics
from support.graph import Graph, executable, wait_for


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("play")) as graph:
        yield graph


@pytest.fixture(scope="module")
def frames():
    return list(Footage(cast(2), seconds=0.5, pause=1.5, rate=20, size=VGA).frames())


@pytest.fixture(scope="module")
def bag(graph, frames):
    return write_bag(graph.folder / "bag", frames)


def inside(namespace):
    return "--ros-args", "-r", f"__ns:={namespace}"


def play(graph, *arguments):
    return graph.spawn(executable("follower"), "play", *arguments)


def test_a_bag_waits_for_a_subscriber_and_arrives_whole_with_its_clock(graph, bag, frames):
    player = play(graph, bag, "--clock", "--rate", "2", *inside("/whole"))
    player.wait_for_output("Waiting for a subscriber on /whole/image")
    ticks = graph.listen(Clock, "/clock")
    began = time.monotonic()
    heard = graph.listen(Image, "/whole/image")
    assert player.wait() == 0
    assert time.monotonic() - began > 1.1, "2.45 s at twice the speed cannot be over sooner"
    wait_for(lambda: len(heard) == len(frames))
    assert [(from_time(one.header.stamp), bytes(one.data)) for one in heard] == [
        (frame.stamp, frame.image.tobytes()) for frame in frames
    ]
    assert (heard[0].encoding, heard[0].width, heard[0].header.frame_id) == ("rgb8", 640, "lens")
    times = [from_time(tick.clock) for tick in ticks]
    assert times == sorted(times)
    assert any(frames[9].stamp < tick < frames[10].stamp for tick in times), "it runs in the gap"
    assert "Played 20 frames." in player.output


def test_photos_loop_with_present_stamps_until_ctrl_c(graph, tmp_path):
    for red in (1, 2, 3):
        PIL.Image.new("RGB", (8, 8), (red, 0, 0)).save(tmp_path / f"{red}.png")
    heard, began = [], time.time_ns()
    graph.node.create_subscription(Image, "/camera/photos", heard.append, DEEP)
    remapping = ("--ros-args", "-r", "image:=/camera/photos")
    player = play(graph, tmp_path, "--loop", "--rate", "5", *remapping)
    wait_for(lambda: len(heard) >= 7)
    assert player.stop() == 0
    assert "Traceback" not in player.output
    assert [one.data[0] for one in heard[:7]] == [1, 2, 3, 1, 2, 3, 1]
    stamps = [from_time(one.header.stamp) for one in heard[:7]]
    assert began < stamps[0] < time.time_ns()
    assert stamps[1] - stamps[0] == SECOND // 4
    assert min(np.diff(stamps)) > 0


def test_lock_step_does_not_take_a_viewer_for_the_embedding_node(graph, bag):
    player = play(graph, bag, "--lock-step", *inside("/viewed"))
    heard = graph.listen(Image, "/viewed/image")
    player.wait_for_output("Waiting for an embedding node")
    assert player.stop() == 0
    assert not heard


def test_frames_that_cannot_be_decoded_end_it_with_the_cause(graph, frames, tmp_path):
    bad = write_topics(tmp_path / "bag", {"/image": [raw(frames[0], data=b"short")]})
    graph.node.create_subscription(Image, "/bad/image", pytest.fail, DEEP)
    player = play(graph, bad, *inside("/bad"))
    assert player.wait() == 2
    assert "its size needs" in player.output.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--rate", "0"], "--rate must be at least"),
        (["--topic", "/other"], "has no topic /other"),
        (["--ros-args", "--bogus"], "ROS did not accept"),
        (["second.mcap"], "Play one INPUT"),
    ],
)
def test_a_mistake_gets_one_line(graph, bag, arguments, cause):
    result = graph.follower("play", bag, *arguments)
    assert result.returncode == 2
    assert cause in result.stderr and len(result.stderr.splitlines()) == 1
