"""The operator's commands, against `follower up` in a namespace of its own."""

import io
import json
import os
import pty
import select
import subprocess
import sys
import termios
from contextlib import contextmanager
from functools import partial

import PIL.Image
import pytest

from follower_ros import msg
from follower_ros.cli.main import main
from follower_ros.core.identity import short
from follower_ros.nodes import client
from follower_ros.tools.synthetic.footage import Thing, view
from support.camera import SMALL_MODEL
from support.graph import PATIENCE, Graph, executable, wait_for
from support.stage import QUIET, Stage

MUG, BALL, BOTTLE = Thing("mug", 0), Thing("ball", 0), Thing("bottle", 0)
OPTIONS = ["--namespace", "/lab/one", "--timeout", str(PATIENCE)]


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp("commands"), "/lab/one") as graph:
        graph.up(console=False, splits="never", **SMALL_MODEL, **QUIET)
        with Stage(graph) as stage:
            yield stage


@pytest.fixture
def stage(nodes):
    nodes.clear()
    return nodes


@pytest.fixture
def follower(stage, monkeypatch, capsys):
    """Runs a command in this process, which spares each an interpreter's start and discovery."""
    monkeypatch.setattr(client, "Client", partial(client.Client, context=stage.graph.context))
    monkeypatch.setattr(sys, "stdin", io.StringIO())

    def follower(*arguments, status=0, options=OPTIONS):
        monkeypatch.setattr(sys, "argv", ["follower", *map(str, arguments), *options])
        assert main() == status, capsys.readouterr()
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in arguments else out

    return follower


class Terminal:
    def __init__(self, screen):
        self._screen = screen
        self._bytes = b""

    def read_to(self, text):
        """What was printed up to the text, since the last call."""

        def printed():
            while select.select([self._screen], [], [], 0)[0]:
                self._bytes += os.read(self._screen, 1 << 16)
            return text.encode() in self._bytes

        wait_for(printed, what=text)
        before, _, self._bytes = self._bytes.partition(text.encode())
        return before.decode()

    def press(self, key):
        wait_for(lambda: not termios.tcgetattr(self._screen)[3] & termios.ICANON, what="a key")
        self.type(key)

    def type(self, text):
        os.write(self._screen, text.encode())


@contextmanager
def in_terminal(stage, *arguments, status=0):
    screen, device = pty.openpty()
    environment = {**stage.graph.environment, "TERM": "xterm-256color", "NO_COLOR": ""}
    command = [executable("follower"), *arguments, *OPTIONS]
    process = subprocess.Popen(command, env=environment, stdin=device, stdout=device, stderr=device)
    try:
        yield Terminal(screen)
        assert process.wait(PATIENCE) == status
    finally:
        process.kill()
        os.close(screen)
        os.close(device)


def test_a_folder_of_photos_teaches_a_name_that_another_photo_is_given(follower, tmp_path):
    folder = tmp_path / "my mug"
    folder.mkdir()
    for seed, name in enumerate(["IMG_1.JPG", "IMG_2.webp", "../other.png"]):
        PIL.Image.fromarray(view(MUG, 3 * seed)).save(folder / name)
    assert "Learnt" in follower("teach", "Čaša", folder, "--class", "crockery")
    assert 'It is "Čaša"' in follower("recognize", tmp_path / "other.png")
    assert follower("status", "--json")["encounters"] == 1
    assert "crockery" in follower("classes")
    assert follower("find", "Čaša", "--json")["last_seen"]["source"] == "photos"
    assert follower("recognize", tmp_path / "other.png", "--json")["class_names"] == ["crockery"]


def test_find_takes_a_class_with_its_parts_and_forget_does_not(stage, follower):
    stage.mugs_and_balls("pile")
    follower("classes", "split", "pile", "left", "right", "--apply")
    assert len(follower("find", "Pile").splitlines()) == 6
    found = follower("find", "left", "--json")
    assert (len(found["members"]), found["members"][0]["id"]) == (3, found["id"])
    assert "no object" in follower("forget", "left", "--yes", status=2)


def test_the_camera_teaches_and_find_says_where_it_saw_the_object(stage, follower):
    with stage.showing(BALL):
        taught = follower("teach", "ball", "--seconds", 1, "--json")
        started = follower("capture", "start", "--json")["encounter_id"]
        provisional = stage.graph.listen(msg.Encounter, "encounters")
        wait_for(lambda: started in [encounter.id for encounter in provisional[:]])
        captured = follower("capture", "stop", "--camera", "embedding", "--json")["encounter_id"]
    assert stage.robot.get_picture(captured)
    assert follower("find", "BALL", "--json")["id"] == taught["object"]["id"]
    assert "of 320x240" in follower("find", "ball")


def test_corrections_do_what_they_say_and_the_printed_command_undoes_one(stage, follower):
    robot = stage.robot
    mug, ball = stage.teach(MUG, "mug"), stage.teach(BALL, "ball")
    undo = follower("merge", "ball", short(mug.id)).split("follower ")[-1].split()
    assert short(ball.shown_encounter_id) in follower("show", "mug")
    follower(*undo, options=OPTIONS[2:])
    follower("ignore", "ball")
    assert "ball (ignored)" in follower("objects", "bal")
    follower("reassign", short(ball.shown_encounter_id), "mug")
    assert robot.find("mug").encounters == 2
    assert "no object" in follower("rename", "cup", "mug", status=2)


def test_a_long_list_is_read_page_by_page(stage, follower, monkeypatch):
    monkeypatch.setattr("follower_ros.cli.operator.objects._PAGE", 2)
    for thing in (MUG, BALL, BOTTLE):
        stage.teach(thing, thing.kind)
    listed = follower("objects", "--json")["objects"]
    assert [found["name"] for found in listed] == ["bottle", "ball", "mug"]
    assert follower("objects", "--limit", 1).endswith("1 of 3 objects\n")


def test_names_are_printed_as_they_are_and_never_as_markup(stage, follower):
    name = "[/b] [red]:smile:[/red] \\[x] كوب"
    stage.teach(MUG, "mug", class_name=name)
    assert name in follower("rename", "mug", name)
    for command in (["objects"], ["show", name], ["classes", "tree"]):
        assert name in follower(*command)
    assert "control characters" in follower("rename", name, "\x1b[2J", status=2)


def test_forgetting_needs_a_yes(stage, follower):
    stage.teach(MUG, "mug")
    stage.teach(BALL, "ball")
    assert "--yes" in follower("forget", "--all", status=2)
    assert "either" in follower("forget", "mug", "--all", "--yes", status=2)
    for reply, status, left in (("", 2, 2), ("y", 0, 1)):
        with in_terminal(stage, "forget", "mug", status=status) as terminal:
            assert 'erase "mug"' in terminal.read_to("[y/N]")
            terminal.type(f"{reply}\n")
        assert stage.robot.status().objects == left
    follower("forget", "--all", "--yes")
    assert stage.robot.status().objects == 0


def test_learning_is_paused_resumed_and_given_an_effort(stage, follower):
    follower("pause")
    follower("effort", 0.4)
    assert {"learning paused", "effort 0.4"} < {
        " ".join(line.split()) for line in follower("status").splitlines()
    }
    follower("resume")
    assert not stage.robot.status().paused


def test_a_script_lists_a_question_and_only_its_first_answer_counts(stage, follower):
    stage.teach(MUG, "mug")
    question = short(stage.question(MUG).id)
    assert question in follower("questions")
    follower("answer", question, "Same", "mug")
    assert "already" in follower("answer", question, "can't tell", status=2)
    assert (stage.robot.find("mug").encounters, stage.robot.status().answers) == (2, 1)


def test_questions_are_drawn_in_a_terminal_and_answered_by_keys(stage):
    stage.mugs_and_balls()
    taken, asked = stage.question(BOTTLE), stage.question(MUG)
    stage.robot.split_class("clutter", parts=2)
    wait_for(lambda: len(stage.robot.list_questions()) == 3)
    with in_terminal(stage, "questions") as terminal:
        drawn = terminal.read_to("[q] quit")
        assert taken.text in drawn and drawn.count("\x1b[38;") > 200
        stage.robot.answer(taken.id, "cant_tell")
        terminal.press("n")
        assert "already" in terminal.read_to("[q] quit")
        terminal.press("1")
        assert "be split" in terminal.read_to("[q] quit")
        terminal.press("y")
        for name in ("these", "those"):
            terminal.read_to("Enter keeps it")
            terminal.type(f"{name}\n")
        terminal.read_to("No open questions.")
    encounters = stage.robot.get_object(asked.options[0].id).encounters
    assert asked.encounter_id in [encounter.id for encounter in encounters]
    assert {"these", "those"} < {info.name for info in stage.robot.get_classes().classes}


def test_choosing_two_options_in_a_terminal_merges_them(stage):
    stage.teach(MUG, "mug")
    stage.teach(MUG, "cup")
    stage.question(MUG)
    with in_terminal(stage, "questions") as terminal:
        for numbers, reply in (("7", "Type numbers"), ("1, 2", "No open questions.")):
            terminal.read_to("[q] quit")
            terminal.press("m")
            terminal.read_to("Their numbers")
            terminal.type(f"{numbers}\n")
            terminal.read_to(reply)
    assert stage.robot.status().objects == 1


def test_classes_are_assigned_renamed_split_and_put_back(stage, follower):
    def sizes():
        return {info.name: len(info.object_ids) for info in stage.robot.get_classes().classes}

    stage.mugs_and_balls("pile")
    follower("classes", "rename", "pile", "heap")
    follower("classes", "split", "heap", "left", "right", "--apply")
    assert sizes().items() > {"heap": 0, "left": 3, "right": 3}.items()
    follower("classes", *OPTIONS, "undo", options=[])
    follower("classes", "assign", MUG.name, "favourites")
    assert sizes().items() > {"heap": 5, "favourites": 1}.items()
    follower("classes", "assign", MUG.name, "heap")
    follower("classes", "delete", "favourites")
    assert "favourites" not in sizes()


def test_the_parts_of_a_split_learn_from_a_folder_and_no_object_is_added(stage, follower, tmp_path):
    stage.mugs_and_balls("pile")
    follower("classes", "split", "pile", "left", "right", "--apply")
    for name, kind in (("Left", "mug"), ("right", "ball")):
        (tmp_path / name).mkdir()
        PIL.Image.fromarray(view(Thing(kind, 7), 0)).save(tmp_path / name / "one.png")
    objects = stage.robot.status().objects
    assert '1 example of "left", 1 example of "right"' in follower(
        "classes", "learn", tmp_path, "pile"
    )
    learnt = follower("classes", "learn", tmp_path, "left", "--json")
    assert (learnt["tested"], learnt["accuracy_before"], learnt["head_tuned"]) == (3, 1, False)
    assert stage.robot.status().objects == objects
    assert "Undone: Learnt from 1 example" in follower("classes", "undo")
    assert "There is no class" in follower("classes", "learn", tmp_path, "nothing", status=2)
