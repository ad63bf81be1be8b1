"""Writes config/follower.yaml and the parameter tables of docs/nodes.md from the settings.

./run exec python scripts/write_reference.py
"""

import json
import re
import textwrap
from pathlib import Path

from follower_ros.core.settings import Spec
from follower_ros.nodes.catalog import default_settings

ROOT = Path(__file__).resolve().parents[1]

_HEADER = """\
# Every parameter of follower_ros, at its default. Copy this file, change what you need, and give it
# to the launch file as params_file, or to `follower up` as --ros-args --params-file FILE.
# All nodes on one machine should have the same store.
"""
_TYPES = {bool: "bool", int: "int", float: "double", str: "string"}


def parameter_file() -> str:
    lines = [_HEADER]
    for node, settings in default_settings().items():
        lines += [f"/**/{node}:", "  ros__parameters:"]
        for name, spec in settings.specs().items():
            choices = f" One of: {', '.join(spec.choices)}." if spec.choices else ""
            comment = textwrap.wrap(spec.description.replace("`", "") + choices, 94)
            lines += [*(f"    # {line}" for line in comment), f"    {name}: {_literal(spec)}"]
        lines.append("")
    return "\n".join(lines)


def node_reference() -> str:
    text = (ROOT / "docs" / "nodes.md").read_text()
    for node, settings in default_settings().items():
        rows = ["| Parameter | Type | Default | Range | Live | Meaning |", "|---" * 6 + "|"]
        rows += [_row(name, spec) for name, spec in settings.specs().items()]
        mark = f"<!-- parameters of {node}, from scripts/write_reference.py -->\n"
        before, after = text.split(mark)
        text = before + mark + "\n".join(rows) + "\n" + re.sub(r"\A(\|.*\n)*", "", after)
    return text


def _row(name: str, spec: Spec) -> str:
    limits = " to ".join(f"{n:.10g}" for n in spec.limits or ()) or ", ".join(spec.choices)
    cells = [f"`{name}`", _TYPES[type(spec.default)], f"`{_literal(spec)}`", limits]
    return f"| {' | '.join([*cells, 'yes' * spec.live, spec.description])} |"


def _literal(spec: Spec) -> str:
    return json.dumps(spec.default)


if __name__ == "__main__":
    (ROOT / "config" / "follower.yaml").write_text(parameter_file())
    (ROOT / "docs" / "nodes.md").write_text(node_reference())
