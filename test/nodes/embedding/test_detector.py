"""Boxes in and names out, through upstream's message_filters and vision_msgs."""

import math

import numpy as np
import pytest

from follower_ros import msg, srv
from follower_ros.core.encounter import SECOND, Box
from follower_ros.nodes.calls import LATCHED
from follower_ros.tools.synthetic.footage import cast, view
from support.camera import BEST_EFFORT, PERIOD, SMALL_MODEL, Camera, beside
from support.graph import Graph, wait_for
from support.scenes import scene

pytest.importorskip("message_filters", reason="needs ROS's message_filters")
vision = pytest.importorskip("vision_msgs.msg", reason="needs ROS's vision_msgs")

LEFT, RIGHT = Box(20, 60, 100, 100), Box(190, 70, 100, 100)
QUEUE = 12


def detection(box, id="", label="toy"):
    found = vision.Detection2D(id=id, results=[vision.ObjectHypothesisWithPose()])
    found.bbox.center.position.x = box.x + box.width / 2
    found.bbox.center.position.y = box.y + box.height / 2
    found.bbox.size_x, found.bbox.size_y = float(box.width), float(box.height)
    found.results[0].hypothesis.class_id = label
    found.results[0].pose.pose.position.z = float(box.x)
    return found


class DetectedCamera(Camera):
    def __init__(self, graph):
        super().__init__(graph)
        kind = vision.Detection2DArray
        self.boxes = graph.node.create_publisher(kind, "detections", BEST_EFFORT)
        self.named = graph.listen(kind, "objects")
        wait_for(self.boxes.get_subscription_count)

    def report(self, frame, detections):
        self.boxes.publish(vision.Detection2DArray(header=frame.header, detections=detections))
        return wait_for(lambda: [m for m in self.named if m.header == frame.header])[0].detections

    def detect(self, image, *detections):
        frame = self.next(image)
        self.publisher.publish(frame)
        return self.report(frame, list(detections))


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("detector")) as graph:
        graph.start("recognition", asking="never")
        graph.start("embedding", detector=True, detector_queue=QUEUE, max_rate=10.0, **SMALL_MODEL)
        yield graph


@pytest.fixture(scope="module")
def camera(graph):
    return DetectedCamera(graph)


@pytest.fixture
def heard(graph, camera):
    assert camera.flush(60.0).code == msg.Result.OK
    return graph.listen(msg.Encounter, "encounters")


def test_a_taught_box_comes_out_with_its_name_and_the_detectors_pose(graph, camera, heard):
    reply = graph.call_async(srv.Teach, "teach", name="ball", seconds=0.5)
    wait_for(lambda: camera.detect(scene(ball=LEFT), detection(LEFT)) and reply.done())
    ball = reply.result().object.id
    both = scene(board=LEFT, ball=RIGHT)

    def named():
        boxes = camera.detect(both, detection(LEFT, "7"), detection(RIGHT, "8"))
        return boxes if boxes[1].id else None

    board, found = wait_for(named)
    assert found.id == ball != board.id
    assert [result.hypothesis.class_id for result in found.results] == ["ball", "toy"]
    assert (found.results[0].pose.pose.position.z, found.bbox) == (RIGHT.x, detection(RIGHT).bbox)


def test_a_detector_that_calls_its_one_class_0_is_followed(camera, heard):
    image = view(cast(1)[0], 0, scene().shape[1::-1])
    whole = detection(Box(0, 0, *image.shape[1::-1]), label="0")
    wait_for(lambda: camera.detect(image, whole) and heard)
    assert len({encounter.id for encounter in heard}) == 1


def test_twins_in_one_frame_become_two_objects_though_the_detector_lags(graph, camera, heard):
    said = graph.listen(msg.Recognition, "recognitions")
    places = [(LEFT._replace(x=20 + 5 * n), RIGHT._replace(y=70 + 5 * n)) for n in range(8)]
    frames = [
        camera.next(np.hstack([scene(plant=a)[:, :170], scene(plant=b)[:, 170:]]))
        for a, b in places
    ]
    for frame in frames:
        camera.publisher.publish(frame)
    for number, (frame, boxes) in enumerate(zip(frames, places, strict=True)):
        camera.report(frame, [detection(box) for box in boxes[:: (-1) ** number]])
    camera.flush(60.0)
    one, other = wait_for(lambda: (f := [e for e in heard if e.final])[1:] and f)
    assert (one.visible_with, other.visible_with) == ([other.id], [one.id])
    assert {view.box.y_offset for view in one.views} == {LEFT.y}
    wait_for(lambda: len({r.object_id for r in said if r.final}) == 2)


def test_pairing_goes_on_after_a_bag_loops_with_the_queue_full(camera, heard):
    for _ in range(QUEUE):
        camera.publisher.publish(camera.next(scene()))
        camera.detect(scene())
    camera.stamp = SECOND
    frame = camera.next(scene(ball=LEFT))
    camera.publisher.publish(frame)
    assert len(camera.report(frame, [detection(LEFT)])) == 1
    assert wait_for(lambda: heard)[0].start.nanosec == PERIOD


def test_senseless_boxes_come_out_unnamed_and_harm_nothing(camera, heard):
    undefined, outside = detection(LEFT), detection(Box(900, 900, 50, 50))
    undefined.bbox.size_x = math.nan
    boxes = [undefined, outside, detection(Box(5, 5, -40, 0)), detection(RIGHT)]
    assert [box.id for box in camera.detect(scene(ball=RIGHT), *boxes)[:3]] == [""] * 3
    assert wait_for(lambda: heard)[0].views[0].box.x_offset == RIGHT.x


def test_vision_info_names_the_embedder_to_a_late_subscriber(graph):
    heard = graph.listen(vision.VisionInfo, "vision_info", LATCHED)
    (info,) = wait_for(lambda: heard)
    assert "dinov2-small" in info.method and info.database_location == "/follower/list_objects"


def test_a_person_comes_out_again_but_is_never_embedded(camera, heard):
    person = detection(LEFT)
    person.results[0].hypothesis.class_id = "person"
    boxes = camera.detect(scene(plant=LEFT, ball=RIGHT), person, detection(RIGHT))
    assert boxes[0] == person
    camera.flush(60.0)
    assert {view.box.x_offset for e in wait_for(lambda: heard) for view in e.views} == {RIGHT.x}


def test_boxes_given_as_shares_come_out_in_pixels(camera, heard):
    picture, shares = scene(ball=RIGHT), detection(RIGHT)
    box, (height, width) = shares.bbox, picture.shape[:2]
    box.size_x, box.center.position.x = box.size_x / width, box.center.position.x / width
    box.size_y, box.center.position.y = box.size_y / height, box.center.position.y / height
    assert camera.detect(picture, shares)[0].bbox == detection(RIGHT).bbox
    assert wait_for(lambda: heard)[0].views[0].box.x_offset == RIGHT.x


def test_yolo_ros_needs_no_setting(graph, camera, heard):
    yolo = pytest.importorskip("yolo_msgs.msg", reason="needs yolo_ros's messages")
    cup = yolo.Detection(class_name="cup", score=0.6)
    cup.bbox.center.position.x, cup.bbox.center.position.y = RIGHT.x + 50.0, RIGHT.y + 50.0
    cup.bbox.size.x = cup.bbox.size.y = 100.0
    graph.node.destroy_publisher(camera.boxes)
    with beside(graph) as node:
        boxes = node.create_publisher(yolo.DetectionArray, "detections", 10)
        wait_for(boxes.get_subscription_count)
        camera.named.clear()
        frame = camera.next(scene(ball=RIGHT))
        camera.publisher.publish(frame)
        message = yolo.DetectionArray(header=frame.header, detections=[cup])
        (found,) = wait_for(lambda: boxes.publish(message) or camera.named)[0].detections
    assert (found.bbox, found.results[-1].hypothesis.class_id) == (detection(RIGHT).bbox, "cup")
    assert wait_for(lambda: heard)[0].views[0].box.x_offset == RIGHT.x
