"""Calling a function in a new process, which starts with nothing loaded and frees all it took.

multiprocessing would either fork, which is unsafe beside DDS, or run the user's script again.
"""

import os
import pickle
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from follower_ros.errors import FollowerError, Unavailable


def call_in_subprocess(purpose: str, function: str, *arguments: object) -> Any:
    """What `module:function` returns or, if that is a FollowerError, raises."""
    with tempfile.NamedTemporaryFile() as reply:
        child = subprocess.run(
            [sys.executable, "-m", __name__, function, reply.name],
            input=pickle.dumps(arguments),
            # The same modules as here, whatever the working folder holds.
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"},
            capture_output=True,
        )
        if child.returncode:
            words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            cause = f"killed by signal {-child.returncode}" if child.returncode < 0 else words
            raise Unavailable(f"Could not {purpose} ({cause}).")
        result = pickle.load(reply)
    if isinstance(result, FollowerError):
        raise result
    return result


def _serve(function: str, reply: str) -> None:
    try:
        result = pkgutil.resolve_name(function)(*pickle.load(sys.stdin.buffer))
    except FollowerError as error:
        result = error
    Path(reply).write_bytes(pickle.dumps(result))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
