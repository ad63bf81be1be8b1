"""The life of a split: the paper's L, R and I, with the operator as the source of labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from follower_ros.classes.classifier import Classifier
from follower_ros.classes.clustering import MIN_GROUP, pairwise
from follower_ros.classes.equations import Floats
from follower_ros.classes.labels import labelled
from follower_ros.classes.records import APPLIED, PROPOSED, REFUSED, Part, SplitRecord, Variability
from follower_ros.classes.taxonomy import Taxonomy
from follower_ros.classes.undo import record_operation
from follower_ros.core.identity import clean_name, derived_id, name_key
from follower_ros.errors import Conflict, InvalidInput

ACCEPT = "accept"
REFUSE = "refuse"
CANT_TELL = "cant_tell"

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
        """Where the members would go. One that came after the proposal joins the nearest part.

        One that is unlike its part is in none, and a split leaves it unclassified.
        """
        groups = [self.remaining(split, part) for part in split.parts]
        if filled := [group for group in groups if group]:
            samples = self._classifier.statistics[split.class_id].samples
            means = np.array([np.mean([samples[i] for i in group], axis=0) for group in filled])
            proposed = {i for group in groups for i in group}
            late = [i for i in self._classifier.members(split.class_id) if i not in proposed]
            for group, mean in zip(filled, means, strict=True):
                size = len(group)
                strays = {i for i in group if self._strays(i, size * mean - samples[i], split)}
                if 2 * len(strays) < size:  # Else the part is a mixture, yet to be split itself.
                    group[:] = [i for i in group if i not in strays]
            for object_id in late:
                at = pairwise(samples[object_id][None], means).argmin()
                if not self._strays(object_id, means[at], split):
                    filled[at].append(object_id)
        pairs = zip(split.parts, groups, strict=True)
        return tuple(part._replace(object_ids=tuple(group)) for part, group in pairs)

    def was_shown(self, split: SplitRecord, shown: Sequence[str]) -> bool:
        """Whether these pictures, part after part, show every member where it would now go."""
        objects, pictures = self._classifier.objects, iter(shown)
        members = (i for part in self.parts_now(split) for i in part.object_ids)
        return all(objects[i].shown in pictures for i in members)

    def is_news(self, class_id: str, groups: Sequence[Sequence[str]]) -> bool:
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
            return sum(new) >= MIN_GROUP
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
        parent = taxonomy.classes[class_id].name
        joint = "." if parent[-1].isdigit() and taxonomy.classes[class_id].parent_id else " "
        parts: list[Part] = []
        for index, group in enumerate(groups, 1):
            name = self._taxonomy.free_name(
                f"{parent}{joint}{index}", [part.name for part in parts]
            )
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
        parts = _joined(self._named(parent.id, self.parts_now(split), names))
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
        self._classifier.settle()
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

    def _strays(self, object_id: str, others: Floats, split: SplitRecord) -> bool:
        """An object that the operator put in the class belongs in one of its parts."""
        given = self._taxonomy.members[object_id].pinned == split.class_id
        return not given and self._classifier.is_unlike(self._classifier.objects[object_id], others)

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
            holder = self._taxonomy.named(part.name)
            if holder and holder.id != class_id and holder.id not in self._taxonomy.leaves:
                raise Conflict(f'"{holder.name}" is a class that is split; choose another name.')
        return named

    def _members(self, class_id: str, parts: Sequence[Part]) -> list[str]:
        """With those that were proposed first, since they are in the order of how typical."""
        rank = {i: at for part in parts for at, i in enumerate(part.object_ids)}
        return sorted(self._classifier.members(class_id), key=lambda i: rank.get(i, len(rank)))


def _joined(parts: Sequence[Part]) -> list[Part]:
    joined: dict[str, Part] = {}
    for part in parts:
        first = joined.get(name_key(part.name), part._replace(object_ids=()))
        joined[name_key(part.name)] = first._replace(object_ids=first.object_ids + part.object_ids)
    return list(joined.values())
