"""The real recognition, operator and restructuring nodes, fed with made-up encounters."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from follower_ros import msg, srv
from follower_ros.classes.head import Head
from follower_ros.core.encounter import CLASS
from follower_ros.nodes.calls import DEEP, LATCHED
from follower_ros.nodes.convert import to_encounter_message
from follower_ros.storage.class_transfer import check_classes
from follower_ros.vision.recipe import SHAPE
from support import kinds, looks
from support.graph import Graph, wait_for

PAPER = Path(__file__).parents[3] / "config" / "paper.yaml"


def encounter(kind, number, **fields):
    made = looks.encounter(f"{kind} {number}", **fields)
    vector = kinds.vector(kind, number)
    blocks = dict.fromkeys((CLASS, SHAPE), (vector / np.linalg.norm(vector)).astype(np.float16))
    return to_encounter_message(replace(made, blocks={**made.blocks, **blocks}))


def show(graph, kind, numbers):
    for number in numbers:
        reply = graph.call(
            srv.CommitEncounter, "commit_encounter", encounter=encounter(kind, number)
        )
        assert not reply.result.code, reply.result.message


def leaves(graph):
    reply = graph.call_until_heard(srv.GetClasses, "get_classes")
    return {one.name: sorted(one.object_ids) for one in reply.classes if one.leaf}


def set_parameter(graph, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return graph.call(SetParameters, "restructuring/set_parameters", parameters=parameters).results[
        0
    ]


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path) as graph:
        graph.start("recognition", asking="never")
        yield graph


def test_a_split_is_proposed_accepted_outlives_a_kill_and_is_undone(graph):
    graph.start("operator", console=False)
    node = graph.start("restructuring")
    events = graph.listen(msg.SplitEvent, "split_events", LATCHED)
    variability = graph.listen(msg.Variability, "variability")
    classified = graph.listen(msg.Classification, "classifications")
    wait_for(lambda: graph.node.count_subscribers("/follower/recognitions"))
    show(graph, "mug", range(4))
    show(graph, "ball", range(3))

    proposed = wait_for(lambda: events)[0]
    assert (proposed.kind, proposed.variability.class_name) == ("proposed", "things")
    assert [len(child.object_ids) for child in proposed.children] == [4, 3]
    assert proposed.variability.score > proposed.variability.threshold
    shown = proposed.pictures[1].encounter_ids[0]
    assert graph.call(srv.GetPicture, "get_picture", encounter_id=shown).picture.data
    assert wait_for(lambda: [v for v in variability if v.objects == 7])[0].eigenvalue_entropy > 0

    # The question outlives a kill too, and is asked again under its id.
    node.kill()
    node = graph.start("restructuring")
    assert len(leaves(graph)["things"]) == 7
    listed = lambda: graph.call(srv.ListQuestions, "list_questions").questions  # noqa: E731
    assert [question.id for question in wait_for(listed)] == [proposed.id]
    answer = msg.Answer(question_id=proposed.id, verdict="accept", names=["mug", "ball"])
    answered = lambda: graph.call(srv.AnswerQuestion, "answer", answer=answer).result  # noqa: E731
    answer.shown = [i for option in listed()[0].options for i in option.encounter_ids]
    show(graph, "ball", [3])
    wait_for(lambda: [len(o.object_ids) for q in listed() for o in q.options] == [4, 4])
    wait_for(lambda: "changed since" in answered().message)
    answer.shown = [i for option in listed()[0].options for i in option.encounter_ids]
    assert not answered().code
    node.kill()

    show(graph, "ball", [4])
    graph.start("restructuring")
    wait_for(lambda: len(leaves(graph)["ball"]) == 5)
    assert leaves(graph)["mug"] == sorted(proposed.children[0].object_ids)
    assert check_classes(graph.store) == []

    numbers = iter(range(10, 1000))

    def new_mug_has_its_class():
        show(graph, "mug", [next(numbers)])
        return [one for one in classified if list(one.path) == ["things", "mug"]]

    assert wait_for(new_mug_has_its_class)[0].object_id

    assert not graph.call(srv.Undo, "undo_class", operation_id=proposed.id).result.code
    assert list(leaves(graph)) == ["things"]
    assert (
        wait_for(lambda: [event for event in events if event.kind == "undone"])[0].id == proposed.id
    )


def test_a_class_that_changed_during_its_pause_is_proposed_when_that_ends(graph):
    graph.start("operator", console=False)
    graph.start("restructuring", split_pause=4.0)
    events = graph.listen(msg.SplitEvent, "split_events", DEEP)
    wait_for(lambda: graph.node.count_publishers("/follower/split_events") and leaves(graph))
    show(graph, "mug", range(4))
    show(graph, "ball", range(3))
    answer = msg.Answer(question_id=wait_for(lambda: events)[0].id, verdict="cant_tell")
    wait_for(lambda: not graph.call(srv.AnswerQuestion, "answer", answer=answer).result.code)
    show(graph, "fork", range(3))
    _, refused, again = wait_for(lambda: events[2:] and events)
    assert (refused.kind, again.kind, len(again.children)) == ("refused", "proposed", 3)
    assert again.stamp.sec - refused.stamp.sec >= 3


def test_the_papers_trigger_reaches_a_split_event(graph):
    graph.start("restructuring", "--params-file", str(PAPER), trigger="paper")
    events = graph.listen(msg.SplitEvent, "split_events", LATCHED)
    show(graph, "mug", range(6))
    show(graph, "ball", range(6))
    proposed = wait_for(lambda: events)[0]
    assert "eigenvalue entropy" in proposed.reason
    assert [len(child.object_ids) for child in proposed.children] == [6, 6]


def test_an_operator_shapes_the_tree_by_its_services(graph, tmp_path):
    (tmp_path / "tree.yaml").write_text("kitchen: [cup, plate]\n")
    graph.start("restructuring", tree=tmp_path / "tree.yaml", splits="never")
    classified = graph.listen(msg.Classification, "classifications")
    show(graph, "mug", range(2))
    show(graph, "ball", range(2))
    wait_for(lambda: len(leaves(graph).get("things", ())) == 4)

    split = graph.call(
        srv.SplitClass, "split_class", class_name="THINGS", apply=True, names=["a", "b"]
    )
    assert [len(child.object_ids) for child in split.children] == [2, 2]
    mug = split.children[0].object_ids[0]
    assert not graph.call(
        srv.AssignClass, "assign_class", object=mug[:8], class_name="cup"
    ).result.code
    assert not graph.call(srv.Rename, "rename_class", target="b", name="мяч").result.code
    assert {name: len(ids) for name, ids in leaves(graph).items()} == {
        "cup": 1,
        "plate": 0,
        "a": 1,
        "мяч": 2,
    }
    refused = graph.call(srv.Rename, "rename_class", target="a", name="Cup").result
    assert refused.code == msg.Result.CONFLICT

    # An encounter that is still open has no object, but it has a class.
    publisher = graph.node.create_publisher(msg.Encounter, "encounters", DEEP)
    stranger = encounter("ball", 9, final=False)

    def heard():
        stranger.revision += 1
        publisher.publish(stranger)
        return [one for one in classified if one.encounter_id == stranger.id]

    assert [(one.object_id, one.class_name) for one in wait_for(heard)[:1]] == [("", "мяч")]

    def spread():
        reply = graph.call(srv.GetClasses, "get_classes")
        return next((one.spread for one in reply.variability if one.class_name == "мяч"), 0)

    before = wait_for(spread)
    for name, fingerprint in (("ours", looks.FINGERPRINT), ("other", "another")):
        Head(2 * np.eye(kinds.WIDTH), fingerprint, 4.0).write(tmp_path / name)
    assert "trained on another" in set_parameter(graph, "head", str(tmp_path / "other")).reason
    assert set_parameter(graph, "head", str(tmp_path / "ours")).successful
    wait_for(lambda: spread() == pytest.approx(4 * before))

    graph.call(srv.Forget, "forget", object=mug, confirm=True)
    wait_for(lambda: not leaves(graph)["cup"])
    deleted = graph.call(srv.DeleteClass, "delete_class", class_name="cup").result
    assert "cup" not in leaves(graph)
    assert graph.call(srv.GetClasses, "get_classes").undo_id == deleted.operation_id

    graph.call(srv.Forget, "forget", all=True, confirm=True)
    assert leaves(graph) == {"cup": [], "plate": []}
    files = graph.store.glob("classes.db*")
    wait_for(lambda files=(*files,): not any(b"things" in file.read_bytes() for file in files))


def test_a_request_at_the_start_waits_until_recognition_has_been_found(tmp_path):
    with Graph(tmp_path) as graph:
        graph.start("restructuring")
        asked = graph.call_async(srv.AssignClass, "assign_class", object="cup", class_name="mugs")
        time.sleep(2)
        empty_log = srv.GetChanges.Response(store_id="store")
        graph.node.create_service(srv.GetChanges, "get_changes", lambda *_: empty_log)
        wait_for(asked.done)
        assert asked.result().result.code == msg.Result.NOT_FOUND


def test_a_waiting_proposal_follows_its_class_in_its_parts_and_their_names(graph):
    def name_by_size(request, response):
        sizes = (len(one.object_ids) for one in request.classes)
        response.names = [{3: "trio", 4: "quartet", 5: "quintet"}.get(n, "") for n in sizes]
        return response

    def offered():
        questions = graph.call(srv.ListQuestions, "list_questions").questions
        return [(one.name, len(one.object_ids)) for q in questions for one in q.options]

    graph.node.create_service(srv.NameClasses, "name_classes", name_by_size)
    graph.start("operator", console=False)
    graph.start("restructuring")
    show(graph, "mug", range(5))
    show(graph, "ball", range(3))
    wait_for(lambda: offered() == [("quintet", 5), ("trio", 3)])
    show(graph, "ball", [3])
    show(graph, "fork", [0])
    wait_for(lambda: offered() == [("quintet", 5), ("quartet", 4), ("other things", 1)])
    show(graph, "fork", [1, 2])
    wait_for(lambda: offered() == [("quintet", 5), ("quartet", 4), ("trio", 3)])
