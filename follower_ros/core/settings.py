"""Parameters, declared once. Validation, the ROS declarations and the reference follow from it."""

import dataclasses
import difflib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from follower_ros.errors import InvalidInput

Value = bool | int | float | str
V = TypeVar("V", bool, int, float, str)
S = TypeVar("S", bound="Settings")

DEFAULT_STORE = "~/.ros/follower"
NAMESPACE = "/follower"
NODES = ("embedding", "recognition", "restructuring", "operator", "naming")
HIDDEN = "(hidden)"
"""What a node shows in place of a secret."""
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Spec:
    """All that is known of one parameter. Its type is that of its default."""

    default: Value
    description: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]
    live: bool
    secret: bool

    def checked(self, name: str, value: object) -> Value:
        kind = type(self.default)
        if kind is float and type(value) is int:
            value = float(value)
        if type(value) is not kind or not isinstance(value, Value):
            given = "; put it in quotes" if self.secret else f", not {value!r}"
            raise InvalidInput(f"Parameter {name} must be {_TYPE_NAMES[kind]}{given}.")
        if self.secret and value == HIDDEN:
            raise InvalidInput(f"Parameter {name} is hidden in a dump. Put its value back in.")
        if self.choices:
            value = str(value).strip().lower()
            if value not in self.choices:
                allowed = ", ".join(self.choices)
                raise InvalidInput(f"Parameter {name} must be one of {allowed}, not {value!r}.")
        if self.limits and not self.limits[0] <= float(value) <= self.limits[1]:
            low, high = self.limits
            raise InvalidInput(f"Parameter {name} must be from {low} to {high}, not {value}.")
        return value


def setting(
    default: V,
    description: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = False,
    secret: bool = False,
) -> V:
    """Declare a field of a `Settings` dataclass. A `live` one may change while its node runs.

    A `secret` is text that is given to its node and never told to anyone.
    """
    spec = Spec(default, description, limits, choices, live, secret)
    return dataclasses.field(default=default, repr=not secret, metadata={"spec": spec})


@dataclass(frozen=True)
class Settings:
    """The base of every group of parameters. An instance is always valid."""

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            object.__setattr__(self, name, spec.checked(name, getattr(self, name)))

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        return {field.name: field.metadata["spec"] for field in dataclasses.fields(cls)}

    def updated(self: S, values: Mapping[str, Any]) -> S:
        """A copy with other values. A misspelt name is an error rather than a silent default."""
        known = self.specs()
        for name in values.keys() - known.keys():
            close = difflib.get_close_matches(str(name).lower(), known, 1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise InvalidInput(f"There is no parameter {name!r}.{hint}")
        return dataclasses.replace(self, **values)


def expanded(path: Path | str) -> Path:
    """A path as a person typed it, with the home folder in place of a leading ~."""
    try:
        return Path(path).expanduser()
    except RuntimeError as error:
        raise InvalidInput(f"{path} starts with a home folder that does not exist.") from error


def cache_folder(name: str) -> Path:
    """A folder for what can be computed or downloaded again. It may not exist yet."""
    root = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return expanded(root) / "follower_ros" / name
