"""The prior and the likelihood of states that are given by `unit`, `used` and their parts."""

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import kernel, routine
from unsmear.kernels.lines import baseline, noise, priors
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Record, Records, Snapshots
from unsmear.kernels.lines.reference import by_reference
from unsmear.kernels.lines.tempering import fill_curves


@routine
def _fill_shared(problem: Problem, state: Record) -> None:
    for which in range(at.SHARED):
        state.shared[which] = priors.shared_value(problem.setup, which, state.unit[which])


@routine
def _log_prior(fields: Problem, state: Record, parts: Records, coefficients: Floats) -> float:
    problem = by_reference(fields)
    _fill_shared(problem, state)
    for slot in range(state.used):
        if not priors.has_own_width(problem.setup.widths, parts[slot].kind):
            parts[slot].fwhm = priors.given_fwhm(problem, state.shared, parts[slot])
    if noise.correlation_length(state.shared) > problem.setup.longest_correlation:
        return -np.inf
    of_parts = priors.log_prior_of_all(problem, state, parts)
    return of_parts + baseline.log_prior(problem, state.shared[at.BEND], coefficients)


@kernel
def log_densities(problem: Problem, snapshots: Snapshots) -> Floats:
    """(2, states): ln prior, up to a constant, and ln likelihood; both -inf outside the prior."""
    states, parts, coefficients = snapshots
    values, curves = np.empty((2, states.size)), np.empty((4, problem.points.shape[1]))
    for k in range(states.size):
        values[0, k] = _log_prior(problem, states[k], parts[k], coefficients[k])
        if values[0, k] > -np.inf:
            fill_curves(problem, states[k], parts[k], coefficients[k], curves)
            values[1, k] = states[k].log_likelihood
        else:
            values[0, k] = values[1, k] = -np.inf
    return values


@routine
def _fill_from_levels(fields: Problem, state: Record, parts: Records) -> None:
    problem = by_reference(fields)
    _fill_shared(problem, state)
    for slot in range(state.used):
        part = parts[slot]
        part.fwhm = priors.fwhm_quantile(part.fwhm, problem, state.shared, parts, part)
        part.size = priors.size_quantile(part.size, problem, parts, part)


@kernel
def fill_from_levels(problem: Problem, snapshots: Snapshots) -> None:
    """Replace each part's FWHM and size, given as levels from 0 to 1, by the prior's quantiles."""
    for k in range(snapshots.states.size):
        _fill_from_levels(problem, snapshots.states[k], snapshots.parts[k])
