"""`follower evaluate` as a user runs it, with real weights on small drawn pictures."""

import csv
import json
import re
import shutil
import sys
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from follower_ros.cli.main import main
from follower_ros.recognition.recognizer import Recognizer
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.recognition.teaching import teach
from follower_ros.sources.labels import write_labels
from follower_ros.storage.memory_store import MemoryStore
from follower_ros.tools.evaluation import cache
from follower_ros.tools.synthetic.footage import Footage, cast, jpeg, view
from follower_ros.vision.embedder import Embedder
from follower_ros.vision.pooling import encounter_of
from follower_ros.vision.settings import EmbedderSettings
from support import points
from support.bags import write_bag

SIZE = (128, 96)
THINGS = cast(4)
FILES = ("decisions.csv", "summary.json", "report.html", "detections.csv", "places.csv")


def write_scene_set(folder):
    """Two things to teach. They and a stranger are shown, one to a picture."""
    pictures = {f"teach/{thing.name}/0.jpg": (thing, 0) for thing in THINGS[:2]}
    pictures |= {f"frames/{n}.jpg": (thing, 0) for n, thing in enumerate(THINGS[:3])}
    for name, shot in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(jpeg(view(*shot, SIZE)))
    (folder / "truth.json").write_text("{}")


def write_truth(path, rows, names):
    """True boxes where those rows of detections.csv are."""
    boxes = [[int(row[c]) for c in ("x", "y", "width", "height")] for row in rows]
    coco = {
        "images": [{"id": n, "file_name": row["frame"]} for n, row in enumerate(rows)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
        "annotations": [{"image_id": n, "category_id": n, "bbox": b} for n, b in enumerate(boxes)],
    }
    path.write_text(json.dumps(coco))
    return path


def detections(result):
    return list(csv.DictReader((result.folder / "detections.csv").read_text().splitlines()))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """A sequence set, and two bags with their labels."""
    folder = tmp_path_factory.mktemp("data")
    for number, thing in enumerate(THINGS):
        for sequence in range(3):
            frame = folder / "set" / thing.name / str(sequence) / "0.jpg"
            frame.parent.mkdir(parents=True)
            frame.write_bytes(jpeg(view(thing, 3 * (3 * number + sequence), SIZE)))
    rows = [f"{thing.name},{thing.kind}" for thing in THINGS]
    (folder / "set" / "objects.csv").write_text("\n".join(["object,category", *rows]))
    filmed = {"seconds": 1.5, "pause": 2, "rate": 2, "size": SIZE}
    morning = Footage([*THINGS[:2], None], **filmed)
    evening = Footage(THINGS[:2], **filmed, start=morning.extent.end + 10**12)
    bags = [write_bag(folder / "am", morning.frames()), write_bag(folder / "pm", evening.frames())]
    write_labels(folder / "labels.csv", morning.spans + evening.spans, morning.extent.first)
    write_scene_set(folder / "scenes")
    quick = "input_size: 70, threads: 1, proposals: centre"
    (folder / "robot.yaml").write_text(f"/**: {{ros__parameters: {{{quick}}}}}")
    return SimpleNamespace(
        folder=folder,
        set=folder / "set",
        bags=bags,
        labels=folder / "labels.csv",
        morning=morning,
        scenes=folder / "scenes",
    )


@pytest.fixture
def evaluate(data, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cache, "cache_folder", lambda name: data.folder / name)

    def run(*arguments, out=tmp_path / "out"):
        flags = ["--params", data.folder / "robot.yaml", "--out", out]
        monkeypatch.setattr(sys, "argv", ["follower", "evaluate", *map(str, (*flags, *arguments))])
        result = SimpleNamespace(status=main(), folder=out, **capsys.readouterr()._asdict())
        if result.status == 0:
            result.summary = json.loads((out / "summary.json").read_text())
            result.rows = list(csv.DictReader((out / "decisions.csv").read_text().splitlines()))
        return result

    return run


def test_the_summary_can_be_worked_out_from_the_decisions(data, evaluate):
    result = evaluate(data.set, "--runs", 2, "--order", "random")
    runs = [[row for row in result.rows if row["run"] == run] for run in "01"]
    for rows in runs:
        assert [int(row["step"]) for row in rows] == list(range(12))
        assert len({row["source"] for row in rows}) == 12
        assert all(row["source"].startswith(row["truth"]) for row in rows)
    ari = [
        adjusted_rand_score(*([r[c] for r in rows] for c in ("truth", "object_id")))
        for rows in runs
    ]
    means = {name: figure["mean"] for name, figure in result.summary["metrics"].items()}
    assert means["ari"] == pytest.approx(sum(ari) / 2, abs=1e-5)
    for figure, column in (("asked", "asked"), ("ia", "right")):
        mean = sum(int(row[column]) for row in result.rows) / 24
        assert means[figure] == pytest.approx(mean, abs=1e-5)
    assert f"{means['ari']:.3f}" in result.out


def test_a_second_run_loads_no_backbone_and_writes_the_same_bytes(
    data, evaluate, tmp_path, monkeypatch
):
    first = evaluate(*data.bags, "--labels", data.labels)
    monkeypatch.setattr(Embedder, "__init__", lambda *_: pytest.fail("a backbone was loaded"))
    second = evaluate(*data.bags, "--labels", data.labels, out=tmp_path / "again")
    for name in FILES:
        assert (first.folder / name).read_bytes() == (second.folder / name).read_bytes()


def test_a_changed_frame_is_embedded_again_and_no_other(data, evaluate, tmp_path, monkeypatch):
    evaluate(data.set, "--protocol", "reid", "--runs", 1)
    copy = shutil.copytree(data.set, tmp_path / "copy")
    (copy / THINGS[0].name / "0" / "0.jpg").write_bytes(jpeg(view(THINGS[0], 99, SIZE)))
    calls, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda e, i: calls.append(len(i)) or embed(e, i))
    assert evaluate(copy, "--protocol", "reid", "--runs", 1).status == 0
    assert calls == [1]


def test_nothing_that_the_method_is_given_names_the_object(data, evaluate, monkeypatch):
    met, observe = [], Recognizer.observe
    monkeypatch.setattr(Recognizer, "observe", lambda r, e: met.append(e) or observe(r, e))
    evaluate(data.set, "--protocol", "taught", "--runs", 1)
    assert {(one.source, one.frame_id, one.track) for one in met} == {("camera", "camera", "")}


@pytest.mark.parametrize(
    ("protocol", "figure", "phases"),
    [
        ("paper", "fullower_ia", {"training", "held_out", "unsupervised"}),
        ("reid", "rank1_frames", {"stored", "query"}),
        ("taught", "recall_at_90_precision", {"taught", "shown"}),
    ],
)
def test_each_protocol_writes_its_figures(data, evaluate, protocol, figure, phases):
    result = evaluate(data.set, "--protocol", protocol, "--method", "paper", "--runs", 1)
    assert 0 <= result.summary["metrics"][figure]["mean"] <= 1
    assert {row["phase"] for row in result.rows} == phases


def test_each_labelled_span_of_a_days_bags_is_one_encounter(data, evaluate):
    result = evaluate(*data.bags, "--labels", data.labels)
    assert [(row["source"], row["truth"]) for row in result.rows] == [
        (f"{bag}@{times}", thing.name)
        for bag in ("am", "pm")
        for times, thing in zip(("0.00-1.50", "3.50-5.00"), THINGS, strict=False)
    ]
    assert [row["unaided"] for row in result.rows[2:]] == ["known", "known"]
    assert [row["object_id"] for row in result.rows[2:]] == [
        r["object_id"] for r in result.rows[:2]
    ]
    assert result.out.startswith("Of 4 labelled showings the robot found 4, missed 0 and took 0")
    cutting = result.summary["details"]["cutting"]
    assert (cutting["spans_found"], cutting["mixed_encounters"]) == (1, 0)


def test_a_run_without_labels_leaves_a_template_that_works_once_filled_in(data, evaluate):
    result = evaluate(data.bags[1])
    assert [row["truth"] for row in result.rows] == ["", ""]
    assert "ari" not in result.summary["metrics"]
    assert (result.folder / "contact_sheet.html").read_text().count("data:image/jpeg") == 2
    template = result.folder / "labels_template.csv"
    filled = template.read_text().replace(",,,1", ",=cup,,1").replace(",,,2", ",<b>pen,,2")
    template.write_text(filled)

    assert "has been filled in, and is kept" in evaluate(data.bags[1]).err
    assert template.read_text() == filled
    assert [r["truth"] for r in evaluate(data.bags[1], "--labels", template).rows] == [
        "'=cup",
        "<b>pen",
    ]


def test_a_covered_camera_is_named_and_nothing_is_learnt(data, evaluate, tmp_path):
    black = [
        replace(one, decode=partial(np.zeros_like, one.image)) for one in data.morning.frames()
    ]
    result = evaluate(write_bag(tmp_path / "black", black))
    assert "The picture is blank" in result.err and not result.rows


def test_bags_out_of_order_are_warned_of_before_anybody_fills_in_their_template(data, evaluate):
    assert "one labels file cannot serve both" in evaluate(*reversed(data.bags)).err


def test_a_robot_that_remembers_only_what_it_is_taught_is_not_scored_in_silence(
    data, evaluate, tmp_path
):
    params = tmp_path / "taught.yaml"
    params.write_text("/**: {ros__parameters: {input_size: 70, remember: taught}}")
    result = evaluate(data.set, "--runs", 1, "--params", params)
    assert "only taught objects are learnt" in result.err
    assert re.search(r"Object ids +0\n", result.out)


def test_a_store_in_use_gives_its_names_and_is_left_as_it_was(data, evaluate, tmp_path):
    embedder = Embedder(EmbedderSettings(input_size=70, threads=1))
    frames = (one for one in data.morning.frames() if one.stamp < data.morning.spans[0].end)
    with MemoryStore(tmp_path / "store") as store:
        lesson = encounter_of(embedder, frames, id="lesson", source="camera")
        teach(Recognizer(RecognitionSettings(), store), lesson, THINGS[0].name)
        before = [repr(row) for row in store.rows()]
        result = evaluate(*data.bags, "--labels", data.labels, "--store", tmp_path / "store")
        assert [repr(row) for row in store.rows()] == before
    assert (result.rows[0]["name"], result.rows[0]["right"]) == (THINGS[0].name, "1")
    assert sorted(path.name for path in result.folder.iterdir()) == sorted([*FILES, "names.csv"])


def test_find_names_each_picture_by_itself_and_the_truth_changes_no_row(data, evaluate, tmp_path):
    scenes = shutil.copytree(data.scenes, tmp_path / "scenes", ignore=lambda *_: ["truth.json"])
    rows = detections(evaluate(scenes, "--protocol", "find"))
    assert ",".join(rows[0]) == "frame,x,y,width,height,object_id,name,confidence,named"
    named = [row for row in rows if row["named"] == "1"]
    assert [(row["frame"], row["name"]) for row in named] == [
        (f"frames/{n}.jpg", THINGS[n].name) for n in (0, 1)
    ]
    assert (rows[-1]["frame"], rows[-1]["object_id"]) == ("frames/2.jpg", "")
    assert rows[-1]["name"] in (THINGS[0].name, THINGS[1].name)

    write_truth(scenes / "truth.json", named, [THINGS[0].name, THINGS[0].name.upper()])
    result = evaluate(scenes, "--protocol", "find")
    assert detections(result) == rows
    assert "named 50% of the taught objects in view, and 1 of the 2 names" in result.out
    assert result.summary["metrics"]["ap50"]["mean"] == pytest.approx(51 / 101, abs=1e-5)
    assert (result.folder / "report.html").read_text().count("data:image/jpeg") == 4


def test_a_recording_is_taught_first_and_scored_by_true_boxes(data, evaluate, tmp_path):
    teach = ["--teach", data.scenes / "teach"]
    rows = detections(evaluate(data.bags[0], *teach))
    named = [row for row in rows if row["named"] == "1"]
    assert (named[0]["frame"], named[0]["name"]) == ("1", THINGS[0].name)
    truth = write_truth(tmp_path / "boxes.json", named[:1], [THINGS[0].name])
    result = evaluate(data.bags[0], *teach, "--labels", truth)
    assert detections(result) == rows
    assert {result.summary["metrics"][n]["mean"] for n in ("boxed", "recall", "precision")} == {1}

    (tmp_path / "both.csv").write_text(f"0,5,{THINGS[0].name}\n0,5,{THINGS[3].name}\n")
    objects = evaluate(data.bags[0], *teach, "--labels", tmp_path / "both.csv").summary["details"][
        "objects"
    ]
    assert [own["found"] for own in objects.values()] == [1, 0]


def test_named_tracks_are_unchecked_until_a_verdict_or_an_absence_says(data, evaluate, tmp_path):
    for thing, span in zip(THINGS, data.morning.spans[:2], strict=False):
        frames = [one for one in data.morning.frames() if span.start <= one.stamp < span.end]
        (folder := tmp_path / "things" / thing.name).mkdir(parents=True)
        (folder / "0.jpg").write_bytes(jpeg(frames[0].image))
    arguments = data.bags[0], "--teach", tmp_path / "things"
    first = evaluate(*arguments)
    assert "unchecked" in first.summary["sentence"]
    assert "false_finds" not in first.summary["metrics"]
    assert f"Taken for &#34;{THINGS[0].name}" in (first.folder / "contact_sheet.html").read_text()
    names = first.folder / "names.csv"
    header, *rows = names.read_text().splitlines()
    assert [row.split(",")[1] for row in rows] == [thing.name for thing in THINGS[:2]]
    filled = "\n".join(
        [header, f"{rows[0]}Right", f"{rows[1]}no", f"9,{THINGS[0].name},999,1,1,,,y"]
    )
    names.write_text(filled)

    checked = evaluate(*arguments, "--verdicts", names)
    figures = {name: one["mean"] for name, one in checked.summary["metrics"].items()}
    assert [figures[n] for n in ("track_precision", "false_finds", "unchecked_tracks")] == [
        0.5,
        1,
        0,
    ]
    assert "row 4" in checked.err and names.read_text() == filled
    report = (checked.folder / "report.html").read_text()
    worst = re.search(r"<h2>(.*?)</h2>(.*?)</section>", report, re.S)
    assert worst[1] == "Worst mistakes" and THINGS[1].name in worst[2]
    assert THINGS[0].name not in worst[2]
    assert "Where find would lead" in report and "By confidence and size" in report

    both = evaluate(data.bags[0], data.bags[1], *arguments[1:], "--absent", THINGS[1].name.upper())
    absent = {name: one["mean"] for name, one in both.summary["metrics"].items()}
    assert 0 < absent["false_finds"] < absent["named_tracks"]
    hourly = 60 * absent["false_finds"] / absent["minutes"]
    assert absent["false_finds_per_hour"] == pytest.approx(hourly, rel=1e-3)
    assert "not taught" in evaluate(*arguments, "--absent", "unicorn").err
    assert (
        "says otherwise"
        in evaluate(*arguments, "--absent", THINGS[0].name, "--verdicts", names).err
    )
    names.write_text(f"{header}\n{rows[0]}x")
    assert "row 2: the verdict is right or wrong" in evaluate(*arguments, "--verdicts", names).err


def test_bad_input_ends_with_one_line_that_names_the_cause(data, evaluate, tmp_path):
    with MemoryStore(tmp_path / "other") as store:
        points.recognizer(store).observe(points.point(0))
    am = data.bags[0]
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked" / "labels_template.csv").symlink_to(tmp_path / "gone" / "labels.csv")
    cases = {
        "does not exist": [tmp_path / "missing"],
        "must be the only input": [am, data.set],
        "drop --labels": [data.set, "--labels", data.labels],
        "needs --labels": [am, "--protocol", "taught"],
        "--order devel needs": [am, "--order", "devel"],
        "not a scene set": [data.set, "--protocol", "find"],
        "add --protocol find": [data.scenes],
        "is not a catalogue": [am, "--teach", data.scenes / "frames"],
        "overlap": [am, am, "--labels", data.labels],
        "in the order of time": [*reversed(data.bags), "--labels", data.labels],
        "home folder": ["~nobody-at-all/bag"],
        "labels_template.csv: No such": [am, "--out", tmp_path / "linked"],
        "outside the recording": [am, "--labels", data.labels],
        "the store was made with plane": [am, "--store", tmp_path / "other"],
        "nowhere": [am, "--store", tmp_path / "nowhere"],
        "Cannot write": [am, "--out", data.labels],
    }
    for cause, arguments in cases.items():
        result = evaluate(*arguments)
        assert (result.status, result.err.count("\n")) == (2, 1), result.err
        assert cause in result.err
    assert not (tmp_path / "nowhere").exists()


def test_strangers_are_shown_as_single_photos_to_a_robot_that_knows_one_of_them(
    data, evaluate, tmp_path
):
    shutil.copytree(data.set, tmp_path / "set", ignore=lambda *_: ["objects.csv"])
    result = evaluate(tmp_path / "set", "--protocol", "strangers", "--runs", 4)
    taught = {row["run"]: row for row in result.rows if row["phase"] == "taught"}
    assert {row["source"] for row in taught.values()} == {f"{thing.name}/0" for thing in THINGS}
    named = [bool(r["name"]) for r in result.rows if r["truth"] != taught[r["run"]]["truth"]]
    share = result.summary["metrics"]["strangers_named"]["mean"]
    assert (len(named), share) == (36, pytest.approx(np.mean(named), abs=1e-5))
    assert "count as one category" in result.err
    assert "needs a sequence set" in evaluate(data.bags[0], "--protocol", "strangers").err


def test_a_truth_that_roboflow_stretched_and_that_spells_names_otherwise_scores_the_same(
    data, evaluate, tmp_path
):
    truth, names = tmp_path / "truth.json", [thing.name for thing in THINGS[:3]]
    find = partial(evaluate, data.scenes, "--protocol", "find", "--labels", truth)
    rows = [{"frame": f"{n}.jpg", "x": 0, "y": 0, "width": 1, "height": 1} for n in range(3)]
    write_truth(truth, rows, names)
    rows = detections(find())
    coco = json.loads(write_truth(truth, rows, names).read_text())
    plain = find().summary
    for n, (image, category, box) in enumerate(zip(*coco.values(), strict=True)):
        image.update(file_name=f"{n}_jpg.rf.{'ab12' * 8}.jpg", width=640, height=640)
        category["name"] = names[n].replace(" ", "_") + "."
        box["bbox"] = (np.array(box["bbox"]) * 640 / (SIZE * 2)).tolist()
    truth.write_text(json.dumps(coco))
    exported = find()
    assert exported.summary["metrics"] == plain["metrics"]
    assert plain["metrics"]["ap50"]["mean"] == 1
    assert "stretched" in exported.err
    write_truth(truth, rows, ["something else", *names[1:]])
    assert f"never name {names[0]}, and nothing was taught as something else" in find().err
