"""A starting tree, from a YAML file of class names nested in lists or mappings."""

from collections.abc import Iterator
from dataclasses import replace

import yaml

from follower_ros.classes.records import ClassRecord
from follower_ros.classes.taxonomy import MAX_CLASSES, Taxonomy
from follower_ros.core.identity import derived_id, name_key
from follower_ros.core.yaml_file import NULL, line_of, name_in, yaml_file
from follower_ros.errors import InvalidInput


def read_tree(name: str, what: str = "class tree") -> list[tuple[str, str]]:
    """Each class with its parent's name, parents first. A class at the top has an empty one."""
    found: dict[str, tuple[str, str]] = {}
    with yaml_file(name, what) as document:
        if isinstance(document, yaml.ScalarNode) and document.tag != NULL:
            raise InvalidInput("it is plain text; start each class's line with `- `.")
        for node, parent in _entries(document, ""):
            class_name = _name(node)
            if name_key(class_name) in found:
                raise InvalidInput(f'line {line_of(node)} repeats "{class_name}".')
            found[name_key(class_name)] = (class_name, parent)
            if len(found) > MAX_CLASSES:
                raise InvalidInput(f"it has over {MAX_CLASSES} classes.")
        if not found:
            raise InvalidInput("it names no class.")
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
                raise InvalidInput(f"the list in line {line_of(item)} has no name.")
            yield from _entries(item, parent)
    elif node is not None and node.tag != NULL and node.value:
        yield node, parent


def _name(node: yaml.Node) -> str:
    line = line_of(node)
    if not isinstance(node, yaml.ScalarNode):
        return name_in(node)
    # YAML would take either for one long name.
    if node.end_mark.line + 1 > line:
        raise InvalidInput(
            f"the name in line {line} runs on to the next; start each class with `- `, and end"
            " one that has parts with `:`."
        )
    if not node.style and any(mark in node.value for mark in ",;"):
        raise InvalidInput(f"line {line} needs [a, b] for several classes, or quotes for one.")
    return name_in(node)
