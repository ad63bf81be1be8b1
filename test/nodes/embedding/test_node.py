"""One embedding node as a process of its own, with no recognition to deliver to."""

import itertools
import math

import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from follower_ros import msg, srv
from follower_ros.core.encounter import SECOND, WHOLE
from follower_ros.core.observation import Observation
from follower_ros.nodes.convert import from_encounter_message
from follower_ros.sources.photos import decode_photo
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.proposals import CentreProposer
from follower_ros.vision.stream import Stream
from support.camera import BEST_EFFORT, PERIOD, SMALL_MODEL, Camera, Health, beside, jpeg, raw
from support.graph import Graph, wait_for
from support.scenes import HEIGHT, MIDDLE, WIDTH, moving, scene

_STARTS = itertools.count(1000 * SECOND, 1000 * SECOND)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("embedding")) as graph:
        graph.start("embedding", **SMALL_MODEL).wait_for_output("Watching")
        yield graph


@pytest.fixture(scope="module")
def health(graph):
    return Health(graph)


@pytest.fixture
def heard(graph):
    graph.call(srv.Capture, "capture", action="flush")
    return graph.listen(msg.Encounter, "encounters")


@pytest.fixture
def camera(graph):
    with Camera(graph) as camera:
        camera.stamp = next(_STARTS)
        yield camera


def finals(heard, count):
    wait_for(lambda: sum(encounter.final for encounter in heard) >= count)
    return [encounter for encounter in heard if encounter.final]


def capture(graph, action, seconds=0.0):
    return graph.call(srv.Capture, "capture", action=action, seconds=seconds)


def test_live_encounters_are_those_of_the_offline_stream_and_a_replay_is_new(camera, heard):
    start, images = camera.stamp, moving("ball") + moving("board")
    settings = EmbeddingSettings(**SMALL_MODEL)
    stream = Stream(Embedder(settings), CentreProposer(), settings, "offline")
    offline = []
    for _ in range(2):
        camera.stamp = start
        for number, image in enumerate(images, 1):
            offline += stream.push(Observation.of(start + number * PERIOD, image)).encounters
        offline += stream.close()
        camera.show(*images)
        camera.flush()
    assert len({encounter.id for encounter in finals(heard, 4)}) == 4
    live = [from_encounter_message(message) for message in heard]
    for ours, theirs in zip(live, offline, strict=True):
        assert (ours.revision, ours.end) == (theirs.revision, theirs.end)
        assert np.array_equal(ours.blocks[WHOLE], theirs.blocks[WHOLE])
    assert (live[0].source, live[0].frame_id, live[0].final) == ("/follower/embedding", "lens", 0)


@pytest.mark.parametrize(
    ("topic", "make", "qos"),
    [("image", raw, BEST_EFFORT), ("image", jpeg, 10), ("image/compressed", jpeg, BEST_EFFORT)],
)
def test_it_follows_a_camera_that_restarts_with_another_type_or_reliability(
    graph, heard, health, topic, make, qos
):
    with beside(graph) as other, Camera(graph, topic, make, qos, other) as camera:
        wait_for(lambda: camera.publisher.publish(camera.next(moving("ball")[0])) or heard)
        assert (heard[0].frame_width, heard[0].frame_height) == (WIDTH, HEIGHT)
        expected = (f"/follower/{topic}", "reliable" if qos == 10 else "best_effort")
        wait_for(lambda: (health["topic"], health["reliability"]) == expected)
    wait_for(lambda: (health["topic"], health["reliability"]) == ("/follower/image", "reliable"))


def test_corrupt_and_oversized_frames_are_counted_and_skipped(graph, camera, heard, health):
    before = int(health["frames_corrupt"])
    camera.show(*moving("ball", 2))
    short, huge = camera.next(scene()), camera.next(scene())
    short.data, huge.width, huge.height = short.data[:100], 50_000, 50_000
    camera.send(short)
    camera.send(huge)
    camera.show(*moving("ball")[2:])
    camera.flush()
    assert [encounter.frames > 2 for encounter in finals(heard, 1)] == [True]
    wait_for(lambda: int(health["frames_corrupt"]) == before + 2)
    graph.processes[0].wait_for_output("Skipped a frame of /follower/image")


def test_a_burst_is_dropped_from_rather_than_queued(camera, health):
    frames = [camera.next(image) for image in moving("ball", 10)]
    for frame in frames:
        camera.publisher.publish(frame)
    wait_for(lambda: len(camera.handled) == len(frames))
    assert camera.handled[-1] == frames[-1].header
    wait_for(lambda: int(health["frames_dropped"]) > 0)


def test_two_cameras_on_one_topic_are_pointed_out(camera, health):
    def interleave():
        camera.show(scene(ball=MIDDLE))
        other = raw(scene(), camera.stamp - 500 * SECOND)
        other.header.frame_id = "other_lens"
        camera.send(other)
        return "Two cameras share the topic" in health.message

    wait_for(interleave)
    wait_for(lambda: camera.show(scene(ball=MIDDLE)) or "Two cameras" not in health.message)


def test_start_and_stop_make_one_encounter_of_whatever_is_shown(graph, camera, heard):
    started = capture(graph, "start")
    assert capture(graph, " Start").encounter_id == started.encounter_id
    assert capture(graph, "watch", 1.0).result.code == msg.Result.CONFLICT
    camera.show(*moving("ball"), *moving("board"))
    assert capture(graph, "stop").encounter_id == started.encounter_id
    assert [encounter.id for encounter in finals(heard, 1)] == [started.encounter_id]
    assert capture(graph, "stop").result.code == msg.Result.CONFLICT


def test_watching_a_still_object_returns_it_and_stores_nothing(graph, camera, heard):
    still = scene(plant=MIDDLE)
    camera.show(*[still] * 20)
    finals(heard, 1)
    reply = graph.call_async(srv.Capture, "capture", action="watch", seconds=0.5)
    wait_for(lambda: camera.show(still) or reply.done())
    (watched,) = reply.result().encounter
    assert watched.final and watched.views[0].picture
    assert not any(encounter.final for encounter in heard if encounter.id == watched.id)


def test_watching_without_frames_names_the_topic_and_the_cause(graph):
    elsewhere = graph.node.create_publisher(Image, "/head/image_raw", 1)
    hint = "/follower/image has 0 publishers: others publish /head/image_raw, so try"
    wait_for(lambda: hint in capture(graph, "watch", 0.3).result.message)
    result = capture(graph, "watch", 0.1).result
    assert result.code == msg.Result.UNAVAILABLE and result.message.startswith("No fresh frames")
    graph.node.destroy_publisher(elsewhere)
    with beside(graph) as other:
        other.create_publisher(String, "image", 1)
        wrong = "has 1 publisher: it carries std_msgs/msg/String"
        wait_for(lambda: wrong in capture(graph, "watch", 0.3).result.message)


def test_silence_closes_the_open_encounter_and_is_reported(graph, camera, heard, health):
    camera.show(*moving("ball"))
    wait_for(lambda: "/follower/image has 1 publisher: it is paused" in health.message)
    assert not any(encounter.final for encounter in heard), "a player in lock step may stall"
    camera.node.destroy_publisher(camera.publisher)
    graph.processes[0].wait_for_output("No frames for")
    assert len(finals(heard, 1)) == 1


@pytest.mark.parametrize(
    ("action", "seconds"), [("", 0.0), ("watch", 0.0), ("watch", 61.0), ("watch", math.nan)]
)
def test_a_senseless_capture_is_refused(graph, action, seconds):
    assert capture(graph, action, seconds).result.code == msg.Result.INVALID_INPUT


def test_pictures_are_embedded_as_one_encounter(graph):
    pictures = [jpeg(image) for image in moving("ball", 3)]
    reply = graph.call(srv.EmbedImages, "embedding/embed_images", images=pictures)
    assert (reply.encounter.frames, reply.encounter.final) == (3, True)
    for images, cause in [
        ([], "1 to 64"),
        ([pictures[0]] * 65, "1 to 64"),
        ([pictures[0], CompressedImage(data=b"text")], "Picture 2 of 2"),
    ]:
        result = graph.call(srv.EmbedImages, "embed_images", images=images).result
        assert result.code == msg.Result.INVALID_INPUT and cause in result.message


def test_the_annotated_image_boxes_the_object_in_its_recognitions_colour(graph, camera, heard):
    said = graph.node.create_publisher(msg.Recognition, "recognitions", 10)
    pictures = graph.listen(CompressedImage, "annotated/compressed", BEST_EFFORT)
    plain = graph.listen(Image, "annotated")
    still = scene(ball=MIDDLE)
    camera.show(still)
    first = wait_for(lambda: heard)[0]
    known = msg.Recognition(encounter_id=first.id, source=first.source, status="known", name="ball")

    def green_pixels():
        said.publish(known)
        camera.show(still)
        image = decode_photo(bytes(pictures[-1].data)) if pictures else still
        return (image[..., 1].astype(int) - image[..., 0] > 80).sum()

    wait_for(lambda: green_pixels() > 500 and plain)
    assert (plain[-1].width, plain[-1].header.frame_id) == (WIDTH, "lens")


def test_the_region_can_be_changed_while_it_runs(graph, camera, heard):
    def set_left_edge(pixels):
        parameters = [Parameter("region_x", value=pixels).to_parameter_msg()]
        reply = graph.call(SetParameters, "embedding/set_parameters", parameters=parameters)
        return reply.results[0].successful

    assert not set_left_edge(-1)
    assert set_left_edge(200)
    camera.show(scene(ball=MIDDLE))
    assert set_left_edge(0)
    assert wait_for(lambda: heard)[0].views[0].box.x_offset >= 200
