"""Parameters, declared once. Validation, the ROS declarations and the reference follow from it."""

import dataclasses
import difflib
import fnmatch
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml

from follower_ros.errors import InvalidInput

Value = bool | int | float | str
V = TypeVar("V", bool, int, float, str)
S = TypeVar("S", bound="Settings")

DEFAULT_STORE = "~/.ros/follower"
_MAX_FILE_BYTES = 1 << 20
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


def read_parameter_file(path: Path, node: str, defaults: S) -> S:
    """The settings that a ROS 2 parameter file gives the node of that name, in any namespace."""
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InvalidInput(f"{path} is over 1 MB, too large for a parameter file.")
        sections = list(_sections(yaml.safe_load(path.read_bytes()), ""))
    except (OSError, yaml.YAMLError, ValueError, RecursionError) as error:
        raise InvalidInput(f"Cannot read {path}: {' '.join(str(error).split())}") from error
    if not sections:
        raise InvalidInput(f"{path} has no ros__parameters section; see config/follower.yaml.")
    values: dict[str, Any] = {}
    for name, section in sections:
        if name == node:
            values.update(section)
        elif fnmatch.fnmatchcase(node, name):
            values.update({key: section[key] for key in section.keys() & defaults.specs().keys()})
    values.pop("use_sim_time", None)
    try:
        return defaults.updated(values)
    except InvalidInput as error:
        raise InvalidInput(f"{path}, node {node}: {error}") from error


def _sections(tree: object, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(tree, dict):
        for key, value in tree.items():
            if key == "ros__parameters" and isinstance(value, dict):
                yield name, value
            else:
                yield from _sections(value, str(key).rsplit("/", 1)[-1])
