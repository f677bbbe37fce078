"""One whole run of the sampler on an explicit model."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from unsmear.base.progress import progress_bar
from unsmear.base.workers import workers
from unsmear.lines.answers import Count
from unsmear.lines.evidence import log_evidences
from unsmear.lines.ladder import Ladder
from unsmear.lines.model import LineModel
from unsmear.lines.posterior import Posterior, sample_posterior, thinned
from unsmear.lines.problem import build_problem
from unsmear.lines.settings import EVIDENCE_BUDGET, PRECISION, Settings, log_count_prior
from unsmear.lines.start import blank_runs
from unsmear.lines.warm_up import Schedule, warm_up
from unsmear.lines.windows import Window

_SIDE_BY_SIDE = 8  # windows, whose runs share the threads

_SHORT_SPECTRUM = 600  # points; a longer one gets a budget in proportion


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
    budget, spent = budget + (settings.max_lines is not None) * EVIDENCE_BUDGET, 0.0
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
    assert window.model.scales is not None
    schedule = Schedule.of(problem, settings.draws, window.model.scales.is_quiet)
    runs = blank_runs(problem, window.model, settings.runs, cooled=schedule.stages > 1)
    ladder = Ladder(problem, runs, np.random.default_rng([settings.seed, number]), pool, on_work)
    warm_up(ladder, log_prior, schedule)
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
    posterior = sample_posterior(ladder, PRECISION, settings.draws, patience)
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
