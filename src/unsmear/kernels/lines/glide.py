"""Move a few overlapping parts at once, along the ridges that a Gauss-Newton step sees."""

import math

from numpy.random import Generator

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.jit import routine
from unsmear.kernels.lines import banded, baseline, edits, noise, priors
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.elementary import copy
from unsmear.kernels.lines.layout import Chain, Problem, Record, Records
from unsmear.kernels.lines.profiles import add_part, support
from unsmear.kernels.lines.tuning import tune

_POSITION, _LOG_FWHM, _SIZE = range(3)
_STEP, _PULL, _SCORE = range(3)  # rows of Chain.vectors
_OVERLAP = 1.0  # in the pair's summed FWHM
_STRAIGHT = 0.25  # how far a part can move, for its width or size, before the ridge bends
_PROBE = 1e-3  # of that, for finite differences
_FWHM_PER_BASELINE = 40.0  # a polynomial joins every move in a spectrum this many FWHM long


@routine
def _gather(problem: Problem, chain: Chain, slot: int, group: Ints) -> int:
    """List a part and the nearest that overlap it. Returns how many."""
    part, extent = chain.parts[slot], problem.members[-1, 0] - problem.members[0, 0]
    group[0], passed = slot, 0.0
    for size in range(1, group.size):
        group[size], nearest = at.NOBODY, _OVERLAP
        for k in range(chain.state.used):
            other = chain.parts[k]
            distance = abs(other.position - part.position) / (other.fwhm + part.fwhm + extent)
            if at.LINE <= other.kind <= at.WING and passed < distance < nearest:
                group[size], nearest = k, distance
        if group[size] == at.NOBODY:
            return size
        passed = nearest
    return group.size


@routine
def _leeway(problem: Problem, chain: Chain, part: Record, which: int) -> float:
    """The longest step to take where the data say nothing; 0 for what is fixed."""
    if which == _POSITION:
        return 0.0 if part.kind == at.KNOWN else float(_STRAIGHT * part.fwhm)
    if which == _LOG_FWHM:
        if not priors.has_own_width(problem.setup.widths, part.kind):
            return 0.0
        return min(priors.width_leeway(problem.setup, chain.state.shared, part), _STRAIGHT)
    is_fixed = part.kind != at.WING and problem.setup.size_low == problem.setup.size_high
    return 0.0 if is_fixed else float(2.0 * _STRAIGHT * abs(part.size))


@routine
def _shift(part: Record, which: int, step: float) -> None:
    if which == _POSITION:
        part.position += step
    elif which == _LOG_FWHM:
        part.fwhm *= math.exp(step)
    else:
        part.size += step


@routine
def _covered(problem: Problem, chain: Chain, group: Ints, terms: int) -> tuple[int, int]:
    low, high = (0, problem.points.shape[1]) if terms else (problem.points.shape[1], 0)
    for slot in group:
        first, last = support(problem, chain.state.shared, chain.parts[slot])
        low, high = min(low, first), max(high, last)
    return low, max(high, low)


@routine
def _linearise(
    problem: Problem, chain: Chain, group: Ints, terms: int, curves: Floats
) -> tuple[int, float]:
    """Factorise the curvature of -ln L, and whiten its slope into _PULL.

    The parameters are the polynomial's `terms`, then the group's. Returns how many there are, and
    ln of the factor's determinant.
    """
    shared, slopes, matrix = chain.state.shared, chain.slopes, chain.matrix
    low, high = _covered(problem, chain, group, terms)
    roots, residual = slopes[-1][low:high], slopes[-2][low:high]
    weights, y = chain.guide_weights[low:high], problem.points[at.Y][low:high]
    flux, level, beta = curves[at.FLUX][low:high], curves[at.BASELINE][low:high], chain.rung.beta
    for i in range(y.size):
        roots[i] = math.sqrt(beta * weights[i])
        residual[i] = roots[i] * (y[i] - flux[i] - level[i])
    for size in range(terms):
        slope, basis = slopes[size], problem.basis[size]
        for i in range(roots.size):
            slope[i] = roots[i] * basis[i]
        matrix[size, 0] = 8.0 / (problem.setup.level_high - problem.setup.level_low) ** 2

    size, alone = terms, slopes[-3][low:high]
    for slot in group:
        part = chain.parts[slot]
        for i in range(alone.size):
            alone[i] = 0.0
        add_part(problem, shared, part, 1.0, slopes[-3])
        for which in range(3):
            leeway = _leeway(problem, chain, part, which)
            if not leeway:
                continue
            slope, probe = slopes[size][low:high], _PROBE * leeway
            for i in range(slope.size):
                slope[i] = alone[i] if which == _SIZE else -alone[i]
            if which != _SIZE:
                chain.saved[0] = part
                _shift(chain.saved[0], which, probe)
                add_part(problem, shared, chain.saved[0], 1.0, slopes[size])
            scale = 1.0 / (part.size if which == _SIZE else probe)
            for i in range(slope.size):
                slope[i] *= scale * roots[i]
            matrix[size, 0] = leeway**-2
            size += 1

    for row in range(size):
        slope = slopes[row][low:high]
        chain.vectors[_PULL, row] = _dot(slope, residual)
        matrix[row, 0] += _dot(slope, slope)
        for column in range(row):
            matrix[row, row - column] = _dot(slope, slopes[column][low:high])
    log_determinant = banded.factorise(matrix[:size])
    banded.solve_lower(matrix[:size], chain.vectors[_PULL][:size])
    return size, log_determinant


@routine
def _dot(one: Floats, other: Floats) -> float:
    result = 0.0
    for i in range(one.size):
        result += one[i] * other[i]
    return result


@routine
def glide(rng: Generator, problem: Problem, chain: Chain, backup: Records) -> None:
    """A step that would leave a Gaussian posterior exactly as it is."""
    slot, state, rung = edits.pick_part(rng, chain, at.LINE, at.WING), chain.state, chain.rung
    if slot == at.NOBODY:
        return
    group = chain.groups[0][: _gather(problem, chain, slot, chain.groups[0])]
    reach = _FWHM_PER_BASELINE * problem.setup.points_per_fwhm
    joins = problem.pieces.size == 2 and rng.random() * problem.points.shape[1] < reach
    terms = chain.coefficients.size if joins else 0
    size, log_determinant = _linearise(problem, chain, group, terms, chain.curves)
    step, pull = chain.vectors[_STEP][:size], chain.vectors[_PULL][:size]
    stride = min(rung.glide * math.exp(rng.random()), 1.0)
    drift = 1.0 - math.sqrt(1.0 - stride**2)
    log_ratio = -log_determinant - priors.log_prior_of_all(problem, state, chain.parts)
    for k in range(size):
        normal = rng.standard_normal()
        step[k] = drift * pull[k] + stride * normal
        log_ratio += 0.5 * normal**2
    banded.solve_upper(chain.matrix[:size], step)

    low, high = _covered(problem, chain, group, terms)
    k = terms
    for member in group:
        backup[member] = chain.parts[member]
        for which in range(3):
            if _leeway(problem, chain, backup[member], which):
                _shift(chain.parts[member], which, step[k])
                k += 1
    log_ratio += priors.log_prior_of_all(problem, state, chain.parts)
    accepted = log_ratio > -math.inf and _is_same_group(problem, chain, group)
    if accepted:
        new_low, new_high = _covered(problem, chain, group, terms)
        memory = noise.memory(problem)
        low, high = min(low, new_low), min(max(high, new_high) + memory, chain.curves.shape[1])
        log_ratio += _fill_trial(problem, chain, backup, group, terms, max(low - memory, 0), high)
        log_ratio += _linearise(problem, chain, group, terms, chain.trial)[1]
        back = chain.vectors[_SCORE][:size]
        banded.multiply_upper(chain.matrix[:size], step, back)
        for k in range(size):
            log_ratio -= 0.5 * ((back[k] + drift * pull[k]) / stride) ** 2
        level = chain.trial[at.BASELINE]
        accepted = edits.keep_if_accepted(rng, problem, chain, level, low, high, log_ratio)
    if not accepted:
        for member in group:
            chain.parts[member] = backup[member]
    elif terms:
        baseline.keep_trial_baseline(chain)
    rung.glide = tune(rung, rung.glide, accepted)


@routine
def _is_same_group(problem: Problem, chain: Chain, group: Ints) -> bool:
    """The way back must start from the same parts."""
    again, matches = chain.groups[1][: _gather(problem, chain, group[0], chain.groups[1])], 0
    for one in group:
        for other in again:
            matches += one == other
    return bool(matches == group.size == again.size)


@routine
def _fill_trial(
    problem: Problem, chain: Chain, backup: Records, group: Ints, terms: int, low: int, high: int
) -> float:
    """The curves after the step. Returns ln of the baseline's prior."""
    trial, coefficients = chain.trial, chain.work[baseline.TRIAL]
    for row in (at.FLUX, at.BASELINE):
        copy(chain.curves[row][low:high], trial[row][low:high])
    for member in group:
        add_part(problem, chain.state.shared, backup[member], -1.0, trial[at.FLUX])
        add_part(problem, chain.state.shared, chain.parts[member], 1.0, trial[at.FLUX])
    if not terms:
        return 0.0
    for k in range(terms):
        coefficients[k] = chain.coefficients[k] + chain.vectors[_STEP, k]
    baseline.fill_baseline(problem, chain.parts, coefficients, trial[at.BASELINE])
    return baseline.log_prior(problem, 1.0, coefficients)
