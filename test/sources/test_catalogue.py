import PIL.Image
import pytest

from follower_ros.errors import InvalidInput
from follower_ros.sources.catalogue import read_catalogue


def make(folder, *files):
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        PIL.Image.new("RGB", (8, 6)).save(folder / name, "JPEG")
    return folder


@pytest.mark.parametrize(
    "table",
    [
        "object,category\nred mug,mug\n",
        "Name;Class\r\n\r\nRED  MUG;mug\r\n",
        "My things\nclass,object,name\nmug,red mug,Ann's\n",
    ],
)
def test_each_folder_is_a_lesson_with_its_class(tmp_path, table):
    make(tmp_path, "red mug/10.jpg", "red mug/2.JPG", "red mug/._2.jpg", "pen/a.jpeg")
    (tmp_path / "Objects.csv").write_text(table)
    catalogue = read_catalogue(tmp_path)
    assert [
        (one.name, one.class_name, [p.name for p in one.paths]) for one in catalogue.lessons
    ] == [
        ("pen", "", ["a.jpeg"]),
        ("red mug", "mug", ["2.JPG", "10.jpg"]),
    ]
    assert catalogue.failures == []


def test_entries_that_cannot_be_taught_say_why_and_hold_up_no_other(tmp_path):
    long = "x" * 101
    make(tmp_path, "pen/0.jpg", "Mug/0.jpg", "mug/0.jpg", "box/top/0.jpg", "a.jpg", f"{long}/0.jpg")
    (tmp_path / "key").mkdir()
    catalogue = read_catalogue(tmp_path)
    assert [lesson.name for lesson in catalogue.lessons] == ["pen"]
    causes = {
        "box": "only top",
        "key": "empty",
        "Mug": "'Mug', 'mug' have one name",
        "mug": "'Mug', 'mug' have one name",
        long: "at most 100",
        "a.jpg": "in a folder",
    }
    assert [failure.entry for failure in catalogue.failures] == list(causes)
    assert all(causes[entry] in reason for entry, reason in catalogue.failures)


def test_a_broken_photo_is_left_out_and_a_lesson_of_nothing_else_fails(tmp_path):
    make(tmp_path, "cup/0.jpg", "cup/1.jpg", "pen/0.jpg")
    for name in ("cup", "pen"):
        (tmp_path / name / "0.jpg").write_text("no picture")
    cup, pen = read_catalogue(tmp_path).lessons
    warnings = []
    assert [(p.name, image.shape) for p, image in cup.photos(warnings.append)] == [
        ("1.jpg", (6, 8, 3))
    ]
    assert len(warnings) == 1
    with pytest.raises(InvalidInput, match="is not an image"):
        list(pen.photos(warnings.append))


@pytest.mark.parametrize(
    ("name", "cause"), [("gone", "No such"), ("a.jpg", "Not a directory"), ("", "not a catalogue")]
)
def test_what_is_no_catalogue_is_refused(tmp_path, name, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_catalogue(make(tmp_path, "a.jpg") / name)
