"""From sampled states to what people read: curves, residuals and the figures of each line."""

import math

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.jit import kernel, routine
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines import noise
from unsmear.kernels.lines.elementary import total
from unsmear.kernels.lines.layout import Problem, Record, Records, Snapshots
from unsmear.kernels.lines.profiles import (
    GAUSSIAN_AREA,
    add_peak,
    add_saturated,
    height_per_size,
    member_ratio,
    peak_area,
    unit_area,
)
from unsmear.kernels.lines.tempering import fill_curves

POSITION, HEIGHT, AREA, FWHM = range(4)
_NODES, _EXTENT = 241, 3.0  # the grid, in FWHM, on which a line with wings is measured
_NODES_PER_FWHM = 12  # for the area of an opaque line


@kernel
def draw_curves(problem: Problem, snapshots: Snapshots) -> Floats:
    """(draws, 4, n): FLUX, BASELINE, COST, and in SCORE the standardised, whitened residuals."""
    states, size = snapshots.states, problem.points.shape[1]
    curves, residuals = np.empty((states.size, 4, size)), np.empty(size)
    for k in range(states.size):
        fill_curves(problem, states[k], snapshots.parts[k], snapshots.coefficients[k], curves[k])
        noise.fill_residuals(problem, states[k].shared, curves[k], residuals)
        for i in range(size):
            curves[k, at.SCORE, i] = residuals[i]
    return curves


@routine
def _half_point(profile: Floats, top: int, side: int) -> float:
    node = top
    while 0 < node < profile.size - 1 and profile[node] > 0.5 * profile[top]:
        node += side
    fall = profile[node - side] - profile[node]
    return float(node - side * max(0.5 * profile[top] - profile[node], 0.0) / fall)


@routine
def _measure_family(
    problem: Problem, state: Record, parts: Records, slot: int, grid: Floats, out: Floats
) -> None:
    """The centre, height and FWHM of the summed profile of a line and its wings."""
    line, x, profile = parts[slot], grid[0], grid[1]
    spacing = 2 * _EXTENT * line.fwhm / (_NODES - 1)
    for node in range(_NODES):
        x[node], profile[node] = line.position + (node - _NODES // 2) * spacing, 0.0
    for other in range(state.used):
        part = parts[other]
        if other == slot or (part.kind == at.WING and part.parent == slot):
            height = abs(part.size) * height_per_size(problem, state.shared, part)
            add_peak(problem, state.shared, part.position, part.fwhm, height, x, profile, None)
    top = 1
    for node in range(1, _NODES - 1):
        top = node if profile[node] > profile[top] else top
    below, above = _half_point(profile, top, -1), _half_point(profile, top, 1)
    if line.kind != at.KNOWN:
        out[POSITION] = x[0] + spacing * (below + above) / 2
    out[HEIGHT], out[FWHM] = np.copysign(profile[top], line.size), spacing * (above - below)


@routine
def _opaque_area(problem: Problem, shared: Floats, fwhm: float, grid: Floats) -> float:
    """At unit height. Faint tails only scale, so a sum is needed just around each member."""
    x, thin, thick, members = grid[0], grid[1], grid[2], problem.members
    slope, spacing = -shared[at.OPACITY] / math.expm1(-shared[at.OPACITY]), fwhm / _NODES_PER_FWHM
    area, start = slope * fwhm * unit_area(problem, shared), -math.inf
    for middle in members[:, 0]:
        start = max(start, middle - _NODES // 2 * spacing)
        nodes = min(max(math.ceil((middle - start) / spacing) + _NODES // 2, 0), _NODES)
        for node in range(nodes):
            x[node], thin[node], thick[node] = start + node * spacing, 0.0, 0.0
        for k in range(members.shape[0]):
            ratio = member_ratio(problem, shared, k)
            add_peak(problem, shared, members[k, 0], fwhm, ratio, x[:nodes], thin, None)
        add_saturated(shared[at.OPACITY], problem.setup.strongest_member, thin[:nodes], thick, None)
        area += spacing * (total(thick[:nodes]) - slope * total(thin[:nodes]))
        start += nodes * spacing
    return float(area)


@routine
def _area_per_height(problem: Problem, shared: Floats, part: Record, grid: Floats) -> float:
    if part.kind <= at.WING and shared[at.OPACITY] > 0.0:
        return _opaque_area(problem, shared, part.fwhm, grid)
    if part.kind <= at.WING:
        return float(part.fwhm * unit_area(problem, shared))
    if part.kind == at.DIP:
        return float(part.fwhm * peak_area(problem, shared))
    return float(part.fwhm * (GAUSSIAN_AREA if part.kind == at.SWELL else part.kind == at.SPIKE))


@kernel
def measure_parts(problem: Problem, snapshots: Snapshots) -> Floats:
    """(draws, slots, 4): POSITION, HEIGHT, AREA and FWHM. A line's include its wings."""
    draws, slots = snapshots.parts.shape
    out, grid = np.zeros((draws, slots, 4)), np.empty((3, _NODES))
    for draw in range(draws):
        state, parts = snapshots.states[draw], snapshots.parts[draw]
        for slot in range(state.used):
            part = parts[slot]
            if part.kind != at.EMPTY:
                height = part.size * height_per_size(problem, state.shared, part)
                area = _area_per_height(problem, state.shared, part, grid)
                out[draw, slot, POSITION], out[draw, slot, FWHM] = part.position, part.fwhm
                out[draw, slot, HEIGHT], out[draw, slot, AREA] = height, height * area
        for slot in range(state.used):
            if parts[slot].kind == at.WING:
                line = parts[slot].parent
                out[draw, line, AREA] += out[draw, slot, AREA]
                _measure_family(problem, state, parts, line, grid, out[draw, line])
    return out
