"""What a caller asks of the sampler: its settings, and the counts to allow."""

import math
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.lines.model import LineModel
from unsmear.lines.warm_up import DRAWS

MAX_LINES = 5000
MAX_LINES_WITH_EVIDENCE = 100
_MAX_RUNS, _MAX_DRAWS = 256, 200_000
PRECISION = 0.1
# Estimated core-seconds after which a run gives up and says so; far more if precision was asked.
EVIDENCE_BUDGET, _PATIENCE = 40.0, 20.0


@dataclass(frozen=True)
class Settings:
    """How to sample: the keywords of `count_lines`."""

    max_lines: int | None
    precision: float | None
    runs: int
    seed: int
    threads: int | None
    draws: int = DRAWS

    def __post_init__(self) -> None:
        check_whole("runs", self.runs, 2, _MAX_RUNS)
        check_whole("draws", self.draws, 1, _MAX_DRAWS)
        check_whole("seed", self.seed, 0, 2**63 - 1)
        if self.max_lines is not None:
            check_whole("max_lines", self.max_lines, 0, MAX_LINES_WITH_EVIDENCE)
        precision = self.precision
        if precision is not None and not (isinstance(precision, Real) and 0 < precision < np.inf):
            raise InputError(f"precision must be a positive number, not {precision!r}.")

    @property
    def target(self) -> float:
        return self.precision or PRECISION

    @property
    def patience(self) -> float:
        return _PATIENCE if self.precision else 1.0

    @property
    def evidence_budget(self) -> float:
        return self.patience * EVIDENCE_BUDGET

    def for_probabilities(self) -> Settings:
        return replace(self, max_lines=None, precision=None)


def check_whole(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")


def with_count(model: LineModel, count: int) -> LineModel:
    """The model with exactly this many lines, the known ones among them."""
    check_whole("count", count, len(model.known), MAX_LINES_WITH_EVIDENCE)
    return replace(model, count_prior=(0.0,) * (count - len(model.known)) + (1.0,))


def log_count_prior(model: LineModel, points: int, max_lines: int | None) -> Floats:
    """ln prior, up to a constant, by number of lines beyond the known ones."""
    if max_lines is not None and max_lines < len(model.known):
        raise InputError(f"max_lines is {max_lines}, below the {len(model.known)} known lines.")
    cap = min(points // 2, MAX_LINES) if max_lines is None else max_lines - len(model.known)
    if isinstance(model.count_prior, float):
        return -math.log1p(1 / model.count_prior) * np.arange(cap + 1.0)
    weights = np.array(model.count_prior)
    if max_lines is not None:
        weights = np.pad(weights, (0, cap + 1))[: cap + 1]
    if not weights.any():
        raise InputError(f"count_prior gives no weight to any count up to max_lines, {max_lines}.")
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(weights))
