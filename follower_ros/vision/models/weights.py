"""Finding a backbone's weights: on this machine if they are there, else by one download."""

import functools
import hashlib
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path

from follower_ros.core.settings import cache_folder, expanded
from follower_ros.errors import InvalidInput, Unavailable

UNNAMED = "local"

_HUB_FILE = "model.safetensors"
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

# The hub's client reads this as it loads, and otherwise reports what it is used from.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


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
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(backbone, _HUB_FILE)
        return _identified(Path(cached), backbone) if isinstance(cached, str) else None
    path = expanded(backbone)
    path = path / _HUB_FILE if path.is_dir() else path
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
    download = _from_torchvision if _TORCHVISION_NAME.fullmatch(backbone) else _from_hub
    try:
        path = download(backbone)
    except Exception as error:  # Each HTTP library, and each version of it, has its own errors.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise Unavailable(
            f"The weights of {backbone} are not on this machine and the download failed ({cause});"
            " check the name, connect once, or set backbone to a weights file."
        ) from error
    return _identified(path, backbone)


def _is_hub_name(text: str) -> bool:
    is_path = text.endswith(_FILE_SUFFIXES) or Path(text).exists()
    return bool(_HUB_NAME.fullmatch(text)) and not is_path


def _from_hub(name: str) -> Path:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    # With no network the download retries aloud for half a minute, and then hides the cause.
    file = get_hf_file_metadata(hf_hub_url(name, _HUB_FILE), timeout=constants.HF_HUB_ETAG_TIMEOUT)
    # Its progress bar shows only on a terminal, and so not under ros2 launch.
    megabytes = (file.size or 0) / 1e6
    logging.getLogger(__name__).warning("Downloading %s (%.0f MB), this once.", name, megabytes)
    return Path(hf_hub_download(name, _HUB_FILE))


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
