import os

import pytest

from follower_ros.core.subprocesses import call_in_subprocess
from follower_ros.errors import InvalidInput, Unavailable


def test_the_function_runs_in_another_process():
    assert call_in_subprocess("ask", "os:getppid") == os.getpid()


def test_an_expected_error_comes_back_as_itself():
    with pytest.raises(InvalidInput, match="There is no weights file"):
        call_in_subprocess("look", "follower_ros.models.weights:local_weights", "nothing")


@pytest.mark.parametrize(
    ("function", "argument", "cause"),
    [("math:sqrt", -1, "ValueError"), ("signal:raise_signal", 9, "killed by signal 9")],
)
def test_a_crash_is_one_line_with_its_cause(function, argument, cause):
    with pytest.raises(Unavailable, match=rf"^Could not count \({cause}.*\)\.$"):
        call_in_subprocess("count", function, argument)
