"""Models from the Hugging Face hub, each at a fixed revision, and their folder for offline use."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from follower_ros.core.settings import expanded
from follower_ros.errors import Unavailable

WEIGHTS = "model.safetensors"

FOLDER = "FOLLOWER_MODELS"
"""The environment variable that names a folder of OWNER/MODEL/FILE, which is looked in first."""

# The hub's client reads this as it loads, and otherwise reports what it is used from.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True)
class HubModel:
    name: str
    revision: str = "main"
    """A commit, for a model that we name: with other weights, stored features would be useless."""
    files: tuple[str, ...] = (WEIGHTS,)


_CONFIGURATION = ("config.json", "preprocessor_config.json", "tokenizer_config.json")

DINOV2 = HubModel("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056")
OWL_VIT = HubModel(
    "google/owlvit-base-patch32",
    "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    (WEIGHTS, *_CONFIGURATION, "vocab.json", "merges.txt"),
)
SIGLIP = HubModel(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    (WEIGHTS, *_CONFIGURATION, "tokenizer.json"),
)
SAM = HubModel("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5")

DEFAULTS = (DINOV2, OWL_VIT, SIGLIP, SAM)
"""What a robot with default settings loads, and so what `follower download` fetches."""

_PINNED = (
    *DEFAULTS,
    HubModel("facebook/dinov2-base", "f9e44c814b77203eaa57a6bdbbd535f21ede1415"),
    HubModel("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"),
    HubModel("timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef"),
)


def named(name: str) -> HubModel:
    """The pinned model of that name, or else the weights on its main branch."""
    return next((model for model in _PINNED if model.name == name), HubModel(name))


def local_model(model: HubModel) -> Path | None:
    """The folder of its files, if this machine has them all. Never touches the network."""
    if offline := os.environ.get(FOLDER):
        folder = expanded(offline) / model.name
        if all((folder / file).is_file() for file in model.files):
            return folder
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(model.name, f, revision=model.revision) for f in model.files]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def find_model(model: HubModel) -> Path:
    """The folder of its files, which are downloaded unless this machine has them."""
    if folder := local_model(model):
        return folder
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    with downloading(model.name):
        # With no network the download retries aloud for half a minute, and then hides the cause.
        address = hf_hub_url(model.name, model.files[0], revision=model.revision)
        size = get_hf_file_metadata(address, timeout=constants.HF_HUB_ETAG_TIMEOUT).size or 0
        # Its progress bar shows only on a terminal, and so not under ros2 launch.
        log = logging.getLogger(__name__)
        log.warning("Downloading %s (%.0f MB), this once.", model.name, size / 1e6)
        paths = [hf_hub_download(model.name, f, revision=model.revision) for f in model.files]
    return Path(paths[0]).parent


def copy_model(model: HubModel, offline: Path) -> None:
    """Put its files in a folder for offline use. A copy that is cut short leaves no half file."""
    source, target = find_model(model), offline / model.name
    target.mkdir(parents=True, exist_ok=True)
    for file in model.files:
        shutil.copyfile(source / file, target / f"{file}.part").replace(target / file)


@contextmanager
def downloading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each HTTP library, and each version of it, has its own errors.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise Unavailable(
            f"{name} is not on this machine and the download failed ({cause}). Check the name,"
            " connect once, or see `follower download --help`."
        ) from error
