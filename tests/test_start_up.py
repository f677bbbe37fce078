"""A command imports no large library that it does not use."""

import subprocess
import sys

import numpy as np
import pandas as pd


def imported(*words):
    code = f"import sys; {'; '.join(words)}; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return set(run.stdout.split())


def test_help_needs_no_numpy():
    found = imported("from unsmear.cli.app import main", "main(['lines', '--help'])")
    assert "unsmear.cli.lines" in found and "numpy" not in found


def test_a_plain_run_needs_no_figures_and_no_pandas(tmp_path):
    y = np.random.default_rng(1).normal(size=50)
    pd.DataFrame({"x": np.arange(50), "y": y}).to_parquet(tmp_path / "a.parquet")
    words = ["lines", str(tmp_path / "a.parquet"), "--seed", "1"]
    found = imported("from unsmear.cli.app import main", f"main({words!r})")
    assert "pyarrow" in found and not found & {"astropy", "h5py", "matplotlib", "pandas"}
