import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torchvision import models

from follower_ros.errors import InvalidInput
from follower_ros.vision.models.network import load_network
from support.backbones import DINOV2, RESNET, backbone, pictures


def normalised(images):
    preset = models.ResNet152_Weights.IMAGENET1K_V1.transforms()
    pixels = (images / 255 - preset.mean) / preset.std
    return torch.from_numpy(pixels).float().permute(0, 3, 1, 2)


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours.reshape(theirs.shape), theirs, rtol=1e-3, atol=5e-4)


@pytest.mark.parametrize("size", [70, 154])
def test_our_dinov2_computes_what_transformers_does(size):
    transformers = pytest.importorskip("transformers")
    ours, images = backbone(DINOV2, size), pictures(size, 2)
    config = transformers.Dinov2Config(
        hidden_size=384, num_attention_heads=6, image_size=518, patch_size=14
    )
    model = transformers.Dinov2Model.from_pretrained(
        ours.weights.path.parent, config=config, attn_implementation="eager"
    )
    with torch.no_grad():
        theirs = model(normalised(images), output_hidden_states=True, output_attentions=True)
        middle = model.layernorm(theirs.hidden_states[9])
    features = load_network(ours).features(images)
    assert features.patches.shape == (2, size // 14, size // 14, 384)
    assert_close(features.whole, theirs.pooler_output)
    assert_close(features.patches, theirs.last_hidden_state[:, 1:])
    assert_close(features.middle, middle[:, 1:])
    assert_close(100 * features.attention, 100 * theirs.attentions[-1][:, :, 0, 1:].mean(dim=1))


@pytest.mark.parametrize("size", [96, 112])
def test_our_resnet_computes_what_torchvision_does(size):
    ours, images, model = backbone(RESNET, size), pictures(size, 2), models.resnet18()
    model.load_state_dict(load_file(ours.weights.path))
    model.fc = torch.nn.Identity()
    features = load_network(ours).features(images)
    with torch.no_grad():
        assert_close(features.whole, model.eval()(normalised(images)))
    assert features.middle.shape[:3] == features.patches.shape[:3] == features.attention.shape


def test_a_file_saved_from_torchvision_loads(tmp_path):
    model = models.ResNet(models.resnet.Bottleneck, [1, 2, 3, 1]).eval()
    torch.save(model.state_dict(), tmp_path / "mine.pth")
    model.fc, images = torch.nn.Identity(), pictures(96, 1)
    features = load_network(backbone(str(tmp_path / "mine.pth"), 96)).features(images)
    with torch.no_grad():
        assert_close(features.whole, model(normalised(images)))


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", [1, 2], {"a": torch.ones(1)}])
def test_a_file_that_holds_no_resnet_is_refused(content, tmp_path):
    path = tmp_path / "mine.pth"
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    with pytest.raises(InvalidInput, match="is damaged, or holds neither"):
        load_network(backbone(str(path)))


@pytest.mark.parametrize("name", [DINOV2, RESNET])
def test_the_forward_pass_needs_no_value_on_the_host_as_a_cuda_graph_demands(name):
    """A meta tensor has no values, and cannot meet a tensor that was left on the CPU."""
    network = load_network(backbone(name)).to("meta", torch.float16)
    size = backbone(name).size
    outputs = network(torch.zeros((4, size, size, 3), dtype=torch.uint8, device="meta"))
    assert {(len(part), part.dtype, part.device.type) for part in outputs} == {
        (4, torch.float32, "meta")
    }
