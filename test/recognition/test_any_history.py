"""Properties that hold whatever the robot sees and the operator does."""

import random

import pytest

from follower_ros.errors import StoreError
from follower_ros.recognition import corrections, validation
from follower_ros.recognition.changes import changes_after, summary
from support.activity import act
from support.points import meaning, recognizer

HISTORIES = [("paper", seed) for seed in range(12)] + [("default", seed) for seed in range(6)]


def steps(method, seed, journal=None):
    robot = recognizer(journal, method=method, asking="always", max_encounters_per_object=4)
    return robot, random.Random(seed), range(150)


@pytest.mark.parametrize(("method", "seed"), HISTORIES)
def test_memory_stays_sound_and_agrees_with_every_answer_it_keeps(method, seed):
    robot, rng, many = steps(method, seed)
    for _ in many:
        act(robot, rng)
        assert list(validation.problems(robot.memory)) == []


@pytest.mark.parametrize(("method", "seed"), HISTORIES[::2])
def test_whatever_was_just_done_can_be_undone(method, seed):
    robot, rng, many = steps(method, seed)
    for _ in many:
        before = meaning(robot.memory)
        outcome = act(robot, rng)
        if outcome and outcome.operation_id and rng.random() < 0.5:
            corrections.undo(robot, outcome.operation_id)
            assert meaning(robot.memory) == before


@pytest.mark.parametrize(("method", "seed"), HISTORIES[::2])
def test_a_follower_of_the_log_and_of_recognitions_always_knows_the_truth(method, seed):
    robot, rng, many = steps(method, seed)
    memory, place, objects, published = robot.memory, 0, {}, {}
    for _ in many:
        outcome = act(robot, rng)
        for found in outcome.recognitions if outcome else ():
            assert found.revision > published.get(found.encounter.id, (-1,))[0]
            published[found.encounter.id] = found.revision, found.object_id
        objects |= {entry.id: entry for _, entry in changes_after(memory, place, 1000)}
        place = memory.latest_change
        alive = {i: (s.name, s.encounters) for i, s in objects.items() if s.encounters}
        assert alive == {i: (summary(memory, i).name, memory.size(i)) for i in memory.objects}
        assert all(published[i][1] == memory.object_of(i) for i in memory.assignments)


class FailingJournal:
    failing = False

    def rows(self):
        return []

    def commit(self, edits):
        if self.failing:
            raise StoreError("The disk is full.")


@pytest.mark.parametrize(("method", "seed"), HISTORIES[::4])
def test_a_write_that_fails_changes_nothing(method, seed):
    journal = FailingJournal()
    robot, rng, many = steps(method, seed, journal)
    memory, failures = robot.memory, 0
    for _ in many:
        journal.failing = rng.random() < 0.3
        before = meaning(memory), dict(memory.questions), dict(memory.log), memory.tally
        try:
            act(robot, rng)
        except StoreError:
            failures += 1
            assert (meaning(memory), memory.questions, memory.log, memory.tally) == before
    assert failures
    assert list(validation.problems(memory)) == []
