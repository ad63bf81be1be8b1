"""The life of a split: the paper's L, R and I, with the operator as the source of labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from follower_ros.classes.classifier import Classifier
from follower_ros.classes.clustering import pairwise
from follower_ros.classes.equations import Floats
from follower_ros.classes.labels import labelled
from follower_ros.classes.records import APPLIED, PROPOSED, REFUSED, Part, SplitRecord, Variability
from follower_ros.classes.taxonomy import Taxonomy
from follower_ros.classes.tuning import TUNING
from follower_ros.classes.undo import record_operation
from follower_ros.core.identity import clean_name, derived_id, name_key
from follower_ros.errors import Conflict, InvalidInput

ACCEPT = "accept"
REFUSE = "refuse"
CANT_TELL = "cant_tell"

ASKED = "The operator asked."

Groups = list[list[str]]

_RENEWED = "The class has changed, and another proposal takes its place."
_KEPT_PER_CLASS = 8


class Splits:
    """Every method that changes something is called inside a transaction."""

    def __init__(self, taxonomy: Taxonomy, classifier: Classifier) -> None:
        self._taxonomy, self._classifier = taxonomy, classifier

    def open(self) -> list[SplitRecord]:
        waiting = (split for split in self._taxonomy.splits.values() if split.state == PROPOSED)
        return sorted(waiting, key=lambda split: split.number)

    def open_for(self, class_id: str) -> SplitRecord | None:
        return next((split for split in self.open() if split.class_id == class_id), None)

    def remaining(self, split: SplitRecord, part: Part) -> list[str]:
        """The objects of a proposed part that are still in the class."""
        statistics = self._classifier.statistics.get(split.class_id)
        return [i for i in part.object_ids if statistics and i in statistics.samples]

    def parts_now(self, split: SplitRecord) -> tuple[Part, ...]:
        """Where every member would go. One that came after the proposal joins the nearest part.

        Those that are unlike their part, if any, make one more, which stays unclassified.
        """
        members = self._classifier.members(split.class_id)
        groups = [self.remaining(split, part) for part in split.parts]
        if filled := [group for group in groups if group]:
            samples = self._classifier.statistics[split.class_id].samples
            means = np.array([np.mean([samples[i] for i in group], axis=0) for group in filled])
            proposed = {i for group in groups for i in group}
            for group, mean in zip(filled, means, strict=True):
                size, total = len(group), len(group) * mean
                outliers = {i for i in group if self._is_outlier(i, total - samples[i], split)}
                if 2 * len(outliers) < size:  # Else the part is a mixture, yet to be split itself.
                    group[:] = [i for i in group if i not in outliers]
            for object_id in (i for i in members if i not in proposed):
                at = pairwise(samples[object_id][None], means).argmin()
                if not self._is_outlier(object_id, means[at], split):
                    filled[at].append(object_id)
        pairs = zip(split.parts, groups, strict=True)
        parts = tuple(part._replace(object_ids=tuple(group)) for part, group in pairs)
        placed = {i for group in groups for i in group}
        if others := tuple(i for i in members if i not in placed):
            name = self._classifier.fallback_name(split.class_id)
            parts += (Part(derived_id(split.id, "rest"), name, others),)
        return parts

    def regrouped(self, split: SplitRecord, found: Groups, fired: bool) -> Groups:
        """The groups that should replace a proposal's, or none if it still fits its class.

        `found` are the class's groups as it is now, and `fired` says that the trigger gave them.
        The parts of a split that the operator asked for stay, and only gain groups of newcomers.
        """
        parts = [self.remaining(split, part) for part in split.parts]
        part_of = {i: at for at, part in enumerate(parts) for i in part}
        if split.reason != ASKED and (fired or len(found) > len(parts)):
            origins = [_majority([part_of.get(i) for i in group]) for group in found]
            return [] if Counter(origins) == Counter(range(len(parts))) else found
        late = [[i for i in group if i not in part_of] for group in found]
        new = [own for own, group in zip(late, found, strict=True) if len(own) == len(group)]
        taken = {i for group in new for i in group}
        now = self.parts_now(split)[: len(parts)]
        return new and [[i for i in part.object_ids if i not in taken] for part in now] + new

    def renew(
        self, split: SplitRecord, groups: Groups, reason: str, point: Variability, expires: float
    ) -> None:
        """Put a new proposal in an open one's place. Nobody refused that, so no pause begins."""
        for old in self._of(split.class_id):
            if old.reason == _RENEWED:  # They would push out the refusals, which set the pause.
                self._taxonomy.remove(old)
        self._taxonomy.put(replace(split, state=REFUSED, reason=_RENEWED))
        typed = ["" if part.made_up else part.name for part in split.parts]
        free = [name if self._may_hold(split.class_id, name) else "" for name in typed]
        names = [*free, *[""] * len(groups)][: len(groups)]
        reason = ASKED if split.reason == ASKED else reason or split.reason
        self.propose(split.class_id, groups, names, reason, point, expires)

    def numbered(self, class_id: str, index: int, taken: Sequence[str]) -> str:
        """The name of a part, counted from 1, for which there is no word."""
        parent = self._taxonomy.classes[class_id]
        joint = "." if parent.name[-1].isdigit() and parent.parent_id else " "
        return self._taxonomy.free_name(f"{parent.name}{joint}{index}", taken)

    def was_shown(self, split: SplitRecord, shown: Sequence[str]) -> bool:
        """Whether these pictures, part after part, show every member where it would now go."""
        objects, pictures = self._classifier.objects, iter(shown)
        members = (i for part in self.parts_now(split) for i in part.object_ids)
        return all(objects[i].shown in pictures for i in members)

    def has_new_evidence(self, class_id: str, groups: Sequence[Sequence[str]]) -> bool:
        """Whether these groups rest on evidence that the last proposal for the class lacked.

        Once a person has looked, more of the same is not enough: one group must be mostly new
        objects, or the class must have doubled. After no answer at all, a few new objects are.
        """
        earlier = self._of(class_id)
        if not earlier:
            return True
        last = earlier[-1]
        known = {i for part in last.parts for i in part.object_ids}
        new = [sum(i not in known for i in group) for group in groups]
        if last.state == REFUSED and not last.verdict:
            return sum(new) >= TUNING.min_group_size
        return sum(new) >= len(known) or any(
            2 * count > len(group) for count, group in zip(new, groups, strict=True)
        )

    def is_paused(self, class_id: str, pause: float, now: float) -> bool:
        """Whether it is too soon to propose again, which evidence alone allows within seconds.

        A clock that went back, as when a bag starts again, ends the pause.
        """
        times = [split.closed for split in self._of(class_id) if split.closed is not None]
        return bool(times) and 0 <= now - times[-1] < pause * 2 ** (len(times) - 1)

    def propose(
        self,
        class_id: str,
        groups: Sequence[Sequence[str]],
        names: Sequence[str],
        reason: str,
        variability: Variability,
        expires: float,
    ) -> SplitRecord:
        """L: the groups as classes to be, with names made up where `names` gives none."""
        taxonomy = self._taxonomy
        number = taxonomy.next_number()
        split_id = derived_id("split", class_id, groups[0][0], number)
        parts: list[Part] = []
        for index, group in enumerate(groups, 1):
            name = self.numbered(class_id, index, [part.name for part in parts])
            parts.append(Part(derived_id(split_id, index), name, tuple(group), made_up=True))
        for old in self._of(class_id)[: 1 - _KEPT_PER_CLASS]:
            taxonomy.remove(old)
        named = self._named(class_id, parts, names)
        split = SplitRecord(
            split_id, number, class_id, PROPOSED, reason, variability, named, expires
        )
        taxonomy.put(split)
        return split

    def apply(
        self, split: SplitRecord, names: Sequence[str], reason: str, verdict: str = ""
    ) -> SplitRecord:
        """Eq. 4, R and I: the parts replace the leaf, and their statistics are built anew.

        Parts of one name are one class. A part with the name of another leaf joins that leaf.
        """
        taxonomy = self._taxonomy
        parent = taxonomy.classes[split.class_id]
        now, count = self.parts_now(split), len(split.parts)
        # The unclassified need no name. If they get one, they are a part like any other.
        if len(now) > count and [n.strip() for n in names[count:]] in ([], [""], [now[-1].name]):
            now, others, names = now[:count], now[-1].object_ids, names[:count]
        else:
            others = ()
        parts = _joined(self._named(parent.id, now, names))
        homes = [taxonomy.named(part.name) for part in parts]
        if None in homes and parent in homes:
            # The operator says that only one part is what the name meant.
            name = taxonomy.free_name(" and ".join(part.name for part in parts))
            taxonomy.put(replace(parent, name=name, from_lesson=False))
        children = []
        for part in parts:
            home = taxonomy.named(part.name) or taxonomy.add(
                part.name, parent.id, part.id, made_up=part.made_up
            )
            for member in (taxonomy.members[i] for i in part.object_ids):
                if not taxonomy.is_within(home.id, member.pinned):
                    member = replace(labelled(taxonomy, member, home.id), pinned=home.id)
                taxonomy.put(replace(member, class_id=home.id))
            children.append(home)
        if others and parent.id not in taxonomy.leaves:
            rest = taxonomy.classes[self._classifier.fallback_leaf(parent.id)]
            for object_id in others:
                taxonomy.put(replace(taxonomy.members[object_id], class_id=rest.id))
            children += [rest] * (rest not in children)
        done = tuple(
            Part(c.id, c.name, tuple(self._members(c.id, parts)), c.made_up) for c in children
        )
        listed = ", ".join(f'"{child.name}"' for child in children)
        record_operation(taxonomy, f'Split "{parent.name}" into {listed}.', split.id)
        applied = replace(split, state=APPLIED, reason=reason, parts=done, verdict=verdict)
        taxonomy.put(applied)
        return applied

    def close(self, split: SplitRecord, reason: str, now: float, verdict: str = "") -> None:
        if verdict:  # The operator has judged the later members too.
            split = replace(split, parts=self.parts_now(split))
        self._taxonomy.put(
            replace(split, state=REFUSED, reason=reason, verdict=verdict, closed=now)
        )

    def _is_outlier(self, object_id: str, others: Floats, split: SplitRecord) -> bool:
        """An object that the operator put in the class belongs in one of its parts."""
        given = self._taxonomy.members[object_id].pinned == split.class_id
        summary = self._classifier.objects[object_id]
        return not given and self._classifier.is_outlier(summary, others)

    def _of(self, class_id: str) -> list[SplitRecord]:
        splits = (split for split in self._taxonomy.splits.values() if split.class_id == class_id)
        return sorted(splits, key=lambda split: split.number)

    def _named(
        self, class_id: str, parts: Sequence[Part], names: Sequence[str]
    ) -> tuple[Part, ...]:
        if names and len(names) != len(parts):
            raise InvalidInput(f"The split has {len(parts)} parts, but {len(names)} names came.")
        named = tuple(
            part
            if name.strip() in ("", part.name)
            else part._replace(name=clean_name(name), made_up=False)
            for part, name in zip(parts, names or [""] * len(parts), strict=True)
        )
        if len({name_key(part.name) for part in named}) < 2:
            raise InvalidInput("The parts all have one name. To keep them together, refuse.")
        for part in named:
            if not self._may_hold(class_id, part.name):
                raise Conflict(f'"{part.name}" is a class that is split; choose another name.')
        return named

    def _may_hold(self, class_id: str, name: str) -> bool:
        holder = self._taxonomy.named(name)
        return not holder or holder.id == class_id or holder.id in self._taxonomy.leaves

    def _members(self, class_id: str, parts: Sequence[Part]) -> list[str]:
        """With those that were proposed first, since they are in the order of how typical."""
        rank = {i: at for part in parts for at, i in enumerate(part.object_ids)}
        return sorted(self._classifier.members(class_id), key=lambda i: rank.get(i, len(rank)))


def _majority(origins: Sequence[int | None]) -> int | None:
    """The part that at least half of a group came from."""
    known = Counter(origin for origin in origins if origin is not None)
    return next((at for at, count in known.most_common(1) if 2 * count >= len(origins)), None)


def _joined(parts: Sequence[Part]) -> list[Part]:
    joined: dict[str, Part] = {}
    for part in parts:
        first = joined.get(name_key(part.name), part._replace(object_ids=()))
        joined[name_key(part.name)] = first._replace(object_ids=first.object_ids + part.object_ids)
    return list(joined.values())
