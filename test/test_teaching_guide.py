"""The examples of docs/teaching.md and docs/in-view.md, run as they are written."""

import math
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from follower_ros.tools.synthetic.footage import Thing
from support.camera import SMALL_MODEL
from support.graph import PATIENCE, Graph, wait_for
from support.stage import QUIET, Stage

GUIDE = (Path(__file__).parents[1] / "docs" / "teaching.md").read_text("utf-8")
IN_VIEW = (Path(__file__).parents[1] / "docs" / "in-view.md").read_text("utf-8")


def examples(language, page=GUIDE):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("guide")) as graph:
        parameters = {"photo_folders": str(graph.folder), **SMALL_MODEL, **QUIET}
        graph.up(console=False, splits="never", max_rate=1.0, **parameters)
        with Stage(graph) as stage:
            yield stage


def output_of(graph, *command, **variables):
    done = subprocess.run(
        command,
        env=graph.environment | variables,
        cwd=graph.folder,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, (command, done.stderr)
    return done.stdout


def test_the_python_example_teaches_a_mug(stage):
    with stage.showing(Thing("mug", 7)):
        output = output_of(stage.graph, sys.executable, "-c", *examples("python"))
    assert output.startswith('Learnt "my mug"')
    assert output.endswith("It knows no keys.\n")


def test_the_waiting_example_reacts_to_that_mug(stage):
    with stage.showing(Thing("mug", 7)):
        output = output_of(stage.graph, sys.executable, "-c", *examples("python", IN_VIEW))
        if shutil.which("ros2"):
            assert "SUCCEEDED" in output_of(stage.graph, "sh", "-c", examples("sh", IN_VIEW)[1])
    assert re.match(r"/follower/embedding sees my mug at x = \d+.\nIn view: \['my mug'", output)


def test_objects_names_that_mug_with_no_detector(stage):
    vision = pytest.importorskip("vision_msgs.msg", reason="needs ROS's vision_msgs")
    heard, mug = stage.graph.listen(vision.Detection2DArray, "objects"), stage.robot.find("my mug")
    with stage.showing(Thing("mug", 7)):
        box, *_ = wait_for(lambda: [d for m in heard for d in m.detections if d.id == mug.id])
    assert box.results[0].hypothesis.class_id == "my mug"
    assert math.dist((box.bbox.center.position.x, box.bbox.center.position.y), (160, 120)) < 50
    wait_for(lambda: not heard[-1].detections, what="an empty view once the frames have ended")


@pytest.mark.skipif(not shutil.which("ros2"), reason="the ros2 command is not installed")
def test_every_service_call_succeeds(stage):
    lines = "".join(examples("sh")).replace("|\n", "|").splitlines()
    calls = [line for line in lines if "ros2 service call" in line]
    assert len(calls) == GUIDE.count("ros2 service call") > 20
    stage.mugs_and_balls("toys")
    stage.teach(Thing("bottle", 1), "table")
    ids = {
        "ENCOUNTER": stage.teach(Thing("mug", 7), "cup").shown_encounter_id,
        "QUESTION": stage.question(Thing("ball", 5)).id,
    }
    (stage.graph.folder / "keys.jpg").write_bytes(stage.photo(Thing("bottle", 4)))
    with stage.showing(Thing("mug", 7)):
        for call in calls:
            reply = output_of(stage.graph, "bash", "-c", call, **ids).partition("response:")[2]
            assert "Result(code=0," in reply, (call, reply)
