"""Which object an encounter shows, given its track and what is beside it.

A method goes by looks. On top of that, a thing that was followed stays the object that it was
(FOLLOWER's persistence), and two things in one frame are never one object.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from follower_ros.core.encounter import Encounter
from follower_ros.core.identity import derived_id
from follower_ros.core.recent import Recent
from follower_ros.recognition import grouping, outcomes
from follower_ros.recognition.judge import Followed, Judge
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import Judgement, Merge, Move
from follower_ros.recognition.outcomes import Recognition
from follower_ros.recognition.places.evidence import PlaceEvidence
from follower_ros.recognition.places.register import Places
from follower_ros.recognition.records import Assignment, Candidate
from follower_ros.recognition.sightings import Sightings, sighting_of

_UNSTORED_KEPT = 256
_CLEARLY_NEARER = 0.7
"""The share of a stored rival's distance under which an encounter takes a name from it."""


class Association:
    def __init__(
        self,
        memory: Memory,
        judge: Judge,
        evidence: PlaceEvidence,
        sightings: Sightings,
        places: Places,
    ) -> None:
        self.unstored: dict[str, Recognition] = {}
        """What was last said of the recent encounters that are not in memory, the oldest first."""
        self.maybes: Recent[str, Candidate] = Recent(_UNSTORED_KEPT)
        """The likeliest named object for each of the encounters that were stored lately."""
        self._verified: Recent[str, bool] = Recent(_UNSTORED_KEPT)
        """Whether an encounter's latest judgement had all the verification that it wanted."""
        self._memory, self._judge, self._evidence = memory, judge, evidence
        self._sightings, self._places = sightings, places

    def judge(self, encounter: Encounter, *taken: str) -> Judgement:
        """Of two things in one frame that are like one object, the surer gets it."""
        with self._noting_the_wait(encounter.id):
            return self._judge_among_rivals(encounter, taken)

    @contextmanager
    def _noting_the_wait(self, encounter_id: str) -> Iterator[None]:
        misses = self._judge.verifier.misses
        yield
        self._verified[encounter_id] = self._judge.verifier.misses == misses

    def _judge_among_rivals(self, encounter: Encounter, taken: Sequence[str]) -> Judgement:
        excluded = self._memory.objects_of(encounter.visible_with)
        excluded -= self._memory.objects_of(self.outclaimed(encounter))
        excluded.update(taken)
        while True:
            judgement = self._judge.judge(encounter, excluded, self._followed(encounter, excluded))
            lost = {
                self._memory.resolve(rival.object_id)
                for rival in self._rivals(encounter)
                if taken or rival.encounter.final or rival.confidence >= judgement.confidence
            }
            if not (match := judgement.match):
                return judgement
            if match.object_id not in lost:
                if self._judge.is_sure(match.object_id, judgement.evidence[match.object_id]):
                    self._evidence.check_the_map(encounter, match.object_id)
                return judgement
            excluded.add(match.object_id)

    def outclaimed(self, encounter: Encounter) -> list[str]:
        """The stored encounters of a thing beside it, if they bear a name that fits this better.

        A look-alike that came into view first would otherwise keep the name for good.
        """
        memory = self._memory
        named = {i for i in memory.objects_of(encounter.visible_with) if memory.objects[i].name}
        if encounter.continues or not named or not self._judge.may_name(encounter, named):
            return []
        judgement = self._judge.judge(replace(encounter, place=None), ())
        if not judgement.match:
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
        """The things of one picture, by greedy one-to-one assignment in order of confidence."""
        first = [self._judge.judge(encounter, ()) for encounter in encounters]
        judgements = first.copy()
        waiting, taken = set(range(len(encounters))), set[str]()
        while waiting:
            surest = max(sorted(waiting), key=lambda at: judgements[at].confidence)
            match = judgements[surest].match
            if match and match.object_id in taken:
                judgements[surest] = self._judge.judge(encounters[surest], taken)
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

    def judge_again(self, only_unverified: bool = False) -> list[Recognition]:
        """What is now different about the unstored things in view, since memory has changed."""
        in_view = set(self._sightings.encounters_in_view())
        in_view = {i for i in in_view if not (only_unverified and self._verified.get(i))}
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
        return self._judge.judge(self._as_if_new(encounter_id), excluded)

    def repair(self, steps: Iterable[Merge | Move]) -> None:
        """Inside a change. A repair that gives or takes a name needs the gate's word."""
        memory = self._memory
        for step in steps:
            if isinstance(step, Merge):
                pair = map(memory.resolve, step)
                target, source = (grouping.by_seniority(memory, pair) * 2)[:2]
                moving = memory.members(source)[::-1]
            else:
                moving, target = [*step.encounter_ids], memory.resolve(step.object_id or "")
                source = memory.object_of(moving[0])
            if source == target or (isinstance(step, Merge) and memory.objects[source].name):
                continue
            if target and memory.objects[target].name:
                confidence = self.compare_stored(moving[0], target).probability
                if self._judge.passes(confidence):
                    with grouping.naming(memory, target, confidence):
                        grouping.repair(memory, [step])
            elif not memory.objects[source].name or not self._keeps_its_name(moving, source):
                grouping.repair(memory, [step])

    def compare_stored(
        self, encounter_id: str, object_id: str, without: Collection[str] = ()
    ) -> Candidate:
        return self._judge.compare(self._as_if_new(encounter_id), object_id, without)

    def name_stored_in_view(self) -> None:
        """Inside a change. What lies still gives no new encounter, so its stored one is judged."""
        memory, claims = self._memory, []
        for encounter_id in self._sightings.encounters_in_view():
            for own in memory.objects_of([encounter_id]):
                if memory.objects[own].name or memory.objects[own].ignored:
                    continue
                judgement = self.judge_stored(encounter_id, {own, *self._apart(encounter_id)})
                self.note_maybe(encounter_id, judgement)
                if judgement.match and memory.objects[judgement.match.object_id].name:
                    claims.append((judgement.confidence, encounter_id, judgement.match.object_id))
        for confidence, encounter_id, target in sorted(claims, reverse=True):
            if memory.object_of(encounter_id) not in memory.apart_from(memory.members(target)):
                with grouping.naming(memory, target, confidence):
                    grouping.move_if_free(memory, grouping.chain_of(memory, encounter_id), target)

    def name_its_track(self, encounter: Encounter, judgement: Judgement) -> None:
        """Inside a change. A thing that gains a name had it all along its unbroken track."""
        memory, match, before = self._memory, judgement.match, self.stored_predecessor(encounter)
        if not (match and before and memory.objects[match.object_id].name):
            return
        was, evidence = memory.objects[before.object_id], judgement.evidence.get(before.object_id)
        # Unless it looks nothing like its earlier self: then the track may have slid.
        if not (was.name or was.ignored) and evidence and evidence.appearance > 0:
            with grouping.naming(memory, match.object_id, judgement.confidence):
                grouping.move_if_free(memory, grouping.chain_of(memory, before.id), match.object_id)

    def note_maybe(self, encounter_id: str, judgement: Judgement) -> None:
        if judgement.named:
            self.maybes[encounter_id] = judgement.named
        else:
            self.maybes.pop(encounter_id, None)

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

    def _followed(self, encounter: Encounter, excluded: Collection[str]) -> Followed | None:
        memory, earlier = self._memory, encounter.continues
        before = memory.assignments.get(earlier) or self.unstored.get(earlier)
        revised = self.unstored.get(encounter.id)
        if revised and revised.name and revised.encounter.revision < encounter.revision:
            before = revised  # A name that one view has earned holds for the next.
        object_id = memory.resolve(before.object_id) if before else ""
        if not before or object_id not in memory.objects or object_id in excluded:
            return None
        if not (stored := self.stored_predecessor(encounter)):
            return Followed(object_id, before.confidence)
        chain = grouping.chain_of(memory, stored.id)
        told = stored.object_id == object_id and not all(grouping.is_free(memory, i) for i in chain)
        return Followed(object_id, 1.0 if told else before.confidence, self._apart(stored.id))

    def _apart(self, encounter_id: str) -> set[str]:
        return self._memory.apart_from(grouping.chain_of(self._memory, encounter_id))

    def _as_if_new(self, encounter_id: str) -> Encounter:
        record = self._places.record(encounter_id)
        return replace(
            self._memory.with_pictures(encounter_id),
            id=derived_id("again", encounter_id),
            place=record.place if record else None,
        )

    def _keeps_its_name(self, encounter_ids: Sequence[str], object_id: str) -> bool:
        confidence = self.compare_stored(encounter_ids[0], object_id, encounter_ids).probability
        return self._judge.passes(confidence)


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


def _gist(found: Recognition) -> tuple[object, ...]:
    return found.object_id, found.name, found.status, found.maybe, round(found.maybe_confidence, 1)
