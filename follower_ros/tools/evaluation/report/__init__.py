"""report.html: a protocol's sections between the headline figures and the settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from follower_ros.tools.evaluation.report import figures, page

_RUN = ("protocol", "method", "effort", "order", "runs", "seed", "fingerprint", "version")
_FILES = ("labels", "params", "store", "teach", "verdicts")


def report(summary: Mapping[str, Any], sections: Sequence[Markup]) -> str:
    names = [Path(path).absolute().name for path in summary["inputs"]]
    title = ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"
    run = {"inputs": ", ".join(summary["inputs"])}
    run |= {name: summary[name] for name in (*_FILES, *_RUN) if summary[name] is not None}
    parameters = (page.definitions(f"Node {n}", v) for n, v in summary["parameters"].items())
    return page.page(
        f"Evaluation of {title}",
        summary["description"],
        page.lead(summary["sentence"]),
        *map(page.notice, summary["warnings"]),
        page.tiles(
            figures.described({name: summary["metrics"][name] for name in summary["headline"]})
        ),
        *sections,
        page.section("Settings", page.row(page.definitions("Evaluation", run), *parameters)),
    )
