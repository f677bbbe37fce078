"""`compare_evidence`: every estimator of the evidence, side by side."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.base.seeds import chosen_seed
from unsmear.lines.defaults import resolve
from unsmear.lines.evidence import at_count, refine
from unsmear.lines.ladder import Ladder
from unsmear.lines.laplace import Laplace, laplace_evidence
from unsmear.lines.model import LineModel
from unsmear.lines.priors import as_numbers
from unsmear.lines.sampling import sample_ladder, warm_ladder
from unsmear.lines.settings import Settings
from unsmear.lines.spectrum import Spectrum
from unsmear.lines.stepping_stone import SteppingStone
from unsmear.lines.thermodynamic import thermodynamic_integral
from unsmear.lines.windows import Window

_CLEAR = math.log(3)
_FAR = 5.0  # errors
_MOST_RUNGS = 300


@dataclass(frozen=True)
class LogEvidence:
    value: float
    error: float


@dataclass(frozen=True)
class Tempering:
    """One ladder from the posterior (beta = 1) to the prior, and its two estimates."""

    betas: list[float]
    mean_log_likelihood: list[float]
    stepping_stone: LogEvidence
    thermodynamic: LogEvidence


@dataclass(frozen=True)
class EvidenceRow:
    """`sampled` is what `count_lines` gives; `log_bayes_factor` sets it against the best count.

    Unless they `agree` within their errors, it and the stepping stones have found different modes.
    """

    count: int
    sampled: LogEvidence
    log_bayes_factor: float
    tempering: Tempering
    laplace: Laplace
    agree: bool


@dataclass(frozen=True)
class EvidenceComparison:
    """`verdict` is "clear maximum" if one count beats all others by a factor of 3, "still rising"
    if that count is the last, and otherwise "saturates"; `count` is the fewest lines within that
    factor of the best."""

    rows: list[EvidenceRow]
    verdict: str
    count: int
    seed: int

    def summary(self) -> dict[str, Any]:
        return asdict(self)


def compare_evidence(
    spectrum: Spectrum,
    model: LineModel | None = None,
    *,
    max_lines: int,
    betas: Sequence[float] | None = None,
    precision: float | None = None,
    runs: int = 4,
    seed: int | None = None,
    threads: int | None = None,
) -> EvidenceComparison:
    """ln p(data | count) for each count up to `max_lines`, by sampling, tempering and Laplace.

    `betas` is a ladder of inverse temperatures with 0 and 1 among them; by default it adapts. The
    other keywords are those of `count_lines`.
    """
    rungs = None if betas is None else _checked_ladder(betas)
    settings = Settings(max_lines, precision, runs, chosen_seed(seed), threads)
    points, model = resolve(spectrum, model or LineModel(), max_lines)
    rows = []
    with warm_ladder(Window(points, model), settings) as posterior:
        _, counts = sample_ladder(posterior, model, settings)
        sampled = [LogEvidence(c.log_evidence or 0.0, c.log_evidence_error or 0.0) for c in counts]
        best = max(each.value for each in sampled)
        for free, (count, each) in enumerate(zip(counts, sampled, strict=True)):
            ladder = at_count(posterior, free)
            laplace = laplace_evidence(ladder)
            tempering = _temper(
                ladder, rungs, settings.target, settings.evidence_budget / len(counts)
            )
            stones, factor = tempering.stepping_stone, each.value - best
            agree = abs(each.value - stones.value) <= _FAR * math.hypot(each.error, stones.error)
            rows.append(EvidenceRow(count.count, each, factor, tempering, laplace, agree))
    close = [row.count for row in rows if row.log_bayes_factor > -_CLEAR]
    verdict = "still rising" if close == [max_lines] else "clear maximum"
    return EvidenceComparison(
        rows, verdict if len(close) == 1 else "saturates", close[0], settings.seed
    )


def _checked_ladder(betas: Sequence[float]) -> Floats:
    rungs = np.unique(as_numbers("betas", betas))[::-1]
    if not 2 <= rungs.size <= _MOST_RUNGS or (rungs[0], rungs[-1]) != (1, 0):
        raise InputError(
            f"betas must run from 0 to 1, both included, in up to {_MOST_RUNGS} rungs."
        )
    return rungs


def _temper(ladder: Ladder, betas: Floats | None, error: float, budget: float) -> Tempering:
    stones = SteppingStone(ladder, betas)
    refine(stones, math.inf, budget)
    error = max(error, 1.5 * stones.ladder_error())  # no amount of sampling mends the ladder
    estimate = LogEvidence(*refine(stones, error, budget).ravel().tolist())
    means, variances = stones.moments()
    integral = LogEvidence(*thermodynamic_integral(ladder.betas, means, variances))
    return Tempering(ladder.betas.tolist(), means.mean(axis=(0, 1)).tolist(), estimate, integral)
