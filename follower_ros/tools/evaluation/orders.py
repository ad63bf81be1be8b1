"""The orders in which a run shows its encounters (FOLLOWER, section 4.3)."""

from collections.abc import Hashable, Sequence

import numpy as np

NAMES = {"devel": "developmental", "random": "random", "recorded": "recorded"}
ORDERS = tuple(NAMES)
NEW_OBJECT_PROBABILITY = 0.3


def generator(seed: int, run: int) -> np.random.Generator:
    """The chance of one run. It does not depend on how many runs there are, nor on who runs it."""
    return np.random.default_rng([seed, run])


def arrange(order: str, objects: Sequence[Hashable], rng: np.random.Generator) -> list[int]:
    """Every index of `objects` once, in the named order. `objects` says what each one shows."""
    if order == "recorded":
        return list(range(len(objects)))
    if order == "random":
        return [int(index) for index in rng.permutation(len(objects))]
    return _developmental(objects, rng)


def by_object(objects: Sequence[Hashable]) -> list[list[int]]:
    """The indices that show each object, objects in order of first appearance."""
    groups: dict[Hashable, list[int]] = {}
    for index, name in enumerate(objects):
        groups.setdefault(name, []).append(index)
    return list(groups.values())


def shuffled_groups(objects: Sequence[Hashable], rng: np.random.Generator) -> list[list[int]]:
    """`by_object`, with the objects and each one's indices in random order."""
    groups = by_object(objects)
    return [rng.permutation(groups[at]).tolist() for at in rng.permutation(len(groups))]


def _developmental(objects: Sequence[Hashable], rng: np.random.Generator) -> list[int]:
    """An unseen object with probability 0.3, else any sequence left of the seen ones."""
    unseen = shuffled_groups(objects, rng)
    left_of_seen: list[int] = []
    order = []
    while unseen or left_of_seen:
        if unseen and (not left_of_seen or rng.random() < NEW_OBJECT_PROBABILITY):
            first, *others = unseen.pop()
            order.append(first)
            left_of_seen += others
        else:
            order.append(left_of_seen.pop(rng.integers(len(left_of_seen))))
    return order
