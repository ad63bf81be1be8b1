import numpy as np
import pytest
from scipy.special import expit

from follower_ros.recognition.default.calibration import Calibration
from follower_ros.recognition.default.tuning import Tuning
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.records import Pair


def logistic(answers, origin="question"):
    memory = Memory(None)
    calibration = Calibration(memory, Tuning())
    memory.on_edit = calibration.edited
    with memory.transaction():
        for n, (distance, same) in enumerate(answers):
            memory.put(Pair(str(n), n, f"a{n}", f"b{n}", bool(same), float(distance), origin))
    return calibration.logistic()


def answers(threshold, count, seed, wrong=0.0):
    rng = np.random.default_rng(seed)
    distances = rng.uniform(0.1, 0.8, count)
    same = rng.random(count) < expit(18 * (threshold - distances))
    return list(zip(distances, same ^ (rng.random(count) < wrong), strict=True))


@pytest.mark.parametrize("wrong", [0, 0.1])
@pytest.mark.parametrize(("seed", "threshold"), enumerate([0.25, 0.4, 0.6]))
def test_answers_reveal_the_threshold_even_if_some_are_wrong(seed, threshold, wrong):
    found = logistic(answers(threshold, 200, seed, wrong))
    assert found.threshold == pytest.approx(threshold, abs=0.04)
    assert found.doubt < logistic([]).doubt / 3


def test_the_logistic_follows_a_change_of_place():
    found = logistic(answers(0.25, 400, 0) + answers(0.6, 200, 1))
    assert found.threshold == pytest.approx(0.6, abs=0.04)


def test_new_names_do_not_lower_the_threshold_as_answers_of_no_do():
    rivals = [(0.4, False)] * 10
    assert logistic(rivals).threshold < logistic(rivals, "teaching").threshold
    assert logistic(rivals, "teaching") == logistic([])
