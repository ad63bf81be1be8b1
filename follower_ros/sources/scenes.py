"""Scene sets, which are pictures of several things each, and their true boxes in COCO's format."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from follower_ros.core.identity import clean_name, name_key
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput
from follower_ros.sources.folders import Photos, entries, photos_in
from follower_ros.sources.recording import Recording
from follower_ros.sources.tables import listed

FRAMES, TEACH, TRUTH = "frames", "teach", "truth.json"
MAX_TRUTH_BYTES = 200_000_000
_MALFORMED = (KeyError, TypeError, ValueError, AttributeError, OverflowError, InvalidInput)

Frame = int | str
"""A picture's path within its scene set, or a frame's number in a recording, from 0."""


class TrueBox(NamedTuple):
    name: str
    box: tuple[float, ...]
    """Left, top, width and height."""
    crowd: bool = False
    """COCO's `iscrowd`: finding it and missing it count neither way."""


class TruePicture(NamedTuple):
    file_name: str
    size: tuple[int, int] | None
    boxes: list[TrueBox]


@dataclass(frozen=True)
class SceneSet:
    path: Path
    pictures: Mapping[Frame, Path]
    teach: Path | None
    truth: Path | None


def read_scene_set(folder: Path | str) -> SceneSet | None:
    """List FOLDER/frames, and find its teach/ and truth.json. None if it has no such pictures."""
    folder = expanded(folder)
    try:
        parts = {path.name.lower(): path for path in entries(folder)} if folder.is_dir() else {}
        photos = photos_in(parts[FRAMES]) if FRAMES in parts and parts[FRAMES].is_dir() else []
    except OSError as error:
        raise InvalidInput(f"Cannot read {error.filename or folder}: {error.strerror}.") from error
    pictures: dict[Frame, Path] = {path.relative_to(folder).as_posix(): path for path in photos}
    return SceneSet(folder, pictures, parts.get(TEACH), parts.get(TRUTH)) if photos else None


def truth_of_pictures(
    path: Path, pictures: Mapping[Frame, Path], warn: Callable[[str], None]
) -> dict[Frame, TruePicture]:
    """By file name, in whichever folder the annotation tool saw the file."""
    exact = {picture.name: frame for frame, picture in pictures.items()}
    frames = {name_key(name): frame for name, frame in exact.items()}
    return _by_frame(path, lambda name: exact.get(name, frames.get(name_key(name))), warn)


def truth_of_recordings(
    path: Path, recordings: Sequence[Recording], warn: Callable[[str], None]
) -> dict[Frame, TruePicture]:
    """A picture's name ends in its frame's number, unless the frames are files themselves."""
    if all(isinstance(recording, Photos) for recording in recordings):
        photos = (photo for recording in recordings for photo in recording.paths)
        return truth_of_pictures(path, dict(enumerate(photos)), warn)
    frames = sum(recording.extent.frames for recording in recordings)

    def number(name: str) -> int | None:
        digits = re.search(r"(?<![0-9])[0-9]{1,18}$", PureWindowsPath(name).stem)
        return int(digits[0]) if digits and int(digits[0]) < frames else None

    return _by_frame(path, number, warn)


def _by_frame(
    path: Path, frame_of: Callable[[str], Frame | None], warn: Callable[[str], None]
) -> dict[Frame, TruePicture]:
    pictures = [(frame_of(PureWindowsPath(one.file_name).name), one) for one in _read_coco(path)]
    uses = Counter(frame for frame, _ in pictures if frame is not None)
    if twice := [one.file_name for frame, one in pictures if frame is not None and uses[frame] > 1]:
        raise InvalidInput(f"{path} has several pictures for one frame: {listed(twice)}.")
    if strays := [one.file_name for frame, one in pictures if frame is None]:
        problem = f"{path}: no frame of the input has the name or number of {listed(strays)}."
        if not uses:
            raise InvalidInput(problem)
        warn(f"{problem} They are not scored.")
    return {frame: one for frame, one in pictures if frame is not None}


def _read_coco(path: Path) -> list[TruePicture]:
    try:
        if path.stat().st_size > MAX_TRUTH_BYTES:
            raise InvalidInput(f"{path} is over {MAX_TRUTH_BYTES // 10**6} MB.")
        coco = json.loads(path.read_bytes())
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{path} is not JSON: {error}.") from error
    spellings: dict[str, str] = {}
    names: dict[str, str] = {}
    pictures: dict[str, TruePicture] = {}

    def category(item: Any) -> None:
        name = clean_name(str(item["name"] or ""))
        names[_new_id(item, names)] = spellings.setdefault(name_key(name), name)

    def image(item: Any) -> None:
        size = (int(item.get("width") or 0), int(item.get("height") or 0))
        picture = TruePicture(str(item["file_name"]), size if min(size) > 0 else None, [])
        pictures[_new_id(item, pictures)] = picture

    def annotation(item: Any) -> None:
        box = tuple(map(float, item["bbox"]))
        if len(box) != 4 or not all(map(math.isfinite, box)) or min(box[2:]) < 0:
            raise ValueError("its bbox is not [x, y, width, height]")
        for key, known in (("image_id", pictures), ("category_id", names)):
            if str(item[key]) not in known:
                raise ValueError(f"its {key} {item[key]} is not listed")
        one = TrueBox(names[str(item["category_id"])], box, bool(int(item.get("iscrowd") or 0)))
        pictures[str(item["image_id"])].boxes.append(one)

    for key, read in {"categories": category, "images": image, "annotations": annotation}.items():
        if not (isinstance(coco, dict) and isinstance(coco.get(key), list)):
            raise InvalidInput(f"{path} is not in COCO's format: it has no list of {key}.")
        for number, item in enumerate(coco[key], 1):
            try:
                read(item)
            except _MALFORMED as error:
                cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:100]
                raise InvalidInput(
                    f"{path}, item {number} of {key}: {cause.rstrip('.')}."
                ) from error
    if not pictures:
        raise InvalidInput(f"{path} lists no image.")
    return list(pictures.values())


def _new_id(item: Any, known: Container[str]) -> str:
    if str(item["id"]) in known:
        raise ValueError(f"the id {item['id']} is used twice")
    return str(item["id"])
