"""A store's classes for `follower memory`: checked, exported as plain data, and merged in."""

from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from follower_ros.classes.records import PROPOSED, ClassRecord, Label, Member
from follower_ros.classes.taxonomy import Taxonomy
from follower_ros.core.identity import name_key, short, stored_name
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput, StoreError
from follower_ros.storage.class_store import FILE_NAME, ClassStore


def read_classes(folder: Path) -> Taxonomy:
    """The classes as they are now, also beside a running node. Empty if it never ran."""
    if not (expanded(folder) / FILE_NAME).exists():
        return Taxonomy()
    with closing(ClassStore(folder, readonly=True)) as store:
        return Taxonomy(store)


def check_classes(folder: Path) -> list[str]:
    """What is wrong with classes.db, a sentence each."""
    if not (expanded(folder) / FILE_NAME).exists():
        return []
    try:
        with closing(ClassStore(folder, readonly=True)) as store:
            problems, taxonomy = store.database.problems(), Taxonomy(store)
    except StoreError as error:
        return [str(error)]
    classes = taxonomy.classes
    if len({name_key(record.name) for record in classes.values()}) < len(classes):
        problems.append("two classes have one name.")
    for member in taxonomy.members.values():
        if member.class_id and member.class_id not in classes:
            problems.append(f"object {short(member.id)} is in a class that does not exist.")
        elif member.class_id and not taxonomy.is_within(member.class_id, member.pinned):
            problems.append(f"object {short(member.id)} is outside the class that it was given.")
    for split in taxonomy.splits.values():
        if split.state == PROPOSED and split.class_id not in classes:
            problems.append(f"split {short(split.id)} is of a class that does not exist.")
    return [f"{FILE_NAME}: {problem}" for problem in problems]


def erase_classes(folder: Path, store_id: str, fresh_start: int) -> None:
    """Follow `forget --all` on behalf of a node that is not running. StoreError if one is."""
    if (expanded(folder) / FILE_NAME).exists():
        with closing(ClassStore(folder)) as store:
            taxonomy = Taxonomy(store)
            with taxonomy.transaction():
                taxonomy.start_afresh(store_id, fresh_start)
            store.scrub()


def export_classes(folder: Path, store_id: str = "", fresh_start: int = 0) -> dict[str, Any]:
    """The tree, parents first, and each object's class. Open proposals and undo stay behind.

    `store_id` and `fresh_start` are recognition's, which classes may not have caught up with.
    """
    taxonomy = read_classes(folder)
    if taxonomy.is_stale(store_id, fresh_start):
        taxonomy = Taxonomy()
    names = {"": "", **{record.id: record.name for record in taxonomy.classes.values()}}
    return {
        "store": store_id,
        "classes": [{"name": c.name, "parent": names[c.parent_id]} for c in taxonomy.ordered()],
        "members": [
            {"id": m.id, "class": names[m.class_id], "pinned": names[m.pinned], "taught": m.taught}
            for m in taxonomy.members.values()
            if m.class_id or m.pinned
        ],
    }


def import_classes(
    folder: Path,
    data: Mapping[str, Any],
    object_ids: Mapping[str, str],
    store_id: str = "",
    fresh_start: int = 0,
    new: Collection[str] = (),
) -> None:
    """Merge exported classes into a store, all or nothing.

    `object_ids` gives each exported object's id there. Classes of one name are one class, which
    stays where it is in the tree. An object that has a class there keeps it.
    """
    with closing(ClassStore(folder)) as store:
        merge_classes(Taxonomy(store), data, object_ids, store_id, fresh_start, new)


def merge_classes(
    taxonomy: Taxonomy,
    data: Mapping[str, Any],
    object_ids: Mapping[str, str],
    store_id: str,
    fresh_start: int,
    new: Collection[str] = (),
) -> None:
    """The `new` objects came with the import, so a class that they have was only guessed."""
    try:
        with taxonomy.transaction():
            taxonomy.start_afresh(store_id, fresh_start)
            for guessed in taxonomy.members.keys() & new:
                taxonomy.remove(taxonomy.members[guessed])
            _merge(taxonomy, data, object_ids, is_own=data.get("store") == store_id)
    except (AttributeError, KeyError, TypeError) as error:
        raise InvalidInput("The exported classes are damaged.") from error


def _merge(
    taxonomy: Taxonomy, data: Mapping[str, Any], object_ids: Mapping[str, str], is_own: bool
) -> None:
    def known(name: str) -> ClassRecord | None:
        # Another robot may mean something else by a name that was given up here.
        return taxonomy.named(name) or (taxonomy.once_named(name) if is_own else None)

    homes = ((object_ids.get(entry["id"]), entry) for entry in data["members"])
    arriving = [(home, entry) for home, entry in homes if home and home not in taxonomy.members]
    classes = [(stored_name(entry["name"]), entry["parent"]) for entry in data["classes"]]
    needed = {entry["pinned"] for _, entry in arriving}
    ids = dict.fromkeys(dict(classes), "")
    ids |= taxonomy.merge_tree(classes, known, lambda n: n in needed or not taxonomy.former_name(n))
    for home, entry in arriving:
        if home in taxonomy.members:
            continue  # two of the file's objects are one here
        class_id, pinned = ids[entry["class"]], ids[entry["pinned"]]
        if class_id and not taxonomy.is_within(class_id, pinned):
            pinned = class_id
        taught = entry["taught"] and stored_name(entry["taught"])
        labels = (Label(pinned, taxonomy.next_number(), 0 if taught else None),) if pinned else ()
        taxonomy.put(Member(home, class_id, pinned, taught, labels=labels))
