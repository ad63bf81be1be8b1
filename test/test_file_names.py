from collections import Counter
from pathlib import Path


def test_no_two_test_files_share_a_name():
    """launch_testing's pytest plugin imports each by its bare name, and a clash stops the run."""
    names = Counter(path.name for path in Path(__file__).parent.rglob("test_*.py"))
    assert [name for name, count in names.items() if count > 1] == []
