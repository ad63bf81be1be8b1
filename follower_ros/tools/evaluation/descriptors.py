"""The descriptors that verification compares, kept in the cache from run to run."""

import functools
import hashlib
import io
import multiprocessing
import os
from base64 import b64decode, b64encode

import numpy as np

from follower_ros.recognition.verifier import Describe
from follower_ros.tools.evaluation.cache import Cache, Entry
from follower_ros.vision.matching import Descriptor
from follower_ros.words.encoder import FINGERPRINT, Encoder


def cached_descriptors(cache: Cache, device: str = "auto") -> Describe:
    def make(jpeg: bytes, turns: int) -> Entry:
        file = io.BytesIO()
        np.savez(file, *_encoder(device, os.getpid()).describe(jpeg, turns))
        return Entry(facts=b64encode(file.getvalue()).decode())

    @functools.lru_cache(2048)
    def describe(jpeg: bytes, turns: int) -> Descriptor:
        key = cache.key([], FINGERPRINT, hashlib.sha256(jpeg).hexdigest(), turns)
        entry = cache.entry(key, lambda: make(jpeg, turns))
        with np.load(io.BytesIO(b64decode(entry.facts))) as arrays:
            return Descriptor(*arrays.values())

    return describe


@functools.cache
def _encoder(device: str, _process: int) -> Encoder:
    """A forked worker needs one of its own, and shares the cores with the others."""
    return Encoder(device, threads=1 if multiprocessing.parent_process() else 2)
