"""A slice of `make validate`."""

import runpy
from pathlib import Path

VALIDATION = Path(__file__).parents[2] / "validation"


def test_ranks_are_uniform_and_counts_as_probable_as_stated(monkeypatch):
    monkeypatch.syspath_prepend(VALIDATION)
    lines = runpy.run_path(str(VALIDATION / "lines.py"))
    trials = [lines["trial"](seed) for seed in range(1000, 1036)]
    checks = [*lines["rank_checks"](trials), *lines["count_checks"](trials)]
    assert [check for check in checks if check[-1] < 1e-4] == []
