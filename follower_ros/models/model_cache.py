"""Compiled models on disk. A reader gets a whole, undamaged model or none."""

import contextlib
import fcntl
import logging
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from follower_ros.core.privacy import private_file, private_folder
from follower_ros.core.settings import cache_folder

KEPT_MODELS = 24

_CHECKSUM_BYTES = 4


def cached(name: str, make: Callable[[], bytes]) -> bytes:
    """The model of that file name. Of processes that start together, only one makes it."""
    path = cache_folder("models") / name
    if model := _read(path):
        return model
    with _alone_with(path):
        if not (model := _read(path)):
            _write(path, model := make())
    return model


@contextlib.contextmanager
def _alone_with(path: Path) -> Iterator[None]:
    with contextlib.ExitStack() as cleanup:
        with contextlib.suppress(OSError):  # Writing will fail too, and say so.
            private_folder(path.parent)
            fcntl.flock(cleanup.enter_context(private_file(path).open("rb")), fcntl.LOCK_EX)
        yield


def _read(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            checksum, model = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # The models least recently used are the first to go.
    return model if checksum == _checksum(model) else None


def _write(path: Path, model: bytes) -> None:
    """A full or read-only cache only makes the next start slower."""
    try:
        private_file(path).write_bytes(_checksum(model) + model)
        models = sorted(path.parent.glob("*.blob"), key=lambda other: other.stat().st_mtime)
        for old in models[:-KEPT_MODELS]:
            old.unlink()
    except OSError as error:
        with contextlib.suppress(OSError):
            path.unlink()
        logging.getLogger(__name__).warning(
            "Cannot cache the compiled model in %s (%s), so every start will be slow.",
            path.parent,
            error.strerror,
        )


def _checksum(model: bytes) -> bytes:
    return zlib.crc32(model).to_bytes(_CHECKSUM_BYTES, "big")
