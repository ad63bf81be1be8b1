import io
import json
import struct
import subprocess
import zlib
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from follower_ros.sources.decoding import Decoder, DepthFrame
from follower_ros.sources.rasters import BadFrame, Raw
from support.encodings import BAYER, CHART, COLOURS, PLAIN, YUV, patches, raw_fields

SYSTEM_PYTHON = "/usr/bin/python3"
CV_BRIDGE = """
import json, sys
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
cases = [Image(**{**case, "data": bytes.fromhex(case["data"])}) for case in json.load(sys.stdin)]
json.dump([CvBridge().imgmsg_to_cv2(case, "rgb8").tolist() for case in cases], sys.stdout)
"""


def decode_raw(*fields, **named):
    return Decoder()(Raw(*fields, **named))


def decode_compressed(data, format):
    return Decoder()(SimpleNamespace(data=data, format=format))


def saved(pixels, kind, **options):
    buffer = io.BytesIO()
    PIL.Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", PLAIN + BAYER + YUV)
@pytest.mark.parametrize(("padding", "big_endian"), [(0, False), (7, False), (64, True)])
def test_every_encoding_gives_the_charts_colours(encoding, padding, big_endian):
    image = decode_raw(**raw_fields(encoding, padding=padding, big_endian=big_endian))
    assert (image.shape, image.dtype) == (CHART.shape, np.uint8)
    assert np.abs(patches(image) - COLOURS).max() <= 2


@pytest.mark.parametrize("encoding", ["mono8", "mono16"])
def test_mono_becomes_grey(encoding):
    image = decode_raw(**raw_fields(encoding, padding=3, big_endian=True))
    assert np.array_equal(image, CHART[..., [1, 1, 1]])


def test_an_untyped_matrix_is_read_in_opencvs_order():
    assert np.array_equal(decode_raw(**{**raw_fields("bgr8"), "encoding": "8UC3"}), CHART)


@pytest.mark.parametrize(("encoding", "step"), [("rgb8", 0), ("rgb8", 48), ("nv12", 72)])
def test_a_wrong_step_is_harmless_when_the_data_has_no_room_for_padding(encoding, step):
    fields = raw_fields(encoding)
    assert np.array_equal(decode_raw(**{**fields, "step": step}), decode_raw(**fields))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": b"short"}, "5 bytes of data"),
        ({"data": bytes(range(256)) * 36, "step": 288}, "6 bytes a pixel"),
        ({"width": 0}, "empty"),
        ({"width": 100_000, "height": 100_000}, "over the limit of 64 megapixels"),
        ({"encoding": "cmyk8"}, "'cmyk8' is not one of"),
        ({"encoding": "nv12", "height": 31}, "must be even"),
        ({"encoding": "16UC1"}, "depth image"),
        ({"encoding": "32FC1"}, "depth image"),
    ],
)
def test_a_bad_raw_frame_is_refused_with_its_cause(change, cause):
    with pytest.raises(BadFrame, match=cause):
        decode_raw(**{**raw_fields("rgb8", padding=4), **change})


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from([*PLAIN, *BAYER, *YUV, "mono8", "mono16"]),
    *[st.integers(0, 6)] * 2,
    st.integers(0, 50),
    st.integers(0, 400),
)
def test_any_raw_frame_decodes_to_its_size_or_is_refused(encoding, width, height, step, length):
    try:
        image = decode_raw(bytes(length), encoding, width, height, step, False)
    except BadFrame:
        return
    assert image.shape == (height, width, 3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("format", ["", "jpeg", "png", "rgb8; jpeg compressed bgr8", "mjpeg"])
def test_jpeg_and_png_decode_whatever_their_format_says(kind, format):
    image = decode_compressed(saved(CHART, kind, quality=95), format)
    assert np.abs(patches(image) - COLOURS).max() <= 4


def test_a_compressed_bayer_mosaic_gets_its_colours_back():
    mosaic = np.frombuffer(raw_fields("bayer_grbg8")["data"], np.uint8).reshape(CHART.shape[:2])
    image = decode_compressed(saved(mosaic, "PNG"), "bayer_grbg8; png compressed ")
    assert np.array_equal(patches(image), COLOURS)


def test_a_16_bit_grey_png_is_depth_unless_it_says_mono16():
    data = saved(np.full((4, 4), 0x8000, np.uint16), "PNG")
    assert (decode_compressed(data, "mono16; png compressed ") == 0x80).all()
    for format in ("png", "16UC1; png compressed", "32FC1; compressedDepth"):
        with pytest.raises(DepthFrame):
            decode_compressed(data, format)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_picture_cut_short_is_refused_rather_than_padded(kind):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    with pytest.raises(BadFrame, match="damaged"):
        decode_compressed(saved(noise, kind)[:-500], "")
    with pytest.raises(BadFrame, match="is not JPEG, PNG"):
        decode_compressed(b"", kind)


@pytest.mark.parametrize("side", [9000, 60_000])
def test_a_huge_picture_is_refused_by_its_header(side):
    data = bytearray(saved(CHART, "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(BadFrame, match="over the limit"):
        decode_compressed(data, "png")


def test_pixels_agree_with_the_real_cv_bridge():
    def run(code, text=""):
        command = [SYSTEM_PYTHON, "-I", "-c", code]
        return subprocess.run(command, input=text, capture_output=True, text=True, env={}, cwd="/")

    if run("import cv_bridge, sensor_msgs.msg").returncode:
        pytest.skip("needs Debian's python3-cv-bridge and python3-sensor-msgs")
    noise = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    encodings = [*PLAIN, *BAYER, "mono8", "mono16", "yuv422"]
    cases = [raw_fields(name, noise, big_endian=big) for name in encodings for big in (False, True)]
    done = run(CV_BRIDGE, json.dumps([{**case, "data": case["data"].hex()} for case in cases]))
    assert done.returncode == 0, done.stderr
    for case, theirs in zip(cases, json.loads(done.stdout), strict=True):
        assert np.abs(decode_raw(**case) - np.array(theirs)).max() <= 1, case["encoding"]


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_sensor_that_fills_only_the_low_bits_is_not_dark(bits):
    values = (CHART[..., 1].astype("<u2") << (bits - 8)).tobytes()
    image = decode_raw(values, "mono16", 48, 32, 96, False)
    assert np.array_equal(image[..., 0], CHART[..., 1])


def test_a_thermal_cameras_narrow_band_is_stretched():
    image = decode_raw((CHART[..., 1].astype("<u2") + 29000).tobytes(), "mono16", 48, 32, 96, False)
    assert (image.min(), image.max() > 250) == (0, True)


def test_a_jpeg_under_a_raw_label_is_read_as_what_it_is():
    image = decode_raw(saved(CHART, "JPEG", quality=95), "yuv422", 48, 32, 96, False)
    assert np.abs(patches(image) - COLOURS).max() < 10


def test_a_jpeg_without_its_end_marker_or_with_a_mistyped_exif_tag_is_read():
    entry = struct.pack("<HHI4s", 0x0112, 2, 2, b"x")  # the orientation, as text
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 1) + entry + bytes(4)
    for data in (saved(CHART, "JPEG")[:-2], saved(CHART, "JPEG", exif=exif)):
        assert np.abs(patches(decode_compressed(data, "jpeg")) - COLOURS).max() < 20
