"""Published weights as NumPy arrays, each read when it is asked for."""

import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from safetensors import safe_open

from follower_ros.models.hardware import require_torch
from follower_ros.models.network import Floats

Checkpoint = Mapping[str, Floats]


def open_checkpoint(path: Path) -> Checkpoint:
    """Raises ValueError for a pickled file that holds no weights."""
    pickled = is_pickled(path)
    if not pickled and "BF16" not in (stored := _Safetensors(path)).types:
        return stored
    require_torch(f"Reading {path.name}")  # NumPy knows neither its pickles nor bfloat16.
    import torch
    from safetensors.torch import load_file

    try:
        state = torch.load(path, "cpu", weights_only=True) if pickled else load_file(path)
        return {name: value.detach().float().numpy() for name, value in state.items()}
    except (pickle.UnpicklingError, EOFError, RuntimeError, AttributeError) as error:
        raise ValueError(f"{path} holds no weights") from error


def is_pickled(path: Path) -> bool:
    """`train-ncm` writes safetensors under any name. Their header is JSON, from the ninth byte."""
    with path.open("rb") as file:
        return path.suffix != ".safetensors" and file.read(10)[8:] != b'{"'


def pair(weights: Checkpoint, name: str) -> tuple[Floats, Floats]:
    return weights[f"{name}.weight"], weights[f"{name}.bias"]


class _Safetensors(Mapping[str, Floats]):
    """The file is mapped, and would count as this process's memory if it stayed open."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with safe_open(path, "numpy") as file:
            self._names = list(file.keys())
            self.types = {file.get_slice(name).get_dtype() for name in self._names}

    def __getitem__(self, name: str) -> Floats:
        if name not in self._names:
            raise KeyError(name)
        with safe_open(self._path, "numpy") as file:
            return np.asarray(file.get_tensor(name), np.float32)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
