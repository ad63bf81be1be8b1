"""`follower train-head`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from follower_ros.cli.parameters import SOURCE_HELP, Device, Params, Seed
from follower_ros.cli.terminal import say, warn
from follower_ros.errors import InvalidInput


def train_head(
    source: Annotated[Path, Argument(metavar="SOURCE", help=SOURCE_HELP)],
    out: Annotated[Path, Option(metavar="FILE", help="The head, as a safetensors file.")],
    params: Params = None,
    dimensions: Annotated[int, Option(min=2, max=2048, help="Of the head's space.")] = 128,
    steps: Annotated[int, Option(min=1, max=10**7, help="Batches of 256 examples.")] = 4000,
    device: Device = None,
    seed: Seed = 0,
) -> None:
    """Train a projection head with the nearest-class-mean loss (DeepNCM)."""
    from follower_ros.classes import deepncm
    from follower_ros.core.parameter_file import read_parameter_file
    from follower_ros.core.settings import expanded
    from follower_ros.tools.evaluation import outputs
    from follower_ros.tools.training.examples import columns, held_out, read_blocks
    from follower_ros.vision.camera_settings import EmbeddingSettings

    embedder = read_parameter_file(params, "embedding", EmbeddingSettings(), device=device)
    if out.is_dir():
        raise InvalidInput(f"{out} is a folder; --out takes a file name.")
    outputs.prepare(out.parent)
    examples, fingerprint = read_blocks(expanded(source), embedder, warn)
    (blocks, classes), how = columns(examples), (fingerprint, dimensions, steps, seed)
    deepncm.train_head(blocks, classes, *how).write(out)
    say(f"Trained on {len(classes)} examples of {len(set(classes))} classes, and wrote {out}.")
    (blocks, classes), (tested, truth) = map(columns, held_out(examples))
    if truth:
        project = deepncm.train_head(blocks, classes, *how).project
        plain = deepncm.accuracy(blocks, classes, tested, truth)
        better = deepncm.accuracy(project(blocks), classes, project(tested), truth)
        say(f"Accuracy on held-out objects: {plain:.3f} without a head, {better:.3f} with one.")
    say(f"To use it, set the parameter head of restructuring to {out.resolve()}")
