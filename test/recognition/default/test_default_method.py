import gc
import random
import weakref
from dataclasses import replace

import numpy as np
import pytest

from follower_ros.core.encounter import CLASS
from follower_ros.errors import InvalidInput
from follower_ros.recognition import corrections, grouping
from follower_ros.recognition.method import FIRST_QUESTIONS, Decision
from follower_ros.recognition.questions import NONE, SAME, Answer
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.teaching import teach
from follower_ros.sources.opening import open_input
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.tools.evaluation.cache import Cache
from follower_ros.tools.evaluation.descriptors import cached_descriptors
from follower_ros.tools.evaluation.protocols import stream, taught
from follower_ros.tools.evaluation.samples import load_samples
from follower_ros.tools.evaluation.study import Study
from follower_ros.vision.settings import EmbedderSettings
from support.looks import blend, encounter
from support.points import point


def robot(journal=None, **settings):
    settings = {"max_questions_per_hour": 0, "asking": "never", **settings}
    return Recognizer(RecognitionSettings(**settings), journal, lambda: 0.0)


TRUTHS = {}
"""What each encounter shows, by its id, where the method cannot read it."""


def labelled(thing, **fields):
    one = encounter(thing, **fields)
    TRUTHS[one.id] = thing
    return one


def show(recognizer, thing, seed, **fields):
    return recognizer.observe(labelled(thing, seed=seed, frames=2, **fields))


def truthfully(recognizer, question):
    truth = TRUTHS[question.encounter_id]
    same = tuple(c.object_id for c in question.candidates if TRUTHS[c.encounter_id] == truth)
    recognizer.answer(Answer(question.id, SAME if same else NONE, same))


def groups(recognizer):
    memory = recognizer.memory
    return sorted(sorted(TRUTHS[i] for i in memory.members(one)) for one in memory.objects)


def misplace(recognizer, encounter_ids, object_id):
    """As a mistake of the system's own, which leaves no answer."""
    with recognizer.change():
        return grouping.move(recognizer.memory, encounter_ids, object_id)


def test_an_object_is_known_in_another_room_and_a_stranger_in_its_room_is_not():
    recognizer = robot()
    teach(recognizer, encounter("mug", "kitchen"), "mug")
    (moved,) = recognizer.recognize(encounter("mug", "garden", seed=1)).recognitions
    (stranger,) = recognizer.recognize(encounter("ball", "kitchen")).recognitions
    assert (moved.name, stranger.name) == ("mug", "")
    assert min(moved.confidence, stranger.confidence) > 0.8


def test_an_empty_scene_makes_no_object_and_no_question():
    recognizer = robot(asking="unsure")
    outcomes = [recognizer.observe(encounter(None, place)) for place in range(15)]
    assert all(
        outcome.judgement.decision is Decision.EMPTY and not outcome.question
        for outcome in outcomes
    )
    assert not recognizer.memory.objects


def test_a_box_from_a_detector_is_an_object_however_faint():
    recognizer = robot()
    assert recognizer.observe(encounter(None, objectness=1.0)).object_id


def test_a_duplicate_is_merged_when_the_object_is_seen_again():
    recognizer = robot()
    for seed in range(4):
        show(recognizer, "mug", seed)
    duplicate = misplace(recognizer, list(recognizer.memory.encounters)[2:], None)
    kept = show(recognizer, "mug", 9).object_id
    assert groups(recognizer) == [["mug"] * 5]
    assert recognizer.memory.resolve(duplicate) == kept


def test_an_object_that_holds_two_things_comes_apart():
    recognizer = robot()
    for seed in range(3):
        mug, ball = (show(recognizer, thing, seed).object_id for thing in ("mug", "ball"))
    misplace(recognizer, recognizer.memory.members(ball), mug)
    assert len(groups(recognizer)) == 1
    show(recognizer, "mug", 9)
    assert groups(recognizer) == [["ball"] * 3, ["mug"] * 4]


def test_no_repair_joins_what_the_operator_parted():
    recognizer = robot()
    for seed in range(2):
        show(recognizer, "mug", seed)
    first, second = recognizer.memory.encounters
    corrections.reassign(recognizer, second, "")
    for seed in range(2, 8):
        show(recognizer, "mug", seed)
    assert recognizer.memory.object_of(first) != recognizer.memory.object_of(second)


def test_no_repair_parts_what_the_operator_taught_under_one_name():
    recognizer = robot()
    front, back = encounter("front"), encounter("back")
    box = teach(recognizer, front, "box").object_id
    teach(recognizer, back, "box")
    for seed in range(1, 4):
        show(recognizer, "front", seed)
        show(recognizer, "back", seed)
    assert recognizer.memory.objects_of([front.id, back.id]) == {box}
    assert recognizer.recognize(encounter("back", seed=9)).recognitions[0].name == "box"


@pytest.mark.parametrize(("seed", "effort"), enumerate([0, 0.1, 0.3]))
def test_questions_so_far_never_exceed_the_effort(seed, effort):
    recognizer, rng, asked = robot(asking="unsure", effort=effort), random.Random(seed), 0
    looks = [encounter(number).blocks for number in range(8)]
    for step in range(1, 81):
        (one, other), share = rng.sample(looks, 2), rng.random()
        between = {name: share * one[name] + (1 - share) * other[name] for name in one}
        if question := show(recognizer, str(rng.randrange(4)), step, blocks=between).question:
            asked += 1
            truthfully(recognizer, question)
        assert asked <= max(FIRST_QUESTIONS, effort * step)
    assert asked >= FIRST_QUESTIONS


def test_a_robot_that_is_sure_asks_only_for_spot_checks():
    recognizer, asked = robot(asking="unsure"), []
    for step in range(1, 101):
        if question := show(recognizer, str(step % 4), step).question:
            asked.append(step)
            truthfully(recognizer, question)
    assert asked == [15, 40, 80]


def test_what_is_dropped_from_the_store_leaves_the_process_too():
    recognizer, features = robot(max_encounters_per_object=4), []
    for seed in range(60):
        seen = encounter("mug", seed=seed)
        features.append(weakref.ref(seen.blocks[CLASS]))
        recognizer.observe(seen)
    gc.collect()
    assert sum(held() is not None for held in features) < 15


def test_a_metric_that_is_replaced_is_freed_without_the_garbage_collector():
    recognizer, metrics = robot(), []
    gc.disable()
    try:
        for thing in range(30):
            recognizer.observe(encounter(f"thing {thing}"))
            metrics += map(weakref.ref, filter(None, [recognizer.method._metric]))
        assert any(held() is None for held in metrics)
        assert len({held() for held in metrics} - {None}) == 1
    finally:
        gc.enable()


def test_memory_for_one_object_is_bounded_and_keeps_its_lesson_and_its_rare_side():
    recognizer = robot(max_encounters_per_object=4)
    lesson = encounter("mug")
    mug = teach(recognizer, lesson, "mug").object_id
    rare = encounter("underside")
    recognizer.observe(rare)
    misplace(recognizer, [rare.id], mug)
    with recognizer.change():
        grouping.confirm(recognizer.memory, [rare.id])
    for seed in range(1, 40):
        assert show(recognizer, "mug", seed).object_id == mug
    assert recognizer.memory.size(mug) == 1 + 4
    assert {lesson.id, rare.id} <= set(recognizer.memory.members(mug))


def test_remembering_only_the_taught_stores_no_stranger():
    recognizer = robot(remember="taught", asking="unsure")
    teach(recognizer, labelled("mug"), "mug")
    for seed, thing in enumerate(["ball", "mug", "can", "mug"], 1):
        show(recognizer, thing, seed)
    assert groups(recognizer) == [["mug"] * 3]


def test_a_restart_changes_no_judgement(tmp_path):
    rng, probes = random.Random(0), [encounter(str(n), seed=99, noise=1.0) for n in range(8)]
    with MemoryStore(tmp_path) as store:
        before = robot(store, asking="unsure")
        for step in range(40):
            if question := show(before, str(rng.randrange(6)), step, noise=1.2).question:
                truthfully(before, question)
        expected = [before.recognize(probe).judgement for probe in probes]
    with MemoryStore(tmp_path) as store:
        after = robot(store)
        assert after.memory.pairs
        assert [after.recognize(probe).judgement for probe in probes] == expected


def test_an_encounter_without_its_features_is_refused():
    with pytest.raises(InvalidInput, match="lacks the default method's features"):
        robot().observe(point(0))


def test_on_photographs_in_changing_rooms_it_beats_the_paper(shared_data):
    rooms = open_input(shared_data / "coil100-rooms")
    samples = load_samples(replace(rooms, sequences=rooms.sequences[:50]), EmbedderSettings())

    def ari(method):
        study = Study(samples).with_settings(method=method)
        return np.mean([stream.scores(study, stream.run(study, run))["ari"] for run in range(3)])

    assert ari("default") > max(0.7, ari("paper") + 0.4)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_the_likeliest_name_is_given_however_unlikely(method):
    recognizer = robot(method=method, paper_prior=0.01)
    for thing in range(15):
        recognizer.observe(encounter(thing))
    assert recognizer.recognize(encounter(3, seed=1)).judgement.named is None
    mug = teach(recognizer, encounter("mug"), "mug").object_id
    for shown in (encounter(3, seed=1), encounter(None)):
        named = recognizer.recognize(shown).judgement.named
        assert (named.object_id, named.probability < 0.5) == (mug, True)


def between(first, second, share):
    return blend(encounter(first, seed=1), encounter(second, seed=1), share)


def test_name_confidence_trades_wrong_names_against_missed_ones_at_once():
    recognizer = robot()
    teach(recognizer, encounter("mug"), "mug")
    shown = [between("mug", "cup", share) for share in np.linspace(0, 1, 30)]

    def names(confidence):
        recognizer.settings = replace(recognizer.settings, name_confidence=confidence)
        return sum(bool(recognizer.recognize(one).recognitions[0].name) for one in shown)

    assert 0 < names(0.85) < names(0.6) < names(0.1) < len(shown)


def test_of_a_catalogue_seen_from_other_sides_some_is_named_and_none_wrongly(shared_data):
    rooms, settings = open_input(shared_data / "coil100-rooms"), EmbedderSettings()
    samples = load_samples(replace(rooms, sequences=rooms.sequences[:50]), settings)
    describe = cached_descriptors(Cache(settings, print))
    scores = taught.measure(Study(samples, runs=3, describe=describe))
    assert scores["recall"].mean > 0.25 and scores["precision"].mean > 0.97
