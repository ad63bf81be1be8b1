"""The option --params."""

from pathlib import Path

from follower_ros.cli.terminal import warn


def as_the_nodes_would(path: Path | None) -> Path | None:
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
