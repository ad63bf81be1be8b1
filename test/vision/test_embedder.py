import numpy as np
import pytest

from follower_ros.core.encounter import WHOLE, Box
from follower_ros.core.observation import Observation
from follower_ros.models.agreement import MIN_COSINE, cosine
from follower_ros.sources.photos import read_photo
from follower_ros.tools.synthetic import footage
from follower_ros.vision import recipe
from follower_ros.vision.cutouts import Cutout
from follower_ros.vision.embedder import MAX_BATCH, Embedder, fingerprint
from follower_ros.vision.pooling import encounter_of
from follower_ros.vision.settings import EmbedderSettings
from support.backbones import RESNET, needs_gpu

MUG = footage.Thing("mug", 0)


@pytest.fixture(scope="module")
def embedder():
    return Embedder(EmbedderSettings())


@pytest.fixture(scope="module")
def reference():
    return Embedder(EmbedderSettings(device="cpu", runtime="torch", precision="fp32"))


def assert_agree(ours, theirs):
    for name, block in ours.blocks.items():
        assert cosine(block, theirs.blocks[name]) >= MIN_COSINE, name


def test_the_default_runtime_agrees_with_eager_fp32(embedder, reference):
    views = [footage.view(thing, seed) for seed, thing in enumerate(footage.cast(4))]
    for ours, theirs in zip(embedder.embed(views), reference.embed(views), strict=True):
        assert_agree(ours, theirs)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_frames_crops_are_cut_and_pooled_on_the_device_as_openvino_has_them(device):
    frame = footage.view(MUG, 0, (1280, 960))
    sides = (90, 200, 400, 900)
    boxes = [Box(640 - side * 6 // 10, 480 - side // 2, side * 12 // 10, side) for side in sides]
    cutouts = [Cutout(frame, box, turns) for turns, box in enumerate(boxes)]
    on_device = Embedder(EmbedderSettings(device=device, runtime="torch", precision="fp32"))
    assert "PyTorch" in on_device.description
    exact = Embedder(EmbedderSettings(device="cpu", precision="fp32"))
    for ours, theirs in zip(on_device.embed(cutouts), exact.embed(cutouts), strict=True):
        assert_agree(ours, theirs)


@pytest.mark.parametrize("seed", range(20))
def test_a_part_of_a_turned_cutout_is_that_part_of_its_pixels(seed):
    rng = np.random.default_rng(seed)
    whole = Cutout(rng.integers(256, size=(30, 40, 3)), Box(3, 5, 20, 16), seed % 4)
    x, y, width, height = rng.integers(1, 8, size=4).tolist()
    part = whole.part(Box(x, y, width, height)).pixels
    assert np.array_equal(part, whole.pixels[y : y + height, x : x + width])


@pytest.mark.parametrize("name", ["coil100-rooms", "eth40", "grocery31"])
def test_an_encounter_of_photographs_agrees_too(embedder, reference, shared_data, name):
    sequence = min((shared_data / name).glob("*/*/"))
    frames = [Observation.of(0, read_photo(path)) for path in sorted(sequence.glob("*.jpg"))[:4]]
    assert_agree(*(encounter_of(e, frames, id="", source="") for e in (embedder, reference)))


def test_any_shape_and_any_flat_colour_give_finite_blocks_of_one_size(embedder):
    shapes = {(1, 1): 0, (3, 900): 255, (1080, 1920): 128}
    images = [np.full((*shape, 3), value, np.uint8) for shape, value in shapes.items()]
    looks = embedder.embed([*images, footage.view(MUG)[::2, ::-1]])
    assert all(np.isfinite(block).all() for look in looks for block in look.blocks.values())
    assert len({tuple(map(len, look.blocks.values())) for look in looks}) == 1


def test_more_images_than_a_batch_come_back_in_order(embedder):
    images = [footage.view(MUG, seed) for seed in range(MAX_BATCH + 1)]
    together = embedder.embed(images)
    assert len(together) == len(images)
    for index in (0, MAX_BATCH):
        (alone,) = embedder.embed([images[index]])
        assert cosine(alone.blocks[WHOLE], together[index].blocks[WHOLE]) > 0.9999
    assert embedder.embed([]) == []


def test_a_closer_look_makes_a_small_object_more_like_itself_seen_large(embedder):
    large = footage.view(MUG)
    small = np.pad(large[:, 40:-40], ((100, 140), (280, 120), (0, 0)), "edge")
    wide_only = Embedder(EmbedderSettings(closer_look=False))
    (near, sharp), (blunt,) = embedder.embed([large, small]), wide_only.embed([small])
    near_cues, sharp_cues, blunt_cues = map(recipe.descriptor, (near, sharp, blunt))
    assert cosine(near_cues, sharp_cues) > cosine(near_cues, blunt_cues)
    assert sharp.extent == blunt.extent


def test_the_fingerprint_covers_what_is_computed_and_not_how(embedder, reference):
    assert embedder.fingerprint == reference.fingerprint
    assert embedder.fingerprint == fingerprint(EmbedderSettings(device="cuda", threads=7))
    others = [{"backbone": RESNET}, {"input_size": 140}, {"closer_look": False}, {}]
    assert len({fingerprint(EmbedderSettings(**values)) for values in others}) == len(others)
