"""A starting tree, from a YAML file of class names nested in lists or mappings."""

from collections.abc import Iterator
from dataclasses import replace

import yaml

from follower_ros.classes.records import ClassRecord
from follower_ros.classes.taxonomy import MAX_CLASSES, Taxonomy
from follower_ros.core.identity import clean_name, derived_id, name_key
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput

_MAX_FILE_BYTES = 256 << 10
_NULL = "tag:yaml.org,2002:null"


def read_tree(name: str, what: str = "class tree") -> list[tuple[str, str]]:
    """Each class with its parent's name, parents first. A class at the top has an empty one."""
    path = expanded(name)
    found: dict[str, tuple[str, str]] = {}
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InvalidInput("it is over 256 kB, which is too large.")
        # Nodes rather than values, so that a class called `no` or `1.10` keeps its spelling.
        document = yaml.compose(path.read_bytes(), yaml.SafeLoader)
        if isinstance(document, yaml.ScalarNode) and document.tag != _NULL:
            raise InvalidInput("it is plain text; start each class's line with `- `.")
        for node, parent in _entries(document, ""):
            class_name = _name(node)
            if name_key(class_name) in found:
                raise InvalidInput(f'line {node.start_mark.line + 1} repeats "{class_name}".')
            found[name_key(class_name)] = (class_name, parent)
            if len(found) > MAX_CLASSES:
                raise InvalidInput(f"it has over {MAX_CLASSES} classes.")
        if not found:
            raise InvalidInput("it names no class.")
    except (InvalidInput, OSError, yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(getattr(error, "strerror", None) or error).split())
        raise InvalidInput(f"Cannot read the {what} {path}: {reason}") from error
    return list(found.values())


def add_starting_tree(taxonomy: Taxonomy, classes: list[tuple[str, str]]) -> None:
    """Inside a transaction, add the missing classes, but none that was renamed or deleted."""

    def is_new(name: str) -> bool:
        former = taxonomy.former_name(name)
        return not (former and former.planted)

    def known(name: str) -> ClassRecord | None:
        by_id = taxonomy.classes.get(derived_id("tree file", name_key(name)))  # format version 1
        renamed = None if is_new(name) else taxonomy.once_named(name)
        return by_id or renamed or taxonomy.named(name)

    for class_id in filter(None, taxonomy.merge_tree(classes, known, is_new).values()):
        taxonomy.put(replace(taxonomy.classes[class_id], planted=True, from_lesson=False))


def _entries(node: yaml.Node | None, parent: str) -> Iterator[tuple[yaml.Node, str]]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield key, parent
            yield from _entries(value, _name(key))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            if isinstance(item, yaml.SequenceNode):
                raise InvalidInput(f"the list in line {item.start_mark.line + 1} has no name.")
            yield from _entries(item, parent)
    elif node is not None and node.tag != _NULL and node.value:
        yield node, parent


def _name(node: yaml.Node) -> str:
    line = node.start_mark.line + 1
    if not isinstance(node, yaml.ScalarNode):
        raise InvalidInput(f"line {line} has a list or mapping where a name belongs.")
    # YAML would take either for one long name.
    if node.end_mark.line + 1 > line:
        raise InvalidInput(
            f"the name in line {line} runs on to the next; start each class with `- `, and end"
            " one that has parts with `:`."
        )
    if not node.style and any(mark in node.value for mark in ",;"):
        raise InvalidInput(f"line {line} needs [a, b] for several classes, or quotes for one.")
    try:
        return clean_name(node.value)
    except InvalidInput as error:
        raise InvalidInput(f"line {line}: {error}") from error
