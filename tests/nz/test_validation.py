"""A quick slice of the simulation-based calibration, and the test of ranks that judges it."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

VALIDATION = Path(__file__).parents[2] / "validation"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(VALIDATION)
    return runpy.run_path(str(VALIDATION / "nz.py"))


def test_the_rank_test_has_its_stated_size_and_sees_narrow_errors(script):
    rng, uniformity = np.random.default_rng(0), script["uniformity"]
    values = [uniformity(rng.integers(21, size=200), 20) for _ in range(500)]
    assert stats.kstest(values, "uniform").pvalue > 1e-4
    ranks = np.sum(rng.normal(0, 0.7, (20, 400)) < rng.normal(size=400), axis=0)
    assert uniformity(ranks, 20) < 1e-4


def test_ranks_under_the_prior_are_uniform(script):
    ranks = script["simulate"]("in memory", 30)
    # A group is scored only where it has galaxies, which leaves too few ranks here.
    assert min(map(script["p_value"], ranks[:7])) > 1e-5
