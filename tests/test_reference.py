"""The reference pages say what the code says."""

import runpy
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def test_the_pages_are_up_to_date():
    for name, text in runpy.run_path(str(DOCS / "reference.py"))["pages"]().items():
        assert (DOCS / name).read_text(encoding="utf-8") == text, "Run python docs/reference.py"
