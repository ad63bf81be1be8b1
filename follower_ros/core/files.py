"""File errors as one sentence that names the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from follower_ros.errors import InvalidInput


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """An error names the file that failed, which may lie inside `path`."""
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"Cannot read {error.filename or path}: {error.strerror}.") from error


@contextmanager
def writing(what: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"Cannot write {what}: {error.strerror}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """The file to write. It takes the place of `path` only once it is whole."""
    unfinished = path.with_name(f"{path.name}.part")
    with writing(path):
        yield unfinished
        unfinished.replace(path)
