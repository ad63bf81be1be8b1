import csv
import json

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from follower_ros.classes.settings import ClassSettings
from follower_ros.tools.evaluation.drift import results
from follower_ros.tools.evaluation.drift.experiment import scenarios
from follower_ros.tools.evaluation.drift.tiles import SuperClass
from follower_ros.tools.synthetic.footage import Thing, view
from support.command import follower
from support.kinds import vector


def strip(path, kind, count):
    path.parent.mkdir(parents=True, exist_ok=True)
    tiles = [view(Thing(kind, number), 0, size=(48, 48)) for number in range(count)]
    Image.fromarray(np.concatenate(tiles)).save(path)


def test_figures_tell_a_drifting_class_from_a_constant_one():
    def made(name):
        own = np.array([vector(name, number) for number in range(40)])
        return SuperClass(name, own[:20], own[20:], np.array([vector("x", n) for n in range(20)]))

    found = [scenario for name in "abc" for scenario in scenarios(made(name), ClassSettings())]
    figures = results.figures({"shape": found, "frozen": found})
    assert figures["auc"]["default"] == 1
    assert figures["auc"]["eigenvalue_entropy"] == 1  # Two far clouds are the paper's own case.
    assert figures["live"]["default"] == {
        "fired_constant": 0,
        "fired_drift": 3,
        "median_samples_until_fired": 3,
        "fired_on_old_samples": 0,
    }


def test_the_command_writes_scores_that_give_its_figures(tmp_path):
    for name, base, other in (("=cups", "mug", "ball"), ("<b>toys", "ball", "bottle")):
        strip(tmp_path / "data" / name / "z.png", base, 12)
        strip(tmp_path / "data" / name / "a.JPG", other, 6)
    out = tmp_path / "out"
    flags = "--input-size", 70, "--train", "--epochs", 2
    assert follower("evaluate-drift", tmp_path / "data", "--out", out, *flags).status == 0
    summary = json.loads((out / "summary.json").read_text())
    rows = list(csv.DictReader((out / "scores.csv").read_text().splitlines()))
    assert {row["class"] for row in rows} == {"'=cups", "<b>toys"}
    assert "70px" in summary["embedder"]
    assert summary["auc"]["default"] == 1
    assert len(summary["auc"]) == 10
    assert sum(name.endswith("_trained") for name in summary["auc"]) == 3
    for trigger, auc in summary["auc"].items():
        own = [(int(r["drift"]), float(r["score"])) for r in rows if r["trigger"] == trigger]
        assert roc_auc_score(*zip(*own, strict=True)) == pytest.approx(auc)
    report = (out / "report.html").read_text()
    assert report.count("<img") == 18
    assert "While the old samples came" in report
    assert "<b>toys" not in report


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda a: (a / "other.png").unlink(), "nothing to drift to"),
        (lambda a: (a / "other.png").write_text("text"), "as an image"),
        (lambda a: Image.new("RGB", (40, 30)).save(a / "photo.jpg"), "not a vertical strip"),
        (lambda a: a.rename(a.with_name(".hidden")), "two or more folders"),
        (lambda a: a.parent.rename(a.parent.with_name("gone")), "No such file"),
    ],
)
def test_a_folder_in_another_layout_is_refused_before_any_work(tmp_path, spoil, cause):
    for name in "ab":
        (tmp_path / "data" / name).mkdir(parents=True)
        for sub in ("base", "other"):
            Image.new("RGB", (8, 64)).save(tmp_path / "data" / name / f"{sub}.png")
    spoil(tmp_path / "data" / "a")
    reply = follower("evaluate-drift", tmp_path / "data", "--out", tmp_path / "out")
    assert (reply.status, cause in reply.errors) == (2, True)
    assert not (tmp_path / "out").exists()
