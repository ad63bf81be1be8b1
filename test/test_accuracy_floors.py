"""Floors for accuracy on small parts of the real sets, through `follower evaluate`.

They rest on ranking, ids and places, so that they hold wherever the threshold for a name is put.
"""

import csv
import json
import math
import shutil
from pathlib import Path

import pytest

from follower_ros.tools.evaluation import cache
from support.command import follower


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda name: tmp_path / name)

    def metrics(*arguments):
        result = follower("evaluate", *arguments, "--out", tmp_path / "out")
        assert result.status == 0, result.errors
        summary = json.loads((tmp_path / "out" / "summary.json").read_text())
        return {name: one["mean"] for name, one in summary["metrics"].items()}

    return metrics


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def position(row):
    return [float(row[axis]) for axis in "xyz"]


def test_taught_things_are_boxed_and_ranked_first_in_clutter(shared_data, tmp_path, evaluate):
    desk, part = shared_data / "scenes" / "desk8", tmp_path / "desk"
    for photo in [*sorted(desk.glob("frames/*"))[::10], *desk.glob("teach/*/[02].jpg")]:
        copy = part / photo.relative_to(desk)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(photo, copy)
    scores = evaluate(part, "--protocol", "find", "--labels", desk / "truth.json")
    assert scores["boxed"] > 0.85 and scores["ap50"] > 0.75


def test_a_catalogue_is_told_apart_in_other_places(shared_data, tmp_path, evaluate):
    (tmp_path / "things").mkdir()
    for folder in sorted(filter(Path.is_dir, (shared_data / "instre67").iterdir()))[::5]:
        (tmp_path / "things" / folder.name).symlink_to(folder)
    taught = evaluate(tmp_path / "things", "--protocol", "taught", "--runs", 3)
    stream = evaluate(tmp_path / "things", "--runs", 2)
    assert taught["recall_at_90_precision"] > 0.85 and stream["ari"] > 0.9


def test_the_things_in_the_kitchen_are_placed_where_they_lie(shared_data, tmp_path, evaluate):
    kitchen = shared_data / "scenes" / "kitchen"
    evaluate(kitchen / "bag")
    found = [position(row) for row in rows(tmp_path / "out" / "places.csv")]
    errors = [
        min(math.dist(position(row), one) for one in found) for row in rows(kitchen / "places.csv")
    ]
    assert max(errors) < 0.1 and len(found) < 25
