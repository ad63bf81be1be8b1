"""What every command for a running robot shares: three options, a client, and how it reports."""

import dataclasses
import functools
import inspect
import json
import shlex
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console, RenderableType

from follower_ros.cli.operator.text import literal
from follower_ros.core.identity import short

if TYPE_CHECKING:
    from follower_ros.nodes.client import Client
    from follower_ros.nodes.replies import Outcome

_DEFAULT_NAMESPACE = "/follower"
_PIPE_WIDTH = 2000  # so that a row of a table stays one line for grep

Target = Annotated[str, typer.Argument(metavar="OBJECT", help="An object's name or id.")]
NewName = Annotated[str, typer.Argument(metavar="NAME", help="Up to 100 characters, any script.")]
Operation = Annotated[
    str,
    typer.Argument(
        metavar="[OPERATION]", help="The id that a change printed; by default the latest change."
    ),
]


class Robot:
    """The robot that a command was pointed at. The constructor's arguments are the options."""

    def __init__(
        self,
        namespace: Annotated[
            str, typer.Option(help="The robot's ROS namespace.")
        ] = _DEFAULT_NAMESPACE,
        timeout: Annotated[float, typer.Option(help="Seconds to wait for a reply.")] = 10.0,
        as_json: Annotated[bool, typer.Option("--json", help="Print the reply as JSON.")] = False,
    ) -> None:
        self.as_json = as_json
        width = None if sys.stdout.isatty() else _PIPE_WIDTH
        self.terminal = Console(markup=False, emoji=False, highlight=False, width=width)
        self._namespace = namespace
        self._timeout = timeout
        self._client: Client | None = None

    @property
    def client(self) -> "Client":
        """Made on first use, so that a mistake in the arguments is reported without a wait."""
        if self._client is None:
            from follower_ros.nodes.client import Client

            self._client = Client(self._namespace, self._timeout)
        return self._client

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def say(self, *parts: RenderableType) -> None:
        """Print for a person. A string is one line, which is never wrapped or read as markup."""
        for part in parts:
            if isinstance(part, str):
                self.terminal.print(literal(part), soft_wrap=True)
            else:
                self.terminal.print(part)

    def report(self, reply: object, *parts: RenderableType) -> None:
        """Print the reply for a program, or else the parts for a person."""
        if self.as_json:
            print(json.dumps(reply, default=dataclasses.asdict, indent=2))
        else:
            self.say(*parts)

    def report_change(self, outcome: "Outcome", undo: str = "undo") -> None:
        self.report(outcome, outcome.message)
        if outcome.operation_id and not self.as_json:
            command = f"follower {undo} {short(outcome.operation_id)}"
            if self._namespace != _DEFAULT_NAMESPACE:
                command += f" --namespace {shlex.quote(self._namespace)}"
            self.say(literal(f"To take it back: {command}", "dim"))


def robot_command(body: Callable[..., None]) -> Callable[..., None]:
    """Make a command of a function that takes a `Robot` first. It gains the robot's options."""
    own = list(inspect.signature(body).parameters.values())[1:]
    options = dict(inspect.signature(Robot).parameters)
    for parameter in own:  # A command may give one of them a meaning of its own.
        options.pop(parameter.name, None)

    @functools.wraps(body)
    def command(**arguments: Any) -> None:
        robot = Robot(**{name: arguments.pop(name) for name in options})
        try:
            body(robot, **arguments)
        finally:
            robot.close()

    parameters = [*own, *options.values()]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
