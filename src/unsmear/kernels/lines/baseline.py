"""The baseline: a polynomial, or edges on a spline whose third differences have the scale BEND."""

import math

from numpy.random import Generator

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import routine
from unsmear.kernels.lines import banded, noise
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.elementary import accepts, copy
from unsmear.kernels.lines.layout import Chain, Problem, Records
from unsmear.kernels.lines.profiles import add_edge
from unsmear.kernels.lines.tuning import set_shared, tune, walk_shared

_THIRD_DIFFERENCE = (-1.0, 3.0, -3.0, 1.0)
TRIAL, SPARE, _MEAN, _PULL, _SCORE = range(at.WORK_ROWS)


@routine
def _fill_edges(
    problem: Problem, shared: Floats, parts: Records, level: float, baseline: Floats
) -> None:
    for i in range(baseline.size):
        baseline[i] = level
    for slot in range(parts.size if problem.setup.rate[at.EDGE] else 0):
        add_edge(problem, shared, parts[slot], 1.0, baseline)


@routine
def fill_baseline(
    problem: Problem, shared: Floats, parts: Records, coefficients: Floats, baseline: Floats
) -> None:
    level = 0.0 if coefficients.size else problem.setup.level_low
    _fill_edges(problem, shared, parts, level, baseline)
    for piece in range(problem.pieces.size - 1):
        low, high = problem.pieces[piece], problem.pieces[piece + 1]
        values = baseline[low:high]
        for j in range(problem.basis.shape[0]):
            basis, coefficient = problem.basis[j][low:high], coefficients[piece + j]
            for i in range(values.size):
                values[i] += coefficient * basis[i]


@routine
def is_spline(problem: Problem) -> bool:
    return bool(problem.pieces.size > 2)


@routine
def is_anchor(problem: Problem, size: int, k: int) -> bool:
    """Anchors are uniform within `level`. Three of them and the differences fix a spline."""
    return not is_spline(problem) or k == 1 or k == size // 2 or k == size - 2


@routine
def log_prior(problem: Problem, bend: float, coefficients: Floats) -> float:
    """Up to a constant."""
    size, setup = coefficients.size, problem.setup
    for k in range(size):
        if is_anchor(problem, size, k) and not (
            setup.level_low <= coefficients[k] <= setup.level_high
        ):
            return -math.inf
    if not is_spline(problem):
        return 0.0
    squares = 0.0
    for k in range(size - 3):
        outer = coefficients[k + 3] - coefficients[k]
        squares += (outer - 3.0 * (coefficients[k + 2] - coefficients[k + 1])) ** 2
    return -0.5 * squares / bend**2 - (size - 3) * math.log(bend)


@routine
def _project(problem: Problem, weighted: Floats, pull: Floats) -> None:
    """pull = basis x weighted."""
    for k in range(pull.size):
        pull[k] = 0.0
    for piece in range(problem.pieces.size - 1):
        low, high = problem.pieces[piece], problem.pieces[piece + 1]
        values = weighted[low:high]
        for j in range(problem.basis.shape[0]):
            basis, product = problem.basis[j][low:high], 0.0
            for i in range(values.size):
                product += basis[i] * values[i]
            pull[piece + j] += product


@routine
def _fill_curvature(problem: Problem, weights: Floats, band: Floats) -> None:
    """band = basis x weights x basis."""
    for k in range(band.shape[0]):
        for offset in range(band.shape[1]):
            band[k, offset] = 0.0
    for piece in range(problem.pieces.size - 1):
        low, high = problem.pieces[piece], problem.pieces[piece + 1]
        values = weights[low:high]
        for j in range(problem.basis.shape[0]):
            for k in range(j + 1):
                one, other, product = problem.basis[j][low:high], problem.basis[k][low:high], 0.0
                for i in range(values.size):
                    product += one[i] * other[i] * values[i]
                band[piece + j, j - k] += product


@routine
def _approximate(problem: Problem, chain: Chain) -> float:
    """The Gaussian close to the coefficients' conditional. Returns ln of its factor's determinant.

    It is exact for white noise, but for the bounds on the anchors.
    """
    setup, beta = problem.setup, chain.rung.beta
    curvature, factor, mean = chain.bands[0], chain.bands[1], chain.work[_MEAN]
    anchor_precision = 8.0 / (setup.level_high - setup.level_low) ** 2
    for k in range(mean.size):
        mean[k] = beta * chain.work[_PULL, k]
        for offset in range(factor.shape[1]):
            factor[k, offset] = beta * curvature[k, offset]
        if is_anchor(problem, mean.size, k):
            factor[k, 0] += anchor_precision
            mean[k] += anchor_precision * 0.5 * (setup.level_low + setup.level_high)
    if is_spline(problem):
        stiffness = chain.state.shared[at.BEND] ** -2
        for first in range(mean.size - 3):
            for j in range(4):
                for k in range(j + 1):
                    product = _THIRD_DIFFERENCE[j] * _THIRD_DIFFERENCE[k]
                    factor[first + j, j - k] += stiffness * product
    log_determinant = banded.factorise(factor)
    banded.solve_lower(factor, mean)
    banded.solve_upper(factor, mean)
    return log_determinant


@routine
def update_baseline(rng: Generator, problem: Problem, chain: Chain) -> None:
    """Redraw all coefficients, and at times BEND with them, so that neither holds up the other."""
    state, rung, size = chain.state, chain.rung, chain.coefficients.size
    flux, y = chain.curves[at.FLUX], problem.points[at.Y]
    weights, weighted = chain.trial[at.SCORE], chain.trial[at.COST]
    noise.fill_weights(problem, state.shared, flux, weights)
    _fill_edges(problem, chain.state.shared, chain.parts, 0.0, weighted)
    for i in range(y.size):
        weighted[i] = weights[i] * (y[i] - flux[i] - weighted[i])
    _project(problem, weighted, chain.work[_PULL])
    _fill_curvature(problem, weights, chain.bands[0])
    log_determinant = _approximate(problem, chain)
    log_ratio = -log_prior(problem, state.shared[at.BEND], chain.coefficients)
    factor, mean, score = chain.bands[1], chain.work[_MEAN], chain.work[_SCORE]
    if rung.tuning:
        copy(weights, chain.guide_weights)
        for k in range(size):
            copy(factor[k], chain.guide_factor[k])

    trial = chain.work[TRIAL]
    for k in range(size):
        trial[k] = chain.coefficients[k] - mean[k]
    banded.multiply_upper(factor, trial, score)
    bends, unit = rung.free[at.BEND] and rng.random() < 0.5, state.unit[at.BEND]
    if bends:
        walk_shared(rng, problem, chain, at.BEND, rung.step[at.BEND])
        log_ratio += log_determinant - _approximate(problem, chain)
    kept = math.sqrt(1.0 - rung.refresh**2)
    for k in range(size):
        trial[k] = kept * score[k] + rung.refresh * rng.standard_normal()
        log_ratio += 0.5 * (trial[k] ** 2 - score[k] ** 2)
    banded.solve_upper(factor, trial)
    for k in range(size):
        trial[k] += mean[k]

    log_ratio += log_prior(problem, state.shared[at.BEND], trial)
    fill_baseline(problem, chain.state.shared, chain.parts, trial, chain.trial[at.BASELINE])
    log_likelihood = noise.log_likelihood(
        problem, state.shared, flux, chain.trial[at.BASELINE], chain.trial
    )
    accepted = accepts(rng, log_ratio + rung.beta * (log_likelihood - state.log_likelihood))
    if accepted:
        keep_trial_baseline(chain)
        copy(chain.trial[at.COST], chain.curves[at.COST])
        state.log_likelihood = log_likelihood
    elif bends:
        set_shared(problem, chain, at.BEND, unit)
    if bends:
        rung.step[at.BEND] = tune(rung, rung.step[at.BEND], accepted)
    else:
        rung.refresh = tune(rung, rung.refresh, accepted)


@routine
def make_room(problem: Problem, chain: Chain) -> float:
    """Lower the trial baseline by its fit to the trial change of flux. Returns ln prior ratio.

    The shift is linear in that change, so the reverse move undoes it and the Jacobian is 1.
    """
    weighted, trial = chain.trial[at.SCORE], chain.work[TRIAL]
    old, new, weights = chain.curves[at.FLUX], chain.trial[at.FLUX], chain.guide_weights
    beta, bend = chain.rung.beta, chain.state.shared[at.BEND]
    for i in range(weighted.size):
        weighted[i] = beta * weights[i] * (old[i] - new[i])
    _project(problem, weighted, trial)
    banded.solve_lower(chain.guide_factor, trial)
    banded.solve_upper(chain.guide_factor, trial)
    for k in range(trial.size):
        trial[k] += chain.coefficients[k]
    fill_baseline(problem, chain.state.shared, chain.parts, trial, chain.trial[at.BASELINE])
    return log_prior(problem, bend, trial) - log_prior(problem, bend, chain.coefficients)


@routine
def keep_trial_baseline(chain: Chain) -> None:
    copy(chain.work[TRIAL], chain.coefficients)
    copy(chain.trial[at.BASELINE], chain.curves[at.BASELINE])
