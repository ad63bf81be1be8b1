"""DeepNCM (Guerriero, Caputo and Mensink): a whole ResNet and a nearest-class-mean loss."""

import hashlib
import math
import os
import pickle
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional
from torchvision.models import resnet
from torchvision.transforms import v2

from follower_ros.classes.deepncm import class_labels
from follower_ros.classes.equations import Floats
from follower_ros.core.files import replacing
from follower_ros.core.progress import track
from follower_ros.errors import InvalidInput
from follower_ros.models import hardware
from follower_ros.models.backbones import IMAGENET_DEVIATION, IMAGENET_MEAN, find_backbone
from follower_ros.models.checkpoint import open_checkpoint
from follower_ros.models.runtime import choose
from follower_ros.models.settings import RuntimeSettings

Pictures = NDArray[np.uint8]
"""(N, side, side, 3), RGB."""

BLOCKS = {10: (1, 1, 1, 1), 18: (2, 2, 2, 2), 34: (3, 4, 6, 3)}
"""In each stage, by depth. All end in 512 features, as the hyponymy paper's network does."""

_BATCH = 128
_LEARNING_RATE, _FINE_TUNING_RATE = 0.1, 0.01
_MOMENTUM, _WEIGHT_DECAY = 0.9, 5e-4
_MAX_GRADIENT = 1.0
"""Squared distances give gradients that would otherwise throw the first steps off."""
_SHIFT = 1 / 8


@dataclass(frozen=True)
class Training:
    epochs: int
    depth: int
    weights: str = ""
    """A ResNet to start from, whose depth then counts. Empty starts from scratch."""
    device: str = "auto"
    seed: int = 0


class ClassMeans:
    """The paper's online means (Eq. 34). They take no gradient."""

    def __init__(self, means: Tensor) -> None:
        self.means, self._counts = means, torch.ones_like(means[:, :1])

    def logits(self, features: Tensor) -> Tensor:
        """Eq. 32 negated, less each sample's own length, which a softmax ignores."""
        return 2 * features @ self.means.T - self.means.square().sum(dim=1)

    def update(self, features: Tensor, labels: Tensor) -> None:
        member = functional.one_hot(labels, len(self.means)).T.to(features.dtype)
        counts = self._counts + member.sum(dim=1, keepdim=True)
        self.means, self._counts = (self._counts * self.means + member @ features) / counts, counts

    def condense(self) -> None:
        """Each mean becomes one sample, so that an earlier epoch's features soon cease to count."""
        self._counts = torch.ones_like(self._counts)


class TrainedNetwork:
    def __init__(self, how: Training) -> None:
        self.device = torch.device(choose(RuntimeSettings(device=how.device)).device)
        self.model = _pretrained(how.weights) if how.weights else _untrained(how.depth, how.seed)
        self.model.to(self.device, memory_format=torch.channels_last)
        on_cuda = self.device.type == "cuda"
        self._bf16 = torch.cuda.is_bf16_supported() if on_cuda else hardware.has_bf16()
        self._normalised = v2.Normalize(255 * IMAGENET_MEAN, 255 * IMAGENET_DEVIATION)

    def forward(self, pictures: Tensor) -> Tensor:
        """From (N, 3, side, side) levels to (N, features)."""
        pixels = self._normalised(pictures.to(self.device).float())
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bf16):
            features: Tensor = self.model(pixels.contiguous(memory_format=torch.channels_last))
        return features.float()

    @torch.no_grad()
    def features(self, pictures: Pictures) -> Floats:
        self.model.eval()
        batches = torch.from_numpy(pictures).permute(0, 3, 1, 2).split(_BATCH)
        return torch.cat([self.forward(batch).cpu() for batch in batches]).numpy()

    def write(self, path: Path, side: int) -> None:
        """In torchvision's layout, which the parameter `backbone` takes."""
        state = {name: value.cpu().contiguous() for name, value in self.model.state_dict().items()}
        with replacing(path) as unfinished:
            unfinished.write_bytes(save(state, {"input_size": str(side)}))


def train_network(
    pictures: Pictures,
    classes: Sequence[str],
    how: Training,
    checkpoint: Path,
    say: Callable[[str], None],
) -> TrainedNetwork:
    """`checkpoint` is written after each epoch, and the same training goes on from it."""
    labels = torch.from_numpy(class_labels(classes))
    torch.set_num_threads(int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0))))
    network, job = TrainedNetwork(how), _job(pictures, labels, how)
    optimizer = torch.optim.SGD(
        network.model.parameters(), momentum=_MOMENTUM, weight_decay=_WEIGHT_DECAY
    )
    state = _resumed(checkpoint, job)
    if state:
        network.model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        say(f"Going on after epoch {state['epochs']} of {how.epochs}.")
    means = ClassMeans(state["means"].to(network.device)) if state else None
    rate = _FINE_TUNING_RATE if how.weights else _LEARNING_RATE
    images, batches = torch.from_numpy(pictures).permute(0, 3, 1, 2), -(-len(labels) // _BATCH)
    for epoch in range(state.get("epochs", 0), how.epochs):
        chance, losses, right = np.random.default_rng([how.seed, epoch]), 0.0, 0
        network.model.train()
        order = np.array_split(chance.permutation(len(labels)), batches)
        for number, batch in enumerate(track(order, f"Epoch {epoch + 1}", batches)):
            done = (epoch * batches + number) / (how.epochs * batches)
            optimizer.param_groups[0]["lr"] = rate * (1 + math.cos(math.pi * done)) / 2
            features = network.forward(_augmented(images[batch], chance))
            truth = labels[batch].to(network.device)
            means = means or ClassMeans(features.detach().mean(0).repeat(int(labels.max()) + 1, 1))
            logits = means.logits(features)
            loss = functional.cross_entropy(logits, truth)
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.model.parameters(), _MAX_GRADIENT)
            optimizer.step()
            means.update(features.detach(), truth)
            losses += loss.item() / batches
            right += int((logits.argmax(dim=1) == truth).sum())
        assert means
        means.condense()
        parts = {"model": network.model.state_dict(), "optimizer": optimizer.state_dict()}
        with replacing(checkpoint) as unfinished, unfinished.open("wb") as file:
            torch.save({**parts, "means": means.means, "epochs": epoch + 1, "job": job}, file)
        accuracy = right / len(labels)
        say(f"Epoch {epoch + 1} of {how.epochs}: loss {losses:.3f}, accuracy {accuracy:.3f}.")
    return network


def _untrained(depth: int, seed: int) -> Any:
    if depth not in BLOCKS:
        raise InvalidInput(f"The depth is one of {', '.join(map(str, BLOCKS))}, not {depth}.")
    torch.manual_seed(seed)
    return _headless(resnet.BasicBlock, BLOCKS[depth])


def _pretrained(name: str) -> Any:
    backbone = find_backbone(name)
    if backbone.family != "resnet":
        raise InvalidInput(f"{name} is no ResNet. Start from one such as timm/resnet18.a1_in1k.")
    try:
        weights = open_checkpoint(backbone.weights.path)
        firsts = [key for key in weights if key.endswith(".conv1.weight")]
        blocks = [sum(key.startswith(f"layer{stage}.") for key in firsts) for stage in "1234"]
        block = resnet.Bottleneck if "layer1.0.conv3.weight" in weights else resnet.BasicBlock
        model = _headless(block, blocks)
        needed = (key for key in model.state_dict() if not key.endswith("num_batches_tracked"))
        model.load_state_dict({key: torch.tensor(weights[key]) for key in needed}, strict=False)
    except (LookupError, ValueError, RuntimeError) as error:
        raise InvalidInput(f"{name} is not a ResNet in torchvision's layout.") from error
    return model


def _headless(block: Any, blocks: Sequence[int]) -> Any:
    model = resnet.ResNet(block, list(blocks))
    model.fc = torch.nn.Identity()
    return model


def _augmented(images: Tensor, chance: np.random.Generator) -> Tensor:
    """Each shifted and perhaps mirrored, as is usual for CIFAR."""
    side = images.shape[-1]
    margin = round(_SHIFT * side)
    padded = functional.pad(images, [margin] * 4, mode="reflect")
    corners = chance.integers(2 * margin + 1, size=(len(images), 2))
    crops = (
        one[:, y : y + side, x : x + side] for one, (x, y) in zip(padded, corners, strict=True)
    )
    return torch.stack([crop.flip(2) if chance.random() < 0.5 else crop for crop in crops])


def _job(pictures: Pictures, labels: Tensor, how: Training) -> str:
    """All that decides the result, but for the device."""
    digest = hashlib.sha256(np.ascontiguousarray(pictures).data)
    digest.update(f"{labels.tolist()} {asdict(replace(how, device=''))}".encode())
    return digest.hexdigest()


def _resumed(checkpoint: Path, job: str) -> dict[str, Any]:
    if not checkpoint.exists():
        return {}
    try:
        state: dict[str, Any] = torch.load(checkpoint, "cpu", weights_only=True)
        if state["job"] == job:
            return state
    except (pickle.UnpicklingError, EOFError, OSError, RuntimeError, LookupError):
        pass
    raise InvalidInput(
        f"{checkpoint} is damaged, or is of a training with other pictures or options. Repeat that"
        " command to go on with it, or delete the file to begin anew."
    )
