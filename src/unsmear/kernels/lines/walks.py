"""Moves that change parts but not how many there are."""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import edits, priors, proposals
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.elementary import pick
from unsmear.kernels.lines.layout import Chain, Problem, Record
from unsmear.kernels.lines.tuning import tune

_TRADE_DISTANCE = 1.5  # in the pair's summed FWHM


@routine
def _errors(problem: Problem, chain: Chain, part: Record) -> tuple[float, float, float]:
    """Rough conditional errors of position, ln FWHM and size."""
    setup = problem.setup
    low, high, is_log, _ = priors.size_range(problem, chain.parts, part)
    per_size = proposals.significance_per_size(problem, chain, part) ** 2
    significance = per_size * part.size**2
    room = part.fwhm if part.kind == at.WING else 0.3 * setup.span
    spread = priors.width_leeway(setup, chain.state.shared, part)
    size_room = abs(part.size) if is_log else 0.3 * (high - low)
    return (
        1.0 / math.sqrt(significance / (0.6 * part.fwhm) ** 2 + 1.0 / room**2),
        1.0 / math.sqrt(significance / 2.0 + 1.0 / spread**2),
        1.0 / math.sqrt(per_size + 1.0 / size_room**2) if low < high else 0.0,
    )


@routine
def _shake(
    rng: Generator, problem: Problem, chain: Chain, part: Record, scale: float, tied: bool
) -> float:
    """A random step sized by the part's errors. Returns ln of the Hastings ratio."""
    there = _errors(problem, chain, part)
    moves = (
        part.kind != at.KNOWN,
        priors.has_own_width(problem.setup.widths, part.kind) and not tied,
        there[2] > 0.0,
    )
    normals = (rng.standard_normal(), rng.standard_normal(), rng.standard_normal())
    part.position += moves[0] * scale * there[0] * normals[0]
    part.size += moves[2] * scale * there[2] * normals[2]
    if moves[1]:
        part.fwhm *= math.exp(scale * there[1] * normals[1])
    elif part.kind == at.SPIKE:
        part.fwhm = priors.given_fwhm(problem, chain.state.shared, part)
    back = _errors(problem, chain, part)
    exponent, ratios = 0.0, 1.0
    for k in range(3):
        if moves[k]:
            ratio = there[k] / back[k]
            exponent += 0.5 * normals[k] ** 2 * (1.0 - ratio**2)
            ratios *= ratio
    return exponent + math.log(ratios)


@routine
def nudge(rng: Generator, problem: Problem, chain: Chain) -> None:
    """Shake one part. A line that crosses the edge of the data stops or starts being counted."""
    slot = edits.pick_part(rng, chain, at.LINE, at.SPIKE)
    if slot == at.NOBODY:
        return
    part, rung = chain.parts[slot], chain.rung
    log_ratio = -edits.hold(problem, chain, slot, at.NOBODY)
    log_ratio += _shake(rng, problem, chain, part, 3.0 * rung.nudge * rng.uniform(0.3, 1.3), False)
    if part.kind == at.LINE or part.kind == at.OUTSIDE:
        part.kind = at.LINE if priors.is_inside(problem, part.position) else at.OUTSIDE
    rung.nudge = tune(
        rung, rung.nudge, edits.settle(rng, problem, chain, slot, at.NOBODY, log_ratio)
    )


@routine
def _can_trade(chain: Chain, slot: int, partner: int) -> bool:
    part, line = chain.parts[slot], chain.parts[partner]
    if part.kind == at.WING:
        return True
    near = abs(part.position - line.position) < _TRADE_DISTANCE * (part.fwhm + line.fwhm)
    return near and edits.are_neighbours(chain, slot, partner)


@routine
def trade(rng: Generator, problem: Problem, chain: Chain) -> None:
    """Shake a line or wing while its neighbour makes up for it: the way along a blend's ridge."""
    slot = edits.pick_part(rng, chain, at.LINE, at.SPIKE)
    if slot == at.NOBODY or chain.parts[slot].kind > at.WING:
        return
    part = chain.parts[slot]
    side = 2.0 * pick(rng, 2) - 1.0
    partner = part.parent if part.kind == at.WING else edits.neighbour(chain, slot, side)
    if partner == at.NOBODY or not _can_trade(chain, slot, partner):
        return
    line, tied = chain.parts[partner], proposals.ties_widths(rng, problem, chain)
    log_ratio = -edits.hold(problem, chain, slot, partner)
    log_ratio += proposals.absorb(problem, chain, line, part, 1.0, tied)
    if log_ratio > -math.inf:
        scale = 0.7 * math.exp(3.0 * rng.random())
        log_ratio += _shake(rng, problem, chain, part, scale, tied and part.kind != at.WING)
        log_ratio += proposals.absorb(problem, chain, line, part, -1.0, tied)
    if not _can_trade(chain, slot, partner):
        log_ratio = -math.inf
    edits.settle(rng, problem, chain, slot, partner, log_ratio)


@routine
def relocate(rng: Generator, problem: Problem, chain: Chain) -> None:
    """Replace a line by a new one anywhere."""
    slot = edits.pick_part(rng, chain, at.LINE, at.LINE)
    if slot == at.NOBODY:
        return
    part = chain.parts[slot]
    log_ratio = -edits.hold(problem, chain, slot, at.NOBODY)
    log_ratio += proposals.log_density_of_new(problem, chain, part)
    proposals.draw_new(rng, problem, chain, part)
    log_ratio -= proposals.log_density_of_new(problem, chain, part)
    edits.settle(rng, problem, chain, slot, at.NOBODY, log_ratio)
