"""The scripts behind the published figures run rarely, so a rename could break one unseen."""

import runpy
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).resolve().parents[1] / "scripts").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_a_script_finds_all_that_it_imports(script):
    assert runpy.run_path(str(script))["__doc__"]
