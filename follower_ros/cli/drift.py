"""`follower evaluate-drift`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from follower_ros.cli.parameters import Backbone, Depth, Out, Params, Seed, Weights
from follower_ros.cli.terminal import say, warn

_TILE_INPUT_SIZE = 98


def evaluate_drift(
    folder: Annotated[
        Path,
        Argument(metavar="DIR", help="SUPER-CLASS/SUB-CLASS.jpg, each a vertical strip of tiles."),
    ],
    out: Out,
    backbone: Backbone = None,
    input_size: Annotated[
        int, Option(help="Pixels to which a tile is scaled; 0 is the robot's size, and slower.")
    ] = _TILE_INPUT_SIZE,
    params: Params = None,
    seed: Seed = 0,
    train: Annotated[
        bool, Option("--train", help="Also train a whole network, as the paper did.")
    ] = False,
    epochs: Annotated[int, Option(min=1, max=10_000, help="Of that training.")] = 60,
    depth: Depth = 10,
    weights: Weights = "",
) -> None:
    """Measure how well each trigger tells a drifting class from a constant one (paper 2)."""
    from follower_ros.classes.settings import ClassSettings
    from follower_ros.core.parameter_file import read_parameter_file
    from follower_ros.core.settings import expanded
    from follower_ros.models.hardware import require_torch
    from follower_ros.tools.evaluation.drift import run
    from follower_ros.vision.camera_settings import EmbeddingSettings

    # A closer look leaves the class block as it is.
    flags = {"backbone": backbone, "input_size": input_size or None, "closer_look": False}
    embedder = read_parameter_file(params, "embedding", EmbeddingSettings(), **flags)
    settings = read_parameter_file(params, "restructuring", ClassSettings())
    training = None
    if train:
        require_torch("--train")
        from follower_ros.tools.training.network import Training

        training = Training(epochs, depth, weights, embedder.device, seed)
    summary = run.evaluate_drift(
        expanded(folder), out, embedder, settings, seed, training, say, warn
    )
    say("AUC for drifting against constant:")
    for trigger, auc in summary["auc"].items():
        say(f"  {trigger:<30}{auc:.3f}")
    live, count = summary["live"]["default"], summary["classes"]
    say(
        f"Checked after every sample, default fired on {live['fired_drift']} of {count} drifting"
        f" classes and {live['fired_constant']} of {count} constant ones."
    )
    say(f"Wrote report.html, summary.json, scores.csv to {out}")
