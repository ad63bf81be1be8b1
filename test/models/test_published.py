"""Each network, in each runtime, against its publisher's own implementation on the real weights."""

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torchvision import models

from follower_ros.errors import InvalidInput
from follower_ros.models import hub, sam, siglip
from follower_ros.models.agreement import MIN_COSINE, lowest_cosine
from follower_ros.models.backbones import Features
from follower_ros.models.open_vino import run_once
from follower_ros.models.owl_vit import owl_vit
from follower_ros.models.pytorch import TorchOps, eager
from follower_ros.models.runtime import open_model
from follower_ros.models.settings import RuntimeSettings
from follower_ros.models.tiles import GRID, TILE, tiles_of
from support.backbones import DINOV2, RESNET, backbone, pictures

transformers = pytest.importorskip("transformers")


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def in_both(network, *inputs):
    return [eager(network)(*inputs), run_once(network.build, *inputs)]


def normalised(images, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    return torch.from_numpy((images / 255 - mean) / std).float().permute(0, 3, 1, 2)


def assert_close(ours, theirs, atol=5e-4):
    np.testing.assert_allclose(ours.reshape(theirs.shape), theirs, rtol=1e-3, atol=atol)


@pytest.mark.parametrize("size", [70, 154])
def test_dinov2(size):
    ours, images = backbone(DINOV2, size), pictures(size, 2)
    config = transformers.Dinov2Config(
        hidden_size=384, num_attention_heads=6, image_size=518, patch_size=14
    )
    model = transformers.Dinov2Model.from_pretrained(
        ours.weights.path.parent, config=config, attn_implementation="eager"
    )
    theirs = model(normalised(images), output_hidden_states=True, output_attentions=True)
    for features in map(Features._make, in_both(ours.network, images)):
        assert features.patches.shape == (2, size // 14, size // 14, 384)
        assert_close(features.whole, theirs.pooler_output)
        assert_close(features.patches, theirs.last_hidden_state[:, 1:])
        assert_close(features.middle, model.layernorm(theirs.hidden_states[9])[:, 1:])
        assert_close(100 * features.attention, 100 * theirs.attentions[-1][:, :, 0, 1:].mean(dim=1))


def test_owl_vit_with_its_heads_and_text_tower():
    folder, phrases = hub.find_model(hub.OWL_VIT), ["a mug", "a roll of tape", "scissors"]
    (image,), processor = (
        pictures(GRID * TILE, 1),
        transformers.OwlViTProcessor.from_pretrained(folder),
    )
    statistics = processor.image_processor.image_mean, processor.image_processor.image_std
    theirs = transformers.OwlViTForObjectDetection.from_pretrained(folder)(
        pixel_values=normalised(image[None], *statistics),
        **processor(text=phrases, return_tensors="pt"),
    )
    tiles = tiles_of(image)
    for boxes, logits in in_both(owl_vit(phrases), tiles.pixels[None], tiles.patch_indices[None]):
        assert_close(boxes, theirs.pred_boxes)
        assert_close(logits, theirs.logits, atol=5e-3)


def test_siglip_with_its_patch_features():
    folder, images = hub.find_model(hub.SIGLIP), pictures(siglip.SIDE, 2)
    texts = ["a photo of a mug.", "Une TASSE très rouge, " * 30]
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), pad_token="</s>"
    )
    ids = tokenizer(texts, padding="max_length", max_length=64, truncation=True).input_ids
    model, pixels = transformers.SiglipModel.from_pretrained(folder), normalised(images, 0.5, 0.5)
    theirs = model(input_ids=torch.tensor(ids), pixel_values=pixels)
    layers = model.vision_model(pixels, output_hidden_states=True)
    wanted = [theirs.image_embeds, layers.last_hidden_state, layers.hidden_states[9]]
    cases = [
        (siglip.IMAGE_TOWER, images, [part.numpy() for part in wanted]),
        (siglip.TEXT_TOWER, siglip.token_embeddings(texts), [theirs.text_embeds.numpy()]),
    ]
    for tower, inputs, outputs in cases:
        assert min(lowest_cosine(ours, outputs) for ours in in_both(tower, inputs)) > 0.99999
        tuned = open_model(tower, RuntimeSettings(threads=1))
        assert lowest_cosine(tuned.run(inputs), outputs) >= MIN_COSINE


@pytest.mark.parametrize("size", [96, 112])
def test_resnet(size):
    ours, images, model = backbone(RESNET, size), pictures(size, 2), models.resnet18()
    model.load_state_dict(load_file(ours.weights.path))
    model.fc = torch.nn.Identity()
    first, second = in_both(ours.network, images)
    assert_close(first[0], model.eval()(normalised(images)))
    assert len({part.shape[:3] for part in first[1:]}) == 1
    for part, same in zip(first, second, strict=True):
        assert_close(part, same)


@pytest.mark.parametrize(
    ("name", "kind"), [("mine.pth", torch.float32), ("mine.safetensors", torch.bfloat16)]
)
def test_a_file_saved_from_torchvision_loads(tmp_path, name, kind):
    model = models.ResNet(models.resnet.Bottleneck, [1, 2, 3, 1]).eval().to(kind)
    (torch.save if name.endswith(".pth") else save_file)(model.state_dict(), tmp_path / name)
    model.fc, images = torch.nn.Identity(), pictures(96, 1)
    for whole, *_ in in_both(backbone(str(tmp_path / name), 96).network, images):
        assert_close(whole, model.float()(normalised(images)))


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", [1, 2], {"a": torch.ones(1)}])
def test_a_file_that_holds_no_resnet_is_refused(content, tmp_path):
    path = tmp_path / "mine.pth"
    path.write_bytes(content) if isinstance(content, bytes) else torch.save(content, path)
    with pytest.raises(InvalidInput, match="is damaged, or holds neither"):
        open_model(backbone(str(path)).network, RuntimeSettings())


@pytest.mark.parametrize("name", [DINOV2, RESNET, "owl_vit", "IMAGE_TOWER", "TEXT_TOWER"])
def test_the_forward_pass_needs_no_value_on_the_host_as_a_cuda_graph_demands(name):
    """A meta tensor has no values, and cannot meet a tensor that was left on the CPU."""
    if name == "owl_vit":
        network = owl_vit(["a mug", "a roll of tape", "scissors"])
    else:
        network = getattr(siglip, name, None) or backbone(name).network
    probes = [torch.from_numpy(part).to("meta") for part in network.probes()]
    outputs = network.build(TorchOps("meta", "fp16"))(*probes)
    assert {(len(part), part.dtype, part.device.type) for part in outputs} == {
        (len(probes[0]), torch.float16, "meta")
    }


def test_sam():
    config = transformers.Sam2Config()
    config.vision_config.backbone_feature_sizes = [[n * sam.GRID] * 2 for n in (4, 2, 1)]
    config.prompt_encoder_config.image_size = sam.SIDE
    model = transformers.Sam2Model.from_pretrained(hub.find_model(hub.SAM), config=config)
    images, boxes = pictures(sam.SIDE, 1), np.float32([[0.2, 0.3, 0.7, 0.9], [0, 0.1, 0.4, 0.5]])
    theirs = model(normalised(images), input_boxes=torch.from_numpy(boxes[None] * sam.SIDE))
    for features in in_both(sam.ENCODER, images):
        repeated = (np.repeat(one, len(boxes), 0) for one in features)
        for masks, ious in in_both(sam.DECODER, *repeated, sam.box_prompts(boxes)):
            assert_close(masks[:, 1:], theirs.pred_masks, atol=5e-3)
            assert_close(ious[:, 1:], theirs.iou_scores)
