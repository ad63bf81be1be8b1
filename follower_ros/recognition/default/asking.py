"""Which question would mend most, and whether it is worth one of those that are left."""

import numpy as np

from follower_ros.recognition.default.cues import Floats
from follower_ros.recognition.default.review import CERTAIN, Review
from follower_ros.recognition.memory import Memory
from follower_ros.recognition.method import FIRST_QUESTIONS, OPTIONS, Ask
from follower_ros.recognition.questions import could_not_tell, pictured
from follower_ros.recognition.records import IDENTITY, MERGE, Candidate
from follower_ros.recognition.settings import RecognitionSettings


def best_question(review: Review, memory: Memory, settings: RecognitionSettings) -> Ask | None:
    tuning = review.tuning
    doubts = _doubts(review, memory, settings)
    options = np.argsort(-doubts, axis=1, kind="stable")[:, :OPTIONS]
    gains = np.take_along_axis(doubts, options, axis=1).sum(axis=1)
    saved = _saved_questions(memory, settings)
    part = int(gains.argmax())
    price = tuning.max_required_gain * tuning.half_price / (tuning.half_price + saved)
    if gains[part] < max(price, tuning.min_required_gain):
        # Confident mistakes, as after a change of light, show only if it sometimes asks anyway.
        count = memory.tally.encounters
        due = count in tuning.first_spot_checks or count % tuning.spot_check_every == 0
        part = int(np.flatnonzero((review.parts[:, 0] > 0) & (review.sizes[:, 0] == 1))[0])
        if not (due and saved >= tuning.spot_check_reserve and gains[part] > 0):
            return None
    first, *others = options[part]
    shown = [int(first), *(int(at) for at in others if doubts[part, at] > tuning.plausible)]
    if not review.whole[part] and review.home[part] not in shown:
        shown = [*shown[: OPTIONS - 1], int(review.home[part])]
    return _ask(review, part, sorted(shown, key=lambda at: review.distances[part, at]))


def _doubts(review: Review, memory: Memory, settings: RecognitionSettings) -> Floats:
    """For each part and object: the chance that memory is wrong about them, by what is at stake."""
    tuning = review.tuning
    chance = np.abs(review.own - review.probabilities.astype(np.float64))
    chance[np.abs(review.log_odds) >= CERTAIN] = 0
    doubts = chance * (review.sizes * review.other_sizes) ** tuning.size_power
    doubts *= np.where(review.parts[:, :1] > 0, tuning.present_worth, tuning.past_worth)

    records = [memory.objects[i] for i in review.object_ids]
    unwanted = np.array([record.ignored for record in records])
    if settings.remember == "taught":
        unwanted |= [not record.name for record in records]
    doubts[unwanted[review.home][:, None] | unwanted] = 0

    waiting = set().union(*map(pictured, memory.questions.values()))
    tried = np.array([i in waiting or could_not_tell(memory, i) for i in review.around.ids])
    doubts[np.outer(review.parts @ tried > 0, review.groups @ tried > 0)] = 0
    return np.asarray(doubts, np.float32)


def _saved_questions(memory: Memory, settings: RecognitionSettings) -> float:
    """How many more could be asked after this one."""
    tally = memory.tally
    saved = max(FIRST_QUESTIONS, settings.effort * tally.encounters) - tally.questions
    if settings.max_questions_per_hour:
        saved = min(saved, settings.max_questions_per_hour - len(tally.asked_at))
    return max(saved - 1, 0)


def _ask(review: Review, part: int, shown: list[int]) -> Ask:
    """A person judges by pictures, so each group is shown by its most typical encounter."""
    group, probabilities = review.parts[part], review.probabilities[part]
    candidates = tuple(
        Candidate(
            review.object_ids[at],
            review.around.typical(review.groups[at] * (1 - group)),
            float(review.distances[part, at]),
            float(probabilities[at]),
        )
        for at in shown
    )
    kind = MERGE if review.whole[part] and group.sum() > 1 else IDENTITY
    return Ask(kind, review.around.typical(group), candidates)
