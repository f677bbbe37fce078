"""Reversible jumps: moves that add or remove a part."""

import math

from numpy.random import Generator

from unsmear.kernels.jit import routine
from unsmear.kernels.lines import edits, proposals
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.elementary import pick
from unsmear.kernels.lines.layout import Chain, Problem
from unsmear.kernels.lines.tuning import set_shared
from unsmear.kernels.lines.victims import log_chance_as_victim, pick_victim

_LEADS_POOL = 0.8


@routine
def _lines(chain: Chain) -> int:
    return edits.number_of(chain, at.LINE, at.OUTSIDE)


@routine
def jump(rng: Generator, problem: Problem, chain: Chain, kind: int, shares: bool) -> None:
    """A birth or a death. If it `shares`, a line gives up the part's flux or takes it back."""
    if pick(rng, 2):
        _birth(rng, problem, chain, kind, shares)
    else:
        _death(rng, problem, chain, kind, shares)


@routine
def _leads_pool(rng: Generator, problem: Problem, lines: int) -> bool:
    """Whether the pool's centre follows a line's width: a lone line could not split otherwise."""
    pooled = problem.setup.widths == at.POOLED_WIDTHS and problem.setup.fwhm_is_log
    return bool(pooled and lines == 1 and rng.random() < _LEADS_POOL)


@routine
def _settle(
    rng: Generator,
    problem: Problem,
    chain: Chain,
    slot: int,
    partner: int,
    log_ratio: float,
    leads_pool: bool,
) -> None:
    setup, unit = problem.setup, chain.state.unit[at.WIDTH]
    if leads_pool and log_ratio > -math.inf:
        stretch = math.log(chain.parts[partner].fwhm / chain.saved[1].fwhm)
        moved = unit + stretch / math.log(setup.fwhm_high / setup.fwhm_low)
        if 0.0 <= moved <= 1.0:
            set_shared(problem, chain, at.WIDTH, moved)
        else:
            log_ratio = -math.inf
    if not edits.settle(rng, problem, chain, slot, partner, log_ratio) and leads_pool:
        set_shared(problem, chain, at.WIDTH, unit)


@routine
def _birth(rng: Generator, problem: Problem, chain: Chain, kind: int, shares: bool) -> None:
    slot, line, log_ratio = edits.empty_slot(chain), at.NOBODY, 0.0
    if shares or kind == at.WING:
        line = edits.pick_part(rng, chain, at.LINE, at.OUTSIDE)
        if line == at.NOBODY:
            return
        log_ratio += math.log(_lines(chain))
    if slot == at.NOBODY:
        return
    part, partner = chain.parts[slot], line if shares else at.NOBODY
    log_ratio -= edits.hold(problem, chain, slot, partner)
    part.kind, part.parent = kind, line
    splits = shares and kind == at.LINE
    lone = splits and _leads_pool(rng, problem, _lines(chain))
    tied = shares and not lone and proposals.ties_widths(rng, problem, chain)
    if splits:
        proposals.draw_piece(rng, problem, chain, part, chain.parts[line], tied)
        log_ratio -= proposals.log_density_of_piece(problem, chain, part, chain.parts[line], tied)
    else:
        proposals.draw_new(rng, problem, chain, part)
        log_ratio -= proposals.log_density_of_new(problem, chain, part)
    if shares:
        log_ratio += proposals.absorb(problem, chain, chain.parts[line], part, -1.0, tied)
    if splits:
        log_ratio += -math.log(2.0) if edits.are_neighbours(chain, slot, line) else -math.inf
    if log_ratio > -math.inf:
        log_ratio += log_chance_as_victim(problem, chain, slot)
    _settle(rng, problem, chain, slot, partner, log_ratio, lone)


@routine
def _death(rng: Generator, problem: Problem, chain: Chain, kind: int, shares: bool) -> None:
    slot = pick_victim(rng, problem, chain, kind)
    if slot == at.NOBODY:
        return
    part, partner = chain.parts[slot], at.NOBODY
    log_ratio = -log_chance_as_victim(problem, chain, slot)
    merges = shares and kind == at.LINE
    lone = merges and _leads_pool(rng, problem, _lines(chain) - 1)
    tied = shares and not lone and proposals.ties_widths(rng, problem, chain)
    if merges:
        partner = edits.neighbour(chain, slot, 2.0 * pick(rng, 2) - 1.0)
        if partner == at.NOBODY:
            return
        log_ratio += math.log(2.0 / (_lines(chain) - 1))
    elif kind == at.WING:
        partner = part.parent if shares else at.NOBODY
        log_ratio -= math.log(_lines(chain))
    log_ratio -= edits.hold(problem, chain, slot, partner)
    if shares:
        log_ratio += proposals.absorb(problem, chain, chain.parts[partner], part, 1.0, tied)
    if merges:
        log_ratio += proposals.log_density_of_piece(
            problem, chain, part, chain.parts[partner], tied
        )
    else:
        log_ratio += proposals.log_density_of_new(problem, chain, part)
    part.kind = at.EMPTY
    _settle(rng, problem, chain, slot, partner, log_ratio, lone)
