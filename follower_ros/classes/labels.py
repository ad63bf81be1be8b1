"""The classes that the operator gave. An object is pinned to the latest label that stands.

A label stays with the id that it was given under, and an object has those of all that were merged
into it. So undoing a merge, a lesson or an assignment only uncovers the labels before it.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from follower_ros.classes.classifier import Classifier
from follower_ros.classes.records import ClassRecord, Label, Member
from follower_ros.classes.summary import ObjectSummary
from follower_ros.classes.taxonomy import Taxonomy
from follower_ros.core.identity import match_id, name_key
from follower_ros.core.undo import KEPT_OPERATIONS
from follower_ros.errors import InvalidInput, NotFound


def labelled(taxonomy: Taxonomy, member: Member, class_id: str) -> Member:
    """The row with a new label that is not a lesson's."""
    return _with(member, Label(class_id, taxonomy.next_number()))


class Labels:
    """Every method that changes a row is called inside a transaction."""

    def __init__(self, taxonomy: Taxonomy, classifier: Classifier) -> None:
        self._taxonomy, self._classifier = taxonomy, classifier
        self._merged_into: dict[str, str] = {}
        self._merged_from: dict[str, set[str]] = {}
        self._ignored: dict[str, ObjectSummary] = {}

    def note(self, summaries: Iterable[ObjectSummary]) -> set[str]:
        """Note which objects are merged or ignored.

        Returns those that may have lost labels, since a merge into them is undone.
        """
        unmerged = set()
        for summary in summaries:
            self._ignored.pop(summary.id, None)
            if summary.is_ignored:
                self._ignored[summary.id] = summary
            if former_target := self._merged_into.pop(summary.id, ""):
                self._merged_from[former_target].discard(summary.id)
                unmerged.add(former_target)
            if summary.merged_into:
                self._merged_into[summary.id] = summary.merged_into
                self._merged_from.setdefault(summary.merged_into, set()).add(summary.id)
        return unmerged

    def find(self, text: str) -> ObjectSummary:
        """The object that a person means by a name or an id, which may be a merged one's."""
        objects, key = self._classifier.objects | self._ignored, name_key(text)
        for summary in objects.values():
            if summary.name and name_key(summary.name) == key:
                return summary
        object_id = match_id(text, {*objects, *self._merged_into}, "object")
        *_, target = self._with_merge_targets([object_id])
        return objects[match_id(target, objects, "object")]

    def assign(self, object_id: str, class_name: str) -> ClassRecord:
        """An unknown name makes a class at the top of the tree."""
        taxonomy = self._taxonomy
        record = self._class_called(class_name)
        member = taxonomy.members[object_id]
        # To repeat the latest assignment is no change, and leaves nothing to undo.
        latest = member.labels[-1] if member.labels else None
        if not (latest and latest.lesson is None and latest.class_id == record.id == member.pinned):
            taxonomy.put(labelled(taxonomy, member, record.id))
            self.apply([object_id])
        return record

    def follow(self, summaries: Sequence[ObjectSummary], moved: Collection[str]) -> None:
        """Take entries of recognition's log, once their vectors and merges are known.

        It is safe to repeat. An object that has a class is classified again only if it `moved`.
        """
        taxonomy = self._taxonomy
        gone = {s.id for s in summaries if s.is_gone}
        withdrawn: set[str] = set()
        for summary in sorted(summaries, key=lambda s: s.lesson_number):
            if summary.id not in gone or (summary.undone and summary.id in taxonomy.members):
                withdrawn.update(label.class_id for label in self._take_lesson(summary))
        taxonomy.erase(gone)
        self.apply([*(s.id for s in summaries if s.id not in gone), *sorted(moved)], moved)
        for record in [taxonomy.classes[i] for i in sorted(withdrawn & taxonomy.leaves)]:
            if record.from_lesson and not taxonomy.labelled_with([record.id]):
                taxonomy.remove_leaf(record)
        self._classifier.reassign_orphans()

    def apply(self, object_ids: Iterable[str], moved: Collection[str] = ()) -> None:
        """Put these objects, and those that they were merged into, where their labels say."""
        taxonomy = self._taxonomy
        for object_id in self._with_merge_targets(object_ids):
            if member := taxonomy.members.get(object_id):
                self._apply(member, object_id in moved)

    def _apply(self, was: Member, moved: bool) -> None:
        taxonomy, pinned = self._taxonomy, self._latest_label(was.id)
        unlabelled = was.class_id if was.class_id and not was.pinned else was.unlabelled
        member = replace(was, pinned=pinned, unlabelled=unlabelled if pinned else "")
        is_placed = was.class_id and pinned == was.pinned
        if was.id not in self._classifier.objects:
            taxonomy.put(replace(member, class_id="", unlabelled=unlabelled))
        elif not is_placed and not pinned and unlabelled in taxonomy.leaves:
            taxonomy.put(replace(member, class_id=unlabelled))
        elif not is_placed:
            self._classifier.assign_leaf(replace(member, class_id=""))
        elif moved:
            self._classifier.assign_leaf(member)

    def _latest_label(self, object_id: str) -> str:
        """Its class. Labels of a deleted class do not count."""
        members, classes = self._taxonomy.members, self._taxonomy.classes
        family = [object_id]
        if object_id not in self._merged_into:
            for target in family:
                family += self._merged_from.get(target, ())
        labels = (label for i in family if i in members for label in members[i].labels)
        valid = [label for label in labels if label.class_id in classes]
        return max(valid, key=lambda label: label.number).class_id if valid else ""

    def _with_merge_targets(self, object_ids: Iterable[str]) -> list[str]:
        """Each link of a chain of merges is followed once."""
        found: dict[str, None] = {}
        for object_id in object_ids:
            while object_id and object_id not in found:
                found[object_id] = None
                object_id = self._merged_into.get(object_id, "")
        return list(found)

    def _take_lesson(self, summary: ObjectSummary) -> list[Label]:
        """Returns the labels of the lessons that were undone."""
        taxonomy, lesson, name = self._taxonomy, summary.lesson_number, summary.taught_class
        member = taxonomy.members.get(summary.id)
        if member and (member.lesson, member.taught) == (lesson, name):
            return []
        if member and summary.merged_into and lesson == member.lesson:
            return []  # Format version 1 kept no lesson for a merged object.
        member = member or Member(summary.id)
        # Lessons from a version 1 store or an import all have the number 0.
        first_undone = lesson if lesson == member.lesson else lesson + 1
        undone = [x for x in member.labels if x.lesson is not None and x.lesson >= first_undone]
        kept = tuple(label for label in member.labels if label not in undone)
        member = replace(member, taught=name, lesson=lesson, labels=kept)
        if name and all(label.lesson != lesson for label in kept):
            # A lesson that an undo uncovers is older than all that came after the undone one.
            number = undone[0].number if undone else taxonomy.next_number()
            try:
                renamed = undone and not taxonomy.named(name) and taxonomy.once_named(name)
                record = renamed or self._class_called(name, from_lesson=True)
                member = _with(member, Label(record.id, number, lesson))
            except InvalidInput:
                pass  # The tree is full. The nearest class is better than a log that is stuck.
        taxonomy.put(member)
        return undone

    def _class_called(self, name: str, from_lesson: bool = False) -> ClassRecord:
        try:
            return self._taxonomy.find(name)
        except NotFound:
            return self._taxonomy.add(name, from_lesson=from_lesson)


def _with(member: Member, label: Label) -> Member:
    labels = sorted((*member.labels, label), key=lambda one: one.number)
    return replace(member, labels=tuple(labels[-KEPT_OPERATIONS:]))
