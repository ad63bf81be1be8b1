"""Words from an outside source, in place of the names that a split makes up, such as "things 1".

A name that the operator typed or accepted is never changed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from follower_ros.classes.classifier import Classifier
from follower_ros.classes.records import APPLIED, ClassRecord, Part, SplitRecord
from follower_ros.classes.splits import Splits
from follower_ros.classes.taxonomy import Taxonomy
from follower_ros.core.identity import clean_name, name_key


class ClassToName(NamedTuple):
    id: str
    name: str
    """Empty if it is to be named."""
    parent_id: str
    object_ids: list[str]


class SuggestedNames:
    def __init__(self, taxonomy: Taxonomy, classifier: Classifier, splits: Splits) -> None:
        self._taxonomy, self._classifier, self._splits = taxonomy, classifier, splits
        self._judged: dict[str, set[str]] = {}
        """The objects of each proposed part, when a word was last sought for it."""
        self._parts: dict[str, tuple[object, tuple[Part, ...]]] = {}

    def wanted(self) -> dict[str, int]:
        """The classes and proposed parts that have only a number, or are `outgrown`, by size."""
        statistics = self._classifier.statistics
        sizes = {
            record.id: len(statistics.get(record.id, ()))
            for record in self._auto_named().values()
            if record.id in self._taxonomy.leaves and _is_numbered(record)
        }
        parts = (p for p in self._proposed() if _is_numbered(p) or self._is_outgrown(p))
        return sizes | {part.id: len(part.object_ids) for part in parts}

    def outgrown(self) -> bool:
        """Whether a proposed part has gained objects that its word may not cover."""
        return any(map(self._is_outgrown, self._proposed()))

    def tree(self) -> list[ClassToName]:
        """Every class, parents first, and then the proposed parts."""
        taxonomy, open_ = self._taxonomy, self._renamable()
        proposals = {split.class_id: split for split in self._splits.open()}
        tree = [
            ClassToName(
                record.id,
                "" if record.id in open_ else record.name,
                record.parent_id,
                [] if record.id in proposals else self._classifier.members(record.id),
            )
            for record in taxonomy.ordered()
        ]
        return tree + [
            ClassToName(
                part.id, "" if part.id in open_ else part.name, class_id, [*part.object_ids]
            )
            for class_id in proposals
            for part in self._parts_now()[class_id]
        ]

    def take(self, words: Mapping[str, str], tree: Sequence[ClassToName] = ()) -> None:
        """Inside a transaction, use the words found for `tree`, by id. An empty one is no word.

        The operator may have acted since, so each is checked again.
        """
        taxonomy = self._taxonomy
        words = {i: words[i] and clean_name(words[i]) for i in self._renamable() & {*words}}
        for record in [record for record in taxonomy.ordered() if record.id in words]:
            word = words[record.id] or self._listing(record, words)
            if word and not taxonomy.named(word):
                self._rename(record, word)
        for split in self._splits.open():
            parts = list(split.parts)
            for at, part in enumerate(parts):
                if part.id in words and not _is_numbered(part):
                    name = self._splits.numbered(split.class_id, at + 1, [p.name for p in parts])
                    parts[at] = part._replace(name=name)
            for at, part in enumerate(parts):
                word, taken = words.get(part.id, ""), {name_key(other.name) for other in parts}
                if word and not taxonomy.named(word) and name_key(word) not in taken:
                    parts[at] = part._replace(name=word)
            taxonomy.put(replace(split, parts=tuple(parts)))
        asked = {entry.id: entry.object_ids for entry in tree}
        self._judged = {
            p.id: {*asked.get(p.id, p.object_ids)}
            if p.id in words
            else self._judged.get(p.id, set())
            for p in self._proposed()
        }

    def as_named_now(self, step: SplitRecord) -> SplitRecord:
        """An earlier step of a split, with the names that its parts have got since."""
        now = self._taxonomy.splits.get(step.id, step)
        names = {part.id: part.name for part in now.parts}
        parts = (part._replace(name=names.get(part.id, part.name)) for part in step.parts)
        return replace(step, parts=tuple(parts))

    def _proposed(self) -> list[Part]:
        """The parts of open proposals that the operator has not named."""
        return [part for parts in self._parts_now().values() for part in parts if part.made_up]

    def _parts_now(self) -> dict[str, tuple[Part, ...]]:
        """By class. It is asked for every second, so it is kept while the members stay."""
        before, self._parts = self._parts, {}
        for split in self._splits.open():
            statistics = self._classifier.statistics.get(split.class_id)
            state = split, {*statistics.samples} if statistics else None
            was, parts = before.get(split.class_id, (None, ()))
            parts = parts if was == state else self._splits.parts_now(split)
            self._parts[split.class_id] = state, parts
        return {class_id: parts for class_id, (_, parts) in self._parts.items()}

    def _is_outgrown(self, part: Part) -> bool:
        judged = self._judged.get(part.id, set())
        return not _is_numbered(part) and not judged.issuperset(part.object_ids)

    def _auto_named(self) -> dict[str, ClassRecord]:
        splits = self._taxonomy.splits.values()
        accepted = {part.id for split in splits if split.verdict for part in split.parts}
        return {i: c for i, c in self._taxonomy.classes.items() if c.made_up and i not in accepted}

    def _renamable(self) -> set[str]:
        """With their parents: "cow" was right until the class took in horses, and was split."""
        ours, wanted = self._auto_named(), self.wanted().keys()
        return wanted | ({ours[i].parent_id for i in wanted & ours.keys()} & ours.keys())

    def _listing(self, parent: ClassRecord, words: Mapping[str, str]) -> str:
        """For a class whose word no longer covers its parts: "cow and car"."""
        below = [c for c in self._taxonomy.ordered() if c.parent_id == parent.id]
        if _is_numbered(parent) or not below or not all(words.get(c.id) for c in below):
            return ""
        return self._taxonomy.free_name(" and ".join(words[c.id] for c in below))

    def _rename(self, record: ClassRecord, name: str) -> None:
        """It is part of the split, and no change of its own to undo."""
        taxonomy = self._taxonomy
        taxonomy.put(replace(record, name=name))
        for split in [split for split in taxonomy.splits.values() if split.state == APPLIED]:
            if record.id not in (split.class_id, *(part.id for part in split.parts)):
                continue
            parts = (p._replace(name=name) if p.id == record.id else p for p in split.parts)
            taxonomy.put(replace(split, parts=tuple(parts)))
            if operation := taxonomy.operations.get(split.id):
                text = operation.description.replace(f'"{record.name}"', f'"{name}"')
                taxonomy.put(replace(operation, description=text))


def _is_numbered(made_up: ClassRecord | Part) -> bool:
    return made_up.name.rstrip(")")[-1:].isdigit()
