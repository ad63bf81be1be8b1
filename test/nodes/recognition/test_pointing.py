"""Boxes and tracks, from the command line through recognition to a camera's services and back."""

import io
import json
import sys
from dataclasses import replace
from functools import partial

import PIL.ExifTags
import PIL.Image
import pytest

from follower_ros import msg, srv
from follower_ros.cli.main import main
from follower_ros.core.encounter import Box
from follower_ros.errors import InvalidInput
from follower_ros.nodes import client
from follower_ros.nodes.calls import serve
from follower_ros.nodes.convert import from_region, to_encounter_message
from support.graph import PATIENCE, Graph, wait_for
from support.looks import encounter


class Camera:
    """Notes what it is asked. It shows a mug, or else a floor, a key and the mug."""

    def __init__(self, graph):
        serve(graph.node, srv.Capture, "embedding/capture", self._capture)
        serve(graph.node, srv.EmbedImages, "embedding/embed_images", self._embed)

    def _capture(self, request, response):
        self.asked, self.captured = request, encounter("mug")
        response.encounter = [to_encounter_message(self.captured)]

    def _embed(self, request, response):
        self.asked, size = request, PIL.Image.open(io.BytesIO(request.images[0].data)).size
        response.encounter = to_encounter_message(encounter("mug"))
        for thing, objectness in (("floor", 0.2), ("key", 0.9), ("mug", 0.9)):
            seen = encounter(thing, frames=1, objectness=objectness, frame_size=size)
            views = (replace(seen.views[0], box=Box(10, 20, 60, 80)),)
            response.things.append(to_encounter_message(replace(seen, views=views)))


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("pointing")) as graph:
        graph.camera = Camera(graph)
        graph.start("recognition")
        yield graph


@pytest.fixture
def robot(graph):
    with client.Client(graph.namespace, PATIENCE, context=graph.context) as robot:
        robot.forget(all=True, confirm=True)
        yield robot


@pytest.fixture
def follower(graph, robot, monkeypatch, capsys):
    monkeypatch.setattr(client, "Client", partial(client.Client, context=graph.context))

    def follower(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["follower", *map(str, arguments)])
        assert main() == status
        return "".join(capsys.readouterr())

    return follower


@pytest.fixture
def photo(tmp_path):
    """Upright it is 1000 by 4096, four times what is sent. A phone saved it on its side."""
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Orientation] = 6
    PIL.Image.new("RGB", (4096, 1000)).save(tmp_path / "shelf.jpg", exif=exif)
    return tmp_path / "shelf.jpg"


def test_a_lesson_tells_the_camera_which_thing_and_names_it_under_the_cameras_id(graph, robot):
    heard = graph.listen(msg.Recognition, "recognitions")

    def is_named():
        robot.teach("mug", track="t7", box=(-5, 2, 35.2, 40))
        return (graph.camera.captured.id, "mug") in [(r.encounter_id, r.name) for r in heard[:]]

    wait_for(is_named)
    assert (graph.camera.asked.track, from_region(graph.camera.asked.box)) == ("t7", (0, 2, 30, 40))


@pytest.mark.parametrize(
    "wrong",
    [{"box": (1, 2, 3)}, {"box": (1, 2, 0, 4)}, {"box": "1234"}, {"track": "t", "images": [b"x"]}],
)
def test_pointing_at_nothing_is_refused(robot, wrong):
    with pytest.raises(InvalidInput, match="box"):
        robot.teach("mug", **wrong)


@pytest.mark.parametrize("typed", ["40,80,120,160", "(40, 80, 120.0, 160)", "40 80 120 160"])
def test_a_box_in_a_large_photo_is_shrunk_with_it(graph, follower, photo, typed):
    follower("teach", "mug", photo, "--box", typed)
    assert from_region(graph.camera.asked.box) == (10, 20, 30, 40)
    assert "X,Y,WIDTH,HEIGHT" in follower("teach", "mug", photo, "--box", "40,80", status=2)


def test_all_that_a_photo_holds_is_listed_in_the_photos_own_pixels(follower, photo):
    follower("teach", "mug", photo)
    mug, key = json.loads(follower("recognize", photo, "--all", "--json"))["things"]
    assert (mug["name"], key["status"], mug["frame_height"]) == ("mug", "new", 4096)
    assert list(mug["box"].values()) == [40, 80, 240, 320]
    assert 'holds 2 things, among them "mug"' in follower("recognize", photo, "--all")
