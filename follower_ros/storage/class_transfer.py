"""A store's classes for `follower memory`: checked, exported as plain data, and merged in."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from follower_ros.classes.ledger import Ledger
from follower_ros.classes.records import PROPOSED, Member
from follower_ros.classes.tree import Tree
from follower_ros.core.identity import clean_name, name_key, short
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput, StoreError
from follower_ros.storage.class_store import FILE_NAME, ClassStore


def read_classes(folder: Path) -> Ledger:
    """The classes as they are now, also beside a running node. Empty if it never ran."""
    if not (expanded(folder) / FILE_NAME).exists():
        return Ledger()
    with closing(ClassStore(folder, readonly=True)) as store:
        return Ledger(store)


def check_classes(folder: Path) -> list[str]:
    """What is wrong with classes.db, a sentence each."""
    if not (expanded(folder) / FILE_NAME).exists():
        return []
    try:
        with closing(ClassStore(folder, readonly=True)) as store:
            problems, ledger = store.database.problems(), Ledger(store)
    except StoreError as error:
        return [str(error)]
    tree, classes = Tree(ledger), ledger.classes
    if len({name_key(record.name) for record in classes.values()}) < len(classes):
        problems.append("two classes have one name.")
    for member in ledger.members.values():
        if member.class_id and member.class_id not in classes:
            problems.append(f"object {short(member.id)} is in a class that does not exist.")
        elif not tree.is_within(member.class_id, member.pinned):
            problems.append(f"object {short(member.id)} is outside the class that it was given.")
    for split in ledger.splits.values():
        if split.state == PROPOSED and split.class_id not in classes:
            problems.append(f"split {short(split.id)} is of a class that does not exist.")
    return [f"{FILE_NAME}: {problem}" for problem in problems]


def export_classes(folder: Path) -> dict[str, Any]:
    """The tree, parents first, and each object's class. Open proposals and undo stay behind."""
    ledger = read_classes(folder)
    names = {"": "", **{record.id: record.name for record in ledger.classes.values()}}
    return {
        "classes": [{"name": c.name, "parent": names[c.parent_id]} for c in Tree(ledger).ordered()],
        "members": [
            {"id": m.id, "class": names[m.class_id], "pinned": names[m.pinned], "taught": m.taught}
            for m in ledger.members.values()
        ],
    }


def import_classes(folder: Path, data: Mapping[str, Any], object_ids: Mapping[str, str]) -> None:
    """Merge exported classes into a store, all or nothing.

    `object_ids` gives each exported object's id there. Classes of one name are one class, which
    stays where it is in the tree. An object that has a class there keeps it.
    """
    with closing(ClassStore(folder)) as store:
        ledger = Ledger(store)
        try:
            with ledger.transaction():
                _merge(ledger, data, object_ids)
        except (KeyError, TypeError) as error:
            raise InvalidInput("The exported classes are damaged.") from error


def _merge(ledger: Ledger, data: Mapping[str, Any], object_ids: Mapping[str, str]) -> None:
    tree, ids = Tree(ledger), {"": ""}
    for entry in data["classes"]:
        name = clean_name(entry["name"])
        ids[entry["name"]] = (tree.named(name) or tree.add(name, ids[entry["parent"]])).id
    for entry in data["members"]:
        object_id = object_ids.get(entry["id"])
        if object_id and object_id not in ledger.members:
            class_id, pinned = ids[entry["class"]], ids[entry["pinned"]]
            if not tree.is_within(class_id, pinned):
                pinned = class_id
            ledger.put(
                Member(object_id, class_id, pinned, entry["taught"] and clean_name(entry["taught"]))
            )
