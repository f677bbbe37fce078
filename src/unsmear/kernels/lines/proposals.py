"""Where new parts are proposed, and how a neighbour makes up for them.

Densities are in position, ln FWHM and size, like the prior's.
"""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines import priors
from unsmear.kernels.lines.elementary import log_normal, pick
from unsmear.kernels.lines.layout import Chain, Problem, Record
from unsmear.kernels.lines.profiles import height_per_size, point_under

_FAINT = 4.0  # in sigma: parts that come and go are about this significant
_SPLIT_OFFSET, _SPLIT_NARROWING, _SPLIT_SCATTER, _SPLIT_SHARE = 0.4, -0.25, 0.25, 0.6


@routine
def significance_per_size(problem: Problem, chain: Chain, part: Record) -> float:
    """Roughly 1 / the error of the part's size at this temperature."""
    point = point_under(problem, part.position)
    points = 0.75 * part.fwhm / problem.points[at.SPACING, point]
    information = chain.rung.beta * chain.guide_weights[point] * points
    return math.sqrt(information) * height_per_size(problem, chain.state.shared, part)


@routine
def _is_attached(part: Record) -> bool:
    return bool(part.kind == at.WING or part.kind == at.OUTSIDE)


@routine
def _draw_promising_position(rng: Generator, problem: Problem) -> float:
    level, low, high = rng.random(), 0, problem.promise.size - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if problem.promise[middle] <= level else (low, middle)
    start, end = problem.spans[0, 0], problem.spans[-1, 1]
    return float(start + (end - start) * (low + rng.random()) / (problem.promise.size - 1))


@routine
def _promising_density(problem: Problem, position: float) -> float:
    start, cells = problem.spans[0, 0], problem.promise.size - 1
    cells_per_x = cells / (problem.spans[-1, 1] - start)
    cell = min(max(int((position - start) * cells_per_x), 0), cells - 1)
    return float((problem.promise[cell + 1] - problem.promise[cell]) * cells_per_x)


@routine
def _faint_scale(problem: Problem, chain: Chain, part: Record) -> float:
    """The scale of faint sizes, or 0 where the prior is the better proposal."""
    low, high, _, _ = priors.size_range(problem, chain.parts, part)
    significance = significance_per_size(problem, chain, part)
    if low == high or significance * high < _FAINT:
        return 0.0
    return max(_FAINT / significance, low)


@routine
def draw_new(rng: Generator, problem: Problem, chain: Chain, part: Record) -> None:
    """Fill in a part whose kind and parent are set."""
    if _is_attached(part):
        part.position = priors.draw_attached_position(rng, problem, chain.parts, part)
    else:
        part.position = _draw_promising_position(rng, problem)
    part.fwhm = priors.fwhm_quantile(rng.random(), problem, chain.state.shared, chain.parts, part)
    part.size = priors.size_quantile(rng.random(), problem, chain.parts, part)
    faint = _faint_scale(problem, chain, part)
    if faint and pick(rng, 2):
        part.size = math.copysign(faint * rng.standard_normal(), part.size)


@routine
def log_density_of_new(problem: Problem, chain: Chain, part: Record) -> float:
    if _is_attached(part):
        density = priors.position_density(problem, chain.parts, part)
    else:
        density = _promising_density(problem, part.position)
    density *= priors.width_density(problem.setup, chain.state.shared, chain.parts, part)
    of_size = priors.size_density(problem, chain.parts, part)
    faint = _faint_scale(problem, chain, part)
    if faint:
        one_sign = priors.size_range(problem, chain.parts, part)[3] != 0.0
        of_size = 0.5 * (of_size + (1 + one_sign) * math.exp(log_normal(part.size, faint)))
    return math.log(density * of_size)


@routine
def _area_per_size(problem: Problem, chain: Chain, part: Record) -> float:
    """Up to a factor that all lines and wings share."""
    return float(height_per_size(problem, chain.state.shared, part) * part.fwhm)


@routine
def draw_piece(rng: Generator, problem: Problem, chain: Chain, part: Record, line: Record) -> None:
    """Fill in a line that is split off another."""
    part.position = line.position + _SPLIT_OFFSET * line.fwhm * rng.standard_normal()
    part.fwhm = line.fwhm
    if problem.setup.widths != at.ONE_WIDTH:
        part.fwhm *= math.exp(_SPLIT_NARROWING + _SPLIT_SCATTER * rng.standard_normal())
    area = _SPLIT_SHARE * rng.random() * line.size * _area_per_size(problem, chain, line)
    part.size = area / _area_per_size(problem, chain, part)


@routine
def log_density_of_piece(problem: Problem, chain: Chain, part: Record, line: Record) -> float:
    largest = _SPLIT_SHARE * line.size * _area_per_size(problem, chain, line)
    largest /= _area_per_size(problem, chain, part)
    if not 0.0 < part.size / largest < 1.0:
        return -math.inf
    result = log_normal(part.position - line.position, _SPLIT_OFFSET * line.fwhm)
    if problem.setup.widths != at.ONE_WIDTH:
        result += log_normal(math.log(part.fwhm / line.fwhm) - _SPLIT_NARROWING, _SPLIT_SCATTER)
    return result - math.log(abs(largest))


@routine
def absorb(problem: Problem, chain: Chain, line: Record, part: Record, sign: float) -> float:
    """Add a part to a line (sign 1) or take it out (-1). Returns ln of the Jacobian.

    The pair's area, centroid and variance stay the same, as far as the line is free to change.
    """
    area_per_size = _area_per_size(problem, chain, line)
    area = line.size * area_per_size
    moved = sign * part.size * _area_per_size(problem, chain, part)
    share = moved / (area + moved)
    if not share < 1.0:
        return -math.inf
    offset, jacobian = part.position - line.position, 1.0
    if line.kind != at.KNOWN:
        line.position += share * offset
        jacobian *= 1.0 - share
    if problem.setup.widths != at.ONE_WIDTH:
        between = 8.0 * math.log(2.0) * offset**2 if line.kind != at.KNOWN else 0.0
        square = (1.0 - share) * (line.fwhm**2 + share * between) + share * part.fwhm**2
        if not square > 0.0:
            return -math.inf
        jacobian *= (1.0 - share) * line.fwhm**2 / square
        line.fwhm = math.sqrt(square)
    new_area_per_size = _area_per_size(problem, chain, line)
    line.size = (area + moved) / new_area_per_size
    return math.log(jacobian * area_per_size / new_area_per_size)
