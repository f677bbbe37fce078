"""The guide's examples run."""

import re
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "redshifts.md"


def test_the_python_examples_run_in_order():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", GUIDE.read_text(), flags=re.DOTALL):
        exec(example, names)
    assert names["fit"].errors == "statistical and calibration"
