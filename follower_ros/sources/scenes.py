"""Scene sets, which are pictures of several things each, and their true boxes in COCO's format."""

import itertools
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from follower_ros.core.files import reading
from follower_ros.core.identity import clean_name, name_key
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput
from follower_ros.sources.detectors import upright_size
from follower_ros.sources.folders import Photos, entries, folders_in, photos_in
from follower_ros.sources.recording import Recording
from follower_ros.sources.tables import listed, loose_key

FRAMES, TEACH, TRUTH = "frames", "teach", "truth.json"
MAX_TRUTH_BYTES = 200_000_000
_MALFORMED = (KeyError, TypeError, ValueError, AttributeError, OverflowError, InvalidInput)
_ROBOFLOW = re.compile(r"_([a-z]{3,4})[._-]rf[._-][0-9a-z]{16,}.*", re.IGNORECASE)
"""shelf.jpg becomes shelf_jpg.rf.HASH.jpg, and gains another hash with each upload."""
_SAMPLED = re.compile(r"[._](mp4|m4v|mov|avi|mkv|webm)-[0-9]+$", re.IGNORECASE)
"""How Roboflow numbers the frames that it took from a video, at a rate that it does not export."""
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")
"""Label Studio's."""
_EXPORTED_TRUTHS = ("_annotations.coco.json", "result.json", "annotations/instances_*.json")
"""Roboflow's, Label Studio's and CVAT's."""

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
    original: str = ""
    """The file's name before an annotation tool renamed it, if the tool says."""

    @property
    def of_roboflow(self) -> bool:
        """Unless told otherwise, Roboflow stretches every picture to one size."""
        return bool(_ROBOFLOW.search(self.file_name))

    def names(self) -> list[str]:
        """What its file may be called, the likeliest first. The last is free of tools' marks."""
        exported = PureWindowsPath(self.file_name).name
        # Label Studio gives a file of its local storage as a URL, with the path after "?d=".
        unquoted = PureWindowsPath(unquote(exported).rpartition("?d=")[2]).name
        own = PureWindowsPath(self.original).name or unquoted
        own = _ROBOFLOW.sub(r".\1", own)
        return [exported, unquoted, own, _UPLOAD_PREFIX.sub("", own)]


@dataclass(frozen=True)
class SceneSet:
    path: Path
    pictures: Mapping[Frame, Path]
    teach: Path | None
    truth: Path | None


def read_scene_set(folder: Path | str) -> SceneSet | None:
    """List FOLDER/frames, and find its teach/ and truth.json. None if it has no such pictures."""
    folder = expanded(folder)
    parts = {path.name.lower(): path for path in _listing(folder, entries)}
    pictures = _pictures(folder, parts.get(FRAMES, folder / FRAMES))
    if not pictures:
        return None
    return SceneSet(folder, pictures, parts.get(TEACH), parts.get(TRUTH) or _exported_truth(folder))


def read_export(folder: Path | str) -> SceneSet:
    """A folder as an annotation tool exports it in COCO's format, with its pictures."""
    folder = expanded(folder)
    if truth := _exported_truth(folder):
        subset = truth.stem.removeprefix("instances_")
        for inner in (folder / "images" / subset, folder / "images", folder):
            if pictures := _pictures(folder, inner):
                teach = folder / TEACH
                return SceneSet(folder, pictures, teach if teach.is_dir() else None, truth)
    splits = [inner for inner in _listing(folder, folders_in) if _exported_truth(inner)]
    hint = f" To use an export inside it, name that: {listed(splits)}." if splits else ""
    raise InvalidInput(f"{folder} is not a scene set: it has no pictures in frames/.{hint}")


def _exported_truth(folder: Path) -> Path | None:
    found = sorted(path for pattern in _EXPORTED_TRUTHS for path in folder.glob(pattern))
    if len(found) > 1:
        raise InvalidInput(f"{folder} has several truths; keep one of {listed(found)}.")
    return found[0] if found else None


def _pictures(folder: Path, inner: Path) -> dict[Frame, Path]:
    return {path.relative_to(folder).as_posix(): path for path in _listing(inner, photos_in)}


def _listing(folder: Path, list_it: Callable[[Path], list[Path]]) -> list[Path]:
    with reading(folder):
        return list_it(folder) if folder.is_dir() else []


def truth_of_pictures(
    path: Path, pictures: Mapping[Frame, Path], warn: Callable[[str], None]
) -> dict[Frame, TruePicture]:
    """By file name, in whichever folder the annotation tool saw the file, and as it renamed it."""
    keys: tuple[Callable[[str], Hashable], ...] = (
        str,
        name_key,
        loose_key,
        lambda name: loose_key(PureWindowsPath(name).stem),
    )
    frames = defaultdict(list)
    for (frame, picture), key in itertools.product(pictures.items(), keys):
        frames[key, key(picture.name)].append(frame)

    def frame_of(picture: TruePicture) -> Frame | None:
        matches = (frames[key, key(name)] for name in picture.names() for key in keys)
        return next((match[0] for match in matches if len(match) == 1), None)

    return _by_frame(path, frame_of, warn)


def truth_of_recordings(
    path: Path, recordings: Sequence[Recording], warn: Callable[[str], None]
) -> dict[Frame, TruePicture]:
    """A picture's name ends in its frame's number, unless the frames are files themselves."""
    if all(isinstance(recording, Photos) for recording in recordings):
        photos = (photo for recording in recordings for photo in recording.paths)
        return truth_of_pictures(path, dict(enumerate(photos)), warn)
    frames = sum(recording.extent.frames for recording in recordings)

    def number(picture: TruePicture) -> int | None:
        stem = PureWindowsPath(picture.names()[-1]).stem
        if picture.of_roboflow and _SAMPLED.search(stem):
            raise InvalidInput(
                f"{path}: {picture.file_name} has the number of Roboflow's sample, which need not"
                " be the frame's. Score the export's own pictures with --protocol find, or upload"
                " frames that are named by their numbers."
            )
        digits = re.search(r"(?<![0-9])[0-9]{1,18}$", stem)
        return int(digits[0]) if digits and int(digits[0]) < frames else None

    return _by_frame(path, number, warn)


def _by_frame(
    path: Path, frame_of: Callable[[TruePicture], Frame | None], warn: Callable[[str], None]
) -> dict[Frame, TruePicture]:
    pictures = [(frame_of(one), one) for one in _read_coco(path)]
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
        original = str(_within(item, "extra", "name") or "")
        picture = TruePicture(str(item["file_name"]), size if min(size) > 0 else None, [], original)
        pictures[_new_id(item, pictures)] = picture

    def annotation(item: Any) -> None:
        box = tuple(map(float, item["bbox"]))
        if len(box) != 4 or not all(map(math.isfinite, box)) or min(box[2:]) < 0:
            raise ValueError("its bbox is not [x, y, width, height]")
        for key, known in (("image_id", pictures), ("category_id", names)):
            if str(item[key]) not in known:
                raise ValueError(f"its {key} {item[key]} is not listed")
        picture = pictures[str(item["image_id"])]
        if degrees := float(_within(item, "attributes", "rotation") or 0):
            box = _upright(box, degrees, picture.size)
        crowd = bool(int(item.get("iscrowd") or 0))
        picture.boxes.append(TrueBox(names[str(item["category_id"])], box, crowd))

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


def _within(item: Any, group: str, key: str) -> Any:
    """A tool's own field. Another tool may use the group's name for something else."""
    return item[group].get(key) if isinstance(item.get(group), dict) else None


def _upright(
    box: Sequence[float], degrees: float, size: tuple[int, int] | None
) -> tuple[float, ...]:
    """CVAT gives a box as it was before it was rotated about its centre."""
    if not math.isfinite(degrees):
        raise ValueError("its rotation is not a number")
    half = np.divide(upright_size(box[2], box[3], math.radians(degrees)), 2)
    centre = np.add(box[:2], np.divide(box[2:], 2))
    first, last = np.clip([centre - half, centre + half], 0, size or np.inf)
    return (*first.tolist(), *(last - first).tolist())


def _new_id(item: Any, known: Container[str]) -> str:
    if str(item["id"]) in known:
        raise ValueError(f"the id {item['id']} is used twice")
    return str(item["id"])
