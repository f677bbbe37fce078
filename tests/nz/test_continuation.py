"""Continuing a run."""

import pickle

import numpy as np
import pytest

from unsmear import Calibration, Dirichlet, InputError, Smooth, infer_nz
from unsmear.nz.continuation import continue_nz
from unsmear.nz.diagnostics import Diagnostics
from unsmear.nz.mock import mock_survey
from unsmear.nz.priors import LogPrior

SURVEY = mock_survey(400, seed=1)
OPTIONS = {"edges": np.linspace(0, 8, 9), "chains": 2, "seed": 1}


@pytest.mark.parametrize("prior", [Smooth(), Dirichlet(), LogPrior(lambda rho: -rho[0])])
def test_a_continued_run_is_the_longer_run(prior):
    short, long = (infer_nz(SURVEY.catalog(), prior=prior, draws=n, **OPTIONS) for n in (100, 160))
    assert short.diagnostics.thin == long.diagnostics.thin == 1
    continued = continue_nz(continue_nz(short, draws=40), draws=20)
    np.testing.assert_allclose(continued.draws, long.draws, rtol=1e-10)
    np.testing.assert_allclose(continued.log_posterior, long.log_posterior, rtol=1e-10)
    # The first fit is untouched, so it continues in the same way again.
    np.testing.assert_allclose(continue_nz(short, draws=60).draws, long.draws, rtol=1e-10)


def test_strata_and_calibrations_continue_after_pickling():
    known = mock_survey(200, seed=2)
    fit = infer_nz(
        SURVEY.catalog(strata=SURVEY.magnitude > 24),
        calibration=Calibration(known.catalog(), known.true_z),
        draws=20,
        **OPTIONS,
    )
    continued = continue_nz(pickle.loads(pickle.dumps(fit)), draws=3)
    assert continued.draws.shape == (2, 23, 8)
    assert continued.log_posterior.shape == (2, 23)
    for label, stratum in fit.strata.items():
        np.testing.assert_allclose(continued.strata[label].draws[:, :5], stratum.draws[:, :5])


def test_a_stack_has_no_chains():
    stack = infer_nz(SURVEY.catalog(), method="stack")
    with pytest.raises(InputError, match="not a stack"):
        continue_nz(stack)
    with pytest.raises(InputError, match="no posterior"):
        _ = stack.log_posterior


def test_chains_that_have_not_converged_run_on_and_keep_their_draws(monkeypatch):
    first = infer_nz(SURVEY.catalog(), prior=Dirichlet(), draws=100, **OPTIONS)
    monkeypatch.setattr(Diagnostics, "converged", lambda self, draws: self.thin == 4)
    fit = infer_nz(SURVEY.catalog(), prior=Dirichlet(), draws=100, **OPTIONS)
    assert (first.diagnostics.thin, fit.diagnostics.thin) == (1, 4)
    assert fit.draws.shape == first.draws.shape
    np.testing.assert_allclose(fit.draws[:, :25], first.draws[:, ::4], rtol=1e-10)
