"""The flux that a part adds to the spectrum."""

import math

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.elementary import exp2
from unsmear.kernels.lines.layout import Problem, Record, Records

GAUSSIAN_AREA = math.sqrt(math.pi / math.log(16.0))  # at unit height and FWHM
_LORENTZIAN_AREA = math.pi / 2
_GAUSSIAN_REACH = 2.8  # FWHM; the profile is below 1e-9 there
_VECTOR = 8
_SPIKE_EDGE = 0.2  # the share of spikes that fall on two points
_LN4 = math.log(4.0)

# Where to add the slopes of a curve by position and by ln FWHM, at a fixed height, if anywhere.
type Slopes = tuple[Floats, Floats] | None


@routine
def point_near(problem: Problem, position: float) -> int:
    """The first point of the cell of x that holds `position`: 0 to n."""
    cell = (position - problem.points[at.X, 0]) * problem.setup.cells_per_x
    return int(problem.cells[int(min(max(cell, 0.0), problem.cells.size - 1.0))])


@routine
def point_under(problem: Problem, position: float) -> int:
    return min(point_near(problem, position), problem.points.shape[1] - 1)


@routine
def _side_mixings(shared: Floats) -> tuple[float, float]:
    """The Lorentzian share below and above the peak."""
    mixing, tail = shared[at.MIXING], shared[at.TAIL]
    difference = tail * min(mixing, 1.0 - mixing)
    return mixing - difference, mixing + difference


@routine
def _table_rows(table: Floats, mixing: float) -> tuple[int, int, float]:
    place = mixing * (table.shape[0] - 1)
    row = int(place)
    return row, min(row + 1, table.shape[0] - 1), place - row


@routine
def member_ratio(problem: Problem, shared: Floats, member: int) -> float:
    ratio, anomaly = problem.members[member, 1], int(problem.members[member, 2])
    return float(ratio * (1.0 + shared[anomaly]) if anomaly else ratio)


@routine
def peak_area(problem: Problem, shared: Floats) -> float:
    """At unit height and FWHM."""
    if problem.table.size:
        row, next_row, share = _table_rows(problem.table, shared[at.MIXING])
        return float((1 - share) * problem.table[row, -1] + share * problem.table[next_row, -1])
    below, above = _side_mixings(shared)
    mixing = 0.5 * (below * (1 - shared[at.SKEW]) + above * (1 + shared[at.SKEW]))
    return float(GAUSSIAN_AREA + mixing * (_LORENTZIAN_AREA - GAUSSIAN_AREA))


@routine
def unit_area(problem: Problem, shared: Floats) -> float:
    """The same for a thin line, over all members of its multiplet."""
    ratios = 0.0
    for member in range(problem.members.shape[0]):
        ratios += member_ratio(problem, shared, member)
    return peak_area(problem, shared) * ratios


@routine
def height_per_size(problem: Problem, shared: Floats, part: Record) -> float:
    if part.kind >= at.DIP or problem.setup.measure == at.STRENGTH:
        return 1.0 / math.sqrt(part.fwhm)
    if problem.setup.measure == at.AREA:
        return float(1.0 / (part.fwhm * unit_area(problem, shared)))
    return 1.0


@routine
def _points_between(problem: Problem, low: float, high: float) -> tuple[int, int]:
    """Rounded up to whole vectors of the processor, which is quicker than a few odd points."""
    first = point_near(problem, low)
    number = point_near(problem, high + 1.0 / problem.setup.cells_per_x) - first
    return first, min(first + (number + _VECTOR - 1) // _VECTOR * _VECTOR, problem.points.shape[1])


@routine
def _reach(problem: Problem, shared: Floats, part: Record) -> float:
    if part.kind >= at.SWELL:
        return float(part.fwhm * (_GAUSSIAN_REACH if part.kind == at.SWELL else 1.0))
    if problem.table.size or shared[at.MIXING] != 0.0 or shared[at.STEP] != 0.0:
        return float(problem.setup.reach * part.fwhm)
    return float(_GAUSSIAN_REACH * part.fwhm * (1.0 + 1.2 * abs(shared[at.SKEW])))


@routine
def support(problem: Problem, shared: Floats, part: Record) -> tuple[int, int]:
    """The range of points that a part touches. Members are in order of offset."""
    if part.kind == at.EMPTY:
        return problem.points.shape[1], 0
    reach = _reach(problem, shared, part)
    below = min(problem.members[0, 0], 0.0) - reach
    above = max(problem.members[-1, 0], 0.0) + reach
    low, high = _points_between(problem, part.position + below, part.position + above)
    return low, min(high + _VECTOR * (problem.members.shape[0] > 1), problem.points.shape[1])


@routine
def _within(slopes: Slopes, low: int, high: int) -> Slopes:
    if slopes is None:
        return slopes
    return slopes[0][low:high], slopes[1][low:high]


@routine
def _add_slopes(slopes: Slopes, i: int, offset: float, gradient: float) -> None:
    """From the `gradient` along x, at an `offset` from the position."""
    if slopes is not None:
        slopes[0][i] -= gradient
        slopes[1][i] -= gradient * offset


@routine
def add_part(
    problem: Problem,
    shared: Floats,
    part: Record,
    factor: float,
    flux: Floats,
    curves: Floats,
    slopes: Slopes = None,
) -> None:
    """Add to `flux`, and for a line or wing to `slopes`. `curves` lends its scratch row."""
    if part.kind == at.EMPTY or part.kind == at.EDGE:
        return
    x = problem.points[at.X]
    height = factor * part.size * height_per_size(problem, shared, part)
    reach = _reach(problem, shared, part)
    if part.kind >= at.SWELL:
        low, high = _points_between(problem, part.position - reach, part.position + reach)
        _add_shapeless(part, height, x[low:high], flux[low:high])
        return
    alone = part.kind == at.DIP
    is_thick = shared[at.OPACITY] > 0.0 and not alone
    first, last = support(problem, shared, part) if is_thick else (0, 0)
    thin = curves[at.SCORE] if is_thick else flux
    for i in range(first, last):
        thin[i] = 0.0
    for member in range(1 if alone else problem.members.shape[0]):
        centre = part.position + (0.0 if alone else problem.members[member, 0])
        peak = height * (1.0 if alone else member_ratio(problem, shared, member))
        low, high = _points_between(problem, centre - reach, centre + reach)
        near, its_slopes = x[low:high], _within(slopes, low, high)
        add_peak(problem, shared, centre, part.fwhm, peak, near, thin[low:high], its_slopes)
        if shared[at.STEP] != 0.0:
            step = peak * shared[at.STEP]
            _add_step(centre, part.fwhm, step, reach, near, flux[low:high], its_slopes)
    if is_thick:
        top, its_slopes = height * problem.setup.strongest_member, _within(slopes, first, last)
        add_saturated(shared[at.OPACITY], top, thin[first:last], flux[first:last], its_slopes)


@routine
def add_saturated(opacity: float, top: float, thin: Floats, flux: Floats, slopes: Slopes) -> None:
    """Add 1 - exp(-optical depth), scaled so that where `thin` is `top`, both stay the same."""
    power, scale = -opacity / (top * math.log(2.0)), -top / math.expm1(-opacity)
    for i in range(thin.size):
        passed = exp2(power * thin[i])
        flux[i] += scale * (1.0 - passed)
        if slopes is not None:
            slopes[0][i] *= passed * scale * opacity / top
            slopes[1][i] *= passed * scale * opacity / top


@routine
def _add_shapeless(part: Record, height: float, x: Floats, flux: Floats) -> None:
    """A swell or a spike, which owe nothing to the shape of the lines."""
    centre, fwhm = part.position, part.fwhm
    if part.kind == at.SWELL:
        for i in range(x.size):
            flux[i] += height * exp2(-4.0 * ((x[i] - centre) / fwhm) ** 2)
    else:
        for i in range(x.size):
            share = 0.5 + (0.5 - abs(x[i] - centre) / fwhm) / _SPIKE_EDGE
            flux[i] += height * min(max(share, 0.0), 1.0)


@routine
def add_peak(
    problem: Problem,
    shared: Floats,
    centre: float,
    fwhm: float,
    height: float,
    x: Floats,
    flux: Floats,
    slopes: Slopes,
) -> None:
    """One peak. Its two sides differ in width by SKEW, which leaves the half maxima in place."""
    top = centre - 0.5 * fwhm * shared[at.SKEW]
    reach = (problem.setup.reach - 0.5) * fwhm
    scale_below = 2.0 / (fwhm * (1.0 - shared[at.SKEW]))
    scale_above = 2.0 / (fwhm * (1.0 + shared[at.SKEW]))
    if problem.table.size:
        row, next_row, share = _table_rows(problem.table, shared[at.MIXING])
        first, second = problem.table[row], problem.table[next_row]
        half = 0.5 * (first.size - 2)
        for i in range(x.size):
            scale = scale_below if x[i] < top else scale_above
            u = (x[i] - top) * scale
            place = half * (1.0 + u / (2.0 + abs(u)))
            node = int(place)
            here = first[node] + share * (second[node] - first[node])
            there = first[node + 1] + share * (second[node + 1] - first[node + 1])
            flux[i] += height * (here + (place - node) * (there - here))
            slope = (there - here) * 2.0 * half / (2.0 + abs(u)) ** 2
            _add_slopes(slopes, i, x[i] - centre, height * scale * slope)
    elif shared[at.MIXING] == 0.0:
        for i in range(x.size):
            scale = scale_below if x[i] < top else scale_above
            u = (x[i] - top) * scale
            value = height * exp2(-u * u)
            flux[i] += value
            _add_slopes(slopes, i, x[i] - centre, -_LN4 * scale * u * value)
    else:
        below, above = _side_mixings(shared)
        # Lowering the tail by its last value ends it without a jump.
        end = 1.0 / (1.0 + (reach * min(scale_below, scale_above)) ** 2)
        for i in range(x.size):
            scale = scale_below if x[i] < top else scale_above
            u = (x[i] - top) * scale
            mixing = below if x[i] < top else above
            gaussian, lorentzian = exp2(-u * u), max(1.0 / (1.0 + u * u) - end, 0.0)
            flux[i] += height * (gaussian + mixing * (lorentzian - gaussian))
            slope = -u * (_LN4 * (1.0 - mixing) * gaussian + 2.0 * mixing * lorentzian**2)
            _add_slopes(slopes, i, x[i] - centre, height * scale * slope)


@routine
def _add_step(
    centre: float, fwhm: float, rise: float, reach: float, x: Floats, flux: Floats, slopes: Slopes
) -> None:
    """A smooth step that fades far from its line, so that a move stays local."""
    for i in range(x.size):
        u = min(max((x[i] - centre) / fwhm, -1.0), 1.0)
        fade = max(1.0 - ((x[i] - centre) / reach) ** 2, 0.0)
        step = rise / 16 * u * (15.0 + u * u * (3.0 * u * u - 10.0))
        flux[i] += step * fade * fade
        rising = rise / fwhm * 15 / 16 * (1.0 - u * u) ** 2 * fade
        _add_slopes(
            slopes, i, x[i] - centre, (rising - 4 * step * (x[i] - centre) / reach**2) * fade
        )


@routine
def add_edge(problem: Problem, shared: Floats, part: Record, factor: float, level: Floats) -> None:
    """An edge whose slope has the part's FWHM. Other kinds add nothing.

    It is logistic at an EDGE_TAIL of -1, an error function at 0 and an arctangent at 1, to 2e-4.
    """
    if part.kind != at.EDGE:
        return
    x, rise = problem.points[at.X], factor * part.size / math.sqrt(part.fwhm)
    centre, fwhm, tail = part.position, part.fwhm, max(shared[at.EDGE_TAIL], 0.0)
    gaussian = 1.0 + min(shared[at.EDGE_TAIL], 0.0)
    for i in range(x.size):
        u = abs(x[i] - centre) / fwhm
        odds = exp2(-u * (5.0862 + gaussian * (0.3413 + 1.3294 * u * u)))
        sharp = 0.5 - odds / (1.0 + odds)
        cubic = u * (1.2808 + u * (4.0 + 8.0 * u))
        slow = 0.5 * cubic / (cubic + 1.0 + u * (2.0 + 2.5616 * u))
        level[i] += rise * math.copysign(sharp + tail * (slow - sharp), x[i] - centre)


@routine
def sum_parts(problem: Problem, state: Record, parts: Records, curves: Floats) -> None:
    flux = curves[at.FLUX]
    for i in range(flux.size):
        flux[i] = 0.0
    for slot in range(state.used):
        add_part(problem, state.shared, parts[slot], 1.0, flux, curves)
