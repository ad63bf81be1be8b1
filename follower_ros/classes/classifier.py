"""The paper's F: each object in the leaf whose mean is nearest, and each leaf's statistics."""

import base64
from dataclasses import replace

import numpy as np

from follower_ros.classes import equations
from follower_ros.classes.clustering import ClassVectors, Labels
from follower_ros.classes.equations import Floats
from follower_ros.classes.head import Head
from follower_ros.classes.records import Member, TunedHead
from follower_ros.classes.statistics import Statistics
from follower_ros.classes.summary import ObjectSummary
from follower_ros.classes.taxonomy import ROOT_NAME, Taxonomy
from follower_ros.classes.tuning import TUNING


class Classifier:
    """The statistics follow the taxonomy's members, for every object whose summary is at hand."""

    def __init__(self, taxonomy: Taxonomy, head: Head | None, as_published: bool) -> None:
        self.head, self.as_published = head, as_published
        self.space = head
        """The head as retrieved examples have tuned it."""
        self._tuning = TunedHead()
        self.objects: dict[str, ObjectSummary] = {}
        self.statistics: dict[str, Statistics] = {}
        """Of the classes that hold an object."""
        self.changed: dict[str, None] = {}
        """The classes whose statistics changed since a trigger looked, the earliest first."""
        self._taxonomy = taxonomy
        self._counted_in: dict[str, str] = {}
        taxonomy.on_member = self._recount

    def update_object(self, summary: ObjectSummary) -> bool:
        """Update an object, in the class that it had. True if its vector is new."""
        before = self.objects.pop(summary.id, None)
        if summary.vector is not None:
            self.objects[summary.id] = summary
            if before and np.array_equal(np.asarray(before.vector), summary.vector):
                return False
        self._recount(summary.id)
        return True

    def rebuild(self, summaries: list[ObjectSummary], head: Head | None) -> None:
        """Start the statistics again from these objects, in the space of this head."""
        self.head, self.objects, self.statistics, self._counted_in = head, {}, {}, {}
        self.space, self._tuning = head, self._taxonomy.tuned_head
        if head and head.digest == self._tuning.of:
            weights = np.frombuffer(base64.b64decode(self._tuning.weights), "<f4")
            scale = self._tuning.scatter_scale
            self.space = Head(weights.reshape(head.weights.shape), head.fingerprint, scale)
        for summary in summaries:
            self.update_object(summary)

    def follow_tuning(self) -> None:
        if self._tuning != self._taxonomy.tuned_head:
            self.rebuild(list(self.objects.values()), self.head)

    @property
    def by_shape(self) -> bool:
        """The class block is of the whole picture, and so groups by room. The hyponymy paper uses
        that, and so do heads. The shape block is of the object alone."""
        return not (self.head or self.as_published)

    def nearest(self, vector: Floats, within: str = "", object_id: str = "") -> tuple[str, float]:
        """Eq. 30 for a (D,) vector: a leaf at or below `within` or "", and the squared distance."""
        taxonomy = self._taxonomy
        known = {*self.statistics, *filter(self._has_examples, taxonomy.examples)}
        ids = sorted(i for i in known & taxonomy.leaves if taxonomy.is_within(i, within))
        if not ids:
            return "", float("nan")
        means = np.array([self._mean(i, object_id) for i in ids])
        distances = equations.squared_distances(vector, means)
        best = equations.nearest_mean(distances)
        return ids[best], float(distances[best])

    def is_nearest_to_its_class(self, object_id: str) -> bool:
        nearest, _ = self.nearest(self._vector(self.objects[object_id]), "", object_id)
        return nearest == self._counted_in[object_id]

    def classify(self, seen: ObjectSummary) -> tuple[str, float]:
        """The leaf for an encounter that is no object's. Empty if malformed, or like no class."""
        known = next(iter(self.objects.values()), None)
        block, usual = (self._block(one) if one else None for one in (seen, known))
        if block is None or usual is None or block.shape != usual.shape:
            return "", float("nan")
        if not np.isfinite(block).all():
            return "", float("nan")
        class_id, distance = self.nearest(self._vector(seen))
        if class_id and self._is_outlier_of(seen, class_id):
            return self.existing_fallback(""), float("nan")
        return class_id, distance

    def class_of(self, object_id: str) -> tuple[str, float]:
        """An object's class and Eq. 32 to its mean. Empty if the object is not known."""
        class_id = self._counted_in.get(object_id)
        if not class_id:
            return "", float("nan")
        vector = self.statistics[class_id].samples[object_id]
        return class_id, float(equations.squared_distances(vector, self._mean(class_id)[None])[0])

    def assign_leaf(self, member: Member, within: str = "") -> None:
        """Inside a transaction, put an object in the nearest leaf that its pin allows."""
        within = within or member.pinned
        if within in self._taxonomy.leaves:
            leaf = within
        else:
            summary = self.objects[member.id]
            leaf = self.nearest(self._vector(summary), within, member.id)[0]
            if not leaf or (leaf != member.class_id and self._is_outlier_of(summary, leaf)):
                leaf = self.fallback_leaf(within)
        self._taxonomy.put(replace(member, class_id=leaf))

    def reassign_orphans(self) -> None:
        """Inside a transaction, place the objects whose class is gone or no longer a leaf."""
        for class_id in sorted(self.statistics.keys() - self._taxonomy.leaves):
            for object_id in self.members(class_id):
                self.assign_leaf(self._taxonomy.members[object_id], class_id)

    def members(self, class_id: str) -> list[str]:
        """The objects of a class, in the order in which they were first seen."""
        ids = self.statistics[class_id].samples if class_id in self.statistics else ()
        return sorted(ids, key=lambda i: (self.objects[i].number, i))

    def samples(self, class_id: str) -> ClassVectors:
        ids = self.members(class_id)
        vectors = [self.statistics[class_id].samples[i] for i in ids]
        again = (self.objects[i] for i in ids if self.objects[i].encounters > 1)
        scatters = [one.shape_scatter if self._has_shape(one) else one.scatter for one in again]
        scatter = float(np.mean(scatters)) if scatters else 0.0
        scale = self.space.scatter_scale if self.space else 1.0
        return ClassVectors(np.array(vectors, np.float32), scatter * scale)

    def grouped(self, class_id: str, labels: Labels) -> list[list[str]]:
        """The objects under each label: the oldest group first, and in it the most typical."""
        ids, vectors = np.array(self.members(class_id)), self.samples(class_id).vectors
        groups = []
        for label in dict.fromkeys(labels.tolist()):
            own = vectors[labels == label]
            distances = equations.squared_distances(equations.class_mean(own), own)
            groups.append(ids[labels == label][distances.argsort(kind="stable")].tolist())
        return groups

    def is_outlier(self, summary: ObjectSummary, mean: Floats) -> bool:
        """Whether it is of another kind than the objects with that (D,) mean."""
        if not self._has_shape(summary):
            return False
        own = self._vector(summary)
        lengths = np.linalg.norm(own) * np.linalg.norm(mean)
        return bool(own @ mean < TUNING.min_class_cosine * lengths)

    def fallback_leaf(self, within: str) -> str:
        """Inside a transaction, the leaf for objects that no class can claim. It may be new."""
        taxonomy, (parent, name) = self._taxonomy, self._fallback(within)
        return self.existing_fallback(within) or taxonomy.add(taxonomy.free_name(name), parent).id

    def existing_fallback(self, within: str) -> str:
        """Empty if there is none yet."""
        taxonomy, (parent, name) = self._taxonomy, self._fallback(within)
        there = (c.id for c in taxonomy.name_variants(name) if c.parent_id == parent)
        return next((i for i in there if i in taxonomy.leaves), "")

    def fallback_name(self, within: str) -> str:
        """What that leaf would be called, if it were made now."""
        return self._taxonomy.free_name(self._fallback(within)[1])

    def _is_outlier_of(self, summary: ObjectSummary, class_id: str) -> bool:
        return self.is_outlier(summary, self._mean(class_id, summary.id))

    def _has_examples(self, class_id: str) -> bool:
        examples = self._taxonomy.examples.get(class_id)
        return bool(examples and examples.fingerprint == self._taxonomy.position.fingerprint)

    def _mean(self, class_id: str, without: str = "") -> Floats:
        """Eq. 33, over a class's objects and its retrieved examples."""
        statistics = self.statistics.get(class_id, Statistics())
        if not self._has_examples(class_id):
            return statistics.mean_without(without)
        examples = self._taxonomy.examples[class_id]
        summary = ObjectSummary("", np.array(examples.vector), shape=np.array(examples.shape))
        objects = len(statistics) - (without in statistics.samples)
        total = objects * statistics.mean_without(without) + examples.count * self._vector(summary)
        return np.asarray(total / (objects + examples.count))

    def _fallback(self, within: str) -> tuple[str, str]:
        """Its parent and its name."""
        taxonomy = self._taxonomy
        root = None if within else taxonomy.named(ROOT_NAME)
        if root and not root.parent_id and root.id not in taxonomy.leaves:
            within = root.id
        return within, f"other {taxonomy.classes[within].name}" if within else ROOT_NAME

    def _has_shape(self, summary: ObjectSummary) -> bool:
        return self.by_shape and summary.shape is not None

    def _block(self, summary: ObjectSummary) -> Floats | None:
        return summary.shape if self._has_shape(summary) else summary.vector

    def _vector(self, summary: ObjectSummary) -> Floats:
        block = self._block(summary)
        assert block is not None
        return self.space.project(block) if self.space else block

    def _recount(self, object_id: str) -> None:
        was = self._counted_in.get(object_id)
        member = self._taxonomy.members.get(object_id)
        now = member.class_id if member and object_id in self.objects else None
        if was is not None and was != now:
            del self._counted_in[object_id]
            self.statistics[was].remove(object_id)
            self.changed[was] = None
            if not self.statistics[was]:
                del self.statistics[was]
        if now is not None:
            self._counted_in[object_id] = now
            vector = self._vector(self.objects[object_id])
            self.statistics.setdefault(now, Statistics()).put(object_id, vector)
            self.changed[now] = None
