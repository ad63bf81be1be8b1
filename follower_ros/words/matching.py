"""Whether a text fits a picture, and which word a picture or a group of them deserves.

SigLIP's logits for true pairs vary by ten from picture to picture, so no fixed threshold tells a
fit from the least bad. A text is therefore measured against the picture's best everyday word.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from follower_ros.errors import InvalidInput
from follower_ros.words.encoder import Vectors
from follower_ros.words.vocabulary import PROMPT, Vocabulary

MAX_QUERY_LENGTH = 200

_LEAD_IN = re.compile(r"\A((where is|where's|where are|find) )?((an?|the|my) )?", re.IGNORECASE)
_SCALE, _BIAS = 117.33, -12.93  # SigLIP's own, from a cosine to a logit


@dataclass(frozen=True)
class MatchTuning:
    margin: float = 2.5
    """Logits below a picture's best everyday word at which a text fits. Higher lists more."""
    threshold_range: tuple[float, float] = (-7.5, -2.5)
    min_probability: float = 0.65
    """Of a word with its hyponyms. Higher gives fewer suggestions, and fewer wrong ones."""
    min_picture_probability: float = 0.1
    min_group_share: float = 0.75
    """Of a group's pictures, for which its word must reach `min_picture_probability`."""
    max_word_height: int = 1
    """Words higher in the tree, such as "container", say too little of one thing."""


TUNING = MatchTuning()


class PictureEmbedding(NamedTuple):
    """What is kept of one picture."""

    vector: NDArray[np.float16]
    """(D,), of unit length."""
    threshold: float
    """The logit above which a text fits it."""
    word: str
    """The suggestion. Empty when unsure."""


def clean_query(text: str) -> str:
    query = " ".join(unicodedata.normalize("NFKC", text).split())
    if len(query) > MAX_QUERY_LENGTH:
        raise InvalidInput(f"A description has at most {MAX_QUERY_LENGTH} characters.")
    if not any(letter.isascii() and letter.isalpha() for letter in query):
        raise InvalidInput('Describe the object in a few English words, such as "red mug".')
    return query


def prompt(query: str) -> str:
    """A query in the words' own form, so that their logits compare."""
    return PROMPT.format(_LEAD_IN.sub("", query.rstrip("?.! ")))


def match_scores(query: Vectors, pictures: Sequence[PictureEmbedding]) -> Vectors:
    """(N,) scores of a (D,) text embedding: up to 1 for each picture that it fits, or else 0."""
    vectors, thresholds = _stacked(pictures)
    logits = _SCALE * (vectors @ query) + _BIAS
    scores = expit((logits - np.mean(TUNING.threshold_range)) / TUNING.margin)
    return np.where(logits > thresholds, scores, 0).astype(np.float32)


class Matcher:
    """`words` are the vocabulary's (W, D) text embeddings, and `everyday` the shipped one's."""

    def __init__(self, vocabulary: Vocabulary, words: Vectors, everyday: Vectors) -> None:
        self.vocabulary = vocabulary
        self._words, self._everyday = words, everyday
        self._below = vocabulary.below.astype(np.float32)

    def read(self, vector: NDArray[np.float16]) -> PictureEmbedding:
        best = _SCALE * float((self._everyday @ vector.astype(np.float32)).max()) + _BIAS
        threshold = float(np.clip(best - TUNING.margin, *TUNING.threshold_range))
        picture = PictureEmbedding(vector, threshold, "")
        index = self._choose([picture], self.vocabulary.depths >= 0)
        if index is None or self.vocabulary.heights[index] > TUNING.max_word_height:
            return picture
        return picture._replace(word=self.vocabulary.words[index])

    def word_for(self, group: Sequence[PictureEmbedding], above: int | None) -> int | None:
        """The most specific word for most of a group: a hyponym of `above`, if one fits."""
        below, everywhere = self.vocabulary.below, self.vocabulary.depths >= 0
        within = None if above is None else self._choose(group, below[:, above])
        if within is not None and within != above:
            return within
        other = self._choose(group, everywhere)
        if other is None or (within is not None and below[within, other]):
            return within
        return other

    def _choose(self, group: Sequence[PictureEmbedding], scope: NDArray[np.bool_]) -> int | None:
        """The lowest word that, with its hyponyms, is likely for the group, and fits most."""
        heights = self.vocabulary.heights
        vectors, thresholds = _stacked(group)
        logits = np.where(scope, _SCALE * (vectors @ self._words.T) + _BIAS, -np.inf)
        fitting = logits.max(axis=1, keepdims=True) > thresholds[:, None]
        # A toy car is as much a toy as a car, so the specific words also compete among themselves.
        specific = np.where(heights == 0, logits, -np.inf)
        overall = softmax(logits, axis=1).mean(axis=0) @ self._below
        found = np.zeros(len(heights), bool)
        for competing in (logits, specific):
            masses = softmax(competing, axis=1) @ self._below
            # Where the pictures show one kind, their accidents average out in the mean logits.
            pooled = np.maximum(masses.mean(axis=0), softmax(competing.mean(axis=0)))
            likely = pooled >= TUNING.min_probability
            possible = (masses >= TUNING.min_picture_probability) & fitting
            found |= likely & (possible.mean(axis=0) >= TUNING.min_group_share)
        indices = np.flatnonzero(found & (overall >= TUNING.min_picture_probability))
        return int(min(indices, key=lambda p: (heights[p], -overall[p]))) if len(indices) else None


def _stacked(pictures: Sequence[PictureEmbedding]) -> tuple[Vectors, Vectors]:
    vectors = np.stack([picture.vector for picture in pictures]).astype(np.float32)
    return vectors, np.array([picture.threshold for picture in pictures], np.float32)
