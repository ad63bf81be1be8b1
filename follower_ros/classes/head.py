"""A projection head: the learnt space of DeepNCM, as a file that needs no torch to use."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from follower_ros.classes.equations import Floats
from follower_ros.core.files import replacing
from follower_ros.core.settings import expanded
from follower_ros.errors import InvalidInput, WrongEmbedder

_FORMAT = "follower_ros head 1"
_MAX_FILE_BYTES = 64 << 20


@dataclass(frozen=True, eq=False)
class Head:
    """It is linear, so the projection of an object's mean is the mean of its projections."""

    weights: Floats
    """(D, E): from a class block to the head's space."""
    fingerprint: str
    """The embedder whose class blocks it was trained on."""
    scatter_scale: float
    """What it multiplies the variance inside a class by."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.weights.tobytes()).hexdigest()

    def project(self, blocks: Floats) -> Floats:
        """(..., D) to (..., E)."""
        return np.asarray(blocks, np.float32) @ self.weights

    def check_fits(self, fingerprint: str) -> None:
        if fingerprint and fingerprint != self.fingerprint:
            raise WrongEmbedder(
                f"The head was trained on {self.fingerprint}, but the features come from"
                f" {fingerprint}; train it again or leave the parameter head empty."
            )

    def write(self, path: Path) -> None:
        tensors = {
            "weights": np.ascontiguousarray(self.weights, np.float32),
            "scatter_scale": np.array([self.scatter_scale], np.float32),
        }
        with replacing(path) as unfinished:
            unfinished.write_bytes(
                save(tensors, {"format": _FORMAT, "fingerprint": self.fingerprint})
            )


def read_head(name: str) -> Head | None:
    """The head that the parameter `head` names, if it names one."""
    if not name:
        return None
    path = expanded(name)
    wrong = InvalidInput(f"{path} is damaged, or is not a file from `follower train-head`.")
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise wrong
        with safe_open(path, "numpy") as file:
            notes = file.metadata() or {}
            weights, scale = file.get_tensor("weights"), file.get_tensor("scatter_scale")
    except OSError as error:
        raise InvalidInput(f"Cannot read the head {path}: {error.strerror or error}.") from error
    except SafetensorError as error:
        raise wrong from error
    if notes.get("format") != _FORMAT or weights.ndim != 2 or not np.isfinite(weights).all():
        raise wrong
    return Head(weights, notes["fingerprint"], float(scale[0]))
