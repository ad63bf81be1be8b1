"""Calling functions in another process, which starts with nothing loaded and frees all it took.

multiprocessing would either fork, which is unsafe beside DDS, or run the user's script again.
"""

import io
import os
import pickle
import pkgutil
import signal
import subprocess
import sys
import threading
from contextlib import closing, suppress
from typing import Any

from follower_ros.errors import FollowerError, Unavailable


class Subprocess:
    """It starts with the first call, and again when it has died. Calls take turns."""

    def __init__(self, niceness: int = 0, **environment: str) -> None:
        self._command = [sys.executable, "-c", f"from {__name__} import _serve; _serve({niceness})"]
        self._environment = environment
        self._child: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        self._closed = False

    def call(self, purpose: str, function: str, *arguments: object) -> Any:
        """What `module:function` returns or, if that is a FollowerError, raises."""
        with self._turn:
            inherited = self._child is not None
            reply = self._exchange(function, arguments)
            if inherited and self._child is None:  # It may have died of something else.
                reply = self._exchange(function, arguments)
            if isinstance(reply, _Failure | Unavailable):
                self._end()  # It would hold memory, and have nothing to show for it.
        if isinstance(reply, _Failure):
            raise Unavailable(f"Could not {purpose} ({reply}).")
        if isinstance(reply, FollowerError):
            raise reply
        return reply

    def release(self) -> None:
        """Give its memory back, until the next call."""
        with self._turn:
            self._end()

    def close(self) -> None:
        """From any thread. A call under way ends at once."""
        self._closed = True
        if child := self._child:
            child.kill()
        self.release()

    def _exchange(self, function: str, arguments: tuple[object, ...]) -> object:
        if self._child is None and not self._closed:
            # The same modules as here, whatever the working folder holds.
            modules = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}
            self._child = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, **modules, **self._environment},
            )
        if self._closed:
            return _Failure("the node is shutting down")
        assert self._child and self._child.stdin and self._child.stdout
        try:
            pickle.dump((function, arguments), self._child.stdin)
            self._child.stdin.flush()
            return pickle.load(self._child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self._end()
            return _Failure(
                f"killed by signal {-status}" if status < 0 else f"exit status {status}"
            )

    def _end(self) -> int:
        child, self._child = self._child, None
        if child is None:
            return 0
        with suppress(OSError), child:
            child.kill()
        return child.wait()


def call_in_subprocess(purpose: str, function: str, *arguments: object) -> Any:
    """One call, in a process of its own."""
    with closing(Subprocess()) as process:
        return process.call(purpose, function, *arguments)


class _Failure(Exception):
    """The call ended in a way that its function did not foresee."""


def _serve(niceness: int) -> None:
    """Until the parent closes the pipe, as it does even when it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.nice(niceness)
    requests, replies = io.BufferedReader(io.FileIO(0)), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while requests.peek(1):
        function, arguments = pickle.load(requests)
        try:
            reply = pkgutil.resolve_name(function)(*arguments)
        except FollowerError as error:
            reply = error
        except Exception as error:  # such as damaged weights, in each library's own type
            reply = _Failure(" ".join(f"{type(error).__name__}: {error}".split())[:200])
        pickle.dump(reply, replies)
        replies.flush()
