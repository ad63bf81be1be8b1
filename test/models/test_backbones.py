import numpy as np
import pytest
from safetensors.numpy import save_file

from follower_ros.errors import InvalidInput
from follower_ros.models.weights import find_weights
from support.backbones import DINOV2, RESNET, backbone, shallow_dinov2


def test_each_family_has_its_own_default_size():
    assert [(b.family, b.size) for b in map(backbone, (DINOV2, RESNET))] == [
        ("dinov2", 154),
        ("resnet", 224),
    ]


@pytest.mark.parametrize(
    ("name", "size", "advice"),
    [(DINOV2, 160, "such as 154"), (DINOV2, 28, "at least 42"), (RESNET, 64, "at least 96")],
)
def test_an_unusable_size_is_refused_with_one_that_works(name, size, advice):
    with pytest.raises(InvalidInput, match=advice):
        backbone(name, size)


def test_weights_of_ones_own_are_named_by_their_family(tmp_path):
    assert backbone(shallow_dinov2(tmp_path / "mine.safetensors")).weights.name == "local dinov2"


def test_files_that_are_cut_short_or_hold_another_model_are_refused(tmp_path):
    cut, other = tmp_path / "cut.safetensors", tmp_path / "other.safetensors"
    cut.write_bytes(find_weights(RESNET).path.read_bytes()[:100_000])
    save_file({"words": np.zeros(3)}, other)
    for path in (cut, other):
        with pytest.raises(InvalidInput, match="is damaged, or holds neither"):
            backbone(str(path))
