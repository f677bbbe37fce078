"""The guide's examples run."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def run_examples(page):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), flags=re.DOTALL):
        exec(example, names)
    return names


def test_the_examples_of_other_methods_run_in_order():
    assert run_examples("redshift-methods.md")["longer"].draws.shape == (2, 300, 28)


def test_the_python_examples_run_in_order():
    assert run_examples("redshifts.md")["fit"].errors == "statistical and calibration"


def test_the_example_of_a_large_catalog_runs():
    assert run_examples("large-catalogs.md")["fit"].result.whole.galaxies == 60_000
