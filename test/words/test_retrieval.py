from pathlib import Path

from follower_ros.tools.synthetic.footage import jpeg
from follower_ros.tools.synthetic.table import photos
from follower_ros.tools.synthetic.things import Thing
from follower_ros.words.retrieval import retrieve


def save(path, kind, number=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jpeg(photos(Thing(kind, number))[0]))
    return path


def test_a_sub_folder_is_found_at_any_depth_and_however_it_is_spelt(tmp_path):
    cups = [save(tmp_path / "kitchen" / "Coffee_Cups" / "new" / f"{n}.JPG", "mug") for n in "12"]
    boxes = [save(tmp_path / "boxes" / f"{number}.png", "ball") for number in range(6)]
    (tmp_path / "boxes" / "loop").symlink_to(tmp_path)
    found = retrieve(tmp_path, ["coffee cup", "Box"], 3, Path.read_bytes, print)
    assert found == {"coffee cup": cups, "Box": boxes[::2]}


def test_without_one_photos_are_chosen_by_what_they_show(tmp_path):
    mugs = {save(tmp_path / f"a{number}.jpg", "mug", number) for number in range(2)}
    bottles = {save(tmp_path / f"b{number}.jpg", "bottle", number) for number in range(2)}
    (tmp_path / "broken.jpg").write_text("text")
    warnings = []
    found = retrieve(tmp_path, ["mug", "bottle", "giraffe"], 8, Path.read_bytes, warnings.append)
    assert [set(own) for own in found.values()] == [mugs, bottles, set()]
    assert len(warnings) == 1
