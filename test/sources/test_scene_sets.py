import copy
import json

import pytest

from follower_ros.errors import InvalidInput
from follower_ros.sources.scenes import (
    TrueBox,
    read_scene_set,
    truth_of_pictures,
    truth_of_recordings,
)
from follower_ros.synthetic.footage import Footage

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
    ],
)
def test_a_truth_means_the_same_however_a_tool_saved_it(read, saved):
    assert read(**saved)["Frames/shot_007.jpg"].boxes == [TrueBox("cup", (1, 2, 3, 4.5), False)]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ({"images": [{"file_name": "other.jpg"}]}, "no frame of the input has the name"),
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


def test_in_a_recording_a_pictures_name_ends_in_its_frames_number(read, tmp_path):
    read()
    footage = Footage([None], seconds=1, rate=10)
    assert list(truth_of_recordings(tmp_path / "truth.json", [footage], pytest.fail)) == [7]
