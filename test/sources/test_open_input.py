import cv2
import numpy as np
import PIL.Image
import pytest

from follower_ros.core.encounter import SECOND
from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.sources.labels import span_at
from follower_ros.sources.opening import open_input
from follower_ros.sources.sequences import Showing


def save(path, red=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.new("RGB", (8, 8), (red, 0, 0)).save(path)


def reds(frames):
    return [int(frame.image[0, 0, 0]) for frame in frames]


@pytest.fixture
def video(tmp_path):
    path = tmp_path / "my clip.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 20, (64, 48))
    for index in range(40):
        writer.write(np.full((48, 64, 3), (0, 0, 50 + 5 * index), np.uint8))
    writer.release()
    return path


def test_a_video_gives_rgb_frames_at_its_own_rate(video):
    frames = list(open_input(video).frames())
    assert np.allclose(reds(frames), range(50, 250, 5), atol=4)
    assert set(np.diff([frame.stamp for frame in frames])) == {SECOND // 20}


def test_a_video_cut_short_gives_its_beginning_with_a_warning(video):
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 3 // 4])
    recording = open_input(video)
    assert 0 < len(list(recording.frames())) < 36
    assert "of its 40 frames" in recording.warnings[0]


def test_photos_come_in_natural_order_without_strays(tmp_path):
    for number in (10, 2, 1):
        save(tmp_path / f"Shot{number}.PNG", number)
    for stray in ("._Shot1.PNG", "notes.txt", "Shot3.png"):
        (tmp_path / stray).write_text("not a picture")
    photos = open_input(tmp_path)
    assert reds(photos.frames()) == [1, 2, 10]
    assert "Skipped 1 of 4" in photos.warnings[0]


def test_a_sequence_set_is_read_with_its_categories(tmp_path):
    for folder in ("mug2/a", "mug10/a", "mug10/b"):
        save(tmp_path / folder / "0.png")
    (tmp_path / "Objects.csv").write_text("Object;Category\r\nMUG2;cup\r\nmug3;cup\r\n")
    found = open_input(tmp_path)
    assert [(s.object, s.name, s.category) for s in found.sequences] == [
        ("mug2", "a", "cup"),
        ("mug10", "a", ""),
        ("mug10", "b", ""),
    ]
    assert "row 3" in found.warnings[0] and "mug10" in found.warnings[1]


def test_core50_has_the_object_in_the_inner_folder(tmp_path):
    for session, thing in ((1, 1), (1, 2), (2, 1)):
        save(tmp_path / f"s{session}/o{thing}/C_{session:02}_{thing:02}_000.png")
    found = [(one.object, one.name) for one in open_input(tmp_path).sequences]
    assert found == [("o1", "s1"), ("o1", "s2"), ("o2", "s1")]


def test_a_sequence_set_is_shown_with_labels_that_fit_its_frames(tmp_path):
    for red in (10, 20, 30):
        save(tmp_path / str(red) / "a" / "0.png", red)
    showing = Showing(open_input(tmp_path))
    frames = list(showing.frames())
    assert [int(span_at(showing.spans, frame.stamp).object) for frame in frames] == reds(frames)
    assert set(reds(frames)) == {10, 20, 30}


def test_what_is_no_input_is_refused_by_name(tmp_path):
    with pytest.raises(InvalidInput, match="is not a bag, a folder of images"):
        open_input(tmp_path)
    with pytest.raises(InvalidInput, match=r"gone\.mp4 does not exist"):
        open_input(tmp_path / "gone.mp4")
    (tmp_path / "notes.txt").write_text("Some words.\n" * 500)
    with pytest.raises(InvalidInput, match="is not a bag, a video or an image"):
        open_input(tmp_path / "notes.txt")
    with pytest.raises(Unavailable, match="no webcam /dev/video987"):
        open_input("987")
