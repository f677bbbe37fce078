"""Bring runs from a blank state to the posterior, and the least work that they then do."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem
from unsmear.lines.births import with_hints, with_peaks
from unsmear.lines.ladder import Ladder, Trace
from unsmear.lines.start import free_parameters

_SHARE_FOR_DIPS = 1 / 3  # of the stages
_MOST_PARTS_TEMPERED = 16  # with more, the two rungs would hardly ever swap
_FEW_STRAYS = 0.5  # in a chain: about what the prior alone gives
_MOST_TUNING = 300  # sweeps
_COST_OF_PART, _HOPELESS = 7.0, 10.0  # in ln L
DRAWS, FEW_DRAWS = 500, 250  # by default for one spectrum, and for each of many


@dataclass(frozen=True)
class Schedule:
    """The least work that a run does, in sweeps. It goes on for as long as the runs disagree."""

    betas: tuple[float, ...] = (1.0, 0.7)
    stages: int = 8
    stage: int = 40
    round: int = 100
    rounds: int = 3  # with 0, there is one only if the runs have found something to tune for
    block: int = 200
    blocks: int = 3
    snapshot_every: int = 4
    budget: float = 4.0  # estimated core-seconds, after which it gives up and says so

    @classmethod
    def of(cls, problem: Problem, draws: int, is_quiet: bool = False) -> Self:
        """A plain model has no wings, swells or noise that could trap a run by mimicking lines."""
        setup = problem.setup
        if setup["likelihood"] == at.FLEXIBLE or setup["rate"][at.WING] or setup["rate"][at.EDGE]:
            return cls()
        if draws > FEW_DRAWS:
            return cls(betas=(1.0,))
        return cls(
            betas=(1.0,),
            stages=1 if is_quiet else 2,
            stage=12,
            round=24,
            rounds=0 if is_quiet else 1,
            block=64,
            blocks=1,
            snapshot_every=1,
            budget=0.5,
        )


def warm_up(ladder: Ladder, log_prior: Floats, schedule: Schedule) -> None:
    """Cool, let go of the parameters that the start holds, and tune until the runs settle."""
    free, jumps = free_parameters(ladder.problem), bool(np.isfinite(log_prior).sum() > 1)
    dips_first = _dips_dominate(ladder.problem)
    first_jumps = min(_SHARE_FOR_DIPS * schedule.stages * dips_first, schedule.stages - 1)
    # While cooling, a broad line with a dip in it could pass for a blend.
    bars_dips = jumps and not (dips_first or ladder.problem.setup["rate"][at.WING])
    ladder.set_rungs(tuning=True, bars_dips=bars_dips)
    ladder.confine(log_prior)
    if schedule.stages == 1:
        ladder.problem = with_peaks(ladder.problem, ladder.problem.points[at.Y])
    for stage in range(schedule.stages):
        cooling = 0.1 ** ((schedule.stages - 1 - stage) / max(schedule.stages - 1, 1))
        crowded = sum(ladder.typical_number()[at.LINE :]) > _MOST_PARTS_TEMPERED
        ladder.set_betas(cooling * np.array(schedule.betas[: 1 if crowded else None]))
        if cooling == 1:
            ladder.set_rungs(free=free)
        ladder.plan_moves(jumps=jumps and stage >= first_jumps)
        ladder.advance(schedule.stage)
    ladder.set_rungs(bars_dips=False)
    number = ladder.typical_number()
    if schedule.rounds or number[at.LINE] or sum(number[at.LINE :]) > _FEW_STRAYS:
        _tune(ladder, schedule, jumps)
    ladder.set_rungs(tuning=False)


def _tune(ladder: Ladder, schedule: Schedule, jumps: bool) -> None:
    curves = ladder.runs.curves[0, ladder.runs.chain_at[0, 0]]
    residuals = ladder.problem.points[at.Y] - curves[at.FLUX] - curves[at.BASELINE]
    ladder.problem = with_peaks(ladder.problem, residuals)
    last = max(schedule.rounds, _MOST_TUNING // schedule.round)
    for turn in range(1, last + 1):
        ladder.plan_moves(jumps=jumps)
        trace = ladder.advance(schedule.round, schedule.snapshot_every)
        ladder.problem = with_hints(ladder.problem, trace.snapshots)
        if turn < last and not _rescue_stuck_runs(ladder, trace) and turn >= schedule.rounds:
            return


def _dips_dominate(problem: Problem) -> bool:
    """Then dips go first, or lines would be laid between them."""
    excess = problem.setup["sign"] * (problem.points[at.Y] - problem.points[at.BACKGROUND])
    return bool(problem.setup["rate"][at.DIP] and -excess.min() > 1.5 * excess.max())


def _rescue_stuck_runs(ladder: Ladder, trace: Trace) -> bool:
    """Restart from the best run any that fit far worse, even allowing for its extra parts."""
    states = trace.snapshots.states[:, trace.snapshots.states.shape[1] // 2 :]
    scores = states["log_likelihood"] - _COST_OF_PART * states["number"][..., at.LINE :].sum(-1)
    means = scores.sum(axis=1) / scores.shape[1]
    if means.max() - means.min() <= _HOPELESS:
        return False
    stuck = np.flatnonzero(means < means.max() - _HOPELESS - scores.std(axis=1).min())
    if stuck.size:
        ladder.restart(stuck, int(means.argmax()))
    return bool(stuck.size)
