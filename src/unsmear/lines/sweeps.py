"""What one sweep of a chain is made of, and about how long it takes."""

from typing import Literal

import numpy as np

from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines.layout import Problem, Run

_MOST_SEARCH = 25  # births a sweep that look for new lines; each may cover much of the spectrum
_COUNTING = {at.NUDGE: 0.45, at.TRADE: 0.4, at.RELOCATE: 0.3, at.JUMP: 0.8, at.SPLIT: 2.2}
_COUNTING |= {at.RESIZE: 0, at.JOIN: 0}
_UNTANGLING = {at.NUDGE: 0.5, at.TRADE: 0.5, at.RELABEL: 3}
# What a move costs beyond one nudge.
_EXTRA_NUDGES = {at.GLIDE: 5, at.RESIZE: 10, at.JOIN: 3, at.RELABEL: -0.9}

type Aim = Literal["drawing", "counting", "untangling"]


def planned_moves(
    problem: Problem, number: list[float], *, jumps: bool, aim: Aim, is_cold: bool
) -> list[int]:
    """How many of each move, for this `number` of parts of each kind.

    Without `jumps`, the count stays as it is. A run that is only "counting" spends more of its
    time on changing the count, and one that is "untangling" on the ridges between lines and wings.
    """
    lines, parts = sum(number[at.LINE : at.OUTSIDE + 1]), sum(number[at.LINE :])
    rate, points = problem.setup["rate"].tolist(), problem.points.shape[1]
    search = min(points / max(200, 20 * float(problem.setup["points_per_fwhm"])), _MOST_SEARCH)
    strays = [number[kind] for kind in at.STRAYS if rate[kind]]
    # Newton steps pay most where the guide's weights are the true ones, and widths bend the ridge.
    is_exact = problem.setup["likelihood"] != at.FLEXIBLE
    can_refit = is_cold and problem.setup["widths"] != at.ONE_WIDTH
    can_refit &= problem.setup["size_low"] < problem.setup["size_high"]
    refits = can_refit and is_exact
    moves = {
        at.NUDGE: 1 + parts,
        at.TRADE: 0.7 * parts * (parts > 1.2),
        at.RELOCATE: 0.3 * number[at.LINE] + (0 if jumps else 0.5),
        at.JUMP: jumps * (3 + lines / 2 + search),
        at.SPLIT: jumps * (1 + lines / 2),
        at.WING_JUMP: rate[at.WING] * (1 + lines / 2 + number[at.WING]),
        at.RELABEL: rate[at.WING] * (1 + parts / 2),
        at.SHARPEN: (rate[at.SPIKE] > 0) * (1 + parts / 3),
        at.SUBSIDE: (rate[at.SWELL] > 0) * (1 + parts / 3),
        at.STRAY_JUMP: bool(strays) * (3 + search + sum(strays)),
        at.GLIDE: min(0.5 + parts / 4, 1 + parts / 10 if aim == "counting" else 8),
        at.RESIZE: refits * min(0.5 + parts / 10, 4) * (parts > 1.5),
        at.JOIN: refits * jumps * min(1.5 + lines / 10, 4) * (lines > 1.5),
    }
    moves[at.GLIDE] *= parts > 0.3
    factors = _COUNTING if aim == "counting" else {}
    if aim == "untangling" and parts > 1.2:
        factors, moves[at.GLIDE] = _UNTANGLING, min(1.5 * parts, 8)
        moves[at.JOIN] = max(moves[at.JOIN], 2 * can_refit * jumps)
    return [round(moves[k] * factors.get(k, 1)) for k in range(at.MOVES)]


def sweep_seconds(problem: Problem, runs: Run, number: list[float]) -> float:
    """Estimated core-seconds for one sweep of every chain."""
    setup, points, rung = problem.setup, problem.points.shape[1], runs.rungs[0, 0]
    shared, parts = runs.states["shared"], sum(number[at.LINE :])
    tailed = np.count_nonzero(np.logical_or(shared[..., at.MIXING], shared[..., at.STEP]))
    tails = 1.0 if problem.table.size else tailed / runs.states.size
    width = 3 * float(setup["points_per_fwhm"])
    wide, narrow = min(width * float(setup["reach"]), points), min(3 * width, points)
    under = tails * wide + (1 - tails) * narrow
    planned, free = rung["moves"].tolist(), rung["free"].tolist()
    moves = sum(planned) + sum(planned[move] * extra for move, extra in _EXTRA_NUDGES.items())
    # In nanoseconds.
    profile = len(problem.members) * (40 + under * (2.5 if problem.table.size else 0.8))
    likelihood = 0.3 if setup["likelihood"] == at.WHITE else 1.5
    families = 150 * number[at.WING] / max(number[at.LINE], 1) + 3 * parts
    local = moves * (300 + families + 1.5 * profile + likelihood * under)
    reshaping = sum(free[: at.WING_RATE + 1]) * parts * (100 + profile / 2)
    everywhere = (sum(free) + 3) * (100 + likelihood * points)
    return float(1e-9 * (local + reshaping + everywhere) * runs.states.size)
