"""ROS 2 parameter files, read without ROS and as rcl reads them, which is not quite as YAML."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from follower_ros.core.settings import NAMESPACE, NODES, S, Settings, expanded
from follower_ros.errors import InvalidInput

_MOST_BYTES = 1 << 20
_DEEPEST = 100
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_SECTION = "ros__parameters"
_TRUE = "Y y yes Yes YES true True TRUE on On ON"
_FALSE = "N n no No NO false False FALSE off Off OFF"
_BOOLEANS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_INTEGERS = {16: r"[+-]?0[xX][0-9a-fA-F]+", 8: r"[+-]?0[0-7]*", 10: r"[+-]?[1-9][0-9]{0,17}"}
_FLOAT = re.compile(r"[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|\.?inf|\.?nan)", re.I)
_OF_EVERY_NODE = ("use_sim_time", "start_type_description_service", "qos_overrides")
_NEAR_MISS = 0.8


class ParameterFile:
    """`FILE:/robot` stands for the file as the nodes in that namespace read it."""

    def __init__(self, path: Path, namespace: str | None = None) -> None:
        if ":" in str(path) and not path.exists():
            name, _, namespace = str(path).rpartition(":")
            path = Path(name)
        self.path = expanded(path)
        self._sections = _read(self.path)
        self.namespace = f"/{(self._meant() if namespace is None else namespace).strip('/')}"

    def values(self, node: str, namespace: str | None = None) -> dict[str, Any]:
        """Of the sections that apply to a node, a later one overrules an earlier."""
        name = f"{(namespace or self.namespace).rstrip('/')}/{node}"
        sections = (values for key, values in self._sections.items() if _applies(key, name))
        return {key: value for values in sections for key, value in values.items()}

    def settings(self, node: str, defaults: S) -> S:
        values = self.values(node)
        try:
            return defaults.updated({key: values[key] for key in values.keys() & defaults.specs()})
        except InvalidInput as error:
            raise InvalidInput(f"{self.path}, node {node}: {error}") from error

    def check(self, catalog: Mapping[str, Settings]) -> Iterator[str]:
        """Raise what would keep the nodes from starting, and give what they would warn of."""
        yield from self.unheeded(catalog)
        for node, defaults in catalog.items():
            self.settings(node, defaults)
            try:
                for name in unknown(self.values(node), defaults, catalog):
                    yield f"{self.path}: there is no parameter {name!r}; it has no effect."
            except InvalidInput as error:
                raise InvalidInput(f"{self.path}, node {node}: {error}") from error

    def unheeded(self, nodes: Collection[str]) -> Iterator[str]:
        """Warnings of sections that seem meant for these nodes, and do not apply to them."""
        if not any(self.values(node) for node in (*NODES, *nodes)):
            yield (
                f"No section of {self.path} applies to any node in {self.namespace}, so it has no"
                " effect. Name the sections as in /**/recognition."
            )
            return
        for node in nodes:
            alike = [key for key in self._sections if _nearest_node(key, node) == node]
            name = f"{self.namespace.rstrip('/')}/{node}"
            if alike and not any(_applies(key, name) for key in alike):
                yield (
                    f"The section {alike[0]} of {self.path} does not apply to {name}, so it has no"
                    f" effect. Name it /**/{node}."
                )

    def _meant(self) -> str:
        """The namespace of the one robot that the file has sections for."""
        namespaces = []
        for key in self._sections:
            start, _, last = key.rpartition("/")
            anywhere = any(_applies(key, f"{NAMESPACE}/{node}") for node in NODES) and "*" in start
            if (last in NODES or ("*" in last and start)) and not anywhere:
                namespaces.append(start.replace("/**", "").replace("/*", NAMESPACE) or "/")
        namespaces = list(dict.fromkeys(namespaces))
        readings = [[self.values(node, namespace) for node in NODES] for namespace in namespaces]
        if any(reading != readings[0] for reading in readings):
            raise InvalidInput(
                f"{self.path} has sections for several robots: {', '.join(namespaces[:10])}. Which"
                f" is meant? Name it as in --params {self.path}:{namespaces[0]}"
            )
        return namespaces[0] if namespaces else NAMESPACE


def read_parameter_file(path: Path | None, node: str, defaults: S, **flags: object) -> S:
    """Flags that are not None come first, then the file if there is one, then the defaults."""
    settings = ParameterFile(path).settings(node, defaults) if path else defaults
    return settings.updated({name: value for name, value in flags.items() if value is not None})


def unknown(given: Collection[str], own: Settings, catalog: Mapping[str, Settings]) -> list[str]:
    """The names that no node has. They may be for other parts of a robot; a near miss is not."""
    known = {name for settings in (own, *catalog.values()) for name in settings.specs()}
    names = sorted(n for n in given if n not in known and n.split(".")[0] not in _OF_EVERY_NODE)
    for name in names:
        if close := difflib.get_close_matches(name.lower(), own.specs(), 1, _NEAR_MISS):
            raise InvalidInput(f"There is no parameter {name!r}. Did you mean {close[0]}?")
    return names


def _applies(section: str, node: str) -> bool:
    """A * stands for one part of the node's full name, and ** for any number."""
    wanted = re.sub(r"(/\*\*)+", "/**", section).split("/")[1:]
    parts = {"*": r"/\w+", "**": r"(?:/\w+)*"}
    return bool(re.fullmatch("".join(parts.get(p, f"/{re.escape(p)}") for p in wanted), node))


def _nearest_node(section: str, own: str) -> str:
    last = section.rpartition("/")[2].lower()
    return next(iter(difflib.get_close_matches(last, {*NODES, own}, 1, 0.9)), "")


def _read(path: Path) -> dict[str, dict[str, Any]]:
    sections: dict[str, dict[str, Any]] = {}
    try:
        with path.open("rb") as file:
            if len(data := file.read(_MOST_BYTES + 1)) > _MOST_BYTES:
                raise InvalidInput(f"{path} is over 1 MB, too large for a parameter file.")
        for keys, value, line in _leaves(data):
            if _SECTION not in keys[1:-1]:
                raise ValueError(
                    f"the value in line {line} is in no {_SECTION} section of a node; see"
                    " config/follower.yaml."
                )
            at = keys.index(_SECTION)
            section = "".join(f"/{key.strip('/')}" for key in keys[:at] if key.strip("/"))
            sections.setdefault(section, {})[".".join(keys[at + 1 :])] = value
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error
    except (yaml.YAMLError, ValueError) as error:
        reason = " ".join(str(error).replace('in "<byte string>",', "in").split())
        raise InvalidInput(f"Cannot read {path}: {reason}") from error
    if not sections:
        raise InvalidInput(f"{path} has no {_SECTION} section; see config/follower.yaml.")
    return sections


def _leaves(data: bytes) -> Iterator[tuple[list[str], Any, int]]:
    """Each value with the keys that lead to it, and its line. Repeated keys lose nothing."""
    keys: list[str | None] = []
    lists = 0
    for event in yaml.parse(data, _LOADER):
        line = event.start_mark.line + 1 if event.start_mark else 0
        if isinstance(event, yaml.AliasEvent):
            raise ValueError(f"line {line} has an alias, which ROS does not accept.")
        if len(keys) + lists > _DEEPEST:
            raise ValueError(f"line {line} is nested too deeply.")
        lists += isinstance(event, yaml.SequenceStartEvent)
        lists -= (ended := isinstance(event, yaml.SequenceEndEvent))
        if lists:
            continue
        if isinstance(event, yaml.MappingStartEvent):
            keys.append(None)
        elif isinstance(event, yaml.MappingEndEvent):
            keys[-2:] = [None] * (len(keys) > 1)
        elif isinstance(event, yaml.ScalarEvent) and keys and keys[-1] is None:
            keys[-1] = event.value
        elif ended or isinstance(event, yaml.ScalarEvent):
            yield [key or "" for key in keys], [] if ended else _scalar(event, line), line
            keys[-1:] = [None] * bool(keys)


def _scalar(event: Any, line: int) -> bool | int | float | str:
    text: str = event.value
    if event.style in ("'", '"') or event.tag == "tag:yaml.org,2002:str":
        return text
    if not text:
        raise ValueError(f"there is no value in line {line}.")
    for base, pattern in _INTEGERS.items():
        if re.fullmatch(pattern, text):
            return int(text, base)
    if _FLOAT.fullmatch(text):
        return float(re.sub(r"\.(?=[iInN])", "", text))
    return _BOOLEANS.get(text, text)
