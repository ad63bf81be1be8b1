"""All the nodes behind a rendered depth camera on wheels: docs/fetch.md, events and `locate`."""

import inspect
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from sensor_msgs.msg import PointCloud2

from follower_ros.errors import Cancelled, NotFound
from follower_ros.nodes.client import Client
from follower_ros.tools.ros.demo import fetch
from follower_ros.tools.synthetic.footage import jpeg
from follower_ros.tools.synthetic.table import MIDDLE, Table, photos
from support.graph import PATIENCE, Graph, wait_for

NAME = fetch.MUG.name
GUIDE = (Path(__file__).parents[1] / "docs/fetch.md").read_text()
PLAYING = """
from follower_ros.nodes.client import Client
from follower_ros.nodes.spinner import spinning
from follower_ros.tools.ros.demo import fetch
from follower_ros.tools.ros.player import Pace, Player
from follower_ros.tools.synthetic.rover import Rover
from follower_ros.tools.synthetic.table import Table

with spinning("camera") as spinner, Client(timeout=120, context=spinner.node.context) as robot:
    player = Player(spinner, Pace(lock_step=True), print)
    player.wait_for_nodes()
    found = fetch.on_errand(player, robot, print)
    print("Fetched at", *found.box.centre, "from", len(found.points), flush=True)
    player.play(Rover({0.0: Table().added(fetch.MUG, 0, 0)}).frames(player.next_stamp()))
"""


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fetching")
    (folder / "plan.yaml").write_text("kitchen: [[1, 0], [3, 0], [3, 2], [1, 2]]")
    with Graph(folder) as graph:
        graph.up(proposals="scene", console=False, regions=folder / "plan.yaml").wait_for_output(
            "Watching"
        )
        yield graph


@pytest.fixture(scope="module")
def robot(graph):
    with Client(timeout=PATIENCE, context=graph.context) as robot:
        robot.teach(NAME, list(map(jpeg, photos(fetch.MUG, 6))))
        yield robot


def test_the_guide_shows_the_program_that_is_run():
    assert inspect.getsource(fetch.fetch) in GUIDE


def test_a_wait_is_cancelled_and_the_client_goes_on(robot):
    threading.Timer(0.3, (cancel := threading.Event()).set).start()
    with pytest.raises(Cancelled):
        robot.wait_for(NAME, cancel=cancel)
    assert list(robot.events(cancel=cancel)) == list(robot.events(0.1)) == []
    with pytest.raises(NotFound, match="not in view"):
        robot.locate(NAME)


def test_the_mug_is_fetched_past_a_look_alike_and_its_moves_are_told(graph, robot):
    events = robot.events(cancel=(cancel := threading.Event()))
    with ThreadPoolExecutor(1) as listener:
        heard = listener.submit(list, events)
        try:
            player = graph.spawn("python3", "-u", "-c", PLAYING)
            wait_for(lambda: "Fetched" in player.output or not player.running, 4 * PATIENCE)
        finally:
            cancel.set()
    verdicts = re.findall(r"^(Yes|No|Unsure)", player.output, re.M)
    assert [verdict == "Yes" for verdict in verdicts] == [False, True], player.output
    *centre, points = re.search(r"Fetched at (\S+) (\S+) (\S+) from (\d+)", player.output).groups()
    assert list(map(float, centre)) == pytest.approx(
        Table().added(fetch.MUG, 0, 0).things[0].centre, abs=0.03
    )
    assert int(points) > 2000
    moves = [(e.previous_place.x, e.object.place.x) for e in heard.result() if e.kind == "moved"]
    assert np.array(moves) == pytest.approx(np.array([(2, 4.4), (4.4, 2)]), abs=0.05)
    assert heard.result()[0].kind == "appeared"
    stays = robot.get_object(NAME).places
    assert [stay.region for stay in stays] == ["kitchen", "", "kitchen"]


def test_the_terminal_locates_it_and_rviz_is_shown_its_points(graph, robot):
    clouds, mask = graph.listen(PointCloud2, "located/points"), graph.folder / "mask.png"
    robot.wait_for(NAME, PATIENCE)
    done = graph.follower("locate", NAME, "--json", "--mask", mask, "--timeout", PATIENCE)
    found = json.loads(done.stdout or pytest.fail(done.stderr))
    assert found["plane"] == pytest.approx((0, 0, 1, -MIDDLE[2]), abs=0.02)
    assert (found["frame_id"], found["covered"]) == ("map", False)
    assert wait_for(lambda: clouds)[0].width == found["points"]
    assert PIL.Image.open(mask).getbbox()[:2] == pytest.approx(
        np.min(np.vstack(found["outline"]), 0)
    )
    assert "in the kitchen" in graph.follower("find", NAME, "--in", "Kitchen").stdout
    assert "not known to be within 1 m" in graph.follower("find", NAME, "--near", 9, 9, 1).stderr
