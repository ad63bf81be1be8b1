"""Compiled models on disk. A reader gets a whole, undamaged model or none."""

import contextlib
import logging
import os
import tempfile
import zlib
from pathlib import Path

from follower_ros.settings import cache_folder

KEPT_MODELS = 12

_CHECKSUM_BYTES = 4


def read(name: str) -> bytes | None:
    path = cache_folder("models") / name
    try:
        with path.open("rb") as file:
            checksum, model = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # The models least recently used are the first to go.
    return model if checksum == _checksum(model) else None


def write(name: str, model: bytes) -> None:
    """Keep a model if possible. A full or read-only cache only makes the next start slower."""
    folder = cache_folder("models")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch, name)
            draft.write_bytes(_checksum(model) + model)
            draft.replace(folder / name)
    except OSError as error:
        logging.getLogger(__name__).warning(
            "Cannot cache the compiled model in %s (%s), so every start will be slow.",
            folder,
            error.strerror,
        )
        return
    _prune(folder)


def _prune(folder: Path) -> None:
    with contextlib.suppress(OSError):  # Another process may be pruning too.
        models = sorted(filter(Path.is_file, folder.iterdir()), key=lambda p: p.stat().st_mtime)
        for path in models[:-KEPT_MODELS]:
            path.unlink()


def _checksum(model: bytes) -> bytes:
    return zlib.crc32(model).to_bytes(_CHECKSUM_BYTES, "big")
