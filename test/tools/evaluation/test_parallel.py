import pytest

from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation.parallel import run_all


def test_results_come_in_the_order_of_their_runs():
    assert run_all(lambda number: number**2, 7, "Squares") == [0, 1, 4, 9, 16, 25, 36]


def test_an_error_in_a_run_reaches_the_caller_as_itself():
    def job(number):
        raise InvalidInput(f"Run {number} is wrong.")

    with pytest.raises(InvalidInput, match="Run 0 is wrong"):
        run_all(job, 3, "Runs")
