"""Changed objects and answers in, classes and splits out. The node and the evaluator run this."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from follower_ros.classes import clustering, incremental
from follower_ros.classes.classifier import Classifier
from follower_ros.classes.head import Head, read_head
from follower_ros.classes.labels import Labels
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
from follower_ros.classes.splits import ACCEPT, ASKED, CANT_TELL, REFUSE, Groups, Splits
from follower_ros.classes.statistics import Statistics
from follower_ros.classes.suggested_names import SuggestedNames
from follower_ros.classes.summary import ObjectSummary
from follower_ros.classes.taxonomy import ROOT_NAME, Taxonomy
from follower_ros.classes.tree_file import add_starting_tree, read_tree
from follower_ros.classes.triggers import Assessment, assess
from follower_ros.classes.tuning import TUNING
from follower_ros.classes.undo import record_operation, undo
from follower_ros.core.identity import clean_name, match_id, name_key, short
from follower_ros.core.text import count, spoken
from follower_ros.core.transactions import Journal
from follower_ros.errors import Conflict, InvalidInput, Unavailable

Changes = Sequence[tuple[int, ObjectSummary]]

_CLOCK_TOLERANCE = 2.0


@dataclass
class ClassUpdate:
    message: str = ""
    operation_id: str = ""
    events: list[SplitRecord] = field(default_factory=list)
    """Each split at each step that it took."""
    measured: list[tuple[str, Variability]] = field(default_factory=list)
    """By class id."""
    afresh: bool = False
    """Everything from before was erased."""


class Restructurer:
    """Without a journal nothing is persisted. `clock` gives seconds, for stamps and expiry."""

    def __init__(
        self,
        settings: ClassSettings,
        journal: Journal[Row] | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.settings = settings
        self.taxonomy = Taxonomy(journal)
        head = read_head(settings.head)
        self.classifier = Classifier(self.taxonomy, head, settings.trigger == "paper")
        self.labels = Labels(self.taxonomy, self.classifier)
        self.splits = Splits(self.taxonomy, self.classifier)
        self.names = SuggestedNames(self.taxonomy, self.classifier, self.splits)
        self.restored = False
        """Whether the whole log was read, without which classes have no statistics."""
        self._clock = clock
        self._moved: set[str] = set()  # A page that could not be written comes again.
        self._held_back: dict[str, None] = {}  # Classes that fired while too many were open.
        self._paused: dict[str, None] = {}  # Classes that fired too soon after their last split.
        self._starting_tree = read_tree(settings.tree) if settings.tree else []
        with self.taxonomy.transaction():
            self._add_starting_tree()

    def configure(self, settings: ClassSettings) -> None:
        """Take other settings. Another space rebuilds the statistics, and keeps every class."""
        classifier = self.classifier
        if (settings.head, settings.trigger) != (self.settings.head, self.settings.trigger):
            same = settings.head == self.settings.head
            head = classifier.head if same else self.compatible_head(settings.head)
            classifier.as_published = settings.trigger == "paper"
            classifier.rebuild(list(classifier.objects.values()), head)
        self.settings = settings
        classifier.changed.update(dict.fromkeys(classifier.statistics))

    def compatible_head(self, name: str) -> Head | None:
        head = read_head(name)
        if head and self.restored:
            head.check_fits(self.taxonomy.position.fingerprint)
        return head

    def restore(
        self, changes: Changes, store_id: str = "", fingerprint: str = "", fresh_start: int = 0
    ) -> ClassUpdate:
        """Take the whole log. Objects keep their classes, unless they changed meanwhile."""
        if self.classifier.head:
            self.classifier.head.check_fits(fingerprint)
        self.restored = False
        taxonomy, summaries = self.taxonomy, [summary for _, summary in changes]
        self.classifier.rebuild(summaries, self.classifier.head)
        self.labels = Labels(taxonomy, self.classifier)
        self.labels.note(summaries)
        position = taxonomy.position
        same_log = (position.store_id, position.fingerprint) == (store_id, fingerprint)
        moved = {s.id for number, s in changes if same_log and number > position.change}
        latest = max([fresh_start, *(number for number, _ in changes)])
        with self._change() as update:
            update.afresh = taxonomy.is_stale(store_id, fresh_start)
            taxonomy.start_afresh(store_id, fresh_start)
            self._add_starting_tree()
            self.labels.follow(summaries, moved)
            taxonomy.put(LogPosition(LogPosition.id, store_id, fingerprint, latest, fresh_start))
        self.restored = True
        return update

    def follow(self, changes: Changes) -> ClassUpdate:
        """Take what the log has gained, and commit the position in it along with what it did."""
        summaries = [summary for _, summary in changes]
        self._moved |= {one.id for one in summaries if self.classifier.update_object(one)}
        self._moved |= self.labels.note(summaries)
        with self._change() as update:
            self.labels.follow(summaries, self._moved)
            if changes:
                self.taxonomy.put(replace(self.taxonomy.position, change=changes[-1][0]))
        self._moved.clear()
        return update

    def check(self) -> ClassUpdate:
        """V and T for the class that has waited longest since it changed, and what follows."""
        changed = self.classifier.changed
        if not changed:
            return ClassUpdate()
        class_id = next(iter(changed))
        with self._change() as update:
            if class_id in self.taxonomy.leaves:
                self._check(class_id)
            elif waiting := self.splits.open_for(class_id):
                self.splits.close(waiting, "The class has been given other parts.", self._clock())
        del changed[class_id]
        return update

    def answer(
        self, question_id: str, verdict: str, names: Sequence[str] = (), shown: Sequence[str] = ()
    ) -> ClassUpdate:
        """Apply the first answer to a proposal. The same one again is fine; another is refused.

        `shown` are the pictures that the operator saw. Without them, it is taken as it is now.
        """
        split = self.taxonomy.splits[match_id(question_id, self.taxonomy.splits, "open question")]
        if verdict not in (ACCEPT, REFUSE, CANT_TELL):
            raise InvalidInput(f"A split is answered with {ACCEPT}, {REFUSE} or {CANT_TELL}.")
        if split.state != PROPOSED:
            return _answer_again(split, verdict, names)
        if split.expires <= self._clock():
            raise Conflict("That question has expired.")
        if verdict == ACCEPT:
            with self._operation() as update:
                unseen = shown and not self.splits.was_shown(split, shown)
                if unseen or self._is_outdated(split):
                    raise Conflict("The class has changed since that was shown. Look at it again.")
                self.splits.apply(split, names, "The operator accepted it.", verdict)
                self._report_split(update, split.id)
            return update
        with self._change() as update:
            said = "refused it" if verdict == REFUSE else "could not tell"
            self.splits.close(split, f"The operator {said}.", self._clock(), verdict)
            update.message = f'Class "{self.taxonomy.classes[split.class_id].name}" stays whole.'
        return update

    def expire(self) -> ClassUpdate:
        """Close the proposals whose time is up, on a clock that may have stepped back."""
        now = self._clock()
        with self._change() as update:
            for split in self.due():
                asked = split.variability.stamp
                lifetime = split.expires - asked
                if split.expires <= now or asked - now > lifetime:
                    self.splits.close(split, "No answer came in time.", min(split.expires, now))
                else:
                    variability = split.variability._replace(stamp=now)
                    self.taxonomy.put(
                        replace(split, variability=variability, expires=now + lifetime)
                    )
        return update

    def due(self) -> list[SplitRecord]:
        """The open proposals whose lifetime does not hold the present."""
        now, waiting = self._clock(), self.splits.open()
        return [s for s in waiting if not s.variability.stamp - _CLOCK_TOLERANCE <= now < s.expires]

    def resume_paused(self) -> bool:
        """Have the classes whose pause is over checked again. True if there was one."""
        rested = [class_id for class_id in self._paused if not self._is_paused(class_id)]
        for class_id in rested:
            del self._paused[class_id]
            self.classifier.changed[class_id] = None
        return bool(rested)

    def split(self, class_name: str, parts: int, apply: bool, names: Sequence[str]) -> ClassUpdate:
        """Look for sub-groups whatever the trigger says. With no `parts`, as many as `names`."""
        with self._operation() as update:
            record = self.taxonomy.find_leaf(class_name)
            labels = clustering.partition(self.classifier.samples(record.id), parts or len(names))
            now = self._clock()
            if waiting := self.splits.open_for(record.id):
                self.splits.close(waiting, "The operator asked for another.", now)
            found = self.classifier.grouped(record.id, labels)
            variability, _ = self._measure(record.id)
            split = self.splits.propose(record.id, found, names, ASKED, variability, self._expiry())
            update.message = f'Proposed to split "{record.name}" in {len(found)}.'
            if apply:
                self.splits.apply(split, (), "The operator asked for it.")
                self._report_split(update, split.id)
        return update

    def assign(self, target: str, class_name: str) -> ClassUpdate:
        with self._operation() as update:
            summary = self.labels.find(target)
            record = self.labels.assign(summary.id, clean_name(class_name))
            label = f'"{summary.name}"' if summary.name else f"Object {short(summary.id)}"
            update.message = f'{label} is in class "{record.name}".'
            if summary.is_ignored:
                update.message += " It is ignored, and will be listed there once it is restored."
            # What is kept names no object, so that a forgotten name leaves no trace here.
            described = f'Put object {short(summary.id)} in class "{record.name}".'
            update.operation_id = record_operation(self.taxonomy, described)
        return update

    def learn(
        self, examples: Sequence[tuple[str, ObjectSummary]], fingerprint: str
    ) -> tuple[ClassUpdate, incremental.Learnt]:
        """Each example comes with its class's name."""
        with self._operation() as update:
            known = next(iter(self.classifier.objects.values()), None)
            if not known:
                raise Conflict("The robot knows no object yet. Teach one first.")
            if not examples:
                raise InvalidInput("There are no examples.")
            by_class: dict[str, list[ObjectSummary]] = {}
            for name, example in examples:
                if fingerprint != self.taxonomy.position.fingerprint or not example.fits(known):
                    raise InvalidInput("The examples are not from the embedder of this store.")
                by_class.setdefault(self.taxonomy.find_leaf(name).id, []).append(example)
            learnt = incremental.learn(self.taxonomy, self.classifier, by_class)
            listed = ", ".join(
                f'{count(len(own), "example")} of "{self.taxonomy.classes[i].name}"'
                for i, own in by_class.items()
            )
            update.message = f"Learnt from {listed}."
            update.operation_id = record_operation(self.taxonomy, update.message)
        return update, learnt

    def rename(self, target: str, name: str) -> ClassUpdate:
        record, name = self.taxonomy.find(target), clean_name(name)
        with self._change() as update:
            if name != record.name:
                self.taxonomy.rename(record, name)
            update.message = f'Renamed class "{record.name}" to "{name}".'
            update.operation_id = record_operation(self.taxonomy, update.message)
        return update

    def delete(self, target: str) -> ClassUpdate:
        """Remove a class that holds no object, and the classes below it."""
        taxonomy = self.taxonomy
        with self._operation() as update:
            record = taxonomy.find(target)
            below = [c for c in taxonomy.ordered() if taxonomy.is_within(c.id, record.id)]
            if held := sum(len(self.classifier.statistics.get(c.id, ())) for c in below):
                raise Conflict(
                    f'Class "{record.name}" holds {count(held, "object")}. Only an empty class can'
                    " be deleted, so assign what it holds to another first."
                )
            for one in reversed(below):
                taxonomy.remove_leaf(one)
            self.labels.apply([m.id for m in taxonomy.labelled_with({c.id for c in below})])
            update.message = f'Deleted class "{record.name}".'
            update.operation_id = record_operation(taxonomy, update.message)
        return update

    def undo(self, operation_id: str) -> ClassUpdate:
        with self._operation() as update:
            operation = undo(
                self.taxonomy, self.classifier, self.labels, operation_id, self._clock()
            )
            said = "That was already undone" if operation.undone else "Undone"
            update.message = f"{said}: {operation.description}"
        return update

    @contextmanager
    def _change(self) -> Iterator[ClassUpdate]:
        update = ClassUpdate()
        with ExitStack() as afterwards:
            afterwards.callback(self.classifier.follow_tuning)
            afterwards.enter_context(self.taxonomy.transaction())
            yield update
            for before, row in self.taxonomy.edits:
                if isinstance(row, SplitRecord) and row.state != getattr(before, "state", ""):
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

    def _add_starting_tree(self) -> None:
        add_starting_tree(self.taxonomy, self._starting_tree)
        if not self.taxonomy.classes:
            self.taxonomy.add(ROOT_NAME)

    def _measure(self, class_id: str) -> tuple[Variability, Assessment]:
        """The paper's V and T. The class's history gains the point."""
        statistics = self.classifier.statistics.get(class_id, Statistics())
        measures = _, eigenvalue_entropy, _ = statistics.variability()
        settings, members = self.settings, self.taxonomy.members
        given = sum(members[i].pinned == class_id for i in statistics.samples)
        if 2 * given > len(statistics):
            settings = replace(settings, split_threshold=_stricter(settings.split_threshold))
        found = assess(self.classifier.samples(class_id), eigenvalue_entropy, settings)
        point = Variability(self._clock(), len(statistics), *measures, found.score, found.threshold)
        history = self.taxonomy.histories.get(class_id, History(class_id))
        if not history.points or not np.allclose(history.points[-1][1:], point[1:]):
            self.taxonomy.put(history.extended(point))
        return point, found

    def _check(self, class_id: str) -> None:
        splits, settings = self.splits, self.settings
        variability, assessment = self._measure(class_id)
        waiting = splits.open_for(class_id)
        if waiting and not all(splits.remaining(waiting, part) for part in waiting.parts):
            splits.close(waiting, "One of its parts has no object left.", self._clock())
        elif waiting and (groups := self._regrouped(waiting, assessment)):
            splits.renew(waiting, groups, assessment.reason, variability, self._expiry())
        if waiting or assessment.labels is None or settings.splits == "never":
            return
        if self._is_paused(class_id):
            self._paused[class_id] = None
            return
        if settings.splits == "ask" and len(splits.open()) >= settings.max_open_questions:
            self._held_back[class_id] = None
            return
        found = self.classifier.grouped(class_id, assessment.labels)
        if splits.has_new_evidence(class_id, found) and self.taxonomy.has_room(len(found)):
            reason, expires = assessment.reason, self._expiry()
            split = splits.propose(class_id, found, (), reason, variability, expires)
            if settings.splits == "auto":
                splits.apply(split, (), "Splits are set to go ahead without asking.")

    def _regrouped(self, split: SplitRecord, assessment: Assessment) -> Groups:
        labels, samples = assessment.labels, self.classifier.samples(split.class_id)
        if labels is None and len(samples.vectors) > 1:
            grouping = clustering.best_grouping(samples)
            labels = grouping.labels if grouping else None
        found = [] if labels is None else self.classifier.grouped(split.class_id, labels)
        return self.splits.regrouped(split, found, assessment.labels is not None)

    def _is_outdated(self, split: SplitRecord) -> bool:
        """An answer may come after a change to the class, and before the check that follows."""
        if split.class_id not in self.classifier.changed:
            return False
        if not all(self.splits.remaining(split, part) for part in split.parts):
            return True
        return bool(self._regrouped(split, self._measure(split.class_id)[1]))

    def _is_paused(self, class_id: str) -> bool:
        return self.splits.is_paused(class_id, self.settings.split_pause, self._clock())

    def _expiry(self) -> float:
        return self._clock() + self.settings.question_lifetime

    def _report_split(self, update: ClassUpdate, split_id: str) -> None:
        update.message = self.taxonomy.operations[split_id].description
        update.operation_id = split_id


def _stricter(threshold: float) -> float:
    """For a class that the operator filled: they have said that its objects belong together."""
    limits = ClassSettings.specs()["split_threshold"].limits
    return min(TUNING.labelled_class_factor * threshold, limits[1] if limits else np.inf)


def _answer_again(split: SplitRecord, verdict: str, names: Sequence[str]) -> ClassUpdate:
    if not split.verdict:
        raise Conflict(f"That question is closed. {split.reason}")
    given = {name_key(name) for name in names if name.strip() and verdict == ACCEPT}
    if verdict != split.verdict or not given <= {name_key(part.name) for part in split.parts}:
        raise Conflict(f"That question was already answered: {spoken(split.verdict)}.")
    return ClassUpdate("That answer was already noted.", split.id if split.state == APPLIED else "")
