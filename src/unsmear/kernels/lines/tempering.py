"""Non-reversible parallel tempering of reversible-jump chains."""

from typing import Any

import numpy as np
from numpy.random import Generator

from unsmear.base.arrays import Floats, Ints
from unsmear.kernels.jit import kernel, routine
from unsmear.kernels.lines import jumps, noise, recasts, refits, walks
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.baseline import fill_baseline, update_baseline
from unsmear.kernels.lines.elementary import accepts, copy, pick
from unsmear.kernels.lines.glide import glide
from unsmear.kernels.lines.layout import Chain, Problem, Record, Records, Run, Snapshots
from unsmear.kernels.lines.profiles import sum_parts
from unsmear.kernels.lines.reference import by_reference
from unsmear.kernels.lines.shared_moves import update_pool, update_shared


@routine
def fill_curves(
    problem: Problem, state: Record, parts: Records, coefficients: Floats, curves: Floats
) -> None:
    """Compute a state's curves and likelihood from its parameters alone."""
    problem_at = by_reference(problem)
    sum_parts(problem_at, state, parts, curves)
    fill_baseline(problem_at, state.shared, parts, coefficients, curves[at.BASELINE])
    state.log_likelihood = noise.log_likelihood(
        problem_at, state.shared, curves[at.FLUX], curves[at.BASELINE], curves
    )


@routine
def _move(rng: Generator, problem: Problem, chain: Chain, move: int) -> None:
    if move == at.GLIDE:
        glide(rng, problem, chain)
    elif move == at.RESIZE:
        refits.resize(rng, problem, chain)
    elif move == at.JOIN:
        refits.join_or_leave(rng, problem, chain)
    elif move == at.NUDGE:
        walks.nudge(rng, problem, chain)
    elif move == at.TRADE:
        walks.trade(rng, problem, chain)
    elif move == at.RELOCATE:
        walks.relocate(rng, problem, chain)
    elif move == at.RELABEL:
        recasts.relabel(rng, problem, chain)
    elif move == at.SHARPEN:
        recasts.sharpen(rng, problem, chain)
    elif move == at.SUBSIDE:
        recasts.subside(rng, problem, chain)
    else:
        kind, shares = at.LINE, move == at.SPLIT
        if move == at.WING_JUMP:
            kind, shares = at.WING, rng.random() < 0.5
        elif move == at.STRAY_JUMP:
            kind = at.STRAYS[pick(rng, len(at.STRAYS))]
        if problem.setup.rate[kind] > 0.0 and not (kind == at.DIP and chain.rung.bars_dips):
            jumps.jump(rng, problem, chain, kind, shares)


@routine
def _sweep(rng: Generator, problem: Problem, chain: Chain) -> None:
    if chain.coefficients.size:
        update_baseline(rng, problem, chain)
    elif chain.rung.tuning:
        noise.fill_weights(problem, chain.state.shared, chain.curves[at.FLUX], chain.guide_weights)
    for move in range(at.MOVES):
        for _ in range(chain.rung.moves[move]):
            _move(rng, problem, chain, move)
    for which in range(at.BEND):
        if chain.rung.free[which]:
            update_shared(rng, problem, chain, which)
    if chain.rung.free[at.SPREAD]:
        update_pool(rng, problem, chain)


@routine
def _swap(rng: Generator, run: Run, first: int) -> None:
    for rung in range(first, run.rungs.size - 1, 2):
        cold, hot = run.chain_at[rung], run.chain_at[rung + 1]
        gap = run.rungs[rung].beta - run.rungs[rung + 1].beta
        if accepts(rng, gap * (run.states[hot].log_likelihood - run.states[cold].log_likelihood)):
            run.chain_at[rung], run.chain_at[rung + 1] = hot, cold


@routine
def _sweep_ladder(rng: Generator, problem: Problem, run: Run, scratch: tuple[Any, ...]) -> None:
    saved, backup, proposed, trial, work, bands, groups, slopes, reaches, matrix, vectors = scratch
    for rung in range(run.rungs.size):
        k = run.chain_at[rung]
        chain = Chain(
            run.states[k], run.parts[k], run.coefficients[k], run.curves[k],
            run.rungs[rung], run.guide_weights[rung], run.guide_factors[rung], run.count_weights,
            saved, backup, proposed, trial, work, bands, groups, slopes, reaches, matrix, vectors,
        )  # fmt: skip
        _sweep(rng, by_reference(problem), by_reference(chain))


@kernel
def advance(
    rng: Generator,
    problem: Problem,
    run: Run,
    log_likelihoods: Floats,
    counts: Ints,
    snapshots: Snapshots,
) -> None:
    """Sweep once per row of `log_likelihoods` (sweeps, rungs); rung 0 is the coldest.

    `counts` gets the coldest chain's free lines at each sweep, and `snapshots` that chain at even
    intervals, which must divide the sweeps.
    """
    size, order = run.guide_factors.shape[1:]
    scratch = (
        np.empty_like(run.parts[0]),
        np.empty_like(run.parts[0]),
        np.empty_like(run.parts[0]),
        np.empty_like(run.curves[0]),
        np.empty((at.WORK_ROWS, size)),
        np.empty((2, size, order)),
        np.empty((2, at.GROUP + 1), np.int64),
        np.empty((at.SLOPE_ROWS, run.curves.shape[2])),
        np.empty((at.GLIDING, 2), np.int64),
        np.empty((at.GLIDING, at.GLIDING)),
        np.empty((at.VECTORS, at.GLIDING)),
    )
    for k in range(run.states.size):  # so that rounding errors of local updates never build up
        fill_curves(problem, run.states[k], run.parts[k], run.coefficients[k], run.curves[k])
    interval = counts.size // max(snapshots.states.size, 1)
    for sweep in range(counts.size):
        _sweep_ladder(rng, problem, run, scratch)
        _swap(rng, run, sweep % 2)
        for rung in range(run.rungs.size):
            log_likelihoods[sweep, rung] = run.states[run.chain_at[rung]].log_likelihood
        cold = run.chain_at[0]
        counts[sweep] = run.states[cold].number[at.LINE]
        if snapshots.states.size and (sweep + 1) % interval == 0:
            draw = sweep // interval
            snapshots.states[draw] = run.states[cold]
            copy(run.coefficients[cold], snapshots.coefficients[draw])
            for slot in range(run.parts.shape[1]):
                snapshots.parts[draw, slot] = run.parts[cold, slot]
