"""SigLIP B/16 (Zhai et al. 2023): pictures and texts as unit vectors of one space.

The two towers are written once, over a few operations that NumPy or PyTorch supplies. On a CPU
their time goes into matrix products, which NumPy does as fast as a compiled runtime. So nothing
is compiled, and PyTorch is loaded only for a GPU.
"""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from follower_ros.vision.models import hub

Vectors = NDArray[np.float32]

SIDE = 224
WIDTH = 768

_PATCH = 16
_LAYERS = 12
_HEADS = 12
_TOKENS = 64
_PADDING = "</s>"
NORM_EPSILON = 1e-6


class Operations(Protocol):
    """Tokens are arrays of the implementation's own kind, batch x tokens x width."""

    def array(self, values: NDArray[np.float32]) -> Any: ...

    def matrix(self, weight: NDArray[np.float32]) -> Any:
        """A linear layer's weight, in the form that `linear` takes."""

    def linear(self, tokens: Any, matrix: Any, bias: Any) -> Any: ...

    def norm(self, tokens: Any, gain: Any, bias: Any) -> Any: ...

    def gelu(self, tokens: Any) -> Any: ...

    def attend(self, query: Any, key: Any, value: Any) -> Any:
        """Each is batch x heads x tokens x width."""

    def result(self, tokens: Any) -> Vectors: ...


class Siglip:
    """Each weight is read when it is first used, so a tower that is never run takes no memory."""

    def __init__(self, folder: Path, operations: Operations) -> None:
        self._folder, self._ops = folder, operations
        self._loaded: dict[str, Any] = {}

    def pictures(self, images: NDArray[np.uint8]) -> Vectors:
        """Of RGB pictures, batch x SIDE x SIDE x 3."""
        grid = SIDE // _PATCH
        tiles = images.reshape(-1, grid, _PATCH, grid, _PATCH, 3).transpose(0, 1, 3, 5, 2, 4)
        pixels = tiles.reshape(len(images), grid * grid, -1).astype(np.float32) / 127.5 - 1
        tokens = self._linear("vision_model.embeddings.patch_embedding", self._ops.array(pixels))
        tokens = self._norm("vision_model.post_layernorm", self._encode("vision_model", tokens))
        head = "vision_model.head"
        projection = f"{head}.attention.in_proj_weight", f"{head}.attention.in_proj_bias"
        weights = self._matrix(projection[0]), self._array(projection[1])
        query = self._ops.linear(self._array(f"{head}.probe"), *weights)[..., :WIDTH]
        joined = self._ops.linear(tokens, *weights)
        pooled = self._attend(query, joined[..., WIDTH : 2 * WIDTH], joined[..., 2 * WIDTH :])
        pooled = self._linear(f"{head}.attention.out_proj", pooled)
        pooled = pooled + self._feed(f"{head}.mlp", self._norm(f"{head}.layernorm", pooled))
        return unit(self._ops.result(pooled[:, 0]))

    def texts(self, texts: Sequence[str]) -> Vectors:
        ids = np.array([encoding.ids for encoding in self._tokenizer.encode_batch(list(texts))])
        with safe_open(self._folder / hub.WEIGHTS, "np") as file:
            table = file.get_slice("text_model.embeddings.token_embedding.weight")
            rows = {i: table[i : i + 1][0] for i in map(int, np.unique(ids))}
        tokens = self._ops.array(np.array([[rows[i] for i in text] for text in ids]))
        last = self._norm("text_model.final_layer_norm", self._encode("text_model", tokens)[:, -1:])
        return unit(self._ops.result(self._linear("text_model.head", last)[:, 0]))

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer:
        """The model was trained on texts padded to one length, and attends to the padding."""
        tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        padding = tokenizer.token_to_id(_PADDING)
        tokenizer.enable_padding(length=_TOKENS, pad_id=padding, pad_token=_PADDING)
        tokenizer.enable_truncation(_TOKENS)
        return tokenizer

    def _encode(self, tower: str, tokens: Any) -> Any:
        tokens = tokens + self._array(f"{tower}.embeddings.position_embedding.weight")
        for number in range(_LAYERS):
            layer = f"{tower}.encoder.layers.{number}"
            normed = self._norm(f"{layer}.layer_norm1", tokens)
            parts = (self._linear(f"{layer}.self_attn.{part}_proj", normed) for part in "qkv")
            tokens = tokens + self._linear(f"{layer}.self_attn.out_proj", self._attend(*parts))
            tokens = tokens + self._feed(f"{layer}.mlp", self._norm(f"{layer}.layer_norm2", tokens))
        return tokens

    def _attend(self, *parts: Any) -> Any:
        split = (part.reshape(*part.shape[:2], _HEADS, -1).swapaxes(1, 2) for part in parts)
        attended = self._ops.attend(*split).swapaxes(1, 2)
        return attended.reshape(*attended.shape[:2], WIDTH)

    def _feed(self, name: str, tokens: Any) -> Any:
        return self._linear(f"{name}.fc2", self._ops.gelu(self._linear(f"{name}.fc1", tokens)))

    def _linear(self, name: str, tokens: Any) -> Any:
        return self._ops.linear(tokens, self._matrix(f"{name}.weight"), self._array(f"{name}.bias"))

    def _norm(self, name: str, tokens: Any) -> Any:
        return self._ops.norm(tokens, self._array(f"{name}.weight"), self._array(f"{name}.bias"))

    def _matrix(self, name: str) -> Any:
        if name not in self._loaded:
            weight = self._read(name)
            self._loaded[name] = self._ops.matrix(weight.reshape(len(weight), -1))
        return self._loaded[name]

    def _array(self, name: str) -> Any:
        if name not in self._loaded:
            self._loaded[name] = self._ops.array(self._read(name))
        return self._loaded[name]

    def _read(self, name: str) -> NDArray[np.float32]:
        # The file is mapped, and would count as 800 MB of this process if it stayed open.
        with safe_open(self._folder / hub.WEIGHTS, "np") as file:
            return np.asarray(file.get_tensor(name), np.float32)


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)
