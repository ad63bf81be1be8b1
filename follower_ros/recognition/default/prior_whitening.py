"""The metric that a robot starts with: how any object's cues change with room, light and pose.

It is learnt from renders by scripts/fit_prior_whitening.py, and shipped for the default backbone.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

from follower_ros.core.encounter import Blocks
from follower_ros.recognition.default.cues import Floats, unit
from follower_ros.vision.recipe import COLOUR, CUES, TINT

FILE = Path(__file__).with_name("prior_whitening.safetensors")


class CueWhitening(NamedTuple):
    mean: Floats
    discount: Floats
    """Orthogonal rows D, shorter than 1. The cue, less the mean, is multiplied by I - D'D."""


class PriorWhitening(NamedTuple):
    cues: Mapping[str, CueWhitening]
    """A cue that is missing is taken as it comes."""

    def vector(self, blocks: Blocks) -> Floats:
        """The cues side by side, each a unit vector."""
        parts = []
        for name in CUES:
            cue = blocks[name].astype(np.float32)
            if (own := self.cues.get(name)) and own.mean.shape == cue.shape:
                cue -= own.mean
                cue -= own.discount @ cue @ own.discount
            parts.append(unit(cue))
        return np.concatenate(parts)


@cache
def prior_whitening(fingerprint: str) -> PriorWhitening:
    """The two colour cues are the same under every backbone, so their part always applies."""
    with safe_open(FILE, "numpy") as file:
        weights = file.metadata()["weights"]
        return PriorWhitening(
            {
                name: CueWhitening(
                    *(
                        file.get_tensor(f"{name}.{part}").astype(np.float32)
                        for part in CueWhitening._fields
                    )
                )
                for name in (CUES if weights in fingerprint.split("|") else (COLOUR, TINT))
            }
        )
