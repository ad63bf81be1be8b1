"""`follower download`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from follower_ros.cli.terminal import say
from follower_ros.core.files import writing
from follower_ros.models import hub


def download(
    folder: Annotated[
        Path | None, Argument(metavar="[FOLDER]", help="Also put them here, to take to a robot.")
    ] = None,
) -> None:
    """Fetch the default models now, so that no start needs a network.

    For a robot with no internet, fill a FOLDER, copy it over, and name it in FOLLOWER_MODELS.
    """
    for model in hub.DEFAULTS:
        hub.find_model(model)
        if folder:
            with writing(f"to {folder}"):
                hub.copy_model(model, folder)
        say(f"{model.name} is here.")
    if folder:
        say(f"Copy {folder} to the robot, and there: export {hub.FOLDER}=THE_COPY")
