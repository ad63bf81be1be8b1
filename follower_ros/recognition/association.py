"""Which object an encounter shows, given its track and what is beside it.

A method goes by looks. On top of that, a thing that was followed stays the object that it was
(FOLLOWER's persistence), and two things in one frame are never one object.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import derived_id
from follower_ros.recognition import grouping, outcomes
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Judgement, Method
from follower_ros.recognition.outcomes import Recognition
from follower_ros.recognition.places.evidence import PlaceEvidence
from follower_ros.recognition.places.register import Places
from follower_ros.recognition.records import Assignment, Candidate
from follower_ros.recognition.sightings import Sightings, sighting_of

_UNSTORED_KEPT = 256
_PLAUSIBLE = 0.5
_CLEARLY_NEARER = 0.7
"""The share of a stored rival's distance under which an encounter takes a name from it."""


class Association:
    def __init__(
        self,
        memory: Memory,
        method: Method,
        evidence: PlaceEvidence,
        sightings: Sightings,
        places: Places,
    ) -> None:
        self.unstored: dict[str, Recognition] = {}
        """What was last said of the recent encounters that are not in memory, the oldest first."""
        self._memory, self._method, self._evidence = memory, method, evidence
        self._sightings, self._places = sightings, places

    def judge(self, encounter: Encounter, *taken: str) -> Judgement:
        """Of two things in one frame that are like one object, the surer gets it."""
        excluded = self._memory.objects_of(encounter.visible_with)
        excluded -= self._memory.objects_of(self.outclaimed(encounter))
        excluded.update(taken)
        while True:
            judgement = self._judge_on_its_track(encounter, excluded)
            lost = {
                self._memory.resolve(rival.object_id)
                for rival in self._rivals(encounter)
                if taken or rival.encounter.final or rival.confidence >= judgement.confidence
            }
            if not judgement.match or judgement.match.object_id not in lost:
                return judgement
            excluded.add(judgement.match.object_id)

    def outclaimed(self, encounter: Encounter) -> list[str]:
        """The stored encounters of a thing beside it, if they bear a name that fits this better.

        A look-alike that came into view first would otherwise keep the name for good.
        """
        memory = self._memory
        neighbours = (memory.objects[i] for i in memory.objects_of(encounter.visible_with))
        if encounter.continues or not any(record.name for record in neighbours):
            return []
        judgement = self._method.judge(encounter, ())
        if not (judgement.match and judgement.sure):
            return []
        object_id, distance = judgement.match.object_id, judgement.match.distance
        beside = (i for i in encounter.visible_with if memory.objects_of([i]) == {object_id})
        rivals = list(dict.fromkeys(j for i in beside for j in grouping.chain_of(memory, i)))
        if (
            not rivals
            or judgement.match.encounter_id in rivals
            or not memory.objects[object_id].name
        ):
            return []
        first = min((memory.assignments[i] for i in rivals), key=lambda row: row.number)
        nearer = first.distance is not None and distance < _CLEARLY_NEARER * first.distance
        return rivals if nearer and all(grouping.is_free(memory, i) for i in rivals) else []

    def judge_together(self, encounters: Sequence[Encounter]) -> list[Judgement]:
        """The things of one picture. The surest takes its object, and the others make do."""
        first = [self._method.judge(encounter, ()) for encounter in encounters]
        judgements = first.copy()
        waiting, taken = set(range(len(encounters))), set[str]()
        while waiting:
            surest = max(sorted(waiting), key=lambda at: judgements[at].confidence)
            match = judgements[surest].match
            if match and match.object_id in taken:
                judgements[surest] = self._method.judge(encounters[surest], taken)
                continue
            waiting.remove(surest)
            taken.update([match.object_id] if match else ())
        return _one_box_a_name(first, judgements)

    def stored_predecessor(self, encounter: Encounter) -> Assignment | None:
        """The latest stored encounter from which the thing was followed without a break."""
        earlier = encounter.continues
        for _ in range(len(self.unstored)):
            if earlier not in self.unstored:
                break
            earlier = self.unstored[earlier].encounter.continues
        return self._memory.assignments.get(earlier)

    def next_revision(self, encounter: Encounter) -> int:
        last = self.unstored.get(encounter.id)
        return max(encounter.revision, last.revision + 1 if last else 0)

    def note_unstored(self, encounter: Encounter, judgement: Judgement) -> Recognition:
        revision = self.next_revision(encounter)
        recognition = outcomes.of_judgement(self._memory, encounter, judgement, revision)
        self.unstored.pop(encounter.id, None)
        self.unstored[encounter.id] = recognition
        seen = sighting_of(encounter, recognition.object_id, recognition.confidence)
        seen_at = self._sightings.time_of(encounter)
        self._sightings.note(seen, seen_at)
        self._places.note(encounter.id, recognition.object_id, encounter.place, seen_at)
        if len(self.unstored) > _UNSTORED_KEPT:
            # A thing that lies still is not heard of again for as long as it is in view.
            in_view = self._sightings.encounters_in_view()
            oldest = next(iter(self.unstored))
            del self.unstored[next((i for i in self.unstored if i not in in_view), oldest)]
        return recognition

    def displace_rivals(self, winner: Recognition) -> list[Recognition]:
        return [
            self.note_unstored(rival.encounter, self.judge(rival.encounter, winner.object_id))
            for rival in self._rivals(winner.encounter)
            if self._memory.resolve(rival.object_id) == winner.object_id
        ]

    def judge_again(self) -> list[Recognition]:
        """What is now different about the unstored things in view, since memory has changed."""
        in_view = self._sightings.encounters_in_view()
        changed: list[Recognition] = []
        for encounter_id in [i for i in self.unstored if i in in_view]:
            before = self.unstored[encounter_id]
            judgement = self.judge(before.encounter)
            now = outcomes.of_judgement(self._memory, before.encounter, judgement, 0)
            if _gist(now) != _gist(before):
                changed.append(self.note_unstored(before.encounter, judgement))
                changed += self.displace_rivals(changed[-1])
        return [replace(found, revised=True) for found in changed]

    def judge_stored(self, encounter_id: str, excluded: Collection[str]) -> Judgement:
        """As if the encounter came now, at its place. Its own object must be excluded."""
        record = self._places.record(encounter_id)
        as_if_new = replace(
            self._memory.encounters[encounter_id],
            id=derived_id("again", encounter_id),
            place=record.place if record else None,
        )
        return self._evidence.judge(as_if_new, excluded)

    def judge_anew(self, object_ids: Collection[str]) -> list[Recognition]:
        """Judge the unstored encounters of these objects without what was said of them before."""
        resolve = self._memory.resolve
        owners = {resolve(i) for i in object_ids}
        stale = [found for found in self.unstored.values() if resolve(found.object_id) in owners]
        self.unstored.update({found.encounter.id: outcomes.retracted(found) for found in stale})
        changed = []
        for before in sorted(stale, key=lambda found: found.encounter.start):
            seen = before.encounter
            now = outcomes.of_judgement(self._memory, seen, self.judge(seen), before.revision)
            if _gist(now) != _gist(before):
                now = replace(now, revision=before.revision + 1)
                changed.append(replace(now, revised=True))
            self.unstored[seen.id] = now
            self.reassign(seen.id, now.object_id)
        return changed

    def reassign(self, encounter_id: str, object_id: str) -> None:
        """Give the sighting and the place of an unstored encounter to that object."""
        self._sightings.reassign(encounter_id, object_id)
        self._places.note(encounter_id, object_id, None, 0.0)

    def _rivals(self, encounter: Encounter) -> list[Recognition]:
        """Unstored encounters that share a frame with this one and claim an object."""
        beside = (self.unstored.get(i) for i in encounter.visible_with)
        return [rival for rival in beside if rival and rival.object_id]

    def _judge_on_its_track(self, encounter: Encounter, excluded: Collection[str]) -> Judgement:
        memory, judgement = self._memory, self._evidence.judge(encounter, excluded)
        before = memory.assignments.get(encounter.continues) or self.unstored.get(
            encounter.continues
        )
        object_id = memory.resolve(before.object_id) if before else ""
        if not before or object_id not in memory.objects or object_id in excluded:
            return judgement
        match = judgement.match
        same = match if match and match.object_id == object_id else None
        followed = same or self._method.compare(encounter, object_id)
        if not same and self._is_clearly_another(encounter, followed, judgement):
            return judgement
        others = (c for c in judgement.candidates if c.object_id != object_id)
        confidence = max(followed.probability, before.confidence)
        followed = followed._replace(probability=confidence)
        return judgement._replace(
            candidates=(followed, *others)[: max(len(judgement.candidates), 1)],
            settled=True,
            confidence=confidence,
            empty=False,
            named=followed if memory.objects[object_id].name else judgement.named,
        )

    def _is_clearly_another(
        self, encounter: Encounter, followed: Candidate, by_looks: Judgement
    ) -> bool:
        """The track may have slid onto another object, or only now show what the thing is."""
        memory, match = self._memory, by_looks.match
        if not (match and by_looks.sure):
            return False
        stored = self.stored_predecessor(encounter)
        if stored and match.object_id in memory.apart_from(grouping.chain_of(memory, stored.id)):
            return False
        was, other = memory.objects[followed.object_id], memory.objects[match.object_id]
        gains_a_name = bool(other.name) and not (was.name or was.ignored)
        return gains_a_name or followed.probability < _PLAUSIBLE


def _one_box_a_name(alone: Sequence[Judgement], final: Sequence[Judgement]) -> list[Judgement]:
    """A guess at a name holds only if the likelier guesses at it are wrong."""
    guesses = [
        own.named if own.match and own.match == own.named else first.named
        for first, own in zip(alone, final, strict=True)
    ]
    free: dict[str, float] = {}
    ranked = sorted(enumerate(guesses), key=lambda one: -one[1].probability if one[1] else 0)
    for at, guess in ranked:
        if guess:
            chance = guess.probability * free.get(guess.object_id, 1.0)
            free[guess.object_id] = free.get(guess.object_id, 1.0) * (1 - guess.probability)
            guesses[at] = guess._replace(probability=chance)
    return [own._replace(named=guess) for own, guess in zip(final, guesses, strict=True)]


def _gist(found: Recognition) -> tuple[str, str, str]:
    return found.object_id, found.name, found.status
