"""Where new parts are proposed, and how a neighbour makes up for them.

Densities are in position, ln FWHM and size, like the prior's.
"""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines import priors
from unsmear.kernels.lines.distributions import student_density, student_quantile
from unsmear.kernels.lines.elementary import exp2, log, log_normal, pick
from unsmear.kernels.lines.layout import Chain, Problem, Record
from unsmear.kernels.lines.profiles import height_per_size, point_under

_FAINT = 4.0  # in sigma: parts that come and go are about this significant
_SPLIT_OFFSET, _SPLIT_SCATTER, _SPLIT_SHARE = 0.35, 0.2, 0.6
_SQUARE_FWHM_PER_VARIANCE = 8.0 * math.log(2.0)
_TIED_OFFSET, _FURTHEST_PIECE = 0.75, 2.0  # in FWHM
_HINTED, _HINT_SCATTER = 0.5, 0.2  # the share of births near a hint; in its FWHM and size
_SCATTER_AREA = _HINT_SCATTER * math.sqrt(2.0 * math.pi)
_TIGHT_POOL = 0.03  # the spread at which half of the moves leave widths alone
_ODD_WIDTHS, _ODD_SPREAD = 0.2, 0.6  # the share of births that ignore the pool, and their spread


@routine
def significance_per_size(problem: Problem, chain: Chain, part: Record) -> float:
    """Roughly 1 / the error of the part's size at this temperature."""
    point = point_under(problem, part.position)
    points = 0.75 * part.fwhm / problem.points[at.SPACING, point]
    information = chain.rung.beta * chain.guide_weights[point] * points
    if part.kind <= at.WING:
        information *= problem.setup.summed_square_ratios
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
def _is_pooled(problem: Problem, part: Record) -> bool:
    return priors.is_line(part) and bool(problem.setup.widths == at.POOLED_WIDTHS)


@routine
def _draw_near_hint(rng: Generator, problem: Problem, chain: Chain, part: Record) -> None:
    setup, hint = problem.setup, problem.hints[pick(rng, problem.hints.size)]
    part.position = hint.position + _HINT_SCATTER * hint.fwhm * rng.standard_normal()
    part.fwhm = priors.fwhm_quantile(rng.random(), problem, chain.state.shared, chain.parts, part)
    if setup.widths != at.ONE_WIDTH and pick(rng, 2):
        part.fwhm = hint.fwhm * math.exp(_HINT_SCATTER * rng.standard_normal())
    part.size = hint.size
    if setup.size_low < setup.size_high:
        part.size *= math.exp(_HINT_SCATTER * rng.standard_normal())


@routine
def _density_near_hints(problem: Problem, chain: Chain, part: Record) -> float:
    setup, result = problem.setup, 0.0
    of_prior = priors.width_density(setup, chain.state.shared, chain.parts, part)
    for k in range(problem.hints.size):
        hint = problem.hints[k]
        offset = (part.position - hint.position) / hint.fwhm
        if abs(offset) > 7.0 * _HINT_SCATTER or part.size * hint.size <= 0.0:
            continue
        square, density = offset**2, 1.0 / (_SCATTER_AREA * hint.fwhm)
        if setup.size_low < setup.size_high:
            square += log(part.size / hint.size) ** 2
            density /= _SCATTER_AREA * abs(part.size)
        if setup.widths != at.ONE_WIDTH:
            of_hint = _scatter(log(part.fwhm / hint.fwhm) ** 2) / _SCATTER_AREA
            density *= 0.5 * (of_prior + of_hint)
        result += density * _scatter(square)
    return float(result / problem.hints.size)


@routine
def _scatter(square: float) -> float:
    return exp2(-square / (math.log(4.0) * _HINT_SCATTER**2))


@routine
def draw_new(rng: Generator, problem: Problem, chain: Chain, part: Record) -> None:
    """Fill in a part whose kind and parent are set."""
    if part.kind == at.LINE and problem.hints.size and rng.random() < _HINTED:
        _draw_near_hint(rng, problem, chain, part)
        return
    if _is_attached(part):
        part.position = priors.draw_attached_position(rng, problem, chain.parts, part)
    else:
        part.position = _draw_promising_position(rng, problem)
    part.fwhm = priors.fwhm_quantile(rng.random(), problem, chain.state.shared, chain.parts, part)
    if _is_pooled(problem, part) and rng.random() < _ODD_WIDTHS:
        centre = chain.state.shared[at.WIDTH]
        part.fwhm = priors.pooled_quantile(rng.random(), problem.setup, centre, _ODD_SPREAD)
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
    of_width = priors.width_density(problem.setup, chain.state.shared, chain.parts, part)
    if _is_pooled(problem, part):
        centre = chain.state.shared[at.WIDTH]
        odd = priors.pooled_density(part.fwhm, problem.setup, centre, _ODD_SPREAD)
        of_width += _ODD_WIDTHS * (odd - of_width)
    of_size = priors.size_density(problem, chain.parts, part)
    faint = _faint_scale(problem, chain, part)
    if faint:
        one_sign = priors.size_range(problem, chain.parts, part)[3] != 0.0
        of_size = 0.5 * (of_size + (1 + one_sign) * math.exp(log_normal(part.size, faint)))
    density *= of_width * of_size
    if part.kind == at.LINE and problem.hints.size:
        density += _HINTED * (_density_near_hints(problem, chain, part) - density)
    return math.log(density)


@routine
def _area_per_size(problem: Problem, chain: Chain, part: Record) -> float:
    """Up to a factor that all lines and wings share."""
    return float(height_per_size(problem, chain.state.shared, part) * part.fwhm)


@routine
def ties_widths(rng: Generator, problem: Problem, chain: Chain) -> bool:
    """Whether a move that shares out flux should leave widths as the pool has them."""
    if problem.setup.widths != at.POOLED_WIDTHS:
        return bool(problem.setup.widths == at.ONE_WIDTH)
    return bool(rng.random() * (chain.state.shared[at.SPREAD] + _TIGHT_POOL) < _TIGHT_POOL)


@routine
def _tied_offset(problem: Problem, chain: Chain, line: Record, share: float) -> float:
    """In FWHM: how far out a piece can go before the pair looks broader than the line."""
    significance = abs(line.size) * significance_per_size(problem, chain, line)
    return _TIED_OFFSET * math.sqrt((1.0 - share) / (share * significance + 1.0))


@routine
def _piece_width(
    problem: Problem, chain: Chain, share: float, offset: float
) -> tuple[float, float]:
    """ln of the narrowing that leaves a pair as broad as its line, and the scatter around it."""
    square = 1.0 - _SQUARE_FWHM_PER_VARIANCE * offset**2 * share / (1.0 - share)
    scatter = _SPLIT_SCATTER
    if problem.setup.widths == at.POOLED_WIDTHS:
        scatter = min(chain.state.shared[at.SPREAD], scatter)
    return 0.5 * math.log(max(square, 0.1)), scatter


@routine
def draw_piece(
    rng: Generator, problem: Problem, chain: Chain, part: Record, line: Record, tied: bool
) -> None:
    """Fill in a line that is split off another."""
    share, shared = _SPLIT_SHARE * rng.random(), chain.state.shared
    if tied:
        scale = _tied_offset(problem, chain, line, share)
        offset = student_quantile(rng.random(), scale, -_FURTHEST_PIECE, _FURTHEST_PIECE)
        part.fwhm = priors.fwhm_quantile(rng.random(), problem, shared, chain.parts, part)
    else:
        offset = _SPLIT_OFFSET * rng.standard_normal()
        narrowing, scatter = _piece_width(problem, chain, share, offset)
        part.fwhm = line.fwhm * math.exp(narrowing + student_quantile(rng.random(), scatter, -2, 2))
    part.position = line.position + offset * line.fwhm
    area = share * line.size * _area_per_size(problem, chain, line)
    part.size = area / _area_per_size(problem, chain, part)


@routine
def log_density_of_piece(
    problem: Problem, chain: Chain, part: Record, line: Record, tied: bool
) -> float:
    whole = line.size * _area_per_size(problem, chain, line) / _area_per_size(problem, chain, part)
    share, offset = part.size / whole, (part.position - line.position) / line.fwhm
    if not 0.0 < share < _SPLIT_SHARE:
        return -math.inf
    density = 1.0 / (_SPLIT_SHARE * abs(whole) * line.fwhm)
    if tied:
        scale = _tied_offset(problem, chain, line, share)
        density *= student_density(offset, scale, -_FURTHEST_PIECE, _FURTHEST_PIECE)
        density *= priors.width_density(problem.setup, chain.state.shared, chain.parts, part)
    else:
        narrowing, scatter = _piece_width(problem, chain, share, offset)
        density *= student_density(math.log(part.fwhm / line.fwhm) - narrowing, scatter, -2, 2)
        density *= math.exp(log_normal(offset, _SPLIT_OFFSET))
    return math.log(density)


@routine
def absorb(
    problem: Problem, chain: Chain, line: Record, part: Record, sign: float, tied: bool
) -> float:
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
    if not tied:
        between = _SQUARE_FWHM_PER_VARIANCE * offset**2 if line.kind != at.KNOWN else 0.0
        square = (1.0 - share) * (line.fwhm**2 + share * between) + share * part.fwhm**2
        if not square > 0.0:
            return -math.inf
        jacobian *= (1.0 - share) * line.fwhm**2 / square
        line.fwhm = math.sqrt(square)
    new_area_per_size = _area_per_size(problem, chain, line)
    line.size = (area + moved) / new_area_per_size
    return math.log(jacobian * area_per_size / new_area_per_size)
