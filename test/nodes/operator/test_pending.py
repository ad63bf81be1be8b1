from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from follower_ros.errors import Conflict, Unavailable
from follower_ros.nodes.operator import pending


def question(id, owner="/a", asked=0):
    return SimpleNamespace(id=id, owner=owner, asked=SimpleNamespace(sec=asked, nanosec=0))


class Bench:
    def __init__(self):
        self.now = 0.0
        self.pending = pending.PendingQuestions(lambda: self.now)
        self.replies = []

    def ask(self, *args, **fields):
        self.pending.ask(question(*args, **fields), self.replies.append)

    def after(self, seconds, running=True):
        self.now += seconds
        self.pending.sweep(lambda _: running)

    @property
    def ids(self):
        return [found.id for found in self.pending.questions()]


def test_questions_are_listed_oldest_first_however_they_arrive():
    bench = Bench()
    bench.ask("new", asked=9)
    bench.ask("old", "/b", asked=1)
    assert bench.ids == ["old", "new"]


def test_a_question_that_overtakes_its_owners_list_is_kept():
    bench = Bench()
    bench.ask("q")
    bench.pending.note_open("/a", [])
    bench.after(1)
    assert bench.ids == []
    bench.pending.note_open("/a", ["q"])
    bench.after(3600)
    assert (bench.ids, bench.replies) == (["q"], [])


def test_a_withdrawn_question_is_hidden_at_once_and_its_call_ends_soon():
    bench = Bench()
    bench.ask("q")
    bench.ask("other", "/b")
    bench.pending.note_open("/a", [])
    assert bench.ids == ["other"]
    bench.after(pending.UNLISTED_SECONDS + 1)
    assert [type(reply) for reply in bench.replies] == [Conflict]


def test_a_question_outlasts_its_owners_restart_but_not_its_end():
    bench = Bench()
    bench.ask("q")
    bench.after(pending.ABSENT_SECONDS - 1, running=False)
    assert bench.ids == ["q"]
    bench.after(2, running=False)
    assert (bench.ids, bench.pending.owners()) == ([], set())
    assert [type(reply) for reply in bench.replies] == [Unavailable]


def test_a_full_desk_refuses_new_questions_and_takes_repeats():
    bench = Bench()
    for number in range(pending.MAX_QUESTIONS):
        bench.ask(str(number))
    bench.ask("0")
    with pytest.raises(Unavailable):
        bench.ask("one more")
    assert len(bench.ids) == pending.MAX_QUESTIONS


IDS = st.sampled_from("pqr")
STEPS = st.one_of(
    st.tuples(st.sampled_from(["ask", "close"]), IDS),
    st.tuples(st.just("list"), st.sets(IDS)),
    st.tuples(st.just("wait"), st.floats(0, 30)),
)


@given(st.lists(STEPS, max_size=30))
def test_every_call_gets_exactly_one_reply(steps):
    bench, replies, calls = Bench(), Counter(), []
    for call, (step, value) in enumerate(steps):
        if step == "ask":
            calls.append(call)
            bench.pending.ask(question(value), lambda _, call=call: replies.update([call]))
        elif step == "close":
            bench.pending.close(value, "an answer")
        elif step == "list":
            bench.pending.note_open("/a", value)
        else:
            bench.after(value)
        assert len(calls) - len(replies) <= 3
    bench.after(pending.ABSENT_SECONDS + 1, running=False)
    assert replies == Counter(calls)
