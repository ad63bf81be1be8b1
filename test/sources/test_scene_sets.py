import copy
import json

import pytest

from follower_ros.errors import InvalidInput
from follower_ros.sources.scenes import (
    TrueBox,
    read_export,
    read_scene_set,
    truth_of_pictures,
    truth_of_recordings,
)
from follower_ros.sources.tables import respelled
from follower_ros.tools.synthetic.footage import Footage

HASH = "0123456789abcdef" * 2

COCO = {
    "images": [{"id": 0, "file_name": "frames/shot_007.jpg", "width": 8, "height": 6}],
    "categories": [{"id": 3, "name": "cup"}],
    "annotations": [{"id": 1, "image_id": 0, "category_id": 3, "bbox": [1, 2, 3, 4.5]}],
}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "Frames").mkdir()
    (tmp_path / "Frames" / "shot_007.jpg").touch()

    def read(encoding="utf-8", **changes):
        coco = copy.deepcopy(COCO)
        for key, values in changes.items():
            coco[key] = [coco[key][0] | one for one in values]
        (tmp_path / "truth.json").write_text(json.dumps(coco), encoding)
        scenes = read_scene_set(tmp_path)
        return truth_of_pictures(scenes.truth, scenes.pictures, pytest.fail)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        {},
        {"encoding": "utf-8-sig"},
        {"encoding": "utf-16"},
        {"images": [{"file_name": "C:\\shots\\SHOT_007.JPG", "width": None}]},
        {"annotations": [{"image_id": "0", "iscrowd": "0", "bbox": ["1", 2, 3, "4.5"]}]},
        {"images": [{"file_name": f"shot_007_jpg.rf.{HASH}.jpg"}]},
        {
            "images": [
                {"file_name": f"shot_007_png_jpg.rf.{HASH}.jpg", "extra": {"name": "shot 007.png"}}
            ]
        },
        {"images": [{"file_name": f"shot-007-_jpg.rf.{HASH}_jpg.rf.{HASH}.jpg", "extra": []}]},
        {"images": [{"file_name": "..\\..\\media\\upload\\4\\0a1b2c3d-shot_007.jpg"}]},
        {"images": [{"file_name": "images/0a1b2c3d__shot%20007.jpg"}]},
        {"images": [{"file_name": "/data/local-files/?d=shots%5Cshot_007.jpg"}]},
        {"images": [{"file_name": "shot_007.PNG"}]},
        {"annotations": [{"attributes": {"occluded": False, "rotation": 0.0}}]},
    ],
)
def test_a_truth_means_the_same_however_a_tool_saved_it(read, saved):
    assert read(**saved)["Frames/shot_007.jpg"].boxes == [TrueBox("cup", (1, 2, 3, 4.5), False)]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ({"images": [{"file_name": "other.jpg"}]}, "no frame of the input has the name"),
        ({"images": [{"file_name": "shot_0_07.jpg"}]}, "no frame of the input has the name"),
        ({"annotations": [{"attributes": {"rotation": "nan"}}]}, "its rotation is not a number"),
        ({"images": [{}, {"id": 1}]}, "several pictures for one frame"),
        ({"images": [{}, {}]}, "item 2 of images: the id 0 is used twice"),
        ({"annotations": [{"bbox": [1, 2, 3]}]}, "item 1 of annotations: its bbox"),
        ({"annotations": [{"category_id": 4}]}, "category_id 4 is not listed"),
        ({"images": [], "annotations": []}, "lists no image"),
    ],
)
def test_a_truth_that_does_not_fit_is_refused_with_the_cause(read, saved, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(**saved)


@pytest.mark.parametrize(
    "name",
    ["shot_007.jpg", f"frame_000007_jpg.rf.{HASH[:-6]}.jpg", "12345678-7.png", "a/frame%207.PNG"],
)
def test_in_a_recording_a_pictures_name_ends_in_its_frames_number(read, tmp_path, name):
    coco = COCO | {"images": [{"id": 0, "file_name": name}]}
    (tmp_path / "truth.json").write_text(json.dumps(coco))
    footage = Footage([None], seconds=1, rate=10)
    assert list(truth_of_recordings(tmp_path / "truth.json", [footage], pytest.fail)) == [7]


def test_the_number_of_a_sample_from_a_video_is_not_taken_for_the_frames(tmp_path):
    coco = COCO | {"images": [{"id": 0, "file_name": f"clip_mp4-0003_jpg.rf.{HASH}.jpg"}]}
    (tmp_path / "truth.json").write_text(json.dumps(coco))
    with pytest.raises(InvalidInput, match="Roboflow's sample"):
        truth_of_recordings(tmp_path / "truth.json", [Footage([None], seconds=1)], pytest.fail)


@pytest.mark.parametrize(
    ("degrees", "upright"),
    [(90, (3, 1, 2, 4)), (180, (2, 2, 4, 2)), (-30, (1.768, 1.134, 4.464, 3.732))],
)
def test_a_rotated_box_becomes_the_upright_one_around_it(read, degrees, upright):
    truth = read(annotations=[{"bbox": [2, 2, 4, 2], "attributes": {"rotation": degrees}}])
    assert truth["Frames/shot_007.jpg"].boxes[0].box == pytest.approx(upright, abs=1e-3)


@pytest.mark.parametrize(
    ("truth", "picture"),
    [
        ("_annotations.coco.json", "shot_007.jpg"),
        ("result.json", "images/shot_007.jpg"),
        ("annotations/instances_default.json", "images/shot_007.jpg"),
        ("annotations/instances_Train.json", "images/Train/shot_007.jpg"),
    ],
)
def test_an_export_is_a_scene_set_as_it_was_downloaded(tmp_path, truth, picture):
    for name in (truth, picture):
        (tmp_path / "train" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "train" / name).write_text(json.dumps(COCO))
    scenes = read_export(tmp_path / "train")
    assert list(truth_of_pictures(scenes.truth, scenes.pictures, pytest.fail)) == [picture]
    with pytest.raises(InvalidInput, match=r"name that: .*train"):
        read_export(tmp_path)


def test_a_label_takes_the_spelling_of_the_one_name_that_it_can_mean():
    known = ["cracker_box", "Tea-Tin", "mug 11_2", "A+", "red cup", "red_cup"]
    labels = ["cracker box", "teaTin", "mug 1_12", "A-", "A+", "red-cup"]
    assert list(respelled(labels, known).values()) == [*known[:2], *labels[2:]]
