"""`follower up` and `follower memory` with real weights, as a user runs them."""

import json

import pytest

from follower_ros import msg
from follower_ros.nodes.client import Client
from follower_ros.tools.synthetic import footage
from support.broadcast import broadcasting
from support.camera import SMALL_MODEL
from support.graph import PATIENCE, Graph, wait_for

RESNET = "timm/resnet18.a1_in1k"


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path) as graph:
        yield graph


def test_a_lesson_outlives_a_restart_an_export_and_a_new_backbone(graph, tmp_path):
    mug, can = footage.cast(2)
    frames = [footage.Shot(mug).image(step / 5) for step in range(10)]
    process = graph.up(**SMALL_MODEL)
    with Client(timeout=PATIENCE, context=graph.context) as robot:
        heard = graph.listen(msg.Recognition, "recognitions")
        with broadcasting(graph, frames, 5):
            wait_for(lambda: heard)
            robot.teach("my mug", seconds=2.0, class_name="mugs")
            wait_for(lambda: any(r.name == "my mug" and not r.final for r in heard))
        lesson = robot.teach("can", [footage.jpeg(footage.view(can))])
        assert lesson.object.last_seen.stamp > heard[0].header.stamp.sec
        assert "mugs" in [leaf.name for leaf in robot.get_classes().classes]
    file, other = tmp_path / "lessons.follower", tmp_path / "other"
    assert graph.follower("memory", "export", file, "--store", graph.store).returncode == 0
    assert "(0 new)" in graph.follower("memory", "import", file, "--store", graph.store).stdout
    assert process.stop() == 0
    assert "Traceback" not in process.output

    graph.store = other
    assert graph.follower("memory", "import", file, "--store", other).returncode == 0
    process = graph.up(backbone=RESNET, threads=1)
    assert process.wait() == 2
    assert "follower memory reembed" in process.output.splitlines()[-1]

    converted = graph.follower("memory", "reembed", "--backbone", RESNET, "--store", other)
    assert converted.returncode == 0, converted.stderr
    assert graph.follower("memory", "check", "--store", other).stdout == "The store is sound.\n"
    facts = json.loads(graph.follower("memory", "info", "--json", "--store", other).stdout)
    assert (facts["named_objects"], RESNET in facts["fingerprint"]) == (2, True)
    graph.up(backbone=RESNET, threads=1).wait_for_output("Watching")
    with Client(timeout=PATIENCE, context=graph.context) as robot:
        found = robot.recognize([footage.jpeg(frame) for frame in frames[::3]]).recognition
        assert found.name == "my mug"
        [mugs] = [leaf for leaf in robot.get_classes().classes if leaf.name == "mugs"]
        assert found.object_id in mugs.object_ids


def test_a_taught_cup_and_an_untaught_box_are_told_apart_after_a_restart(graph, shared_data):
    def play(video):
        heard.clear()
        played = graph.follower("play", shared_data / "videos" / video, "--lock-step")
        assert played.returncode == 0, played.stderr
        return wait_for(lambda: [found for found in heard if found.final])

    process = graph.up()
    heard = graph.listen(msg.Recognition, "recognitions")
    player = graph.spawn("follower", "play", shared_data / "videos" / "cup.mp4")
    wait_for(lambda: heard)
    with Client(timeout=PATIENCE, context=graph.context) as robot:
        robot.teach("cup")
    assert player.wait() == 0
    play("box.mp4")
    assert process.stop() == 0

    graph.up()
    assert {found.name for found in play("cup.mp4")} == {"cup"}
    box = play("box.mp4")
    assert len({found.object_id for found in box}) == 1
    assert {(found.name, found.status) for found in box} <= {("", "known"), ("", "asking")}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["up", "--stor", "x"], "--stor"),
        (["up", "--ros-args", "--params-file", "/no/such.yaml"], "/no/such.yaml"),
        (["memory", "info", "--store", "/no/such"], "/no/such"),
        (["memory", "check", "--store", "~.ros/follower"], "home folder"),
        (["memory", "backup"], "Missing argument"),
        (["teachh"], "teachh"),
    ],
)
def test_bad_arguments_end_with_the_cause_and_status_2(graph, arguments, cause):
    ended = graph.follower(*arguments)
    assert ended.returncode == 2
    assert cause in ended.stderr.splitlines()[-1]
    assert "Traceback" not in ended.stderr
