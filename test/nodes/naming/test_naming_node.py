"""The naming node with the real SigLIP, beside the other nodes."""

import json
import sqlite3
from contextlib import closing

import pytest

from follower_ros import msg
from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.nodes.calls import LATCHED
from follower_ros.nodes.client import Client
from follower_ros.storage.word_store import FILE_NAME
from follower_ros.tools.synthetic.footage import Thing, cast
from support.camera import SMALL_MODEL
from support.graph import PATIENCE, Graph, wait_for
from support.stage import QUIET, Stage

RED_MUG, BLUE_MUG, BALL = Thing("mug", 0), Thing("mug", 1), Thing("ball", 0)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("naming")) as graph:
        graph.start("embedding", **SMALL_MODEL)
        graph.start("recognition", **QUIET)
        graph.start("restructuring", splits="never")
        graph.start("operator", console=False)
        with Stage(graph) as stage:
            stage.naming = graph.start("naming")
            yield stage


@pytest.fixture
def stage(nodes):
    nodes.clear()
    return nodes


def found(stage, query):
    return [match.id for match in stage.robot.search(query).objects]


def words_file(stage):
    return b"".join(path.read_bytes() for path in stage.graph.store.glob(f"{FILE_NAME}*"))


def test_search_follows_lessons_merges_undo_and_forgetting(stage):
    red, blue = stage.teach(RED_MUG, "first"), stage.teach(BLUE_MUG, "second")
    ball = stage.teach(BALL, "third")
    # It comes before the pictures are read, and waits for them.
    reply = json.loads(
        stage.graph.follower("search", "red", "mug", "--json", "--timeout", 100).stdout
    )
    assert (reply["objects"][0]["id"], reply["objects"][0]["name"]) == (red.id, "first")
    assert 0 < reply["objects"][0]["score"] <= 1
    assert found(stage, "a blue mug")[0] == blue.id
    nothing = stage.robot.search("a hammer")
    assert (nothing.objects, nothing.message) == ([], 'Nothing fits "a hammer".')

    stage.robot.merge("third", "first")
    assert ball.id not in found(stage, "ball")
    stage.robot.undo()
    assert found(stage, "ball")[0] == ball.id

    assert ball.shown_encounter_id.encode() in words_file(stage)
    stage.robot.forget("third", confirm=True)
    assert ball.id not in found(stage, "ball")
    wait_for(lambda: ball.shown_encounter_id.encode() not in words_file(stage))
    with pytest.raises(InvalidInput, match="200 characters"):
        stage.robot.search("red mug " * 26)


def test_an_unnamed_object_gets_a_suggestion_which_is_never_its_name(stage):
    heard = stage.graph.listen(msg.Suggestions, "suggestions", LATCHED)
    object_id = stage.encounter(RED_MUG).object_id
    word = wait_for(lambda: stage.robot.find(object_id).suggestion)
    assert word in ("mug", "cup")
    assert stage.robot.find(object_id).name == stage.encounter(RED_MUG).name == ""
    assert f"a {word}?" in stage.graph.follower("objects").stdout
    assert stage.question(RED_MUG).options[0].suggestion == word
    stage.robot.rename(object_id, "mine")
    assert stage.robot.find("mine").suggestion == ""
    wait_for(lambda: object_id not in heard[-1].object_ids)


def test_a_split_comes_with_names_and_a_deleted_file_is_made_again(stage):
    for thing in cast(12, ("mug", "bottle")):  # Half the drawn balls pass for eggs.
        stage.teach(thing, class_name="clutter")
    assert found(stage, "mug")  # so that every picture is read
    proposal = stage.robot.split_class("clutter")
    (question,) = wait_for(stage.robot.list_questions)
    names = sorted(option.name for option in question.options)
    assert names == sorted(child.name for child in proposal.children)
    assert [len(child.object_ids) for child in proposal.children] == [6, 6]
    assert any("bottle" in name for name in names) and {"mug", "cup"} & set(names)
    stage.robot.answer(question.id, "accept")
    assert set(names) < {entry.name for entry in stage.robot.get_classes().classes}

    for entry in stage.robot.list_objects().objects[1:]:
        stage.robot.forget(entry.id, confirm=True)
    (last,) = stage.robot.list_objects().objects
    assert stage.naming.stop() == 0
    assert "Traceback" not in stage.naming.output
    (stage.graph.store / FILE_NAME).unlink()
    stage.naming = stage.graph.start("naming")
    assert found(stage, last.name) == [last.id]


def test_a_damaged_picture_holds_up_no_other(stage):
    assert stage.naming.stop() == 0
    mug, ball = stage.teach(RED_MUG, "first"), stage.teach(BALL, "second")
    with closing(sqlite3.connect(stage.graph.store / "recognition.db")) as database, database:
        damage = "UPDATE pictures SET jpeg = x'00' WHERE encounter_id = ?"
        assert database.execute(damage, [ball.shown_encounter_id]).rowcount
    stage.naming = stage.graph.start("naming")
    assert found(stage, "red mug") == [mug.id]
    assert ball.id not in found(stage, "ball")


def test_without_weights_it_says_so_once_and_off_it_keeps_no_file(tmp_path):
    with Graph(tmp_path) as graph, Client(timeout=PATIENCE, context=graph.context) as robot:
        graph.environment |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
        graph.environment.pop("FOLLOWER_MODELS", None)
        graph.start("recognition")
        naming = graph.start("naming")
        naming.wait_for_output("There is no search")
        for _ in range(2):  # Each has it try again.
            with pytest.raises(Unavailable, match=r"siglip.* is not on this machine"):
                robot.search("mug")
        assert robot.status().objects == 0
        assert naming.stop() == 0
        assert naming.output.count("There is no search") == 1

        assert (graph.store / FILE_NAME).exists()
        graph.start("naming", naming=False)
        with pytest.raises(Unavailable, match="switched off"):
            robot.search("mug")
        assert not (graph.store / FILE_NAME).exists()
