"""Moves that make a part one of another kind."""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import edits
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.elementary import pick
from unsmear.kernels.lines.layout import Chain, Problem, Record
from unsmear.kernels.lines.priors import given_fwhm
from unsmear.kernels.lines.profiles import height_per_size, point_under

_SHARP, _HEIGHT_SCATTER = 2.5, 0.3  # the widest FWHM, in points, that might be a spike


@routine
def lines_are_free(setup: Record) -> bool:
    """Whether each has its own width and size, as the other kinds do. If not, none is recast."""
    return bool(setup.widths != at.ONE_WIDTH and setup.size_low < setup.size_high)


@routine
def sharpen(rng: Generator, problem: Problem, chain: Chain) -> None:
    """Make a sharp line a spike, or a spike a sharp line."""
    slot, setup = edits.pick_part(rng, chain, at.LINE, at.SPIKE), problem.setup
    if slot == at.NOBODY or not lines_are_free(setup):
        return
    part, shared = chain.parts[slot], chain.state.shared
    sharp = _SHARP * problem.points[at.SPACING, point_under(problem, part.position)]
    if sharp <= setup.fwhm_low or part.fwhm > sharp or at.LINE < part.kind < at.SPIKE:
        return
    log_ratio = -edits.hold(problem, chain, slot, at.NOBODY)
    height = part.size * height_per_size(problem, shared, part)
    widths = math.log(sharp / setup.fwhm_low)
    if part.kind == at.LINE:
        part.kind, log_ratio = at.SPIKE, log_ratio - math.log(widths)
        part.fwhm = given_fwhm(problem, shared, part)
    else:
        part.kind, log_ratio = at.LINE, log_ratio + math.log(widths)
        part.fwhm = setup.fwhm_low * math.exp(widths * rng.random())
    height *= math.exp(_HEIGHT_SCATTER * rng.standard_normal())
    part.size = height / height_per_size(problem, shared, part)
    log_ratio += math.log(part.size / chain.saved[0].size)
    edits.settle(rng, problem, chain, slot, at.NOBODY, log_ratio)


@routine
def subside(rng: Generator, problem: Problem, chain: Chain) -> None:
    """Make a line a swell of the same height and width, or a swell a line."""
    slot = edits.pick_part(rng, chain, at.LINE, at.SPIKE)
    if slot == at.NOBODY or not lines_are_free(problem.setup):
        return
    part, shared = chain.parts[slot], chain.state.shared
    if part.kind != at.LINE and part.kind != at.SWELL:
        return
    log_ratio = -edits.hold(problem, chain, slot, at.NOBODY)
    stretch = height_per_size(problem, shared, part)
    part.kind = at.LINE + at.SWELL - part.kind
    stretch /= height_per_size(problem, shared, part)
    part.size *= stretch
    edits.settle(rng, problem, chain, slot, at.NOBODY, log_ratio + math.log(stretch))


@routine
def relabel(rng: Generator, problem: Problem, chain: Chain) -> None:
    """Make a line or a wing the wing of a neighbouring line, or a wing a line."""
    slot = edits.pick_part(rng, chain, at.LINE, at.SPIKE)
    if slot == at.NOBODY or not lines_are_free(problem.setup):
        return
    part = chain.parts[slot]
    if part.kind == at.WING:
        if not edits.are_neighbours(chain, slot, part.parent):
            return
    elif part.kind != at.LINE:
        return
    # Three labels, each as likely: a line, or a wing of the line on either side.
    side = pick(rng, 3) - 1.0
    parent = edits.neighbour(chain, slot, side) if side else at.NOBODY
    kind = at.WING if side else at.LINE
    if (side and parent == at.NOBODY) or (kind == at.LINE and part.kind == at.LINE):
        return
    log_ratio = -edits.hold(problem, chain, slot, at.NOBODY)
    part.kind, part.parent = kind, parent
    edits.settle(rng, problem, chain, slot, at.NOBODY, log_ratio)
