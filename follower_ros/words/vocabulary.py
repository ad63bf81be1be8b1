"""A tree of words, each more specific than its parent, and what SigLIP makes of them."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from follower_ros.classes.tree_file import read_tree
from follower_ros.core.identity import name_key
from follower_ros.models import model_cache
from follower_ros.words.encoder import FINGERPRINT, Vectors

SHIPPED = str(Path(__file__).with_name("vocabulary.yaml"))
SHIPPED_VECTORS = Path(__file__).with_name("vocabulary.npz")
"""Making them would take a small computer minutes. scripts/write_word_vectors.py writes them."""

PROMPT = "a photo of a {}."
_BATCH = 8


class Vocabulary:
    """Reading it needs no model, so that a mistake in a user's file shows at the start."""

    def __init__(self, path: str = "") -> None:
        entries = read_tree(path or SHIPPED, "vocabulary")
        self.words = [word for word, _ in entries]
        self._indices = {name_key(word): index for index, word in enumerate(self.words)}
        self.below: NDArray[np.bool_] = np.eye(len(entries), dtype=bool)
        """`below[i, j]`: word i is word j, or one of its hyponyms."""
        for index, (_, parent) in enumerate(entries):
            if parent:
                self.below[index] |= self.below[self._indices[name_key(parent)]]
        self.depths = self.below.sum(axis=1) - 1
        deepest = (self.below * self.depths[:, None]).max(axis=0)
        self.heights = deepest - self.depths

    def find(self, name: str) -> int | None:
        """The index of the word that a class's name is, in the singular or the plural."""
        forms = singulars(name_key(name))
        return next((self._indices[form] for form in forms if form in self._indices), None)

    def vectors(self, encode: Callable[[Sequence[str]], Vectors]) -> Vectors:
        """(W, D), a row a word. Those that are not shipped are made once a machine, and cached."""
        prompts, known = [PROMPT.format(word) for word in self.words], shipped_vectors()
        new = [prompt for prompt in prompts if prompt not in known]
        key = hashlib.sha256("\n".join([FINGERPRINT, *new]).encode()).hexdigest()[:16]

        def make() -> bytes:
            starts = range(0, len(new), _BATCH)
            return b"".join(encode(new[i : i + _BATCH]).astype("<f4").tobytes() for i in starts)

        if new:
            made = np.frombuffer(model_cache.cached(f"words-{key}.blob", make), "<f4")
            known = known | dict(zip(new, made.reshape(len(new), -1), strict=True))
        return np.stack([known[prompt] for prompt in prompts]).astype(np.float32)


def singulars(word: str) -> list[str]:
    """The word itself, and what it may be the plural of."""
    endings = {"s": "", "es": "", "ies": "y"}
    return [word, *(word.removesuffix(e) + new for e, new in endings.items() if word.endswith(e))]


@functools.cache
def shipped_vectors() -> dict[str, Vectors]:
    """By prompt."""
    with np.load(SHIPPED_VECTORS) as file:
        current = file["fingerprint"] == FINGERPRINT
        return dict(zip(file["prompts"].tolist(), file["vectors"], strict=True)) if current else {}
