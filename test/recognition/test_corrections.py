import pytest

from follower_ros.errors import Conflict, InvalidInput, NeedsConfirmation, NotFound
from follower_ros.recognition import browsing, corrections, questions
from follower_ros.recognition.changes import summary
from follower_ros.recognition.method import Ask
from follower_ros.recognition.records import IDENTITY, MERGE, Candidate
from follower_ros.recognition.teaching import teach
from support.points import meaning, point, recognizer


@pytest.fixture
def robot():
    robot = recognizer()
    teach(robot, point(0), "mug")
    robot.observe(point(0.5))
    robot.observe(point(20))
    return robot


def stranger(robot):
    return next(record.id for record in robot.memory.objects.values() if not record.name)


def answers(robot):
    return [pair.same for pair in robot.memory.pairs.values()]


def ask(robot, kind, subject, *shown):
    memory = robot.memory
    candidates = tuple(Candidate(memory.object_of(i), i, 1.0, 0.5) for i in shown)
    with robot.change():
        return questions.open_question(memory, robot.settings, Ask(kind, subject, candidates), 0)


def test_a_known_name_gains_views_however_it_is_typed(robot):
    outcome = teach(robot, point(7), "  MUG ")
    assert outcome.message == '"mug" gained 1 view.'
    assert robot.memory.size(outcome.object_id) == 3


def test_a_new_name_goes_to_the_unnamed_object_that_matches(robot):
    unnamed = stranger(robot)
    assert teach(robot, point(20.25), "чашка ☕", "mugs").object_id == unnamed
    assert summary(robot.memory, unnamed).taught_class == "mugs"


def test_a_new_name_never_renames_a_look_alike_but_says_what_it_resembles(robot):
    outcome = teach(robot, point(0.25), "cup")
    mug = robot.memory.find("mug").id
    assert outcome.object_id != mug
    assert outcome.resembles == (mug,)
    assert 'resembles "mug"' in outcome.message


@pytest.mark.parametrize("name", ["", " \t", "x" * 101, "bell\a"])
def test_an_unusable_name_is_refused(robot, name):
    with pytest.raises(InvalidInput):
        teach(robot, point(50), name)


def test_renaming_refuses_a_name_in_use(robot):
    with pytest.raises(Conflict):
        corrections.rename(robot, stranger(robot), "Mug")


def test_a_merge_counts_as_an_answer_and_keeps_the_old_id_as_an_alias(robot):
    going = stranger(robot)
    staying = corrections.merge(robot, going, "mug").object_id
    assert robot.memory.find(going[:8]).id == staying == summary(robot.memory, going).merged_into
    assert answers(robot) == [True]


def test_moving_an_encounter_counts_as_two_answers(robot):
    target = stranger(robot)
    moved = robot.memory.newest(robot.memory.find("mug").id)
    [revised] = corrections.reassign(robot, moved[:8], target).recognitions
    assert (revised.object_id, revised.decided_by) == (target, "operator")
    assert answers(robot) == [False, True]


def test_options_that_were_merged_meanwhile_are_one_option_and_stay_merged(robot):
    memory, going = robot.memory, stranger(robot)
    shown = [memory.newest(memory.find(text).id) for text in ("mug", going)]
    subject = robot.observe(point(10)).recognitions[0].encounter.id
    question = ask(robot, IDENTITY, subject, *shown)
    corrections.merge(robot, going, "mug")
    assert questions.wording(memory, question) == 'Is this "mug"?'
    robot.answer(questions.Answer(question.id, "same", ("mug",)))
    assert len(memory.objects) == 1
    assert all(answers(robot))


def test_a_merge_closes_the_question_whether_to_merge(robot):
    memory, going = robot.memory, stranger(robot)
    ask(robot, MERGE, memory.shown(memory.find("mug").id), memory.shown(going))
    corrections.merge(robot, going, "mug")
    assert not memory.questions


def test_moving_an_ignored_encounter_does_not_make_its_new_object_ignored(robot):
    target = stranger(robot)
    [mistake] = robot.observe(point(40)).recognitions
    corrections.ignore(robot, mistake.object_id)
    [revised] = corrections.reassign(robot, mistake.encounter.id, target).recognitions
    assert (revised.object_id, revised.status) == (target, "known")


def test_forgetting_takes_the_name_off_what_is_still_in_view(robot):
    seen = [robot.observe(point(0.25, final=final)).recognitions[0] for final in (True, False)]
    robot.observe(point(20.25, final=False))
    revised = {r.encounter.id: r for r in corrections.forget(robot, "mug", True).recognitions}
    assert len(revised) == 4
    for before in seen:
        after = revised[before.encounter.id]
        assert (before.name, after.name, after.object_id) == ("mug", "", "")
        assert after.revision > before.revision


def test_an_ignored_object_is_reported_as_ignored_and_leaves_its_class(robot):
    table = corrections.ignore(robot, stranger(robot)).object_id
    assert robot.observe(point(20.25)).recognitions[0].status == "ignored"
    assert summary(robot.memory, table).vector is None


def test_forgetting_needs_confirmation_and_cannot_be_undone(robot):
    with pytest.raises(NeedsConfirmation, match="2 encounters"):
        corrections.forget(robot, "mug", confirmed=False)
    corrections.forget(robot, "mug", confirmed=True)
    with pytest.raises(NotFound):
        corrections.undo(robot, "")
    assert len(robot.memory.encounters) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda robot: teach(robot, point(50), "key"),
        lambda robot: teach(robot, point(20.25), "mug"),
        lambda robot: corrections.rename(robot, "mug", "cup"),
        lambda robot: corrections.merge(robot, "mug", stranger(robot)),
        lambda robot: corrections.reassign(robot, next(iter(robot.memory.encounters)), ""),
        lambda robot: corrections.ignore(robot, "mug"),
    ],
)
def test_undo_puts_back_exactly_what_was_there_and_may_be_repeated(robot, change):
    before = meaning(robot.memory)
    operation = change(robot).operation_id
    assert meaning(robot.memory) != before
    for _ in range(2):
        corrections.undo(robot, operation)
        assert meaning(robot.memory) == before


def test_undo_names_the_later_change_that_is_in_the_way(robot):
    first = corrections.rename(robot, "mug", "cup").operation_id
    later = corrections.rename(robot, "cup", "beaker").operation_id
    with pytest.raises(Conflict, match=later[:8]):
        corrections.undo(robot, first)


def test_search_goes_by_part_of_a_name_or_the_start_of_an_id(robot):
    mug, other = robot.memory.find("mug").id, stranger(robot)
    assert browsing.search(robot, "", named_only=False) == [other, mug]
    assert browsing.search(robot, "", named_only=True) == [mug]
    assert browsing.search(robot, "UG", named_only=False) == [mug]
    assert browsing.search(robot, other[:6], named_only=False) == [other]
