"""Finding a backbone's weights: on this machine if they are there, else by one download."""

import functools
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from follower_ros.core.settings import cache_folder, expanded
from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.models import hub
from follower_ros.models.hardware import require_torch

UNNAMED = "local"

_FILE_SUFFIXES = (".safetensors", ".pth", ".pt", ".bin")
_TORCHVISION_NAME = re.compile(r"resnet(18|34|50|101|152)", re.IGNORECASE)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_DIGEST_LENGTH = 12

# A copy of these weights, under any file name, is still that backbone and shares its stores.
_PUBLISHED = {
    "ae1e99fc": "facebook/dinov2-small",
    "d73036b5": "facebook/dinov2-base",
    "80c49dee": "timm/resnet18.a1_in1k",
    "773525d5": "timm/resnet50.a1_in1k",
    "f37072fd": "resnet18",
    "b627a593": "resnet34",
    "0676ba61": "resnet50",
    "63fe2227": "resnet101",
    "394f9c45": "resnet152",
}


@dataclass(frozen=True)
class Weights:
    name: str
    path: Path
    digest: str
    """The start of the file's SHA-256."""


def local_weights(backbone: str) -> Weights | None:
    """The weights if this machine has them. Never touches the network."""
    backbone = backbone.strip()
    if _TORCHVISION_NAME.fullmatch(backbone):
        path = _torchvision_path(backbone)
        return _identified(path, backbone.lower()) if path.is_file() else None
    if _is_hub_name(backbone):
        folder = hub.local_model(hub.named(backbone))
        return _identified(folder / hub.WEIGHTS, backbone) if folder else None
    path = expanded(backbone)
    path = path / hub.WEIGHTS if path.is_dir() else path
    if not path.is_file():
        raise InvalidInput(
            f"There is no weights file {str(path)!r}; backbone is a file, a Hugging Face name such"
            " as facebook/dinov2-small, or a torchvision name such as resnet152."
        )
    return _identified(path, UNNAMED)


def find_weights(backbone: str) -> Weights:
    """The weights, downloaded with a progress bar unless this machine has them."""
    backbone = backbone.strip()
    if weights := local_weights(backbone):
        return weights
    try:
        if _TORCHVISION_NAME.fullmatch(backbone):
            require_torch(f"The backbone {backbone}")
            with hub.downloading(backbone):
                path = _from_torchvision(backbone)
        else:
            path = hub.find_model(hub.named(backbone)) / hub.WEIGHTS
    except Unavailable as error:
        raise Unavailable(f"{error} Or set backbone to a weights file.") from error
    return _identified(path, backbone)


def _is_hub_name(text: str) -> bool:
    is_path = text.endswith(_FILE_SUFFIXES) or Path(text).exists()
    return bool(_HUB_NAME.fullmatch(text)) and not is_path


def _torchvision_path(name: str) -> Path:
    return cache_folder("weights") / f"{name.lower()}.pth"


def _from_torchvision(name: str) -> Path:
    from torch.hub import download_url_to_file
    from torchvision.models import get_model_weights

    # The first release of the weights is the one that the paper used.
    url = get_model_weights(name)["IMAGENET1K_V1"].url
    path = _torchvision_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    download_url_to_file(url, str(path), hash_prefix=Path(url).stem.rpartition("-")[2])
    return path


def _identified(path: Path, name: str) -> Weights:
    try:
        status = path.stat()
        digest = _digest(path, status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise Unavailable(f"Cannot read the weights in {path}: {error.strerror}.") from error
    return Weights(_PUBLISHED.get(digest[:8], name), path, digest)


@functools.lru_cache(maxsize=16)
def _digest(path: Path, _size: int, _modified: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()[:_DIGEST_LENGTH]
