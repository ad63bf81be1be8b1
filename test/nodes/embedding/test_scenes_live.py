"""All the nodes, with their default proposals, behind a rendered depth camera."""

import math
import signal
import time
from dataclasses import astuple

import pytest
from sensor_msgs.msg import Image

from follower_ros import msg
from follower_ros.core.encounter import SECOND, Box
from follower_ros.nodes.client import Client
from follower_ros.nodes.convert import from_encounter_message, from_region
from follower_ros.sources.opening import open_input
from follower_ros.tools.evaluation import cache
from follower_ros.tools.evaluation.perception import Perception
from follower_ros.tools.synthetic.footage import jpeg
from follower_ros.tools.synthetic.table import Table, photos, pinhole, viewpoint
from follower_ros.tools.synthetic.things import cast
from follower_ros.tools.synthetic.tour import Tour, Visit
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.overlap import box_iou
from support.bags import write_bag
from support.camera import raw
from support.graph import PATIENCE, Graph, executable, wait_for

THINGS = cast(3)
TABLE = Table.laid(THINGS)
PLAY_TOUR = """
from follower_ros.tools.ros.player import Pace, Player
from follower_ros.nodes.spinner import spinning
from follower_ros.tools.synthetic.table import Table
from follower_ros.tools.synthetic.things import cast
from follower_ros.tools.synthetic.tour import Tour, Visit

with spinning("camera") as spinner:
    player = Player(spinner, Pace(lock_step=True), print)
    player.wait_for_nodes()
    player.play(Tour([Visit(Table.laid(cast(3)), 300)], rate=5, start=player.next_stamp()).frames())
"""


def test_a_stall_changes_no_box_and_no_cut_against_the_offline_run(tmp_path, monkeypatch):
    bag = write_bag(tmp_path / "bag", Tour([Visit(TABLE, 3)], rate=5).frames())
    with Graph(tmp_path) as graph:
        graph.start("recognition")
        graph.start("embedding", proposals="scene")
        views, heard = (
            graph.listen(msg.InView, "in_view"),
            graph.listen(msg.Encounter, "encounters"),
        )
        player = graph.spawn(executable("follower"), "play", bag, "--lock-step")
        wait_for(lambda: len(views) > 4)
        player.popen.send_signal(signal.SIGSTOP)
        time.sleep(4)
        player.popen.send_signal(signal.SIGCONT)
        assert player.wait() == 0, player.output
        wait_for(lambda: not views[-1].sightings)

    monkeypatch.setattr(cache, "cache_folder", lambda name: tmp_path / name)
    outputs = Perception(EmbeddingSettings(), pytest.fail).watch([open_input(bag)])
    live = [[from_region(one.box) for one in view.sightings] for view in views if view.sightings]
    assert live == [[one.box for one in out.sightings if not one.doubtful] for out in outputs]
    finals = [one for out in outputs for one in out.encounters if one.final]
    assert len(finals) == len(THINGS)
    ended = [from_encounter_message(one) for one in heard if one.final]
    assert [(one.latest.box, one.end) for one in ended] == [
        (one.latest.box, one.end) for one in finals
    ]


def test_live_a_frame_is_answered_at_once_and_again_when_the_models_are_done(tmp_path):
    with Graph(tmp_path) as graph:
        graph.start("embedding", proposals="scene").wait_for_output("Watching")
        views = graph.listen(msg.InView, "in_view")
        camera = graph.node.create_publisher(Image, "image", 10)
        wait_for(lambda: camera.get_subscription_count() and graph.node.count_publishers("in_view"))
        frame = raw(TABLE.picture(viewpoint(), pinhole()).image, SECOND)
        camera.publish(frame)
        wait_for(lambda: any(one.encounter_id for view in views for one in view.sightings))
    first, *_, last = (view for view in views if view.header == frame.header)
    assert (len(first.sightings), len(last.sightings)) == (0, len(THINGS))


def test_things_taught_by_photo_and_by_track_are_found_at_their_places_after_a_kill(tmp_path):
    by_track, _, by_photo = THINGS  # From two photos, the plain mug would stay a maybe.
    with Graph(tmp_path) as graph, Client(timeout=PATIENCE, context=graph.context) as robot:
        nodes = graph.up(proposals="scene", console=False)
        nodes.wait_for_output("Watching")
        robot.teach(by_photo.name, list(map(jpeg, photos(by_photo, 2, seed=1))))
        graph.spawn("python3", "-c", PLAY_TOUR)
        seen = robot.wait_for(by_photo.name, PATIENCE)
        wait_for(lambda: is_at(robot.wait_for(by_photo.name, PATIENCE).place, by_photo))

        (track,) = wait_for(lambda: [s.track for s in robot.in_view() if is_at(s.place, by_track)])
        robot.teach(by_track.name, track=track, seconds=3)
        other = robot.wait_for(by_track.name, PATIENCE)
        assert box_iou(Box(*astuple(seen.box)), Box(*astuple(other.box))) < 0.2

        checked = robot.verify(by_track.name)
        assert checked.verdict == "yes" and is_at(checked.sighting.place, by_track)
        assert robot.verify(by_track.name, track=seen.track).verdict != "yes"
        rejection = robot.reject(by_photo.name)
        wait_for(lambda: by_photo.name not in [thing.name for thing in robot.in_view()])
        assert robot.verify(by_photo.name, track=seen.track).reason == "an operator has rejected it"
        assert robot.find(by_photo.name).place is None
        robot.undo(rejection.operation_id)
        robot.wait_for(by_photo.name, PATIENCE)
        robot.capture("flush")
        graph.processes[-1].stop()
        nodes.kill()

        graph.start("recognition").wait_for_output("Ready")
        for thing in (by_photo, by_track):
            assert is_at(robot.find(thing.name).place, thing)


def test_objects_3d_has_each_things_name_and_place_in_the_map(tmp_path):
    vision_msgs = pytest.importorskip("vision_msgs.msg", reason="vision_msgs has no wheel")
    bottle = THINGS[2]
    with Graph(tmp_path) as graph, Client(timeout=PATIENCE, context=graph.context) as robot:
        graph.up(proposals="scene", console=False).wait_for_output("Watching")
        taught = robot.teach(bottle.name, list(map(jpeg, photos(bottle, 2, seed=1))))
        heard = graph.listen(vision_msgs.Detection3DArray, "objects_3d")
        graph.spawn("python3", "-c", PLAY_TOUR)
        named = wait_for(
            lambda: [d for m in heard for d in m.detections if d.id == taught.object.id]
        )
    assert (named[0].header.frame_id, named[0].results[0].hypothesis.class_id) == (
        "map",
        bottle.name,
    )
    assert is_at(named[0].bbox.center.position, bottle) and 0.05 < named[0].bbox.size.z < 0.3


def is_at(place, thing):
    return place and math.dist((place.x, place.y, place.z), TABLE.where(thing).centre) < 0.05
