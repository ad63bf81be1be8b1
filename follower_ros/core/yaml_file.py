"""The small YAML files that users write, as nodes: a name such as `no` keeps its spelling."""

from collections.abc import Iterator
from contextlib import contextmanager

import yaml

from follower_ros.core.identity import clean_name
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput

NULL = "tag:yaml.org,2002:null"
_MAX_BYTES = 256 << 10


@contextmanager
def yaml_file(name: str, what: str) -> Iterator[yaml.Node | None]:
    """Its root. An `InvalidInput` in the block gains the file's name."""
    path = expanded(name)
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InvalidInput("it is over 256 kB, which is too large.")
        yield yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except (InvalidInput, OSError, yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InvalidInput(f"Cannot read the {what} {path}: {reason}") from error


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def name_in(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise InvalidInput(f"line {line_of(node)} has a list or mapping where a name belongs.")
    try:
        return clean_name(node.value)
    except InvalidInput as error:
        raise InvalidInput(f"line {line_of(node)}: {error}") from error
