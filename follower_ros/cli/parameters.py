"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from follower_ros.cli.terminal import warn


def _validate(path: Path | None) -> Path | None:
    """Refuse a parameter file that the nodes would refuse, and warn of what they would."""
    if path:
        from follower_ros.core.parameter_file import ParameterFile
        from follower_ros.core.settings import NAMESPACE
        from follower_ros.nodes.catalog import default_settings

        file = ParameterFile(path)
        for warning in dict.fromkeys(file.check(default_settings())):
            warn(warning)
        if file.path == path and file.namespace != NAMESPACE:
            warn(f"{path} is read as the nodes in {file.namespace} would, not in {NAMESPACE}.")
    return path


Params = Annotated[
    Path | None,
    Option(
        metavar="FILE", callback=_validate, help="The robot's parameter file. Flags overrule it."
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="Where the report and its data are written.")]
Backbone = Annotated[
    str | None, Option(help="A DINOv2 or ResNet: a hub name, a torchvision name or a file.")
]
Seed = Annotated[int, Option(min=0, max=2**32, help="The same seed gives the same results.")]
Device = Annotated[
    str | None, Option(metavar="auto|cpu|cuda", help="Unless given: auto, a GPU if any.")
]
Depth = Annotated[int, Option(metavar="10|18|34", help="Layers of a ResNet trained from scratch.")]
Weights = Annotated[
    str, Option(metavar="NAME", help="A pretrained ResNet to start from, named as a backbone is.")
]
SOURCE_HELP = "A store, a folder of CLASS/PICTURE.jpg, or a sequence set with objects.csv."
