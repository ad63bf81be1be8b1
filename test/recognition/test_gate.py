"""Every way to a name passes `name_confidence`, and carries the confidence that passed."""

from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pytest

from follower_ros.core.encounter import SECOND, Box
from follower_ros.core.place import Place, Vector
from follower_ros.errors import Unavailable
from follower_ros.recognition import corrections
from follower_ros.recognition.method import Merge, Move
from follower_ros.recognition.questions import NONE, Answer
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.sightings import sighting_of
from follower_ros.recognition.teaching import teach
from follower_ros.recognition.verifier import Verifier
from support import looks
from support.looks import encounter

SEEDS = pytest.mark.parametrize("seed", range(4))


def robot(verifier=None, **settings):
    settings = RecognitionSettings(**{"asking": "never", "max_questions_per_hour": 0} | settings)
    return Recognizer(settings, None, lambda: 0.0, verifier=verifier)


def blend(thing, other, share, seed=1, **fields):
    return looks.blend(encounter(thing, seed=seed, **fields), encounter(other, seed=seed), share)


def look_alike(recognizer, thing, probability, **fields):
    object_id = recognizer.memory.find(str(thing)).id
    return looks.look_alike(recognizer, encounter(thing, seed=1, **fields), object_id, probability)


def seen_from(x, y):
    return Place("map", Vector(0, 0, 0), Vector(0.1, 0.1, 0.1), Vector(x, y, 0), 5, "run")


def said(recognizer, shown):
    return recognizer.observe(shown).recognitions[0]


@SEEDS
@pytest.mark.parametrize("camera", [(0, -1), (1, 0)], ids=["same side", "new side"])
def test_a_stranger_in_a_named_objects_spot_is_only_a_maybe_and_is_not_learnt(seed, camera):
    recognizer = robot()
    mug = teach(recognizer, replace(encounter(seed), place=seen_from(0, -1)), str(seed)).object_id
    found = said(recognizer, replace(look_alike(recognizer, seed, 0.06), place=seen_from(*camera)))
    assert (found.name, found.maybe, recognizer.memory.size(mug)) == ("", str(seed), 1)
    assert 0.06 < found.maybe_confidence < 0.3


@SEEDS
@pytest.mark.parametrize("way", ["looks", "place", "track"])
def test_no_way_to_a_name_gets_past_name_confidence(seed, way):
    def outcome(name_confidence):
        recognizer = robot()
        teach(recognizer, replace(encounter(seed), place=seen_from(0, -1)), str(seed))
        shown = look_alike(recognizer, seed, 0.4 if way == "place" else 0.7)
        if way == "place":
            shown = replace(shown, place=seen_from(0, -1))
        if way == "track":
            assert said(recognizer, shown).name
            shown = encounter("its other side", continues=shown.id)
        recognizer.settings = replace(recognizer.settings, name_confidence=name_confidence)
        return said(recognizer, shown)

    assert outcome(0.6).name == str(seed) and 0.6 <= outcome(0.6).confidence < 0.8
    assert outcome(0.9).name == ""


@SEEDS
def test_more_lessons_of_one_object_change_no_others_odds(seed):
    recognizer = robot()
    teach(recognizer, encounter("mug"), "mug")
    teach(recognizer, encounter(seed), "key")
    stranger = look_alike(recognizer, "mug", 0.3, final=False)
    before = said(recognizer, stranger).maybe_confidence, recognizer.method._calibration.logistic()
    for side in range(10):
        teach(recognizer, encounter((seed, side)), "key")
    assert said(recognizer, stranger).maybe_confidence == pytest.approx(before[0], abs=1e-3)
    assert recognizer.method._calibration.logistic() == before[1]


@SEEDS
@pytest.mark.parametrize("step", ["merge", "move"])
@pytest.mark.parametrize(("probability", "name"), [(0.1, ""), (0.7, "mug")])
def test_a_repair_gives_a_name_only_through_the_gate(seed, step, probability, name, monkeypatch):
    recognizer = robot(name_confidence=0.99)
    mug = teach(recognizer, encounter("mug", seed=seed), "mug").object_id
    shown = look_alike(recognizer, "mug", probability)
    own = said(recognizer, shown).object_id
    recognizer.settings = replace(recognizer.settings, name_confidence=0.6)
    repair = Merge(own, mug) if step == "merge" else Move((shown.id,), mug)
    monkeypatch.setattr(recognizer.method, "repairs", lambda _: [repair])
    revised = recognizer.observe(encounter("ball")).recognitions[1:]
    named = [
        (one.name, round(one.confidence, 1)) for one in revised if one.encounter.id == shown.id
    ]
    assert named == ([(name, probability)] if name else [])


@SEEDS
def test_a_name_depends_neither_on_what_was_shown_first_nor_on_what_was_forgotten(seed):
    fresh, used = robot(), robot()
    for lap in range(3):
        teach(used, encounter((seed, lap)), "gone")
        corrections.forget(used, None, True)
    for number in range(6):
        used.observe(blend("mug", (seed, number), 0.3, seed=number))
    lesson = encounter("mug", seed=seed)
    shown = [blend("mug", "cup", share, seed=9) for share in np.linspace(0, 0.4, 9)]
    answers = []
    for recognizer in (fresh, used):
        teach(recognizer, lesson, "mug")
        found = (recognizer.recognize(one).recognitions[0] for one in shown)
        answers.append(
            [(r.name, r.maybe, r.confidence if r.name else r.maybe_confidence) for r in found]
        )
    assert answers[0] == answers[1]
    assert {name for name, *_ in answers[0]} == {"mug", ""}


def test_two_names_that_fit_alike_are_each_a_maybe_at_most():
    recognizer = robot()
    for seed, name in enumerate(["left", "right"]):
        teach(recognizer, encounter("shoe", seed=seed), name)
    found = said(recognizer, encounter("shoe", seed=5))
    assert (found.name, found.maybe in ("left", "right")) == ("", True)


@pytest.mark.parametrize("box", [Box(50, 50, 44, 35), Box(0, 50, 60, 60)], ids=["small", "cut off"])
def test_a_poor_view_is_a_maybe_until_a_better_one_comes(box):
    recognizer = robot()
    teach(recognizer, encounter("mug"), "mug")
    good = encounter("mug", seed=1, final=False)
    poor = replace(good, views=tuple(replace(view, box=box) for view in good.views))
    assert (said(recognizer, poor).name, said(recognizer, poor).maybe) == ("", "mug")
    assert said(recognizer, replace(good, views=(*poor.views[:2], good.views[2]))).name == "mug"


def test_a_thing_that_is_approached_gains_its_name_for_its_whole_track_and_keeps_it():
    recognizer = robot()
    mug = teach(recognizer, encounter("mug"), "mug").object_id
    far = look_alike(recognizer, "mug", 0.3)
    assert said(recognizer, far).maybe == "mug"
    near = encounter("mug", seed=2, continues=far.id, final=False)
    assert said(recognizer, near).name == "mug"
    turned = replace(far, id=near.id, continues=far.id, revision=near.revision + 1)
    assert said(recognizer, turned).name == "mug"
    assert recognizer.memory.objects_of([far.id, near.id]) == {mug} == {*recognizer.memory.objects}


def test_a_maybe_is_asked_about_once_and_a_no_makes_it_a_counter_example():
    recognizer = robot(asking="unsure")
    mug = teach(recognizer, encounter("mug"), "mug").object_id
    assert recognizer.observe(encounter("mouse")).question is None
    stranger = look_alike(recognizer, "mug", 0.5)
    question = recognizer.observe(stranger).question
    assert [one.object_id for one in question.candidates] == [mug]
    recognizer.answer(Answer(question.id, NONE))
    again = recognizer.observe(replace(stranger, id="again"))
    assert again.question is None and again.judgement.named.probability < 0.1
    assert recognizer.compare(encounter("mug", seed=2), mug).probability > 0.4


def test_what_the_robot_named_itself_vouches_no_more_than_it_was_sure():
    recognizer = robot()
    teach(recognizer, encounter("mug"), "mug")
    shown = look_alike(recognizer, "mug", 0.65)
    confidences = [said(recognizer, replace(shown, id=str(n))).confidence for n in range(4)]
    assert confidences == pytest.approx([0.65] * 4, abs=0.02)


class Later:
    """An executor that works when it is told to."""

    def __init__(self):
        self.jobs = []

    def submit(self, work, *arguments):
        self.jobs.append((future := Future(), work, arguments))
        return future

    def work(self):
        for future, work, arguments in self.jobs:
            future.set_result(work(*arguments))
        done, self.jobs = len(self.jobs), []
        return done


@pytest.mark.parametrize("final", [False, True])
def test_no_name_goes_out_before_its_verification_which_runs_once(describe, final):
    recognizer = robot(Verifier(describe, later := Later()))
    lesson = encounter("mug", frames=1)
    teach(recognizer, lesson, "mug")
    shown = replace(lesson, id="shown", final=final, end=SECOND)
    assert said(recognizer, shown).name == ""
    recognizer.see("camera", SECOND, [sighting_of(shown, "")])
    assert later.work() == 1
    assert [one.name for one in recognizer.reconsider().recognitions] == ["mug"]
    assert said(recognizer, encounter("mug", seed=2, continues="shown")).name == "mug"
    assert said(recognizer, encounter("ball")).name == ""
    assert later.work() == 0


def test_without_its_model_it_says_so_once_and_names_only_the_nearest(caplog):
    def absent(*_):
        raise Unavailable("The download failed.")

    recognizer = robot(Verifier(absent))
    teach(recognizer, encounter("mug"), "mug")
    names = [
        said(recognizer, blend("mug", "cup", share, final=False)).name for share in (0, 0.4, 0)
    ]
    assert names == ["mug", "", "mug"]
    assert caplog.text.count("Names cannot be verified") == 1


def test_the_evidence_can_be_printed(caplog):
    recognizer = robot()
    teach(recognizer, encounter("mug"), "mug")
    with caplog.at_level("DEBUG", "follower_ros.recognition.judge"):
        recognizer.observe(encounter("mug", seed=1))
    assert "Evidence(appearance=" in caplog.text
