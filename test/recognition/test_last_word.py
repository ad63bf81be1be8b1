"""What the operator said holds, under the default method."""

import itertools

import pytest

from follower_ros.errors import Conflict, InvalidInput, NotFound
from follower_ros.recognition import browsing, corrections, questions
from follower_ros.recognition.changes import summary
from follower_ros.recognition.method import Ask
from follower_ros.recognition.questions import Answer
from follower_ros.recognition.records import IDENTITY, MERGE, Alias, Candidate
from follower_ros.recognition.teaching import teach
from follower_ros.recognition.undo import next_to_undo
from support.looks import encounter
from support.points import Clock, meaning, recognizer


@pytest.fixture
def robot():
    return recognizer(method="default", clock=Clock(1.8e9))


def see(robot, thing, **fields):
    return robot.observe(encounter(thing, **fields)).recognitions[0]


def lesson(robot, thing, name=None, class_name=""):
    return teach(robot, encounter(thing, seed="lesson"), name or thing, class_name)


def names(robot):
    return sorted(record.name for record in robot.memory.objects.values() if record.name)


def ask(robot, subject, *shown, kind=IDENTITY):
    memory = robot.memory
    candidates = tuple(Candidate(memory.object_of(i), i, 1.0, 0.5) for i in shown)
    with robot.change():
        wanted = Ask(kind, subject, candidates)
        return questions.open_question(memory, robot.settings, wanted, robot.clock())


def test_undo_after_a_forgetting_does_not_skip_to_an_older_change(robot):
    wallet = lesson(robot, "wallet").operation_id
    for name in ("cup A", "cup B"):
        lesson(robot, name)
    corrections.forget(robot, "cup A", confirmed=True)
    with pytest.raises(NotFound, match="cannot be undone"):
        corrections.undo(robot, "")
    assert names(robot) == ["cup B", "wallet"]
    lesson(robot, "key")
    assert next_to_undo(robot.memory).description == 'Taught "key".'
    corrections.undo(robot, "")
    with pytest.raises(NotFound):
        corrections.undo(robot, "")
    corrections.undo(robot, wallet)
    assert "already undone" in corrections.undo(robot, wallet).message
    assert names(robot) == ["cup B"]


def test_a_lesson_joins_the_object_that_it_surely_is_and_says_so(robot):
    earlier = see(robot, "cup").object_id
    taught = lesson(robot, "cup")
    assert (taught.object_id, taught.joined) == (earlier, (earlier,))
    assert f"joined with object {earlier[:8]}" in taught.message
    assert lesson(robot, "key").joined == ()


def test_a_lesson_leaves_alone_a_match_that_is_too_unsure_for_a_name(robot):
    earlier = see(robot, "cup").object_id
    for noise in (n / 10 for n in range(2, 30)):
        other = encounter("cup", noise=noise, seed=noise)
        judgement = robot.recognize(other).judgement
        if judgement.confidence < 0.95:
            break
    assert judgement.match
    assert teach(robot, other, "other cup").joined == ()
    assert robot.memory.objects[earlier].name == ""


@pytest.mark.parametrize("to", ["", "unnamed", "key"])
def test_an_objects_only_encounter_loses_the_name_when_it_is_reassigned(robot, to):
    unnamed = see(robot, "box").object_id
    lesson(robot, "key")
    moved = robot.memory.shown(lesson(robot, "mug").object_id)
    before = meaning(robot.memory)
    update = corrections.reassign(robot, moved, unnamed if to == "unnamed" else to)
    assert names(robot) == ["key"]
    now = robot.memory.objects[robot.memory.object_of(moved)]
    assert now.name == ("key" if to == "key" else "")
    assert 'No object is called "mug" any more.' in update.message
    corrections.undo(robot, "")
    assert meaning(robot.memory) == before


def test_a_merge_and_an_answer_of_more_than_one_say_which_name_goes(robot):
    shown = [robot.memory.shown(lesson(robot, name).object_id) for name in ("mug", "cup")]
    assert 'called "cup" any more' in corrections.merge(robot, "cup", "mug").message
    corrections.undo(robot, "")
    question = ask(robot, see(robot, "beaker").encounter.id, *shown)
    answered = robot.answer(Answer(question.id, "same", ("mug", "cup")))
    assert 'called "cup" any more' in answered.message


@pytest.mark.parametrize("known", [False, True])
def test_teaching_what_was_called_not_an_object_stops_ignoring_it(robot, known):
    shown = robot.memory.shown(lesson(robot, "key").object_id)
    if known:
        lesson(robot, "its other side", "mug")
    robot.answer(Answer(ask(robot, see(robot, "mug").encounter.id, shown).id, "not_an_object"))
    assert see(robot, "mug", seed=1).status == "ignored"
    assert "no longer ignored" in lesson(robot, "mug").message
    assert not any(record.ignored for record in robot.memory.objects.values())
    assert robot.memory.size(robot.memory.find("mug").id) == 3 + known


@pytest.mark.parametrize(
    "name_it",
    [
        lambda robot, ignored: corrections.merge(robot, "mug", ignored),
        lambda robot, ignored: corrections.merge(robot, ignored, "mug"),
        lambda robot, ignored: corrections.rename(robot, ignored, "cup"),
    ],
)
def test_a_name_wins_over_being_ignored(robot, name_it):
    lesson(robot, "mug")
    ignored = corrections.ignore(robot, see(robot, "cup").object_id).object_id
    record = robot.memory.objects[name_it(robot, ignored).object_id]
    assert record.name and not record.ignored


def test_a_question_whose_picture_went_to_another_object_is_asked_anew(robot):
    mug = lesson(robot, "mug").object_id
    taught = robot.memory.shown(mug)
    first, second = (see(robot, "mug", seed=seed).encounter.id for seed in (1, 2))
    one, two = ask(robot, first, taught), ask(robot, second, first)
    robot.answer(Answer(one.id, "none"))
    with pytest.raises(Conflict, match="withdrawn"):
        robot.answer(Answer(two.id, "none"))
    [anew] = robot.memory.questions.values()
    assert [candidate[:2] for candidate in anew.candidates] == [(mug, taught)]
    assert robot.answer(Answer(anew.id, "same", ("mug",))).object_id == mug


def test_a_merge_question_goes_when_its_picture_leaves_the_object_asked_about(robot):
    shown = robot.memory.shown(lesson(robot, "key").object_id)
    taught = robot.memory.shown(lesson(robot, "mug").object_id)
    subject = see(robot, "mug").encounter.id
    corrections.merge(robot, see(robot, "box").object_id, "mug")
    box = next(i for i in robot.memory.assignments if i not in (shown, taught, subject))
    ask(robot, box, shown, kind=MERGE)
    corrections.undo(robot, "")
    assert not robot.memory.questions


@pytest.mark.parametrize("verdict", questions.VERDICTS)
def test_undoing_an_answer_brings_the_question_back(robot, verdict):
    shown = robot.memory.shown(lesson(robot, "mug").object_id)
    question = ask(robot, see(robot, "cup").encounter.id, shown)
    robot.answer(Answer(question.id, verdict))
    revised = corrections.undo(robot, "").recognitions
    [again] = robot.memory.questions.values()
    assert questions.pictured(again) == questions.pictured(question)
    assert [r.question_id for r in revised if r.status == "asking" and r.revised] == [again.id]
    with pytest.raises(Conflict, match="undone"):
        robot.answer(Answer(question.id, verdict))
    assert names(robot) == ["mug"]


@pytest.mark.parametrize("step", [3600, 1e9])
def test_questions_expire_though_the_clock_steps_back(robot, step):
    shown = robot.memory.shown(lesson(robot, "mug").object_id)
    ask(robot, see(robot, "cup").encounter.id, shown)
    robot.clock.now -= step
    robot.expire()
    robot.clock.now += robot.settings.question_lifetime
    robot.expire()
    assert not robot.memory.questions


def test_the_log_tells_each_lesson_with_a_class_from_the_one_before(robot):
    def said(object_id):
        entry = summary(robot.memory, object_id)
        return entry.taught_class, entry.lesson_number

    mug = lesson(robot, "mug", class_name="mugs").object_id
    first = said(mug)
    lesson(robot, "mug")
    assert said(mug) == first
    lesson(robot, "mug", class_name="mugs")
    assert said(mug) > first
    corrections.undo(robot, "")
    heir = corrections.merge(robot, mug, see(robot, "box").object_id).object_id
    assert (said(mug), said(heir)) == (first, ("", 0))


def test_forgetting_everything_is_a_fresh_start(robot):
    lesson(robot, "mug")
    still_open = encounter("key", final=False)
    robot.observe(still_open)
    see(robot, "box")
    corrections.forget(robot, None, confirmed=True)
    memory = robot.memory
    assert (memory.tally.fresh_start, memory.tally.encounters) == (memory.latest_change, 0)
    assert not (memory.operations or memory.tombstones or memory.departed())
    see(robot, "key", id=still_open.id)
    assert not memory.encounters


def test_forgetting_removes_every_undo_text_with_a_former_name(robot):
    shown = robot.memory.shown(lesson(robot, "diary", "Tagebuch").object_id)
    for thing, verdict in (("wall", "not_an_object"), ("cup", "cant_tell")):
        robot.answer(Answer(ask(robot, see(robot, thing).encounter.id, shown).id, verdict))
    corrections.rename(robot, "Tagebuch", "diary")
    corrections.forget(robot, "diary", confirmed=True)
    assert not robot.memory.operations


def test_forgetting_after_a_chain_of_merges_follows_each_link_once(robot):
    class Counted(dict):
        reads = 0

        def __getitem__(self, key):
            self.reads += 1
            return super().__getitem__(key)

    memory, chain = robot.memory, [lesson(robot, "mug").object_id, *map(str, range(500))]
    with memory.transaction():
        for heir, former in itertools.pairwise(chain):
            memory.put(Alias(former, heir))
    memory.aliases = memory._tables[Alias] = Counted(memory.aliases)
    corrections.forget(robot, "mug", confirmed=True)
    assert not memory.aliases
    assert memory.aliases.reads < 5 * len(chain)


@pytest.mark.parametrize("name", ["\u200b", "\u2060 \u200d", "\u3164", "\u2800", "\ufe0f"])
def test_a_name_with_no_visible_character_is_refused(robot, name):
    with pytest.raises(InvalidInput, match="visible"):
        lesson(robot, "mug", name)


@pytest.mark.parametrize("typed", ["my mgu", "mug", "my mug please", "my müg"])
def test_a_name_that_is_not_found_gets_suggestions(robot, typed):
    for name in ("my mug", "wallet"):
        lesson(robot, name)
    with pytest.raises(NotFound, match=r'Did you mean "my mug"\?'):
        robot.memory.find(typed)


def test_search_ignores_accents_and_takes_an_id_as_it_is_shown(robot):
    cup, unnamed = lesson(robot, "Čaša Łódź").object_id, see(robot, "box").object_id
    assert browsing.search(robot, "casa lodz", named_only=False) == [cup]
    shown = robot.memory.label(unnamed)
    assert browsing.search(robot, shown.title(), named_only=False) == [unnamed]
    assert robot.memory.find(shown).id == unnamed
