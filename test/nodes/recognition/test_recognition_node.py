"""The recognition node as a process of its own, fed with encounters over DDS."""

import math
from contextlib import closing
from dataclasses import replace

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import UInt64

from follower_ros import msg, srv
from follower_ros.core.encounter import SECOND
from follower_ros.msg import Result
from follower_ros.nodes.calls import DEEP, LATCHED
from follower_ros.nodes.convert import to_encounter_message, to_sighting_message
from follower_ros.nodes.replies import ObjectInfo, from_message
from follower_ros.recognition.sightings import sighting_of
from follower_ros.storage.outbox import Outbox
from follower_ros.tools.synthetic.footage import Thing, jpeg, view
from support.camera import SMALL_MODEL
from support.graph import Graph, wait_for
from support.points import point

PLANE = {"method": "paper", "paper_prior": 1.0, "max_questions_per_hour": 0}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("recognition")) as graph:
        graph.start("recognition", asking="never", **PLANE)
        yield graph


@pytest.fixture
def graph(running):
    running.call(srv.Forget, "forget", all=True, confirm=True)
    return running


@pytest.fixture
def own_graph(tmp_path):
    with Graph(tmp_path) as graph:
        yield graph


def commit(graph, encounter):
    message = to_encounter_message(encounter)
    return graph.call(srv.CommitEncounter, "commit_encounter", encounter=message)


def named(graph, x, name):
    object_id = commit(graph, point(x)).recognition.object_id
    assert graph.call(srv.Rename, "rename", target=object_id, name=name).result.code == Result.OK
    return object_id


def set_parameter(graph, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return graph.call(SetParameters, "recognition/set_parameters", parameters=parameters).results[0]


def test_a_provisional_encounter_is_published_under_its_objects_name(graph):
    mug = named(graph, 0, "mug")
    heard = graph.listen(msg.Recognition, "recognitions")
    publisher = graph.node.create_publisher(msg.Encounter, "encounters", DEEP)
    message = to_encounter_message(point(0.5, final=False, frame_id="optical"))
    found = wait_for(lambda: publisher.publish(message) or heard)[0]
    assert (found.object_id, found.name, found.status, found.final) == (mug, "mug", "known", False)
    assert (found.header.frame_id, found.box.width, found.distance) == ("optical", 30, 0.5)
    assert graph.call(srv.GetStatus, "get_status").encounters == 1


def test_find_says_when_by_which_camera_and_where(graph):
    named(graph, 0, "mug")
    last = point(0.5, source="/follower/wrist")
    commit(graph, last)
    reply = graph.call(srv.Find, "find", object="Mug")
    assert "through /follower/wrist, at the top left" in reply.result.message
    assert (reply.object.last_seen.id, reply.object.times_seen) == (last.id, 2)
    picture = graph.call(srv.GetPicture, "get_picture", encounter_id=last.id[:8]).picture
    assert bytes(picture.data) == last.views[0].picture


def test_find_follows_what_a_camera_has_in_view(graph):
    mug, seen = named(graph, 0, "mug"), point(0)
    publisher = graph.node.create_publisher(msg.InView, "in_view", DEEP)
    sighting = to_sighting_message(replace(sighting_of(seen, mug), stamp=77 * SECOND))

    def reply_after(*sightings):
        publisher.publish(msg.InView(header=sighting.header, source="camera", sightings=sightings))
        return graph.call(srv.Find, "find", object="mug")

    wait_for(lambda: '"mug" is in view now' in reply_after(sighting).result.message)
    wait_for(lambda: not reply_after().object.in_view)
    found = from_message(ObjectInfo, reply_after().object)
    assert (found.sighting.stamp, found.last_seen.stamp, found.sighting.name) == (77, 77, "mug")
    assert found.seconds_ago > 0


def test_the_status_says_what_undo_would_take_back(graph):
    named(graph, 0, "mug")
    status = graph.call(srv.GetStatus, "get_status")
    assert status.undo_description.endswith('to "mug".')
    graph.call(srv.Undo, "undo", operation_id=status.undo_id)
    status = graph.call(srv.GetStatus, "get_status")
    assert (status.undo_id, status.undo_description) == ("", "There is nothing to undo.")


def test_forgetting_reaches_what_waits_in_an_outbox(graph):
    named(graph, 0, "mug")
    before = graph.call(srv.GetChanges, "get_changes").fresh_start
    mug, other = point(0.25), point(30)
    with closing(Outbox(graph.store, "/stopped", 9)) as stopped:
        for waiting in (mug, other):
            stopped.put(serialize_message(to_encounter_message(waiting)), stopped.playhead)

    def on_disk(encounter):
        return any(encounter.id.encode() in path.read_bytes() for path in graph.store.iterdir())

    graph.call(srv.Forget, "forget", object="mug", confirm=True)
    assert (on_disk(mug), on_disk(other)) == (False, True)
    graph.call(srv.Forget, "forget", all=True, confirm=True)
    assert not on_disk(other)
    late = to_encounter_message(other)
    graph.call(srv.CommitEncounter, "commit_encounter", encounter=late, fresh_start=before)
    assert graph.call(srv.GetStatus, "get_status").fingerprint == ""


def test_a_merge_reaches_the_log_and_is_undone_by_its_id(graph):
    mug, cup = named(graph, 0, "mug"), named(graph, 9, "cup")
    latest = graph.listen(UInt64, "changes", LATCHED)
    place = graph.call(srv.GetChanges, "get_changes").latest
    merged = graph.call(srv.Merge, "merge", object="cup", into="mug")
    log = graph.call(srv.GetChanges, "get_changes", after=place)
    assert {c.object_id: c.merged_into for c in log.changes} == {mug: "", cup: mug}
    wait_for(lambda: latest and latest[-1].data == log.latest)
    assert len(graph.call(srv.GetObject, "get_object", object=cup).encounters) == 2
    graph.call(srv.Undo, "undo", operation_id=merged.result.operation_id)
    page = graph.call(srv.ListObjects, "list_objects", offset=1, limit=1)
    assert ([o.name for o in page.objects], page.total) == (["mug"], 2)


@pytest.mark.parametrize(
    ("kind", "service", "fields", "code", "cause"),
    [
        (srv.Find, "find", {"object": "teapot"}, Result.NOT_FOUND, "teapot"),
        (srv.Rename, "rename", {"target": "mug", "name": "x" * 101}, Result.INVALID_INPUT, "100"),
        (srv.Forget, "forget", {"object": "mug"}, Result.NEEDS_CONFIRMATION, "erase"),
        (srv.Forget, "forget", {"confirm": True}, Result.INVALID_INPUT, "either"),
        (srv.SetEffort, "set_effort", {"effort": math.nan}, Result.INVALID_INPUT, "from 0 to 1"),
        (srv.ListObjects, "list_objects", {"limit": 1001}, Result.INVALID_INPUT, "1000"),
        (srv.Teach, "teach", {"name": " "}, Result.INVALID_INPUT, "empty"),
        (srv.Teach, "teach", {"name": "a", "seconds": 61.0}, Result.INVALID_INPUT, "60"),
        (srv.Teach, "teach", {"name": "a", "camera": "no way"}, Result.INVALID_INPUT, "no way"),
        (srv.Teach, "teach", {"name": "a"}, Result.UNAVAILABLE, "/follower/embedding/capture"),
        (srv.Recognize, "recognize", {"path": "/no/a.jpg"}, Result.INVALID_INPUT, "photo_folders"),
    ],
)
def test_a_refusal_has_a_code_and_names_its_cause(graph, kind, service, fields, code, cause):
    named(graph, 0, "mug")
    result = graph.call(kind, service, **fields).result
    assert result.code == code
    assert cause in result.message
    assert graph.call(srv.Find, "find", object="mug").result.code == Result.OK


def test_bad_encounters_are_refused_and_show_in_the_diagnostics(graph):
    named(graph, 0, "mug")
    assert commit(graph, point(math.nan)).result.code == Result.INVALID_INPUT
    alien = point(0, fingerprint="other", source="/arm/embedding")
    assert commit(graph, alien).result.code == Result.WRONG_EMBEDDER
    heard = graph.listen(DiagnosticArray, "/diagnostics")
    status = wait_for(lambda: heard)[0].status[0]
    assert (status.name, status.level) == ("/follower/recognition", DiagnosticStatus.ERROR)
    assert "/arm/embedding embeds with other" in status.message
    assert {v.key: v.value for v in status.values}["refused_encounters"] == "2"


def test_pausing_stores_nothing_until_it_is_lifted(graph):
    for paused in (True, False):
        graph.call(srv.Pause, "pause", paused=paused)
        assert commit(graph, point(0)).result.code == Result.OK
        assert graph.call(srv.GetStatus, "get_status").encounters == (not paused)


def test_parameters_are_described_validated_and_live_where_that_makes_sense(graph):
    assert set_parameter(graph, "effort", 1).successful
    assert not set_parameter(graph, "effort", 1.5).successful
    assert "one of unsure" in set_parameter(graph, "asking", "sometimes").reason
    assert not set_parameter(graph, "store", "elsewhere").successful
    assert graph.call(srv.GetStatus, "get_status").effort == 1.0
    reply = graph.call(DescribeParameters, "recognition/describe_parameters", names=["effort"])
    assert reply.descriptors[0].floating_point_range[0].to_value == 1.0


def test_a_question_and_a_pause_outlive_a_kill_and_any_dialogue_system_can_answer_it(own_graph):
    graph = own_graph
    node = graph.start("recognition", asking="always", **PLANE)
    mug = named(graph, 0, "mug")
    asking = commit(graph, point(5)).recognition
    assert asking.status == "asking"
    graph.call(srv.Pause, "pause", paused=True)
    graph.call(srv.SetEffort, "set_effort", effort=0.05)
    node.kill()
    node = graph.start("recognition", asking="always", **PLANE)
    asked = []

    def dialogue(request, response):
        asked.append(request.question)
        response.answer.verdict = msg.Answer.SAME
        return response

    graph.node.create_service(srv.AskOperator, "ask_operator", dialogue, qos_profile=DEEP)
    wait_for(lambda: graph.call_until_heard(srv.GetStatus, "get_status").answers)
    assert (asked[0].id, asked[0].text) == (asking.question_id, 'Is this "mug"?')
    assert graph.call(srv.Find, "find", object=asking.object_id).object.id == mug
    assert set_parameter(graph, "teach_seconds", 2.0).successful
    status = graph.call(srv.GetStatus, "get_status")
    assert (status.paused, status.effort) == (True, 0.05)
    assert node.stop() == 0
    assert "Traceback" not in node.output


def test_photos_need_no_camera_named_but_watching_with_one_of_several_does(own_graph, tmp_path):
    graph, photos = own_graph, tmp_path / "photos"
    graph.start("recognition", photo_folders=f"/nowhere, {photos}")
    for camera in ("hand", "head"):
        graph.start("embedding", "-r", f"__node:={camera}", **SMALL_MODEL)
    images = [CompressedImage(format="jpeg", data=jpeg(view(Thing("mug", 0))))]
    wait_for(lambda: "hand, head" in graph.call(srv.Teach, "teach", name="mug").result.message)
    assert graph.call(srv.Teach, "teach", name="mug", images=images).result.code == Result.OK
    assert graph.call(srv.Recognize, "recognize", images=images).recognition.name == "mug"
    photos.mkdir()
    for folder in (photos, tmp_path):
        (folder / "a.jpg").write_bytes(images[0].data)
    (photos / "link.jpg").symlink_to(tmp_path / "a.jpg")
    paths = (f"{photos}/{name}" for name in ("a.jpg", "../a.jpg", "link.jpg"))
    codes = [graph.call(srv.Recognize, "recognize", path=path).result.code for path in paths]
    assert codes == [Result.OK, Result.INVALID_INPUT, Result.INVALID_INPUT]


def test_at_the_disk_limit_unnamed_objects_go_and_named_ones_stay(own_graph):
    graph = own_graph
    graph.start("recognition", asking="never", max_store_mb=1, **PLANE)
    named(graph, 0, "mug")
    for x in range(1, 9):
        message = to_encounter_message(point(5 * x))
        message.views[0].picture.frombytes(bytes(300_000))
        graph.call(srv.CommitEncounter, "commit_encounter", encounter=message)
    wait_for(lambda: graph.call(srv.GetStatus, "get_status").store_bytes <= 1 << 20)
    names = [o.name for o in graph.call(srv.ListObjects, "list_objects").objects]
    assert names == ["", "", "", "mug"]


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"effort": 2}, "effort must be from 0 to 1"),
        ({"efort": 0.1}, "Did you mean effort?"),
        ({"store": "/proc/follower"}, "/proc/follower"),
        ({}, "Another process is using"),
    ],
)
def test_a_bad_start_gives_one_line_and_status_2(graph, parameters, cause):
    node = graph.start("recognition", "-r", "__node:=second", **parameters)
    assert node.wait() == 2
    [line] = node.output.splitlines()
    assert cause in line
