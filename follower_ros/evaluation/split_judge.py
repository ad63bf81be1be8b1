"""The simulated operator's answer to a split, from what its pictures show."""

from collections import Counter
from collections.abc import Sequence

from follower_ros.classes.splits import ACCEPT, CANT_TELL, REFUSE


def judge_split(options: Sequence[Sequence[str | None]]) -> tuple[str, list[str]]:
    """The verdict and the names, given the category of each picture of each option.

    Each part is named for its commonest category, and parts all of one category are refused.
    """
    counts = [Counter(filter(None, pictures)) for pictures in options]
    if not all(counts):
        return CANT_TELL, []
    names = [count.most_common(1)[0][0] for count in counts]
    return (ACCEPT, names) if len(set(names)) > 1 else (REFUSE, [])
