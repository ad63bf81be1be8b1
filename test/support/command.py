"""The `follower` command, run in this process."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from types import SimpleNamespace
from unittest import mock

from follower_ros.cli.main import main


def follower(*arguments):
    """Its status, output and errors."""
    with (
        mock.patch.object(sys, "argv", ["follower", *map(str, arguments)]),
        redirect_stdout(io.StringIO()) as output,
        redirect_stderr(io.StringIO()) as errors,
    ):
        status = main()
    return SimpleNamespace(status=status, output=output.getvalue(), errors=errors.getvalue())
