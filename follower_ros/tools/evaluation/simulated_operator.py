"""An operator who knows what each picture of a question shows, and nothing else."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from follower_ros.classes.splits import ACCEPT, REFUSE
from follower_ros.recognition.questions import CANT_TELL, NONE, NOT_AN_OBJECT, SAME

NOTHING = ""
"""What a picture shows when it was taken outside every labelled span."""


class Choice(NamedTuple):
    verdict: str
    chosen: tuple[int, ...] = ()
    """With `same`: positions among the options."""


class SimulatedOperator:
    """With probability `error_rate` it picks one of the wrong answers, each as likely."""

    def __init__(self, error_rate: float = 0.0, seed: int | Sequence[int] = 0) -> None:
        self._error_rate = error_rate
        self._rng = np.random.default_rng(seed)

    def reply(self, subject: str | None, options: Sequence[str | None]) -> Choice:
        """Each picture is given as the label of what it shows, or None if that is not known."""
        if subject == NOTHING:
            return Choice(NOT_AN_OBJECT)
        chosen = tuple(at for at, option in enumerate(options) if option == subject)
        if subject is None or (not chosen and None in options):
            return Choice(CANT_TELL)
        if self._rng.random() < self._error_rate:
            wrong: list[tuple[int, ...]] = [(at,) for at in range(len(options)) if at not in chosen]
            wrong += [()] if chosen else []
            chosen = wrong[self._rng.integers(len(wrong))]
        return Choice(SAME if chosen else NONE, chosen)


def judge_split(options: Sequence[Sequence[str | None]]) -> tuple[str, list[str]]:
    """The verdict and the names, given the category of each picture of each option.

    Each part is named for its commonest category, and parts all of one category are refused.
    """
    counts = [Counter(filter(None, pictures)) for pictures in options]
    if not all(counts):
        return CANT_TELL, []
    names = [count.most_common(1)[0][0] for count in counts]
    return (ACCEPT, names) if len(set(names)) > 1 else (REFUSE, [])
