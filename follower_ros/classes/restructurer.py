"""Changed objects and answers in, classes and splits out. The node and the evaluator run this."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from follower_ros.classes import groups, operations
from follower_ros.classes.classifier import Classifier
from follower_ros.classes.following import take_change
from follower_ros.classes.head import Head, read_head
from follower_ros.classes.ledger import Ledger
from follower_ros.classes.monitor import measure
from follower_ros.classes.records import (
    APPLIED,
    PROPOSED,
    History,
    LogPosition,
    Row,
    SplitRecord,
    Variability,
)
from follower_ros.classes.settings import ClassSettings
from follower_ros.classes.splits import ACCEPT, CANT_TELL, REFUSE, Splits
from follower_ros.classes.summary import ObjectSummary
from follower_ros.classes.tree import ROOT_NAME, Tree
from follower_ros.classes.tree_file import plant, read_tree
from follower_ros.core.identity import clean_name, match_id, name_key, short
from follower_ros.core.transactions import Journal
from follower_ros.errors import Conflict, InvalidInput, Unavailable

Changes = Sequence[tuple[int, ObjectSummary]]


@dataclass
class ClassUpdate:
    message: str = ""
    operation_id: str = ""
    events: list[SplitRecord] = field(default_factory=list)
    """Each split at each step that it took."""
    measured: list[tuple[str, Variability]] = field(default_factory=list)
    """By class id."""


class Restructurer:
    """Without a journal nothing is persisted. `clock` gives seconds, for stamps and expiry."""

    def __init__(
        self,
        settings: ClassSettings,
        journal: Journal[Row] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.settings = settings
        self.ledger = Ledger(journal)
        self.tree = Tree(self.ledger)
        self.classifier = Classifier(self.ledger, self.tree, read_head(settings.head))
        self.splits = Splits(self.ledger, self.tree, self.classifier)
        self.restored = False
        """Whether the whole log was read, without which classes have no statistics."""
        self._clock = clock
        self._moved: set[str] = set()  # A page that could not be written comes again.
        self._held_back: dict[str, None] = {}  # Classes that fired while too many were open.
        self._paused: dict[str, None] = {}  # Classes that fired too soon after their last split.
        with self.ledger.transaction():
            if settings.tree:
                plant(self.ledger, self.tree, read_tree(settings.tree))
            if not self.ledger.classes:
                self.tree.add(ROOT_NAME)

    def configure(self, settings: ClassSettings) -> None:
        """Take other settings. Another head rebuilds the statistics, and keeps every class."""
        classifier = self.classifier
        if settings.head != self.settings.head:
            classifier.rebuild(list(classifier.objects.values()), self.fitting_head(settings.head))
        self.settings = settings
        classifier.changed.update(dict.fromkeys(classifier.statistics))

    def fitting_head(self, name: str) -> Head | None:
        head = read_head(name)
        if head and self.restored:
            head.check_fits(self.ledger.position.fingerprint)
        return head

    def restore(self, changes: Changes, store_id: str = "", fingerprint: str = "") -> ClassUpdate:
        """Take the whole log. Objects keep their classes, unless they changed meanwhile."""
        if self.classifier.head:
            self.classifier.head.check_fits(fingerprint)
        self.restored = False
        self.classifier.rebuild([summary for _, summary in changes], self.classifier.head)
        position = self.ledger.position
        same_log = (position.store_id, position.fingerprint) == (store_id, fingerprint)
        latest = max((number for number, _ in changes), default=0)
        with self._change() as update:
            self.classifier.settle()
            for number, summary in changes:
                self._take(summary, seen_anew=same_log and number > position.change)
            self.ledger.put(LogPosition(store_id=store_id, fingerprint=fingerprint, change=latest))
        self.restored = True
        return update

    def follow(self, changes: Changes) -> ClassUpdate:
        """Take the next page of the log, and commit the position in it along with what it did."""
        self._moved |= {summary.id for _, summary in changes if self.classifier.know(summary)}
        position = self.ledger.position
        with self._change() as update:
            for number, summary in changes:
                self._take(summary, seen_anew=summary.id in self._moved)
                position = replace(position, change=number)
            self.classifier.settle()
            self.ledger.put(position)
        self._moved.clear()
        return update

    def check(self) -> ClassUpdate:
        """V and T for the class that has waited longest since it changed, and what follows."""
        changed = self.classifier.changed
        if not changed:
            return ClassUpdate()
        class_id = next(iter(changed))
        with self._change() as update:
            if class_id in self.tree.leaves():
                self._check(class_id)
            elif waiting := self.splits.open_for(class_id):
                self.splits.close(waiting, "The class has been given other parts.", self._clock())
        del changed[class_id]
        return update

    def answer(self, question_id: str, verdict: str, names: Sequence[str] = ()) -> ClassUpdate:
        """Apply the first answer to a proposal. The same one again is fine; another is refused."""
        split = self.ledger.splits[match_id(question_id, self.ledger.splits, "open question")]
        if verdict not in (ACCEPT, REFUSE, CANT_TELL):
            raise InvalidInput(f"A split is answered with {ACCEPT}, {REFUSE} or {CANT_TELL}.")
        if split.state != PROPOSED:
            return _answer_again(split, verdict, names)
        if split.expires <= self._clock():
            raise Conflict("That question has expired.")
        if verdict == ACCEPT:
            with self._operation() as update:
                self._apply(update, split, names, "The operator accepted it.", verdict)
            return update
        with self._change() as update:
            said = "refused it" if verdict == REFUSE else "could not tell"
            self.splits.close(split, f"The operator {said}.", self._clock(), verdict)
            update.message = f'Class "{self.ledger.classes[split.class_id].name}" stays whole.'
        return update

    def expire(self) -> ClassUpdate:
        with self._change() as update:
            for split in self.splits.open():
                if split.expires <= self._clock():
                    self.splits.close(split, "No answer came in time.", split.expires)
        return update

    def wake(self) -> bool:
        """Have the classes whose pause is over checked again. True if there was one."""
        rested = [class_id for class_id in self._paused if not self._is_paused(class_id)]
        for class_id in rested:
            del self._paused[class_id]
            self.classifier.changed[class_id] = None
        return bool(rested)

    def split(self, class_name: str, parts: int, apply: bool, names: Sequence[str]) -> ClassUpdate:
        """Look for sub-groups whatever the trigger says. With no `parts`, as many as `names`."""
        with self._operation() as update:
            record = self.tree.find_leaf(class_name)
            labels = groups.partition(self.classifier.samples(record.id), parts or len(names))
            now = self._clock()
            if waiting := self.splits.open_for(record.id):
                self.splits.close(waiting, "The operator asked for another.", now)
            found = self.classifier.grouped(record.id, labels)
            variability, _ = measure(self.ledger, self.classifier, record.id, self.settings, now)
            split = self._propose(record.id, found, names, "The operator asked.", variability)
            update.message = f'Proposed to split "{record.name}" in {len(found)}.'
            if apply:
                self._apply(update, split, (), "The operator asked for it.")
        return update

    def assign(self, target: str, class_name: str) -> ClassUpdate:
        with self._operation() as update:
            summary = self.classifier.find(target)
            member = self.ledger.members[summary.id]
            record = operations.pin(self.tree, self.classifier, member, class_name)
            label = f'"{summary.name}"' if summary.name else f"Object {short(summary.id)}"
            update.message = f'{label} is in class "{record.name}".'
            # What is kept names no object, so that a forgotten name leaves no trace here.
            described = f'Put object {short(summary.id)} in class "{record.name}".'
            update.operation_id = operations.record_operation(self.ledger, described)
        return update

    def rename(self, target: str, name: str) -> ClassUpdate:
        record, name = self.tree.find(target), clean_name(name)
        with self._change() as update:
            operations.rename(self.ledger, self.tree, record, name)
            update.message = f'Renamed class "{record.name}" to "{name}".'
            update.operation_id = operations.record_operation(self.ledger, update.message)
        return update

    def undo(self, operation_id: str) -> ClassUpdate:
        with self._operation() as update:
            now = self._clock()
            undone = operations.undo(self.ledger, self.tree, self.classifier, operation_id, now)
            update.message = f"Undone: {undone.description}"
        return update

    @contextmanager
    def _change(self) -> Iterator[ClassUpdate]:
        update = ClassUpdate()
        with self.ledger.transaction():
            yield update
            for _, row in self.ledger.edits:
                if isinstance(row, SplitRecord):
                    update.events.append(row)
                elif isinstance(row, History):
                    update.measured.append((row.id, row.points[-1]))
        if update.events:
            self.classifier.changed |= self._held_back
            self._held_back = {}

    @contextmanager
    def _operation(self) -> Iterator[ClassUpdate]:
        if not self.restored:
            raise Unavailable("Classes have not read recognition's log yet. Is its node running?")
        with self._change() as update:
            yield update

    def _take(self, summary: ObjectSummary, seen_anew: bool) -> None:
        take_change(self.ledger, self.tree, self.classifier, summary, seen_anew)

    def _check(self, class_id: str) -> None:
        splits, settings = self.splits, self.settings
        variability, assessment = measure(
            self.ledger, self.classifier, class_id, settings, self._clock()
        )
        waiting = splits.open_for(class_id)
        if waiting and not all(splits.remaining(waiting, part) for part in waiting.parts):
            splits.close(waiting, "One of its parts has no object left.", self._clock())
        if waiting or assessment.labels is None or settings.splits == "never":
            return
        if self._is_paused(class_id):
            self._paused[class_id] = None
            return
        if settings.splits == "ask" and len(splits.open()) >= settings.max_open_questions:
            self._held_back[class_id] = None
            return
        found = self.classifier.grouped(class_id, assessment.labels)
        if splits.is_news(class_id, found) and self.tree.has_room(len(found)):
            split = self._propose(class_id, found, (), assessment.reason, variability)
            if settings.splits == "auto":
                splits.apply(split, (), "Splits are set to go ahead without asking.")

    def _is_paused(self, class_id: str) -> bool:
        return self.splits.is_paused(class_id, self.settings.split_pause, self._clock())

    def _propose(
        self,
        class_id: str,
        found: list[list[str]],
        names: Sequence[str],
        reason: str,
        variability: Variability,
    ) -> SplitRecord:
        expires = self._clock() + self.settings.question_lifetime
        return self.splits.propose(class_id, found, names, reason, variability, expires)

    def _apply(
        self,
        update: ClassUpdate,
        split: SplitRecord,
        names: Sequence[str],
        reason: str,
        verdict: str = "",
    ) -> None:
        self.splits.apply(split, names, reason, verdict)
        update.message = self.ledger.operations[split.id].description
        update.operation_id = split.id


def _answer_again(split: SplitRecord, verdict: str, names: Sequence[str]) -> ClassUpdate:
    if not split.verdict:
        raise Conflict(f"That question is closed. {split.reason}")
    given = {name_key(name) for name in names if name.strip() and verdict == ACCEPT}
    if verdict != split.verdict or not given <= {name_key(part.name) for part in split.parts}:
        raise Conflict(f"That question was already answered ({split.verdict}).")
    return ClassUpdate("That answer was already noted.", split.id if split.state == APPLIED else "")
