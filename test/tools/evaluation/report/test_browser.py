import shutil
from dataclasses import replace

import pytest

from follower_ros.tools.evaluation.protocols import stream
from follower_ros.tools.evaluation.report import report
from support.studies import drawn

ODD_NAME = "<img src=x>$\\alpha$ & 杯"


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_a_report_shows_all_its_pictures_from_one_file_and_names_as_text(tmp_path):
    study = drawn(2, 3, order="recorded")
    truths = [ODD_NAME, ODD_NAME, "cup", ODD_NAME, "pen", "pen"]
    relabelled = [replace(s, truth=truth) for s, truth in zip(study.samples, truths, strict=True)]
    findings = stream.findings(replace(study, samples=relabelled))
    summary = dict.fromkeys(
        ("labels", "params", "store", "teach", "verdicts", "fingerprint", "version", "seed")
    )
    summary |= {"protocol": "stream", "method": "default", "order": "recorded", "effort": 0.2}
    summary |= {"inputs": [ODD_NAME], "warnings": [ODD_NAME], "metrics": findings.metrics}
    summary |= {
        "description": ODD_NAME,
        "headline": list(findings.metrics),
        "runs": 1,
        "encounters": 6,
        "objects": 3,
        "parameters": {},
        "sentence": ODD_NAME,
    }
    file = tmp_path / "report.html"
    file.write_text(report(summary, findings.sections), "utf-8")

    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(viewport={"width": 400, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        widths = page.eval_on_selector_all("img", "all => all.map(one => one.naturalWidth)")
        assert len(widths) >= 7
        assert all(widths)
        assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
        assert page.inner_text("h1") == f"Evaluation of {ODD_NAME}"
        assert ODD_NAME in page.inner_text(".card")
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
