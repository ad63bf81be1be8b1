"""Embedding with PyTorch: a frame goes to the device once, and only its crops' blocks come back."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import torch

from follower_ros.models.backbones import Features
from follower_ros.models.network import Floats
from follower_ros.models.pytorch import TorchModel
from follower_ros.vision import recipe
from follower_ros.vision.arrays import Array, Library
from follower_ros.vision.cutouts import Cutout
from follower_ros.vision.foreground import shares


def embed_on_device(
    model: TorchModel, size: int, cutouts: Sequence[Cutout]
) -> list[recipe.CropEmbedding]:
    library = Library(
        torch,
        lambda values: torch.tensor(values, device=model.device),
        lambda values: values.sort().values,
        lambda values: values.cpu().numpy(),
    )
    with model.working(f"a batch of {len(cutouts)}"):
        frames = (list(own) for _, own in groupby(cutouts, lambda one: id(one.image)))
        images = torch.cat([_resized(own, size, library) for own in frames])
        return recipe.embeddings_of(images, Features(*model.run_on_device(images)), library)


def _resized(cutouts: Sequence[Cutout], size: int, library: Library) -> torch.Tensor:
    """Of one frame: uint8 (N, size, size, 3), as `recipe.prepare` would give them."""
    image, boxes = cutouts[0].image, np.array([one.box for one in cutouts], np.float32)
    frame = library.constant(np.ascontiguousarray(image)).float()
    across, down = (_taps(boxes, axis, image.shape[1 - axis], size, library) for axis in (0, 1))
    rows = (down @ frame.flatten(1)).unflatten(2, (-1, 3))
    crops = torch.einsum("nyxc,nix->ncyi", rows, across)
    if any(one.turns for one in cutouts):
        pairs = zip(crops, cutouts, strict=True)
        crops = torch.stack([crop.rot90(-one.turns, (1, 2)) for crop, one in pairs])
    images: torch.Tensor = crops.round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
    return images


def _taps(boxes: Floats, axis: int, length: int, size: int, library: Library) -> Array:
    """(N, size, length): the weights with which OpenCV would resize each box along that axis.

    Each output is the mean over two windows. One that is a pixel wide interpolates linearly.
    """
    start, side, factor = boxes[:, axis], boxes[:, 2 + axis], boxes[:, 2:].min(axis=1) / size
    step, halved = side / size, 2 ** np.floor(np.log2(factor / 2)).clip(0)
    width = np.where((factor > 1) & (factor < 2), step / 2, halved)
    held = library.constant(np.stack([start, side, step, width, step / 4 * (factor > 1)]))
    start, side, step, width, offset = held.float()[..., None, None]
    middles = start + step * (torch.arange(size, device=held.device)[:, None] + 0.5)
    pixels = torch.arange(length, device=held.device)
    weights = sum(
        (torch.minimum(at + width / 2, pixels + 1) - torch.maximum(at - width / 2, pixels)).relu()
        for at in (middles - offset, middles + offset)
    )
    return shares(weights * ((pixels >= start) & (pixels < start + side)))
