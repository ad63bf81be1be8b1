"""Whether a text fits a picture, and which word a picture or a group of them deserves.

SigLIP's logits for true pairs vary by ten from picture to picture, so no fixed threshold tells a
fit from the least bad. A text is therefore measured against the picture's best everyday word.
"""

import re
import unicodedata
from collections.abc import Sequence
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
_MARGIN = 2.5
_THRESHOLD_RANGE = (-7.5, -2.5)
_SURE = 0.65
_POSSIBLE = 0.1  # the least share of a picture's probability with which a word may be right
_MOST = 0.75  # of a group's pictures
_BASIC_HEIGHT = 1  # Words higher in the tree, such as "container", say too little of one thing.


class Reading(NamedTuple):
    """What is kept of one picture."""

    vector: NDArray[np.float16]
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


def fit(query: Vectors, readings: Sequence[Reading]) -> Vectors:
    """A score up to 1 for each picture that the query fits, and 0 for the others."""
    vectors, thresholds = _stacked(readings)
    logits = _SCALE * (vectors @ query) + _BIAS
    scores = expit((logits - np.mean(_THRESHOLD_RANGE)) / _MARGIN)
    return np.where(logits > thresholds, scores, 0).astype(np.float32)


class Matcher:
    """`words` are the vocabulary's vectors. `everyday` are those of the shipped one."""

    def __init__(self, vocabulary: Vocabulary, words: Vectors, everyday: Vectors) -> None:
        self.vocabulary = vocabulary
        self._words, self._everyday = words, everyday
        self._below = vocabulary.below.astype(np.float32)

    def read(self, vector: NDArray[np.float16]) -> Reading:
        best = _SCALE * float((self._everyday @ vector.astype(np.float32)).max()) + _BIAS
        reading = Reading(vector, float(np.clip(best - _MARGIN, *_THRESHOLD_RANGE)), "")
        place = self._choose([reading], self.vocabulary.depths >= 0)
        if place is None or self.vocabulary.heights[place] > _BASIC_HEIGHT:
            return reading
        return reading._replace(word=self.vocabulary.words[place])

    def word_for(self, group: Sequence[Reading], above: int | None) -> int | None:
        """The most specific word for most of a group: a hyponym of `above`, if one fits."""
        below, everywhere = self.vocabulary.below, self.vocabulary.depths >= 0
        within = None if above is None else self._choose(group, below[:, above])
        if within is not None and within != above:
            return within
        other = self._choose(group, everywhere)
        if other is None or (within is not None and below[within, other]):
            return within
        return other

    def _choose(self, group: Sequence[Reading], scope: NDArray[np.bool_]) -> int | None:
        """The lowest word that, with its hyponyms, is sure for the group and possible for most."""
        heights = self.vocabulary.heights
        vectors, thresholds = _stacked(group)
        logits = np.where(scope, _SCALE * (vectors @ self._words.T) + _BIAS, -np.inf)
        fitting = logits.max(axis=1, keepdims=True) > thresholds[:, None]
        # A toy car is as much a toy as a car, so the specific words also compete among themselves.
        specific = np.where(heights == 0, logits, -np.inf)
        overall = softmax(logits, axis=1).mean(axis=0) @ self._below
        found = np.zeros(len(heights), bool)
        for rivals in (logits, specific):
            masses = softmax(rivals, axis=1) @ self._below
            # Where the pictures show one kind, their accidents average out in the mean logits.
            sure = (masses.mean(axis=0) >= _SURE) | (softmax(rivals.mean(axis=0)) >= _SURE)
            found |= sure & (((masses >= _POSSIBLE) & fitting).mean(axis=0) >= _MOST)
        places = np.flatnonzero(found & (overall >= _POSSIBLE))
        return int(min(places, key=lambda p: (heights[p], -overall[p]))) if len(places) else None


def _stacked(readings: Sequence[Reading]) -> tuple[Vectors, Vectors]:
    vectors = np.stack([reading.vector for reading in readings]).astype(np.float32)
    return vectors, np.array([reading.threshold for reading in readings], np.float32)
