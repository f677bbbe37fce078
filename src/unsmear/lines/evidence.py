"""The evidence for every count up to a cap.

Counts between which the chain jumps freely get their ratios from its visits. Only the lowest of
them, and counts that it never reaches, pay for a ladder down to the prior.
"""

import math
from collections.abc import Callable

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.lines.convergence import batch_means, standard_error
from unsmear.lines.ladder import Ladder
from unsmear.lines.stepping_stone import SteppingStone

_RUNS = 8
_LEVELLING_ROUNDS, _LEVELLING_SWEEPS = 12, 250
_ANCHOR_SHARE = 0.88  # of the error allowed; ratios are cheaper, and get what is left
_FIRST_SWEEPS = 200


class _Visits:
    """Evidence ratios from a chain whose prior makes it visit each count about as often."""

    def __init__(self, ladder: Ladder, probabilities: Floats, cap: int) -> None:
        self.ladder, likeliest = ladder, int(probabilities.argmax())
        counts = np.arange(cap + 1)
        log_prior = np.where(counts >= np.flatnonzero(probabilities > 0.02)[0], 0.0, -np.inf)
        ladder.set_rungs(tuning=True)
        for _ in range(_LEVELLING_ROUNDS):
            ladder.confine(log_prior)
            ladder.plan_moves(jumps=True)
            visits = (ladder.advance(_LEVELLING_SWEEPS).counts[..., None] == counts).mean(axis=1)
            reached = (visits > 0).mean(axis=0) > 0.7
            log_prior = _levelled(log_prior, visits.mean(axis=0), likeliest)
            if reached[likeliest:].all():
                break
        gaps = np.flatnonzero(~reached & (counts != likeliest))
        self.lowest = int(gaps[gaps < likeliest].max(initial=-1)) + 1
        self.highest = int(gaps[gaps > likeliest].min(initial=cap + 1)) - 1
        log_prior[: self.lowest] = -np.inf
        ladder.confine(log_prior[: self.highest + 1])
        ladder.set_rungs(tuning=False)
        self._log_prior = log_prior[self.lowest : self.highest + 1]
        self._batches: list[Floats] = []

    def advance(self, sweeps: int) -> None:
        counts = self.ladder.advance(sweeps).counts[..., None]
        self._batches.append(batch_means(counts == np.arange(self.lowest, self.highest + 1)))

    def estimate(self) -> tuple[Floats, Floats]:
        """ln evidence of each count less that of the lowest, and its error."""
        batches = np.concatenate(self._batches, axis=1)
        shares = np.maximum(batches.mean(axis=(0, 1)), 1e-12)
        values, relative = np.log(shares) - self._log_prior, batches / shares
        return values - values[0], standard_error(relative - relative[..., :1])


def _levelled(log_prior: Floats, shares: Floats, likeliest: int) -> Floats:
    """Raise rare counts, by a bounded factor each; those above an unvisited one rise with it."""
    rises = np.diff(-np.log(shares + 2e-3), prepend=0)
    rises[(shares == 0) & (np.arange(shares.size) > likeliest)] += 1.0
    return log_prior + np.cumsum(rises)


def log_evidences(
    posterior: Ladder,
    probabilities: Floats,
    cap: int,
    precision: float,
    budget: float,
    report: Callable[[float], None],
) -> tuple[Floats, Floats]:
    """ln p(data | count) and its error for 0 to `cap` free lines. `posterior` is warmed up."""
    values, variances = np.zeros(cap + 1), np.zeros(cap + 1)
    visits = _Visits(posterior.branch(_RUNS), probabilities, cap)
    linked = slice(visits.lowest, visits.highest + 1)
    counts = [k for k in range(cap + 1) if not visits.lowest < k <= visits.highest]
    budget, jobs = budget / (len(counts) + 1), len(counts) + 1
    for done, count in enumerate(counts):
        anchors = count == visits.lowest < visits.highest
        stones = SteppingStone(posterior.branch(_RUNS), count)
        target = precision * (_ANCHOR_SHARE if anchors else 1)
        value, error = _refine(stones, target, budget, _share_of(report, done, jobs))
        rows = linked if anchors else slice(count, count + 1)
        values[rows], variances[rows] = value, error**2
    if visits.lowest < visits.highest:
        left = max(precision**2 - variances[visits.lowest], (1 - _ANCHOR_SHARE**2) * precision**2)
        ratios, errors = _refine(visits, math.sqrt(left), budget, _share_of(report, jobs - 1, jobs))
        values[linked] += ratios
        variances[linked] += errors**2
    return values, np.sqrt(variances)


def _share_of(report: Callable[[float], None], done: int, jobs: int) -> Callable[[float], None]:
    return lambda fraction: report((done + fraction) / jobs)


def _refine(
    job: SteppingStone | _Visits, target: float, budget: float, report: Callable[[float], None]
) -> tuple[Floats, Floats]:
    """Sweep, in blocks of one length, until every error is within `target` or `budget` is spent."""
    ladder = job.ladder
    sweeps = max(_FIRST_SWEEPS, 8 * round(0.03 / ladder.sweep_cost() / 8))
    blocks = done = 0
    while True:
        for _ in range(max(blocks, 1)):
            job.advance(sweeps)
            done += 1
        values, errors = job.estimate()
        shortfall = (errors.max() / target) ** 2
        if shortfall <= 1 or ladder.work >= budget:
            return values, errors
        report(max(1 / shortfall, ladder.work / budget))
        affordable = (budget - ladder.work) / (sweeps * ladder.sweep_cost())
        blocks = math.ceil(min(done * min(0.6 * (shortfall - 1), 1), affordable, 30))
