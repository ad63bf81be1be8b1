"""What may lie beside a scene set's frames: depth/, masks/ and intrinsics.txt."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from follower_ros.core.camera import CameraModel
from follower_ros.core.files import reading
from follower_ros.core.observation import KnownGeometry, Observation
from follower_ros.errors import InvalidInput
from follower_ros.sources.depth import in_metres, resized
from follower_ros.sources.folders import entries
from follower_ros.sources.photos import read_photo
from follower_ros.sources.scenes import Frame, SceneSet

DEPTH, MASKS, INTRINSICS = "depth", "masks", "intrinsics.txt"
_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_MOST_BYTES = 4096
_ORIENTATION = 0x0112


def read_frame(scenes: SceneSet, frame: Frame, depth_scale: float = 0.0) -> Observation:
    """With its depth, if the set has that."""
    image, name = read_photo(scenes.pictures[frame]), "camera"
    if not (path := _beside(scenes, DEPTH, frame)):
        return Observation.of(0, image, name)
    values = _values(path)
    if values.ndim != 2 or values.itemsize == 1:
        raise InvalidInput(f"{path} holds no distances. Depth is a 16-bit PNG, in millimetres.")
    size = image.shape[1], image.shape[0]
    camera = _camera(scenes.path, picture_size(scenes, frame)).resized(*size)
    depth = resized(in_metres(values, depth_scale).metres, size)
    return Observation(0, image.view, name, geometry=KnownGeometry(depth, camera))


def read_true_masks(scenes: SceneSet, frame: Frame) -> NDArray[np.int64] | None:
    """(H, W) in the file's own pixels: 0 for nothing, and a number for each thing."""
    if not (path := _beside(scenes, MASKS, frame)):
        return None
    values = _values(path).astype(np.int64)
    if values.shape[1::-1] != picture_size(scenes, frame):
        raise InvalidInput(f"{path} has another size than its picture.")
    if values.ndim == 3:  # A colour for each thing.
        values = values[..., :3] @ (256 ** np.arange(values[..., :3].shape[2]))
    return np.asarray(np.searchsorted(np.union1d(values, [0]), values))


def picture_size(scenes: SceneSet, frame: Frame) -> tuple[int, int]:
    """A large photo is shrunk as it is read. This is its size before that."""
    with PIL.Image.open(scenes.pictures[frame]) as photo:
        is_turned = photo.getexif().get(_ORIENTATION, 1) > 4
        return (photo.height, photo.width) if is_turned else photo.size


def mask_name(frame: Frame) -> Path:
    """Within masks/."""
    return Path(*Path(str(frame)).parts[1:] or [str(frame)]).with_suffix(".png")


def _named(folder: Path, name: str) -> Path | None:
    if (folder / name).exists():
        return folder / name
    with reading(folder):
        return next((path for path in entries(folder) if path.name.lower() == name.lower()), None)


def _beside(scenes: SceneSet, kind: str, frame: Frame) -> Path | None:
    path = _named(scenes.path, kind)
    for part in mask_name(frame).parts:
        path = path and _named(path, part)
    return path


def _values(path: Path) -> NDArray[Any]:
    try:
        with PIL.Image.open(path) as picture:
            return np.array(picture)
    except (OSError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InvalidInput(f"Cannot read {path}: {error}") from error


def _camera(folder: Path, size: tuple[int, int]) -> CameraModel:
    if not (path := _named(folder, INTRINSICS)):
        raise InvalidInput(f"{folder} has depth, but no {INTRINSICS} with the camera's matrix K.")
    with reading(path), path.open("rb") as file:
        text = file.read(_MOST_BYTES).replace(b"\0", b"").decode(errors="replace")
    k = [float(number) for number in _NUMBER.findall(text)][-9:]
    if len(k) < 9 or [k[i] for i in (3, 6, 7, 8)] != [0, 0, 0, 1] or min(k[0], k[4]) <= 0:
        raise InvalidInput(f"{path} must hold K, as in `525 0 319.5`, `0 525 239.5`, `0 0 1`.")
    if not (0.25 < k[2] / size[0] < 0.75 and 0.25 < k[5] / size[1] < 0.75):
        raise InvalidInput(f"K in {path} is not for pictures of {size[0]} x {size[1]}.")
    return CameraModel(*size, k[0], k[4], k[2], k[5])
