"""Bring runs from a blank state to the posterior, and the least work that they then do."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem
from unsmear.lines.births import with_hints
from unsmear.lines.ladder import Ladder, Trace
from unsmear.lines.start import free_parameters

_SHARE_FOR_DIPS = 1 / 3  # of the stages
_MOST_PARTS_TEMPERED = 16  # with more, the two rungs would hardly ever swap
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
    rounds: int = 3
    block: int = 200
    blocks: int = 3
    snapshot_every: int = 4
    budget: float = 4.0  # estimated core-seconds, after which it gives up and says so

    @classmethod
    def of(cls, problem: Problem, draws: int) -> Self:
        """A plain model has no wings, swells or noise that could trap a run by mimicking lines."""
        setup = problem.setup
        if setup["likelihood"] == at.FLEXIBLE or setup["rate"][[at.WING, at.EDGE]].any():
            return cls()
        if draws > FEW_DRAWS:
            return cls(betas=(1.0,))
        return cls(
            betas=(1.0,),
            stages=2,
            stage=12,
            round=24,
            rounds=1,
            block=64,
            blocks=1,
            snapshot_every=1,
            budget=0.5,
        )


def warm_up(ladder: Ladder, log_prior: Floats, schedule: Schedule) -> None:
    """Cool, let go of the parameters that the start holds, and tune until the runs settle."""
    free, jumps = free_parameters(ladder.problem), bool(np.isfinite(log_prior).sum() > 1)
    rate, dips_first = ladder.problem.setup["rate"], _dips_dominate(ladder.problem)
    first_jumps, dips = _SHARE_FOR_DIPS * schedule.stages * dips_first, rate[at.DIP]
    if jumps and not (dips_first or rate[at.WING]):
        rate[at.DIP] = 0  # while cooling, or a broad line with a dip in it could pass for a blend
    ladder.set_rungs(tuning=True)
    ladder.confine(log_prior)
    for stage, cooling in enumerate(0.1 ** np.linspace(1, 0, schedule.stages)):
        crowded = sum(ladder.typical_number()[at.LINE :]) > _MOST_PARTS_TEMPERED
        ladder.set_betas(cooling * np.array(schedule.betas[: 1 if crowded else None]))
        if cooling == 1:
            ladder.set_rungs(free=free)
        ladder.plan_moves(jumps=jumps and stage >= first_jumps)
        ladder.advance(schedule.stage)
    rate[at.DIP] = dips
    for turn in itertools.count(1):
        ladder.plan_moves(jumps=jumps)
        trace = ladder.advance(schedule.round, schedule.snapshot_every)
        ladder.problem = with_hints(ladder.problem, trace.snapshots)
        is_last = turn == max(schedule.rounds, _MOST_TUNING // schedule.round)
        if is_last or (not _rescue_stuck_runs(ladder, trace) and turn >= schedule.rounds):
            break
    ladder.set_rungs(tuning=False)


def _dips_dominate(problem: Problem) -> bool:
    """Then dips go first, or lines would be laid between them."""
    excess = problem.setup["sign"] * (problem.points[at.Y] - problem.points[at.BACKGROUND])
    return bool(problem.setup["rate"][at.DIP] and -excess.min() > 1.5 * excess.max())


def _rescue_stuck_runs(ladder: Ladder, trace: Trace) -> bool:
    """Restart from the best run any that fit far worse, even allowing for its extra parts."""
    states = trace.snapshots.states[:, trace.snapshots.states.shape[1] // 2 :]
    scores = states["log_likelihood"] - _COST_OF_PART * states["number"][..., at.LINE :].sum(-1)
    means = scores.mean(axis=1)
    stuck = np.flatnonzero(means < means.max() - _HOPELESS - scores.std(axis=1).min())
    if stuck.size:
        ladder.restart(stuck, int(means.argmax()))
    return bool(stuck.size)
