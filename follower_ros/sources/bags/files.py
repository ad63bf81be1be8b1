"""Which files make up a bag, and which reader each one needs."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
import zstandard

from follower_ros.core.files import reading
from follower_ros.errors import InvalidInput
from follower_ros.sources.bags import mcap_file, ros1_file, sqlite_file
from follower_ros.sources.bags.storage import ZSTD_MAGIC, Storage
from follower_ros.sources.folders import entries

_METADATA = "metadata.yaml"
_SUFFIXES = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")
_READERS: dict[bytes, Callable[[Path, Callable[[], None]], Storage]] = {
    mcap_file.MAGIC: mcap_file.McapFile,
    sqlite_file.MAGIC: sqlite_file.SqliteFile,
    ros1_file.MAGIC: ros1_file.Ros1File,
}


def bag_files(path: Path) -> list[Path]:
    """The files of the bag at this path, in order; none if it is no bag.

    They are found by looking, because metadata.yaml is only written when recording ends well.
    """
    folder = path.parent if path.name == _METADATA else path
    if not folder.is_dir():
        is_bag = path.is_file() and (_named_as_bag(path) or _head(path).startswith(tuple(_READERS)))
        return [path] if is_bag else []
    files = [file for file in entries(folder) if _named_as_bag(file) and file.is_file()]
    if not files and (folder / _METADATA).exists() and missing_files(folder):
        raise InvalidInput(f"The bag {folder} has its {_METADATA}, but no .mcap or .db3 file.")
    # Compression removes the original last, so where both exist the copy is unfinished.
    return [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]


def missing_files(folder: Path) -> list[str]:
    """The files that the bag's metadata lists and that are not there."""
    try:
        metadata = yaml.safe_load((folder / _METADATA).read_bytes())
        names = [
            Path(name).name
            for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        ]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []
    present = {file.name.removesuffix(".zstd") for file in folder.iterdir()}
    return [name for name in names if name.removesuffix(".zstd") not in present]


@contextmanager
def open_storage(path: Path, damaged: Callable[[], None]) -> Iterator[Storage | None]:
    """The file's reader, or None if it does not start as any bag does."""
    with reading(path):
        if _head(path).startswith(ZSTD_MAGIC):
            with tempfile.TemporaryDirectory(prefix="follower-bag-") as scratch:
                yield _reader(_unpack(path, Path(scratch), damaged), damaged)
        else:
            yield _reader(path, damaged)


def _reader(path: Path, damaged: Callable[[], None]) -> Storage | None:
    head = _head(path)
    return next(
        (kind(path, damaged) for magic, kind in _READERS.items() if head.startswith(magic)), None
    )


def _unpack(path: Path, scratch: Path, damaged: Callable[[], None]) -> Path:
    plain = scratch / path.stem
    try:
        with zstandard.open(path, "rb") as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
    except zstandard.ZstdError:
        damaged()
    except OSError as error:
        problem = f"Cannot unpack {path} in {scratch.parent}: {error.strerror}. Set TMPDIR."
        raise InvalidInput(problem) from error
    return plain


def _named_as_bag(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)
