"""Whatever a user can replay, as frames: bags, videos, webcams, photos and sequence sets."""

from pathlib import Path

from follower_ros.core.files import reading
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput
from follower_ros.sources.bags import Bag, bag_files
from follower_ros.sources.folders import Photos, photo_folder, photos_in
from follower_ros.sources.photos import is_photo
from follower_ros.sources.recording import FIRST_STAMP, Recording
from follower_ros.sources.sequences import SequenceSet, Showing, read_sequence_set
from follower_ros.sources.settings import SourceSettings
from follower_ros.sources.videos import Video
from follower_ros.sources.webcams import Webcam, is_webcam


def open_input(
    path: Path | str,
    topic: str | None = None,
    start: int = FIRST_STAMP,
    settings: SourceSettings | None = None,
) -> SequenceSet | Recording:
    """Open an input by what it holds. `topic` picks among a bag's topics.

    Videos and photos carry no stamps, so their first frame gets the stamp `start`.
    """
    path = expanded(path)
    with reading(path):
        if is_webcam(path):
            return Webcam(path)
        if not path.exists():
            raise InvalidInput(f"{path} does not exist.")
        if files := bag_files(path):
            return Bag(path, files, topic or "", settings or SourceSettings())
        if path.is_dir():
            return _open_folder(path, start)
        return Photos(path, [path], start) if is_photo(path) else Video(path, start)


def open_playable(path: Path | str, topic: str | None = None) -> Recording:
    """Any input as frames to play. A sequence set is shown one sequence after another."""
    opened = open_input(path, topic)
    return Showing(opened) if isinstance(opened, SequenceSet) else opened


def _open_folder(folder: Path, start: int) -> SequenceSet | Recording:
    if sequence_set := read_sequence_set(folder):
        return sequence_set
    if photos := photos_in(folder):
        return photo_folder(folder, photos, start)
    raise InvalidInput(
        f"{folder} is not a bag, a folder of images or a sequence set (OBJECT/SEQUENCE/FRAME.jpg); "
        "to use videos or bags that lie inside it, name them."
    )
