"""The prior of each kind of part: densities in position, ln FWHM and size, and quantiles."""

import math

from numpy.random import Generator

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines import wings
from unsmear.kernels.lines.distributions import (
    range_density,
    range_quantile,
    student_density,
    student_quantile,
)
from unsmear.kernels.lines.elementary import pick
from unsmear.kernels.lines.layout import Problem, Record, Records
from unsmear.kernels.lines.profiles import point_under

# What could be a wing is seldom a line of its own, and a blend seldom a line with a dip in it.
_LOG_UNLIKELY_PAIR = -5.0


@routine
def shared_value(setup: Record, which: int, unit: float) -> float:
    place = unit * (at.QUANTILES - 1)
    node = min(int(place), at.QUANTILES - 2)
    here, there = setup.quantiles[which, node], setup.quantiles[which, node + 1]
    return float(here + (place - node) * (there - here))


@routine
def is_inside(problem: Problem, position: float) -> bool:
    for span in range(problem.spans.shape[0]):
        if problem.spans[span, 0] <= position <= problem.spans[span, 1]:
            return True
    return False


@routine
def position_density(problem: Problem, parts: Records, part: Record) -> float:
    setup = problem.setup
    if part.kind == at.KNOWN:
        return 1.0
    if part.kind == at.WING:
        line = parts[part.parent]
        furthest = wings.FURTHEST * line.fwhm
        offset = part.position - line.position
        return student_density(offset, wings.OFFSET * line.fwhm, -furthest, furthest)
    if is_inside(problem, part.position) == (part.kind == at.OUTSIDE):
        return 0.0
    if part.kind != at.OUTSIDE:
        return float(1.0 / setup.span)
    edges = 0
    for span in range(problem.spans.shape[0]):
        edges += 0.0 < problem.spans[span, 0] - part.position < setup.margin
        edges += 0.0 < part.position - problem.spans[span, 1] < setup.margin
    return float(edges / (problem.spans.size * setup.margin))


@routine
def draw_attached_position(rng: Generator, problem: Problem, parts: Records, part: Record) -> float:
    """The position of a wing, or of a line outside the spans."""
    if part.kind == at.WING:
        line = parts[part.parent]
        offset = student_quantile(rng.random(), wings.OFFSET, -wings.FURTHEST, wings.FURTHEST)
        return float(line.position + line.fwhm * offset)
    span, side = pick(rng, problem.spans.shape[0]), pick(rng, 2)
    return float(problem.spans[span, side] + (2 * side - 1) * problem.setup.margin * rng.random())


@routine
def is_line(part: Record) -> bool:
    """Counted or not."""
    return bool(at.LINE <= part.kind <= at.OUTSIDE)


@routine
def has_own_width(widths: int, kind: int) -> bool:
    return bool(widths != at.ONE_WIDTH if kind <= at.OUTSIDE else kind != at.SPIKE)


@routine
def _hides(line: Record, other: Record) -> bool:
    if not is_line(line):
        return False
    if other.kind == at.DIP:
        return bool(abs(other.position - line.position) < line.fwhm)
    return wings.overshadows(line, other)


@routine
def log_crowding(problem: Problem, state: Record, parts: Records, slot: int, but: int) -> float:
    """The factors for the unlikely pairs that a part forms with all slots `but` one."""
    part, pairs = parts[slot], 0
    for other in range(state.used if part.kind == at.EDGE else 0):
        if parts[other].kind == at.EDGE and parts[other].size * part.size < 0.0:
            return -math.inf  # a rise and a fall would hide a flat-topped line
    pairs_up = problem.setup.rate[at.WING] > 0.0 and (is_line(part) or part.kind == at.DIP)
    for other in range(state.used if pairs_up else 0):
        if other != slot and other != but:
            pairs += _hides(part, parts[other]) or _hides(parts[other], part)
    return _LOG_UNLIKELY_PAIR * pairs


@routine
def _fwhm_range(setup: Record, parts: Records, part: Record) -> tuple[float, float, bool]:
    if part.kind == at.WING:
        line = parts[part.parent]
        widest = wings.WIDEST * max(line.fwhm, abs(part.position - line.position))
        return wings.narrowest(line, part.position), widest, True
    if part.kind >= at.DIP:
        return setup.stray_fwhm[part.kind, 0], setup.stray_fwhm[part.kind, 1], True
    return setup.fwhm_low, setup.fwhm_high, setup.fwhm_is_log


@routine
def pooled_density(fwhm: float, setup: Record, centre: float, spread: float) -> float:
    low, high = math.log(setup.fwhm_low / centre), math.log(setup.fwhm_high / centre)
    return student_density(math.log(fwhm / centre), spread, low, high)


@routine
def pooled_quantile(level: float, setup: Record, centre: float, spread: float) -> float:
    low, high = math.log(setup.fwhm_low / centre), math.log(setup.fwhm_high / centre)
    return centre * math.exp(student_quantile(level, spread, low, high))


@routine
def width_density(setup: Record, shared: Floats, parts: Records, part: Record) -> float:
    if not has_own_width(setup.widths, part.kind):
        return 1.0
    if is_line(part) and setup.widths == at.POOLED_WIDTHS:
        return pooled_density(part.fwhm, setup, shared[at.WIDTH], shared[at.SPREAD])
    low, high, is_log = _fwhm_range(setup, parts, part)
    return float(part.fwhm * range_density(part.fwhm, low, high, is_log))


@routine
def width_leeway(setup: Record, shared: Floats, part: Record) -> float:
    """How far the prior lets ln FWHM move. The pool holds a line less, the further out it is."""
    if not is_line(part) or setup.widths != at.POOLED_WIDTHS:
        return 0.5
    astray = abs(part.fwhm - shared[at.WIDTH]) / part.fwhm
    return float(1.5 * shared[at.SPREAD] + 0.5 * min(astray, 1.0))


@routine
def given_fwhm(problem: Problem, shared: Floats, part: Record) -> float:
    """The width of a part that has none of its own."""
    if part.kind == at.SPIKE:
        return float(problem.points[at.SPACING, point_under(problem, part.position)])
    return float(shared[at.WIDTH])


@routine
def fwhm_quantile(
    level: float, problem: Problem, shared: Floats, parts: Records, part: Record
) -> float:
    setup = problem.setup
    if not has_own_width(setup.widths, part.kind):
        return given_fwhm(problem, shared, part)
    if is_line(part) and setup.widths == at.POOLED_WIDTHS:
        return pooled_quantile(level, setup, shared[at.WIDTH], shared[at.SPREAD])
    low, high, is_log = _fwhm_range(setup, parts, part)
    return range_quantile(level, low, high, is_log)


@routine
def size_range(problem: Problem, parts: Records, part: Record) -> tuple[float, float, bool, float]:
    """The bounds of |size|, whether it is log-uniform, and its sign (0 for either)."""
    setup = problem.setup
    if part.kind == at.WING:
        line = parts[part.parent]
        largest = wings.largest(line, part.position)
        return largest / wings.SIZE_RANGE, largest, True, math.copysign(1.0, line.size)
    if part.kind == at.KNOWN and setup.size_is_log:
        return 0.0, setup.size_high, False, setup.sign  # a measurement needs no threshold
    if is_line(part) and not (setup.size_is_log and setup.measure == at.STRENGTH):
        return setup.size_low, setup.size_high, setup.size_is_log, setup.sign
    # Thresholds follow the local noise, or noisy stretches would fill with undetectable parts.
    noisiness = problem.points[at.NOISINESS, point_under(problem, part.position)]
    if is_line(part):
        return (
            min(setup.size_low * noisiness, setup.size_high / 2),
            setup.size_high,
            True,
            setup.sign,
        )
    sign = -setup.sign if part.kind == at.DIP else 0.0
    high = setup.stray_height[part.kind] * math.sqrt(part.fwhm)
    return min(setup.stray_low * noisiness, high / 2), high, True, sign


@routine
def size_density(problem: Problem, parts: Records, part: Record) -> float:
    low, high, is_log, sign = size_range(problem, parts, part)
    if sign == 0.0:
        return 0.5 * range_density(abs(part.size), low, high, is_log)
    return range_density(sign * part.size, low, high, is_log)


@routine
def size_quantile(level: float, problem: Problem, parts: Records, part: Record) -> float:
    low, high, is_log, sign = size_range(problem, parts, part)
    if sign == 0.0:
        level, sign = abs(2.0 * level - 1.0), math.copysign(1.0, level - 0.5)
    return sign * range_quantile(level, low, high, is_log)


@routine
def log_prior(problem: Problem, shared: Floats, parts: Records, part: Record) -> float:
    """A part's factor in the prior. Uncounted kinds are Poisson processes; wings, one per line."""
    if part.kind == at.EMPTY:
        return 0.0
    log_no_wings, density = 0.0, problem.setup.rate[part.kind]
    if is_line(part):
        log_no_wings = -shared[at.WING_RATE]
    elif part.kind == at.WING:
        if not is_line(parts[part.parent]):
            return -math.inf
        density = shared[at.WING_RATE]
    density *= position_density(problem, parts, part)
    density *= width_density(problem.setup, shared, parts, part)
    density *= size_density(problem, parts, part)
    return log_no_wings + math.log(density) if density > 0.0 else -math.inf


@routine
def log_prior_of_families(
    problem: Problem, state: Record, parts: Records, slot: int, partner: int
) -> float:
    """The factors that depend on two parts, of which the partner may be NOBODY."""
    result = log_prior(problem, state.shared, parts, parts[slot])
    result += log_crowding(problem, state, parts, slot, at.NOBODY)
    if partner != at.NOBODY:
        result += log_prior(problem, state.shared, parts, parts[partner])
        result += log_crowding(problem, state, parts, partner, slot)
    for other in range(state.used if state.number[at.WING] else 0):
        wing = parts[other]
        if wing.kind == at.WING and other not in (slot, partner) and wing.parent in (slot, partner):
            result += log_prior(problem, state.shared, parts, wing)
    return result


@routine
def log_prior_of_all(problem: Problem, state: Record, parts: Records) -> float:
    result = 0.0
    for slot in range(state.used):
        result += log_prior(problem, state.shared, parts, parts[slot])
        result += 0.5 * log_crowding(problem, state, parts, slot, at.NOBODY)
    return result
