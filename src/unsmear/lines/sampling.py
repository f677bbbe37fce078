"""One whole run of the sampler on an explicit model."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.base.progress import progress_bar
from unsmear.base.workers import workers
from unsmear.lines.answers import Count
from unsmear.lines.evidence import log_evidences
from unsmear.lines.ladder import Ladder
from unsmear.lines.model import LineModel
from unsmear.lines.posterior import DRAWS, Posterior, Schedule, sample_posterior, thinned, warm_up
from unsmear.lines.problem import build_problem
from unsmear.lines.start import blank_runs
from unsmear.lines.windows import Window

MAX_LINES = 5000
MAX_LINES_WITH_EVIDENCE = 100
_MAX_RUNS, _MAX_DRAWS = 256, 200_000
_PRECISION = 0.1
_SIDE_BY_SIDE = 8  # windows, whose runs share the threads

# Estimated core-seconds after which a run gives up and says so; far more if precision was asked.
_EVIDENCE_BUDGET, _PATIENCE = 40.0, 20.0
_SHORT_SPECTRUM = 600  # points; a longer one gets a budget in proportion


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
        return self.precision or _PRECISION

    @property
    def patience(self) -> float:
        return _PATIENCE if self.precision else 1.0

    @property
    def evidence_budget(self) -> float:
        return self.patience * _EVIDENCE_BUDGET

    def for_probabilities(self) -> "Settings":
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


def sample_all(
    windows: Sequence[Window], settings: Settings
) -> list[tuple[Posterior, list[Count]]]:
    """Each window's draws, and each count's probability and, under `max_lines`, its evidence."""
    # The pool closes first, which stops the threads that wait on it.
    with ThreadPoolExecutor(_SIDE_BY_SIDE) as waiting, _pool(windows, settings) as (pool, on_work):

        def sample(k: int) -> tuple[Posterior, list[Count]]:
            ladder = _warm_ladder(windows[k], k, settings, pool, on_work)
            posterior, counts = sample_ladder(ladder, windows[k].model, settings)
            if len(windows) > 1:  # All get as many draws, and no more than were asked for.
                snapshots = thinned(posterior.snapshots, settings.draws)
                posterior = replace(posterior, snapshots=snapshots)
            return posterior, counts

        first = sample(0)  # in this thread, which Ctrl-C reaches while Numba compiles
        return [first, *waiting.map(sample, range(1, len(windows)))]


@contextmanager
def warm_ladder(window: Window, settings: Settings) -> Iterator[Ladder]:
    """A ladder that has settled into the posterior, with its threads and its progress bar."""
    with _pool([window], settings) as (pool, on_work):
        yield _warm_ladder(window, 0, settings, pool, on_work)


@contextmanager
def _pool(
    windows: Sequence[Window], settings: Settings
) -> Iterator[tuple[Executor, Callable[[float], None]]]:
    budget = Schedule.budget * sum(_length_factor(len(window.points)) for window in windows)
    budget, spent = budget + (settings.max_lines is not None) * _EVIDENCE_BUDGET, 0.0
    with workers(settings.threads) as pool, progress_bar("Counting lines") as report:

        def on_work(seconds: float) -> None:
            nonlocal spent
            spent += seconds
            report(spent / max(budget, 1.1 * spent))

        yield pool, on_work


def _warm_ladder(
    window: Window,
    number: int,
    settings: Settings,
    pool: Executor,
    on_work: Callable[[float], None],
) -> Ladder:
    log_prior = log_count_prior(window.model, len(window.points), settings.max_lines)
    problem = build_problem(*window)
    runs = blank_runs(problem, window.model, settings.runs)
    ladder = Ladder(problem, runs, np.random.default_rng([settings.seed, number]), pool, on_work)
    warm_up(ladder, log_prior, Schedule.of(problem, settings.draws))
    return ladder


def _length_factor(points: int) -> float:
    return max(points / _SHORT_SPECTRUM, 1)


def sample_ladder(
    ladder: Ladder, model: LineModel, settings: Settings
) -> tuple[Posterior, list[Count]]:
    known, patience = len(model.known), _length_factor(ladder.problem.points.shape[1])
    if settings.max_lines is None:
        patience *= settings.patience
        posterior = sample_posterior(ladder, settings.target, settings.draws, patience)
        shares = enumerate(posterior.probabilities.tolist(), start=known)
        return posterior, [Count(count, share) for count, share in shares]
    posterior = sample_posterior(ladder, _PRECISION, settings.draws, patience)
    log_prior = log_count_prior(model, ladder.problem.points.shape[1], settings.max_lines)
    values, errors = log_evidences(
        ladder,
        posterior.probabilities,
        log_prior.size - 1,
        settings.target,
        settings.evidence_budget,
    )
    odds = np.exp(values + log_prior - np.max(values + log_prior))
    rows = np.column_stack([odds / odds.sum(), values, errors]).tolist()
    return posterior, [Count(count, *row) for count, row in enumerate(rows, start=known)]
