"""Aids for labelling a recording: a template to fill in, and a contact sheet."""

import re
from pathlib import Path

from follower_ros.core.files import writing
from follower_ros.core.identity import short
from follower_ros.sources.labels import write_template
from follower_ros.tools.evaluation import outputs
from follower_ros.tools.evaluation.cache import Warn
from follower_ros.tools.evaluation.report import page
from follower_ros.tools.evaluation.study import Findings, Study

TEMPLATE, CONTACT_SHEET = "labels_template.csv", "contact_sheet.html"
_BLANK_ROW = re.compile(rb"[-\d.]+,[-\d.]+,,,\d+(,[\dx+]+)?")


def write_aids(folder: Path, study: Study, findings: Findings, first: int, warn: Warn) -> list[str]:
    """A row, timed from the stamp `first`, and a picture for each encounter. Names the files."""
    times = [(sample.encounter.start, sample.encounter.end) for sample in study.samples]
    side_by_side = any(sample.encounter.visible_with for sample in study.samples)
    outlines = [sample.encounter.views[0].box for sample in study.samples if side_by_side]
    template = outputs.free_path(folder / TEMPLATE, _is_blank)
    with writing(template):
        write_template(template, times, first, outlines)
    if template.name != TEMPLATE:
        warn(f"{folder / TEMPLATE} has been filled in, and is kept. Pass it to --labels to use it.")
    ids = {decision.sample: decision.object_id for decision in findings.decisions[0]}
    called = {i: f'"{name}"' for i, name in findings.names.items()}
    taken = {at: called.get(i, f"object {short(i)}") for at, i in ids.items() if i}
    cards = (
        page.card(
            [(sample.encounter.views[0].picture, f"{at + 1}: {sample.source}")],
            f"Taken for {taken[at]}" if at in taken else "Not remembered",
        )
        for at, sample in enumerate(study.samples)
    )
    how = (
        f"In {template.name}, write each encounter's object in the row with its number. Leave a "
        "row empty if it shows none. Then run again with --labels."
    )
    sheet = page.page("Contact sheet", how, page.gallery(cards, "narrow"))
    outputs.write_text(folder / CONTACT_SHEET, sheet)
    return [template.name, CONTACT_SHEET]


def _is_blank(path: Path) -> bool:
    return all(map(_BLANK_ROW.fullmatch, path.read_bytes().splitlines()[1:]))
