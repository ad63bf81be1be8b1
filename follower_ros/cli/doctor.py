"""`follower doctor`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from follower_ros.cli import checkup
from follower_ros.cli.parameters import Params
from follower_ros.core.parameter_file import read_parameter_file
from follower_ros.core.text import plain
from follower_ros.errors import FollowerError
from follower_ros.recognition.settings import RecognitionSettings
from follower_ros.vision.camera_settings import EmbeddingSettings
from follower_ros.words.settings import NamingSettings


def doctor(
    params: Params = None,
    store: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The store, if not that of the parameters.")
    ] = None,
    topic: Annotated[
        str, typer.Option(help="The camera's topic; by default the one that the robot watches.")
    ] = "",
    depth: Annotated[str, typer.Option(metavar="TOPIC", help="Likewise its depth.")] = "",
    namespace: Annotated[str, typer.Option(help="The robot's ROS namespace.")] = "/follower",
) -> None:
    """Check interpreter, device, models, store and camera. Exits with 1 if it finds a problem.

    It downloads nothing, leaves the store as it is, and works beside a running robot.
    """
    naming = read_parameter_file(params, "naming", NamingSettings())
    embedding = read_parameter_file(params, "embedding", EmbeddingSettings())
    folder = str(store) if store else None
    recognition = read_parameter_file(params, "recognition", RecognitionSettings(), store=folder)
    checks = {
        "interpreter": checkup.interpreter(),
        "device": checkup.device(embedding),
        "weights": checkup.weights(embedding),
        "boxes": checkup.boxes(embedding),
        "masks": checkup.masks(embedding),
        "naming": checkup.naming(naming),
        "store": checkup.store(recognition, embedding),
        "camera": checkup.camera(topic.strip(), depth.strip(), namespace.strip(), embedding),
    }
    levels = set()
    for subject, check in checks.items():
        for level, text in _failures_as_findings(check):
            levels.add(level)
            print(f"{level:<9}{subject:<13}{plain(text)}", flush=True)
    raise typer.Exit(1 if checkup.PROBLEM in levels else 0)


def _failures_as_findings(check: Iterator[checkup.Finding]) -> Iterator[checkup.Finding]:
    """A check that fails has found a problem, and must not keep the others from running."""
    try:
        yield from check
    except FollowerError as error:
        yield checkup.Finding(checkup.PROBLEM, str(error))
    except ImportError as error:
        yield checkup.Finding(checkup.PROBLEM, f"A library does not load ({error}). Install it.")
    except Exception as error:  # a model or a library that is broken, in its own type
        cause = " ".join(str(error).split())[:200]
        yield checkup.Finding(checkup.PROBLEM, f"It fails with {type(error).__name__}: {cause}")
