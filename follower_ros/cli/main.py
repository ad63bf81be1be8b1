"""The `follower` command. A command's module is imported only when that command is wanted."""

import io
import os
import sys
from importlib import import_module

import typer

from follower_ros import __version__
from follower_ros.core.allocator import keep_frame_buffers
from follower_ros.core.text import plain
from follower_ros.errors import FollowerError

COMMANDS = {
    # "name": "module of follower_ros.cli:function or Typer app", in the order of --help
    "demo": "demo:demo",
    "up": "up:up",
    "evaluate": "evaluate:evaluate",
    "play": "play:play",
    "teach": "operator.teaching:teach",
    "recognize": "operator.teaching:recognize",
    "capture": "operator.teaching:capture",
    "questions": "operator.questions:questions",
    "answer": "operator.questions:answer",
    "find": "operator.objects:find",
    "wait": "operator.waiting:wait",
    "verify": "operator.checking:verify",
    "reject": "operator.checking:reject",
    "locate": "operator.locating:locate",
    "events": "operator.waiting:events",
    "search": "operator.search:search",
    "objects": "operator.objects:objects",
    "show": "operator.objects:show",
    "rename": "operator.corrections:rename",
    "merge": "operator.corrections:merge",
    "reassign": "operator.corrections:reassign",
    "ignore": "operator.corrections:ignore",
    "forget": "operator.corrections:forget",
    "clear-places": "operator.corrections:clear_places",
    "undo": "operator.corrections:undo",
    "pause": "operator.learning:pause",
    "resume": "operator.learning:resume",
    "effort": "operator.learning:effort",
    "status": "operator.learning:status",
    "classes": "operator.classes:app",
    "train-head": "train_head:train_head",
    "train-ncm": "train_ncm:train_ncm",
    "evaluate-drift": "drift:evaluate_drift",
    "memory": "memory:app",
    "bench": "bench:bench",
    "download": "download:download",
    "doctor": "doctor:doctor",
}

# Where the messages were not built, importing them fails in follower_ros itself.
_ROS_MODULES = ("rclpy", "std_msgs", "sensor_msgs", "follower_ros", "follower_ros.msg")


def main() -> int:
    """Bad input of any kind ends with one line and status 2."""
    arguments = sys.argv[1:] or ["--help"]
    if arguments == ["--version"]:
        print(f"follower_ros {__version__}")
        return 0
    _keep_libraries_off_stdout()
    keep_frame_buffers()
    try:
        status = _application(arguments[0])(arguments, "follower", standalone_mode=False)
    except FollowerError as error:
        return _refuse(str(error))
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except ImportError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # while a compiled module was loading
            return 130
        if error.name not in _ROS_MODULES:
            raise
        return _refuse("This command needs ROS 2. Source the workspace, or start it with ./run.")
    except Exception as error:
        if not hasattr(error, "format_message"):  # typer's usage errors have no public base class
            raise
        return _refuse(f"{error.format_message().rstrip('.')} (see --help)")
    return status if isinstance(status, int) else 0


def _keep_libraries_off_stdout() -> None:
    """Fast DDS writes its log to descriptor 1, where it would spoil the output of --json."""
    if (stdout := sys.__stdout__) and sys.stdout is stdout:
        stdout.flush()
        own = io.FileIO(os.dup(1), "w")
        os.dup2(2, 1)
        coding = stdout.encoding, stdout.errors
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(own), *coding, line_buffering=True)


def _application(wanted: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="Lifelong learning of individual objects from a robot's camera.")(lambda: 0)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module, attribute = COMMANDS[name].split(":")
        command = getattr(import_module(f"follower_ros.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            # A command that has a typer.Context gets unknown arguments, such as --ros-args, in it.
            extra = typer.Context in command.__annotations__.values()
            settings = {"allow_extra_args": extra, "ignore_unknown_options": extra}
            app.command(name, context_settings=settings)(command)
    return app


def _refuse(message: str) -> int:
    print(f"follower: {plain(' '.join(message.split()))}", file=sys.stderr)
    return 2
