from collections import Counter

import pytest

from follower_ros.tools.evaluation.simulated_operator import NOTHING, SimulatedOperator


@pytest.mark.parametrize(
    ("subject", "options", "reply"),
    [
        ("cup", ["cup"], ("same", (0,))),
        ("cup", ["box", "cup", "cup"], ("same", (1, 2))),
        ("cup", ["box", NOTHING], ("none", ())),
        ("cup", [None, "cup"], ("same", (1,))),
        ("cup", [None, "box"], ("cant_tell", ())),
        (None, [None], ("cant_tell", ())),
        (NOTHING, [NOTHING, "cup"], ("not_an_object", ())),
    ],
)
def test_it_answers_from_the_pictures_shown(subject, options, reply):
    assert SimulatedOperator().reply(subject, options) == reply


def test_it_is_wrong_at_the_given_rate_and_in_every_way_alike():
    operator = SimulatedOperator(0.3, seed=1)
    picks = Counter(operator.reply("cup", ["box", "cup", "pen"]).chosen for _ in range(3000))
    shares = {chosen: count / 3000 for chosen, count in picks.items()}
    assert shares == pytest.approx({(1,): 0.7, (0,): 0.1, (2,): 0.1, (): 0.1}, abs=0.03)


def test_a_wrong_answer_is_never_partly_right():
    operator = SimulatedOperator(1.0)
    assert {operator.reply("cup", ["cup", "cup"]) for _ in range(20)} == {("none", ())}
    assert {operator.reply("cup", ["box"]) for _ in range(20)} == {("same", (0,))}
