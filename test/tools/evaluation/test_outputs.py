import csv
import json
import math

import numpy as np
import pytest

from follower_ros.errors import InvalidInput
from follower_ros.tools.evaluation import outputs
from follower_ros.tools.evaluation.intervals import Estimate


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    row = ["=1+1", "@home", 'a,"b"\nc', "чашка", -0.5, math.nan, True, None]
    outputs.write_csv(tmp_path / "a.csv", ["x"], [row])
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        written = list(csv.reader(file))[1]
    assert written == ["'=1+1", "'@home", 'a,"b"\nc', "чашка", "-0.5", "", "1", ""]


def test_json_is_strict_with_null_for_what_was_not_measured(tmp_path):
    value = {"one": Estimate(0.5, math.nan, 1, 0.5, 0.5), "many": np.array([1.0, np.inf])}
    outputs.write_json(tmp_path / "a.json", value)
    assert json.loads((tmp_path / "a.json").read_text()) == {
        "one": {"mean": 0.5, "ci95": None, "runs": 1, "least": 0.5, "most": 0.5},
        "many": [1.0, None],
    }


def test_a_folder_that_cannot_be_made_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInput, match="Cannot write to the folder"):
        outputs.prepare(tmp_path / "file" / "out")
