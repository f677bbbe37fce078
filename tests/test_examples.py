"""The examples run, and draw their figures."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.mark.parametrize(
    ("script", "says"),
    [
        ("how_many_lines.py", "With areas up to 3, 2 lines are required."),
        ("redshift_distribution.py", "A galaxy's error falls from"),
    ],
)
def test_example(script, says, tmp_path):
    command = [sys.executable, EXAMPLES / script, tmp_path]
    run = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"MPLBACKEND": "agg"}
    )
    assert run.returncode == 0, run.stderr
    assert says in run.stdout
    assert len(list(tmp_path.glob("*.png"))) >= 5
