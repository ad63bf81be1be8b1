"""What the operator's commands do before, or without, a robot."""

import io
import subprocess
import sys
import unicodedata

import numpy as np
import PIL.Image
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from follower_ros.cli.operator.pictures import draw
from follower_ros.cli.operator.teaching import jpegs_of
from follower_ros.core.text import plain
from follower_ros.errors import InvalidInput
from follower_ros.nodes.limits import MAX_IMAGES

ORIENTATION = 0x0112
WITHOUT_ROS = """
import sys

class Hide:
    def find_spec(name, *_):
        if name == "rclpy":
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Hide)
from follower_ros.cli.main import main
sys.exit(main())
"""


def test_without_ros_a_command_says_what_is_missing():
    command = [sys.executable, "-c", WITHOUT_ROS, "status"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "needs ROS 2" in done.stderr


@given(st.text(st.characters(max_codepoint=0xFF) | st.characters()))
def test_no_control_character_reaches_the_terminal(text):
    assert not any(unicodedata.category(letter) in ("Cc", "Cs") for letter in plain(text))
    assert plain(text) == text or not text.isprintable()


def test_a_phones_folder_gives_its_photos_upright_and_small(tmp_path):
    sideways = PIL.Image.Exif()
    sideways[ORIENTATION] = 6
    PIL.Image.new("RGB", (2000, 1500)).save(tmp_path / "IMG_2.JPG", exif=sideways)
    pillow_heif.from_pillow(PIL.Image.new("RGB", (64, 48))).save(tmp_path / "IMG_10.HEIC")
    for stray in ("._IMG_2.JPG", "IMG_2.MOV", "IMG_2.AAE", "Thumbs.db"):
        (tmp_path / stray).write_bytes(b"not a photo")
    sent = jpegs_of([tmp_path, tmp_path / "IMG_2.JPG"])
    assert [PIL.Image.open(io.BytesIO(jpeg)).size for jpeg in sent] == [(768, 1024), (64, 48)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [(0, "no photos in"), (1, "0.jpg is not an image"), (MAX_IMAGES + 1, "1 to 64 photos")],
)
def test_a_folder_that_cannot_be_taught_whole_is_refused(tmp_path, files, cause):
    for number in range(files):
        (tmp_path / f"{number}.jpg").write_bytes(b"broken")
    with pytest.raises(InvalidInput, match=cause):
        jpegs_of([tmp_path])


@pytest.mark.parametrize(
    ("colours", "dark", "bright"),
    [("truecolor", "48;2;0;0;0m ", "48;2;255;255;255m "), (None, "    ", "@@@@")],
)
def test_a_picture_keeps_its_shape_with_colours_or_without(colours, dark, bright):
    picture = np.zeros((16, 16, 3), np.uint8)
    picture[8:] = 255
    terminal = Console(file=io.StringIO(), color_system=colours, no_color=False)
    terminal.print(draw(PIL.Image.fromarray(picture), 16, terminal))
    lines = terminal.file.getvalue().splitlines()
    assert len(lines) == 8
    assert dark in lines[0] and bright not in lines[0] and bright in lines[-1]


def test_a_character_is_inked_where_the_picture_is_bright():
    picture = np.zeros((4, 4, 3), np.uint8)
    picture[0, 0] = picture[1, 2] = picture[1, 3] = 255
    terminal = Console(file=io.StringIO(), color_system="truecolor", no_color=False)
    large = PIL.Image.fromarray(picture).resize((400, 400), PIL.Image.Resampling.NEAREST)
    assert draw(large, 4, terminal).plain.splitlines()[0][::3] == "▀▄"
