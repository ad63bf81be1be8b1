"""The backbone in eager PyTorch."""

import numpy as np
import torch
from numpy.typing import NDArray

from follower_ros.vision.backbones import Backbone, Features
from follower_ros.vision.runtimes.network import load_network


class TorchRuntime:
    def __init__(self, backbone: Backbone, threads: int) -> None:
        torch.set_num_threads(threads)
        self._network = load_network(backbone)
        self.description = "PyTorch on the CPU, fp32"

    def run(self, images: NDArray[np.uint8]) -> Features:
        with torch.inference_mode():
            return Features(*(part.numpy() for part in self._network(torch.from_numpy(images))))
