"""Folders and files that only their owner can read, for all that holds pictures or names."""

import os
import stat
from contextlib import suppress
from pathlib import Path


def private_folder(folder: Path) -> Path:
    """Make the folder with mode 0700, or close one that exists to other users."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    restrict(folder)
    return folder


def private_file(path: Path) -> Path:
    """Make an empty file with mode 0600, or close one that exists to other users."""
    # Closing a descriptor would drop this process's SQLite locks on a file that exists.
    if not path.exists():
        path.touch(mode=0o600)
    restrict(path)
    return path


def restrict(path: Path) -> None:
    """Take away what other users may do with it.

    What belongs to another user is left alone, and so is a folder for everyone, such as /tmp.
    """
    status = path.stat()
    ours = status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX
    if ours and status.st_mode & 0o077:
        with suppress(PermissionError):  # a file system with no modes, as on a memory stick
            path.chmod(status.st_mode & 0o700)
