"""The simulated operator beside the real operator node, asked what a test chooses."""

import pytest
from rcl_interfaces.srv import ListParameters

from follower_ros import msg
from follower_ros.core.encounter import SECOND
from follower_ros.nodes.asking import Asker
from follower_ros.nodes.calls import DEEP
from follower_ros.nodes.convert import to_time
from follower_ros.sources.recording import FIRST_STAMP
from follower_ros.tools.synthetic.footage import cast
from support.graph import Graph, wait_for
from support.replay import labelled_bag

MUG, BALL, OTHER_MUG = cast(3, ("mug", "ball"))
PICTURED_AT = {"mug": 0, "ball": 3, "other mug": 6, "table": 9, "mug again": 12, "tomorrow": 86400}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    bag, labels = labelled_bag(folder, [MUG, BALL, OTHER_MUG, None, MUG])
    with Graph(folder) as graph:
        graph.start("operator", console=False)
        operator = graph.start("simulated_operator", input=bag, labels=labels)
        encounters = graph.node.create_publisher(msg.Encounter, "encounters", DEEP)
        wait_for(encounters.get_subscription_count)
        for name, seconds in PICTURED_AT.items():
            # A second view shows the ball every time, and is in no question.
            views = [msg.View(stamp=to_time(FIRST_STAMP + at * SECOND)) for at in (seconds, 3)]
            encounters.publish(msg.Encounter(id=name, final=True, views=views))
        operator.wait_for_output("outside the labelled recording")
        answers = {}

        def commit(answer):
            answers[answer.question_id] = answer
            return msg.Result()

        asker = Asker(graph.node, commit)

        def ask(kind, subject, *options, name=""):
            question = msg.Question(id=f"question {len(answers)}", kind=kind, encounter_id=subject)
            question.options = [
                msg.Option(id=str(number), name=name, encounter_ids=shown)
                for number, shown in enumerate(options)
            ]
            graph.node.executor.create_task(asker.update, [question])
            answer = wait_for(lambda: answers.get(question.id))
            return answer.verdict, *answer.object_ids, *answer.names

        yield ask


def test_it_picks_the_options_whose_picture_shows_the_same_object(ask):
    assert ask("identity", "mug again", ["other mug"], ["mug"]) == ("same", "1")
    assert ask("merge", "mug", ["mug again"], ["ball"]) == ("same", "0")
    assert ask("identity", "other mug", ["mug"], ["ball"]) == ("none",)


def test_a_picture_counts_for_more_than_its_objects_name(ask):
    assert ask("identity", "mug", ["ball"], name=MUG.name) == ("none",)


def test_an_encounter_from_before_the_replay_is_what_its_name_says(ask):
    assert ask("identity", "mug", ["stored"], name=MUG.name.upper()) == ("same", "0")
    assert ask("identity", "mug", ["stored"]) == ("cant_tell",)


def test_a_picture_between_the_spans_is_no_object_and_one_outside_the_recording_unknown(ask):
    assert ask("identity", "table", ["mug"]) == ("not_an_object",)
    assert ask("identity", "tomorrow", ["mug"]) == ("cant_tell",)


def test_it_accepts_a_split_that_parts_categories(ask):
    assert ask("split", "", ["mug", "other mug"], ["ball"]) == ("accept", "mug", "ball")
    assert ask("split", "", ["mug"], ["other mug"]) == ("refuse",)


def test_it_is_ready_only_once_it_hears_a_camera(tmp_path):
    bag, labels = labelled_bag(tmp_path, [MUG])
    with Graph(tmp_path) as graph:
        operator = graph.start("simulated_operator", input=bag, labels=labels)
        graph.call_until_heard(ListParameters, "simulated_operator/list_parameters")
        assert "Ready" not in operator.output
        graph.node.create_publisher(msg.Encounter, "encounters", DEEP)
        operator.wait_for_output("Ready to answer")


def test_without_labels_it_ends_with_one_line(tmp_path):
    bag, _ = labelled_bag(tmp_path, [MUG])
    with Graph(tmp_path) as graph:
        operator = graph.start("simulated_operator", input=bag)
        assert operator.wait() == 2
        assert (
            operator.output
            == "follower: Set the parameter labels to the recording's labels file.\n"
        )
