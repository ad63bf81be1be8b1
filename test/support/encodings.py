"""A chart of colour patches, and how a camera would send it in each encoding."""

import numpy as np

COLOURS = [(200, 30, 30), (30, 200, 30), (30, 30, 200), (220, 200, 40), (20, 20, 20), (230,) * 3]
PATCH = 16
CHART = np.array(COLOURS, np.uint8).reshape(2, 3, 3).repeat(PATCH, 0).repeat(PATCH, 1)

PLAIN = [f"{order}{bits}" for order in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)]
BAYER = [f"bayer_{cell}{bits}" for cell in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"]


def patches(image):
    """The colour in the middle of each patch."""
    return image[PATCH // 2 :: PATCH, PATCH // 2 :: PATCH].reshape(-1, 3).astype(int)


def raw_fields(encoding, image=CHART, padding=0, big_endian=False):
    """The fields of a sensor_msgs/Image, made from the encodings' definitions without OpenCV."""
    rows = _rows(encoding, image)
    if encoding.endswith("16"):
        # Unequal bytes, so that the wrong byte order shows.
        rows = (rows.astype(np.uint16) * 256 + 128).astype(">u2" if big_endian else "<u2")
    rows = np.pad(np.ascontiguousarray(rows).view(np.uint8), ((0, 0), (0, padding)))
    height, width = image.shape[:2]
    return {
        "data": rows.tobytes(),
        "encoding": encoding,
        "width": width,
        "height": height,
        "step": rows.shape[1],
        "is_bigendian": big_endian,
    }


def _rows(encoding, image):
    name, height = encoding.rstrip("168"), len(image)
    planes = dict(zip("rgb", np.moveaxis(image, 2, 0), strict=True))
    planes["a"] = np.full(image.shape[:2], 255, np.uint8)
    if name == "mono":
        return planes["g"]
    if encoding in PLAIN:
        return np.dstack([planes[letter] for letter in name]).reshape(height, -1)
    if encoding in BAYER:
        mosaic = np.empty(image.shape[:2], np.uint8)
        for place, letter in enumerate(name[-4:]):
            cell = np.s_[place // 2 :: 2, place % 2 :: 2]
            mosaic[cell] = planes[letter][cell]
        return mosaic
    bt601 = np.array([[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]])
    y, u, v = np.moveaxis((image @ bt601.T + (16, 128, 128)).round().astype(np.uint8), 2, 0)
    if encoding in ("nv12", "nv21"):
        pair = np.dstack([u, v] if encoding == "nv12" else [v, u])[::2, ::2]
        return np.vstack([y, pair.reshape(height // 2, -1)])
    chroma = np.dstack([u, v])[:, ::2].reshape(height, -1)
    pair = [chroma, y] if encoding in ("uyvy", "yuv422") else [y, chroma]
    return np.dstack(pair).reshape(height, -1)
