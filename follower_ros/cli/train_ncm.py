"""`follower train-ncm`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from follower_ros.cli.parameters import SOURCE_HELP, Depth, Device, Seed, Weights
from follower_ros.cli.terminal import say, warn
from follower_ros.errors import InvalidInput


def train_ncm(
    source: Annotated[Path, Argument(metavar="SOURCE", help=SOURCE_HELP)],
    out: Annotated[Path, Option(metavar="FILE", help="The network, as a safetensors file.")],
    epochs: Annotated[int, Option(min=1, max=10_000, help="Passes over the pictures.")] = 30,
    depth: Depth = 18,
    weights: Weights = "",
    input_size: Annotated[int, Option(min=96, max=512, help="A picture's side, in pixels.")] = 96,
    device: Device = None,
    seed: Seed = 0,
) -> None:
    """Train a whole ResNet with the nearest-class-mean loss (DeepNCM), to serve as `backbone`.

    After an interruption, the same command goes on from the last epoch that ended.
    """
    from follower_ros.classes.deepncm import accuracy
    from follower_ros.core.settings import expanded
    from follower_ros.models.hardware import require_torch
    from follower_ros.tools.evaluation import outputs
    from follower_ros.tools.training.examples import columns, held_out, read_pictures

    out = expanded(out)
    if out.is_dir():
        raise InvalidInput(f"{out} is a folder; --out takes a file name.")
    known, tested = held_out(read_pictures(expanded(source), input_size, warn))
    require_torch("Training a network")
    from follower_ros.tools.training.network import Training, train_network

    outputs.prepare(out.parent)
    (pictures, classes), checkpoint = columns(known), out.with_name(f"{out.name}.checkpoint")
    how = Training(epochs, depth, weights, device or "auto", seed)
    network = train_network(pictures, classes, how, checkpoint, say)
    network.write(out, input_size)
    outputs.remove(checkpoint)
    say(f"Trained on {len(classes)} pictures of {len(set(classes))} classes, and wrote {out}.")
    if tested:
        others, truth = columns(tested)
        right = accuracy(network.features(pictures), classes, network.features(others), truth)
        say(f"Accuracy on {len(truth)} pictures of held-out objects: {right:.3f}.")
    say(f"To use it, set the parameter backbone of embedding to {out.resolve()}")
