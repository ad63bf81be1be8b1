"""Writes config/follower.yaml, which is also the reference of parameters, from the settings.

./run exec python scripts/write_parameter_file.py
"""

import json
import textwrap
from pathlib import Path

from follower_ros.core.settings import Spec
from follower_ros.nodes.catalog import default_settings

_HEADER = """\
# Every parameter of follower_ros, at its default. Copy this file, change what you need, and give it
# to the launch file as params_file, or to `follower up` as --ros-args --params-file FILE.
# All nodes on one machine should have the same store. `ros2 param set` can change the live ones.
"""


def parameter_file() -> str:
    lines = [_HEADER]
    for node, settings in default_settings().items():
        lines += [f"/**/{node}:", "  ros__parameters:"]
        for name, spec in settings.specs().items():
            comment = (f"    # {line}" for line in textwrap.wrap(_meaning(spec), 94))
            lines += [*comment, f"    {name}: {json.dumps(spec.default)}"]
        lines.append("")
    return "\n".join(lines)


def _meaning(spec: Spec) -> str:
    choices = f" One of: {', '.join(spec.choices)}." if spec.choices else ""
    limits = " From {:.10g} to {:.10g}.".format(*spec.limits) if spec.limits else ""
    return spec.description.replace("`", "") + choices + limits + " Live." * spec.live


if __name__ == "__main__":
    (Path(__file__).resolve().parents[1] / "config" / "follower.yaml").write_text(parameter_file())
