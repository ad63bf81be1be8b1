"""A backbone as one PyTorch module, from bytes to features. Every runtime starts from it."""

import pickle
from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from follower_ros.vision.models.backbones import Backbone, Features, not_a_backbone
from follower_ros.vision.models.dinov2 import Dinov2

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


class Network(nn.Module):
    """Takes uint8 RGB, batch x height x width x 3, so that normalising happens on the device."""

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body
        self.mean = nn.Parameter(255 * torch.tensor(_IMAGENET_MEAN))
        self.scale = nn.Parameter(1 / (255 * torch.tensor(_IMAGENET_DEVIATION)))
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        pixels = (images.to(self.mean.dtype) - self.mean) * self.scale
        return tuple(output.float() for output in self.body(pixels))

    def features(self, images: NDArray[np.uint8]) -> Features:
        """Plain eager PyTorch on the CPU: what the faster runtimes are checked against."""
        return Features(*(part.numpy() for part in self(torch.from_numpy(images))))


class _ResNet(nn.Module):
    def __init__(self, state: Mapping[str, Tensor]) -> None:
        from torchvision.models import resnet

        super().__init__()
        block = resnet.Bottleneck if "layer1.0.conv3.weight" in state else resnet.BasicBlock
        starts = [name for name in state if name.endswith(".conv1.weight")]
        depths = [sum(name.startswith(f"layer{i}.") for name in starts) for i in (1, 2, 3, 4)]
        with torch.device("meta"):
            model = resnet.ResNet(block, depths)
        model.fc = nn.Identity()
        model.load_state_dict(
            {name: value for name, value in state.items() if not name.startswith("fc.")},
            assign=True,
        )
        self.early, self.last = nn.Sequential(*list(model.children())[:-3]), model.layer4

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        early = self.early(pixels.permute(0, 3, 1, 2))
        patches = self.last(early).permute(0, 2, 3, 1)
        middle = functional.avg_pool2d(early, 2, ceil_mode=True).permute(0, 2, 3, 1)
        return patches.mean(dim=(1, 2)), patches, middle, patches.mean(dim=3)


def load_network(backbone: Backbone) -> Network:
    """The backbone in fp32 on the CPU."""
    path = backbone.weights.path
    try:
        if path.suffix == ".safetensors":
            stored = load_file(path)
        else:
            stored = torch.load(path, map_location="cpu", weights_only=True)
        state = {name: value.float() for name, value in stored.items()}
        body = Dinov2(state, backbone.size) if backbone.family == "dinov2" else _ResNet(state)
    except (pickle.UnpicklingError, EOFError, RuntimeError, LookupError, AttributeError) as error:
        raise not_a_backbone(backbone.weights) from error
    return Network(body)
