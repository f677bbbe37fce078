"""The evidence for every count up to a cap.

Counts between which the chain jumps freely get their ratios from its visits. The lowest of them,
and every other count, pay for an absolute evidence.
"""

import math

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.kernels.lines import layout as at
from unsmear.lines.bridge import Bridge
from unsmear.lines.ladder import Ladder
from unsmear.lines.stepping_stone import SteppingStone
from unsmear.lines.visits import Visits
from unsmear.lines.warm_up import DRAWS, FEW_DRAWS, Schedule, warm_up

_RUNS = 8
_LEAST_OVERLAP, _FAIR_OVERLAP, _CLOSE_OVERLAP = 0.003, 0.5, 0.9
_FINE = 0.04  # in ln evidence
_ANCHOR_SHARE, _CROWDING_SHARE = 0.55, 0.3  # of the error allowed
_LEAST_SWEEPS, _BLOCK_SECONDS, _BLOCKS_FOR_SLOW_MODES = 200, 0.01, 12


def log_evidences(
    posterior: Ladder, probabilities: Floats, cap: int, error: float, budget: float
) -> tuple[Floats, Floats]:
    """ln p(data | count) and its error for 0 to `cap` free lines. `posterior` is warmed up."""
    least = int(np.flatnonzero(probabilities >= min(0.02, probabilities.max()))[0])
    easy = _easy_bridges(posterior, least, cap) if error < _FINE else {}
    least = max(easy, default=least)
    visits = Visits(posterior.branch(_RUNS), least, max(int(probabilities.argmax()), least), cap)
    linked = slice(visits.lowest, visits.highest + 1)
    counts = [k for k in range(cap + 1) if not visits.lowest < k <= visits.highest]
    jobs = len(counts) + 1
    crowding, variances = _log_room(posterior, cap, _CROWDING_SHARE * error, budget / jobs)
    allowed, values = max(error**2 - variances.max(), 0.8 * error**2), -crowding

    left = allowed
    for count in counts:
        anchors = count == visits.lowest < visits.highest
        job = _absolute(easy.get(count) or Bridge(at_count(posterior, count)))
        share = _ANCHOR_SHARE if anchors else 1.0
        value, spread = refine(job, share * math.sqrt(allowed), budget / jobs)
        while isinstance(job, Bridge) and job.is_stale:
            job = _absolute(Bridge(job.ladder))
            value, spread = refine(job, share * math.sqrt(allowed), budget / jobs)
        rows = linked if anchors else slice(count, count + 1)
        values[rows] += value + (crowding[count] if isinstance(job, SteppingStone) else 0)
        variances[rows] += spread**2
        left -= min(spread[0] ** 2, allowed * _ANCHOR_SHARE**2) if anchors else 0
    if visits.lowest < visits.highest:
        ratios, spreads = refine(visits, math.sqrt(left), budget / jobs)
        values[linked] += ratios
        variances[linked] += spreads**2
    return values, np.sqrt(variances)


def _easy_bridges(posterior: Ladder, least: int, cap: int) -> dict[int, Bridge]:
    """For `least`, and for the counts above it that a mixture fits well, short of the cap.

    Visits to three counts cost four times those to two, which at a fine error pays for a bridge.
    """
    bridges: dict[int, Bridge] = {}
    for count in range(least, cap):
        bridge = Bridge(at_count(posterior, count))
        if not bridges or bridge.overlap >= _FAIR_OVERLAP:
            bridges[count] = bridge
        if bridge.overlap < _CLOSE_OVERLAP:  # A line is to spare, and two would fit worse still.
            break
    return bridges


def _log_room(posterior: Ladder, cap: int, error: float, budget: float) -> tuple[Floats, Floats]:
    """ln of the prior's mass at each count, and its variance: wings leave less room for lines."""
    if not posterior.problem.setup["rate"][at.WING] or cap == 0:
        return np.zeros(cap + 1), np.zeros(cap + 1)
    prior = posterior.branch(_RUNS)
    prior.set_betas(np.zeros(1))
    values, errors = refine(Visits(prior, 0, 0, cap), error, budget)
    beyond = (0, cap + 1 - values.size)
    return np.pad(values, beyond, "edge"), np.pad(errors**2, beyond, constant_values=100.0)


def at_count(posterior: Ladder, count: int) -> Ladder:
    """A new ladder, warmed up with this many free lines."""
    ladder = posterior.branch(_RUNS)
    ladder.drop_weakest_lines(count)
    draws = DRAWS if _has_slow_modes(ladder) else FEW_DRAWS
    log_prior = np.where(np.arange(count + 1) == count, 0.0, -np.inf)
    warm_up(ladder, log_prior, Schedule.of(ladder.problem, draws))
    return ladder


def _has_slow_modes(ladder: Ladder) -> bool:
    """Strays stand in for lines in many ways, which a short run neither finds nor feels."""
    return bool(ladder.problem.setup["rate"][list(at.STRAYS)].any())


def _absolute(bridge: Bridge) -> Bridge | SteppingStone:
    return bridge if bridge.overlap >= _LEAST_OVERLAP else SteppingStone(bridge.ladder)


def refine(job: Bridge | SteppingStone | Visits, target: float, budget: float) -> Floats:
    """Values and errors, once all are within `target`, `budget` is spent or a bridge is stale."""
    ladder = job.ladder
    sweeps = max(_LEAST_SWEEPS, 32 * min(round(_BLOCK_SECONDS / ladder.sweep_cost() / 32), 50))
    blocks, done = _BLOCKS_FOR_SLOW_MODES if _has_slow_modes(ladder) else 1, 0
    blocks = max(min(blocks, int((budget - ladder.work) / (2 * sweeps * ladder.sweep_cost()))), 1)
    while True:
        job.advance(sweeps, blocks)
        done += blocks
        values, errors = job.estimate()
        shortfall = (errors.max() / target) ** 2
        if shortfall <= 1 or ladder.work >= budget or (isinstance(job, Bridge) and job.is_stale):
            return np.array([values, errors])
        affordable = (budget - ladder.work) / (sweeps * ladder.sweep_cost())
        blocks = math.ceil(min(done * min(0.6 * (shortfall - 1), 1), affordable, 30))
