from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from follower_ros.sources.photos import LONGEST_SIDE, is_photo, read_photo
from follower_ros.sources.rasters import BadFrame
from support.encodings import CHART, COLOURS, patches

ORIENTATION = 0x0112


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".heic", ".webp", ".tiff"])
def test_a_photo_taken_sideways_comes_out_upright(tmp_path, suffix):
    exif = PIL.Image.Exif()
    exif[ORIENTATION] = 6
    path = tmp_path / f"photo{suffix}"
    PIL.Image.fromarray(np.rot90(CHART)).save(path, exif=exif.tobytes())
    image = read_photo(path)
    assert image.shape == CHART.shape
    assert np.abs(patches(image) - COLOURS).max() <= 12


@pytest.mark.parametrize(("mode", "suffix"), [("CMYK", ".jpg"), ("RGBA", ".png"), ("RGB", ".bmp")])
def test_colour_modes_give_the_same_colours(tmp_path, mode, suffix):
    PIL.Image.fromarray(CHART).convert(mode).save(tmp_path / f"a{suffix}")
    assert np.abs(patches(read_photo(tmp_path / f"a{suffix}")) - COLOURS).max() <= 4


def test_transparency_becomes_white(tmp_path):
    PIL.Image.new("RGBA", (4, 4), (255, 0, 0, 0)).save(tmp_path / "a.png")
    assert (read_photo(tmp_path / "a.png") == 255).all()


def test_16_bit_grey_is_scaled_not_clipped(tmp_path):
    PIL.Image.fromarray(np.full((4, 4), 0x4000, np.uint16)).save(tmp_path / "a.png")
    assert (read_photo(tmp_path / "a.png") == 0x40).all()


def test_a_large_photo_is_shrunk(tmp_path):
    PIL.Image.new("RGB", (2 * LONGEST_SIDE, 100)).save(tmp_path / "a.jpg")
    assert read_photo(tmp_path / "a.jpg").shape == (50, LONGEST_SIDE, 3)


def test_an_unreadable_file_is_named_with_the_cause(tmp_path):
    path = tmp_path / "a.jpg"
    with pytest.raises(BadFrame, match=r"a\.jpg: No such file"):
        read_photo(path)
    path.write_text("not a picture")
    with pytest.raises(BadFrame, match=r"a\.jpg is not an image"):
        read_photo(path)
    PIL.Image.effect_noise((64, 64), 50).save(path)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(BadFrame, match=r"a\.jpg: .* image file is truncated"):
        read_photo(path)


def test_photos_are_told_from_the_files_that_lie_beside_them():
    names = ["IMG_1.HEIC", "._IMG_1.jpg", "Thumbs.db", "IMG_1.AAE", "b.jpeg"]
    assert [name for name in names if is_photo(Path(name))] == ["IMG_1.HEIC", "b.jpeg"]
