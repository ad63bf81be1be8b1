"""`follower train-head`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from follower_ros.cli.parameters import Params, Seed
from follower_ros.cli.terminal import say, warn
from follower_ros.errors import InvalidInput


def train_head(
    source: Annotated[
        Path,
        Argument(
            metavar="SOURCE",
            help="A store, a folder of CLASS/PICTURE.jpg, or a sequence set with objects.csv.",
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The head, as a safetensors file.")],
    params: Params = None,
    dimensions: Annotated[int, Option(min=2, max=2048, help="Of the head's space.")] = 128,
    steps: Annotated[int, Option(min=1, max=10**7, help="Batches of 256 examples.")] = 4000,
    device: Annotated[
        str | None, Option(metavar="auto|cpu|cuda", help="Unless given: auto, a GPU if any.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train a projection head with the nearest-class-mean loss (DeepNCM)."""
    from follower_ros.core.parameter_file import read_parameter_file
    from follower_ros.core.settings import expanded
    from follower_ros.tools.evaluation import outputs
    from follower_ros.tools.training import examples as head_examples
    from follower_ros.tools.training import head as training
    from follower_ros.vision.camera_settings import EmbeddingSettings

    embedder = read_parameter_file(params, "embedding", EmbeddingSettings(), device=device)
    how = training.Training(dimensions, steps, embedder.device, seed)
    if out.is_dir():
        raise InvalidInput(f"{out} is a folder; --out takes a file name.")
    outputs.prepare(out.parent)
    examples = head_examples.read_examples(expanded(source), embedder, warn)
    blocks, classes = head_examples.columns(examples.all)
    training.train_head(blocks, classes, examples.fingerprint, how).write(out)
    say(f"Trained on {len(classes)} examples of {len(set(classes))} classes, and wrote {out}.")
    if scores := head_examples.held_out_accuracy(examples, how):
        say("Accuracy on held-out objects: {:.3f} without a head, {:.3f} with one.".format(*scores))
    say(f"To use it, set the parameter head of restructuring to {out.resolve()}")
