"""`follower up` as a process of its own, in a private domain and on a scratch store."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from follower_ros.errors import Unavailable
from follower_ros.tools.ros.domain import private_domain

_FOLLOWER = """
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback from Ctrl-C during the imports
from follower_ros.cli.main import main
sys.exit(main())
"""
_SECONDS_TO_STOP = 15
_AFTER_CTRL_C = (0, -signal.SIGINT)
_REFUSED = 2


class Robot:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process

    def check(self) -> None:
        """End the demo if the nodes have ended."""
        status = self._process.poll()
        if status in _AFTER_CTRL_C:
            raise KeyboardInterrupt
        if status == _REFUSED:
            raise SystemExit(status)  # They have said why, on the same terminal.
        if status is not None:
            raise Unavailable(f"The demo cannot go on: its nodes ended with status {status}.")

    def stop(self) -> None:
        self._process.send_signal(signal.SIGINT)
        try:
            self._process.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


@contextmanager
def scratch_robot(console: bool, params: Path | None) -> Iterator[Robot]:
    """It also moves this process into the robot's domain, so call it before ROS is started."""
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="follower-demo-"))
        os.environ.update(cleanup.enter_context(private_domain()), ROS_LOG_DIR=f"{scratch}/log")
        ros_args = ["--ros-args", "--log-level", "warn"]
        ros_args += ["--params-file", str(params)] if params else []
        ros_args += ["-p", f"console:={str(console).lower()}", "-p", "console_port:=0"]
        command = [sys.executable, "-c", _FOLLOWER, "up", "--store", f"{scratch}/store", *ros_args]
        robot = Robot(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        cleanup.callback(robot.stop)
        yield robot
