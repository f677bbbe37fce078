"""A few overlapping parts as one vector of parameters, and the Gaussian that Gauss-Newton sees.

The parameters are the coefficients of a polynomial baseline, then the group's own.
"""

import math
from typing import NamedTuple

from numpy.random import Generator

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.jit import routine
from unsmear.kernels.lines import banded, baseline, edits, noise, priors
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.elementary import copy, dot
from unsmear.kernels.lines.layout import Chain, Problem, Record, Records
from unsmear.kernels.lines.profiles import add_part, support

_POSITION, _LOG_FWHM, _SIZE = range(3)
STEP, PULL, _SCORE, LEEWAY = range(at.VECTORS)  # rows of Chain.vectors
_REST, _ROOTS, _RESIDUAL, _BY_POSITION, _BY_WIDTH, _ALONE = range(at.GLIDING, at.SLOPE_ROWS)
_STRAIGHT = 0.25  # how far a part can move, for its width or size, before the ridge bends
_FWHM_PER_BASELINE = 40.0  # a polynomial joins every move in a spectrum this many FWHM long


class Group(NamedTuple):
    slots: Ints  # the members, then the guest
    members: int
    guest: int  # the slot of a line that is born or dies, or NOBODY
    pinned: int  # the member that keeps its size, or NOBODY
    terms: int  # the baseline's coefficients, if they move too; otherwise 0


@routine
def distance(problem: Problem, one: Record, other: Record) -> float:
    """Below 1 if the two overlap."""
    extent = problem.members[-1, 0] - problem.members[0, 0]
    return float(abs(other.position - one.position) / (other.fwhm + one.fwhm + extent))


@routine
def _gather(problem: Problem, chain: Chain, slot: int, but: int, group: Ints) -> int:
    """List a part and the nearest that overlap it, `but` one. Returns how many."""
    group[0], passed = slot, 0.0
    for size in range(1, at.GROUP):
        group[size], nearest = at.NOBODY, 1.0
        for k in range(chain.state.used):
            if at.LINE <= chain.parts[k].kind <= at.WING and k != but:
                apart = distance(problem, chain.parts[slot], chain.parts[k])
                if passed < apart < nearest:
                    group[size], nearest = k, apart
        if group[size] == at.NOBODY:
            return size
        passed = nearest
    return at.GROUP


@routine
def begin(
    rng: Generator, problem: Problem, chain: Chain, slot: int, guest: int, pinned: int
) -> Group:
    """The group around a part, backed up."""
    members = _gather(problem, chain, slot, guest, chain.groups[0])
    chain.groups[0, members] = guest
    reach = _FWHM_PER_BASELINE * problem.setup.points_per_fwhm
    joins = problem.pieces.size == 2 and rng.random() * problem.points.shape[1] < reach
    terms = joins * chain.coefficients.size
    group = Group(chain.groups[0][: members + (guest != at.NOBODY)], members, guest, pinned, terms)
    copy(chain.coefficients[:terms], chain.work[baseline.TRIAL])
    copy_parts(chain.parts, chain.backup, group)
    return group


@routine
def is_same(problem: Problem, chain: Chain, group: Group) -> bool:
    """The way back must start from the same parts."""
    again, matches = _gather(problem, chain, group.slots[0], group.guest, chain.groups[1]), 0
    for one in group.slots[: group.members]:
        for other in chain.groups[1][:again]:
            matches += one == other
    return bool(matches == group.members == again)


@routine
def _varies(problem: Problem, part: Record, which: int, pinned: bool) -> bool:
    if which == _POSITION:
        return bool(part.kind != at.KNOWN)
    if which == _LOG_FWHM:
        return priors.has_own_width(problem.setup.widths, part.kind)
    return not pinned and bool(
        part.kind == at.WING or problem.setup.size_low < problem.setup.size_high
    )


@routine
def _leeway(problem: Problem, chain: Chain, part: Record, which: int) -> float:
    """The longest step to take where the data say nothing."""
    if which == _POSITION:
        return float(_STRAIGHT * part.fwhm)
    if which == _LOG_FWHM:
        return min(priors.width_leeway(problem.setup, chain.state.shared, part), _STRAIGHT)
    return float(2.0 * _STRAIGHT * abs(part.size))


@routine
def _shift(part: Record, which: int, step: float) -> None:
    if which == _POSITION:
        part.position += step
    elif which == _LOG_FWHM:
        part.fwhm *= math.exp(step)
    else:
        part.size += step


@routine
def take_step(problem: Problem, chain: Chain, group: Group) -> None:
    """Move the members and the trial baseline by STEP."""
    step = chain.vectors[STEP]
    for k in range(group.terms):
        chain.work[baseline.TRIAL, k] += step[k]
    k = group.terms
    for slot in group.slots[: group.members]:
        for which in range(3):
            if _varies(problem, chain.parts[slot], which, slot == group.pinned):
                _shift(chain.parts[slot], which, step[k])
                k += 1


@routine
def _covered(problem: Problem, chain: Chain, parts: Records, group: Group) -> tuple[int, int]:
    if group.terms:
        return 0, problem.points.shape[1]
    low, high = problem.points.shape[1], 0
    for slot in group.slots:
        first, last = support(problem, chain.state.shared, parts[slot])
        low, high = min(low, first), max(high, last)
    return low, max(high, low)


@routine
def lift(problem: Problem, chain: Chain, group: Group) -> None:
    """Find the flux without the group, which every `fill_trial` of this move builds on."""
    low, high = _covered(problem, chain, chain.backup, group)
    rest = chain.slopes[_REST]
    copy(chain.curves[at.FLUX][low:high], rest[low:high])
    for slot in group.slots:
        add_part(problem, chain.state.shared, chain.backup[slot], -1.0, rest, chain.trial)


@routine
def fill_trial(problem: Problem, chain: Chain, group: Group) -> tuple[int, int]:
    """The curves as the parts now stand. Returns the range of points whose cost may differ."""
    shared, trial, memory = chain.state.shared, chain.trial, noise.memory(problem)
    old_low, old_high = _covered(problem, chain, chain.backup, group)
    low, high = _covered(problem, chain, chain.parts, group)
    low, high = min(low, old_low), min(max(high, old_high) + memory, trial.shape[1])
    start = max(low - memory, 0)
    copy(chain.curves[at.FLUX][start:high], trial[at.FLUX][start:high])
    copy(chain.slopes[_REST][old_low:old_high], trial[at.FLUX][old_low:old_high])
    for slot in group.slots:
        add_part(problem, shared, chain.parts[slot], 1.0, trial[at.FLUX], trial)
    if group.terms:
        coefficients = chain.work[baseline.TRIAL]
        baseline.fill_baseline(problem, shared, chain.parts, coefficients, trial[at.BASELINE])
    else:
        copy(chain.curves[at.BASELINE][start:high], trial[at.BASELINE][start:high])
    return low, high


@routine
def _fill_slopes(problem: Problem, chain: Chain, part: Record, pinned: bool, row: int) -> int:
    """A weighted slope for each free parameter of a part, from `row` on. Returns the next row."""
    shared, slopes = chain.state.shared, chain.slopes
    low, high = support(problem, shared, part)
    by_position, by_width = slopes[_BY_POSITION][low:high], slopes[_BY_WIDTH][low:high]
    alone, roots = slopes[_ALONE][low:high], slopes[_ROOTS][low:high]
    for i in range(alone.size):
        by_position[i] = by_width[i] = alone[i] = 0.0
    whole_rows = slopes[_BY_POSITION], slopes[_BY_WIDTH]
    add_part(problem, shared, part, 1.0, slopes[_ALONE], chain.trial, whole_rows)
    sinking = 0.5 * problem.setup.measure  # The height goes as 1 / FWHM to this power.
    for i in range(alone.size):
        by_width[i] -= sinking * alone[i]
        alone[i] /= part.size
    for which in range(3):
        if _varies(problem, part, which, pinned):
            plain, weighted = slopes[_BY_POSITION + which][low:high], slopes[row][low:high]
            for i in range(plain.size):
                weighted[i] = roots[i] * plain[i]
            chain.vectors[LEEWAY, row] = _leeway(problem, chain, part, which)
            chain.reaches[row, 0], chain.reaches[row, 1] = low, high
            row += 1
    return row


@routine
def linearise(problem: Problem, chain: Chain, group: Group, curves: Floats) -> tuple[int, float]:
    """Factorise the curvature of -ln L, and whiten its slope into PULL.

    Returns the number of parameters, and ln of the factor's determinant.
    """
    slopes, matrix, leeways = chain.slopes, chain.matrix, chain.vectors[LEEWAY]
    low, high = _covered(problem, chain, chain.parts, group)
    roots, residual = slopes[_ROOTS][low:high], slopes[_RESIDUAL][low:high]
    weights, y = chain.guide_weights[low:high], problem.points[at.Y][low:high]
    flux, level, beta = curves[at.FLUX][low:high], curves[at.BASELINE][low:high], chain.rung.beta
    for i in range(y.size):
        roots[i] = math.sqrt(beta * weights[i])
        residual[i] = roots[i] * (y[i] - flux[i] - level[i])
    for size in range(group.terms):
        slope, basis = slopes[size], problem.basis[size]
        for i in range(roots.size):
            slope[i] = roots[i] * basis[i]
        leeways[size] = 0.35 * (problem.setup.level_high - problem.setup.level_low)
        chain.reaches[size, 0], chain.reaches[size, 1] = low, high
    size = group.terms
    for slot in group.slots[: group.members]:
        size = _fill_slopes(problem, chain, chain.parts[slot], slot == group.pinned, size)

    for row in range(size):
        first, last = chain.reaches[row, 0], chain.reaches[row, 1]
        chain.vectors[PULL, row] = dot(slopes[row][first:last], slopes[_RESIDUAL][first:last])
        for column in range(row + 1):
            low, high = max(first, chain.reaches[column, 0]), min(last, chain.reaches[column, 1])
            matrix[row, row - column] = dot(slopes[row][low:high], slopes[column][low:high])
        matrix[row, 0] += 1.0 / leeways[row] ** 2
    log_determinant = banded.factorise(matrix[:size])
    banded.solve_lower(matrix[:size], chain.vectors[PULL][:size])
    return size, log_determinant


@routine
def draw_step(rng: Generator, chain: Chain, size: int, stride: float) -> float:
    """A STEP that would leave the Gaussian as it is; at `stride` 1, a fresh draw from it.

    Returns ln of its density, but for the determinant and a constant.
    """
    step, pull = chain.vectors[STEP][:size], chain.vectors[PULL][:size]
    drift, result = 1.0 - math.sqrt(1.0 - stride**2), 0.0
    for k in range(size):
        normal = rng.standard_normal()
        step[k] = drift * pull[k] + stride * normal
        result -= 0.5 * normal**2
    banded.solve_upper(chain.matrix[:size], step)
    return result


@routine
def log_density_of_way_back(
    problem: Problem, chain: Chain, group: Group, size: int, stride: float
) -> float:
    """What `draw_step` would have returned with the step from here to the backup."""
    step, pull, score = chain.vectors[STEP], chain.vectors[PULL], chain.vectors[_SCORE]
    for k in range(group.terms):
        step[k] = chain.coefficients[k] - chain.work[baseline.TRIAL, k]
    k = group.terms
    for slot in group.slots[: group.members]:
        old, new = chain.backup[slot], chain.parts[slot]
        changes = old.position - new.position, math.log(old.fwhm / new.fwhm), old.size - new.size
        for which in range(3):
            if _varies(problem, new, which, slot == group.pinned):
                step[k] = changes[which]
                k += 1
    banded.multiply_upper(chain.matrix[:size], step[:size], score)
    drift, result = 1.0 - math.sqrt(1.0 - stride**2), 0.0
    for k in range(size):
        result -= 0.5 * ((score[k] - drift * pull[k]) / stride) ** 2
    return result


@routine
def log_prior(problem: Problem, chain: Chain, group: Group) -> float:
    """Of all parts, and of the trial baseline if it moves."""
    result = priors.log_prior_of_all(problem, chain.state, chain.parts)
    if group.terms:
        result += baseline.log_prior(problem, 1.0, chain.work[baseline.TRIAL])
    return result


@routine
def keep_if_accepted(
    rng: Generator,
    problem: Problem,
    chain: Chain,
    group: Group,
    low: int,
    high: int,
    log_ratio: float,
) -> bool:
    level = chain.trial[at.BASELINE]
    accepted = edits.keep_if_accepted(rng, problem, chain, level, low, high, log_ratio)
    if accepted and group.terms:
        baseline.keep_trial_baseline(chain)
    return accepted


@routine
def copy_parts(source: Records, target: Records, group: Group) -> None:
    for slot in group.slots:
        target[slot] = source[slot]
