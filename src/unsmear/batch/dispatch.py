"""Where spectra are fitted: on threads, in worker processes, or on a Dask cluster."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from functools import partial
from itertools import islice
from multiprocessing import current_process
from typing import Any

import loky

from unsmear.base.cluster import Scheduler, cluster
from unsmear.base.errors import InputError
from unsmear.base.progress import unseen
from unsmear.base.workers import usable_cores, workers
from unsmear.batch.outcome import Outcome, Source, explained, fit_one
from unsmear.lines.model import LineModel

Task = tuple[str, Source]
Fit = Callable[[Source], Outcome]
Finished = Generator[tuple[str, Outcome], None, None]

# Threads take turns at the Python in each fit. For this many spectra, that costs about as long as
# processes take to start.
MOST_ON_THREADS = 100
_QUEUED_PER_WORKER = 3
_LEAST_QUEUED_ON_CLUSTER = 256  # It may yet grow.


def fit_each(
    tasks: Iterable[Task],
    size: int,
    model: LineModel,
    seed: int,
    options: Mapping[str, Any],
    threads: int | None,
    scheduler: "Scheduler | None",
) -> Finished:
    """The key and outcome of each of `size` tasks, as they finish."""
    cores = usable_cores() if threads is None else threads
    inner = 1 if scheduler is not None else max(cores // max(size, 1), 1)
    fit = partial(fit_one, model=model, seed=seed, options={**options, "threads": inner})
    if scheduler is not None:
        return _on_cluster(fit, iter(tasks), scheduler)
    if cores <= 1 or size <= MOST_ON_THREADS or current_process().daemon:  # It may start none.
        return _on_threads(fit, iter(tasks), cores)
    return _in_processes(fit, iter(tasks), cores)


def _on_threads(fit: Fit, tasks: Iterator[Task], cores: int) -> Finished:
    stop = threading.Event()
    with workers(cores) as pool:
        try:
            submit = partial(pool.submit, partial(_quietly, fit, stop=stop))
            for (key, _), future in _finishing(submit, tasks, _QUEUED_PER_WORKER * cores):
                yield key, _outcome(future)
        finally:
            stop.set()


def _in_processes(fit: Fit, tasks: Iterator[Task], cores: int) -> Finished:
    """A worker that dies takes its pool with it. The tasks in hand are then tried one by one."""
    while True:
        suspects = yield from _in_one_pool(fit, tasks, cores, _QUEUED_PER_WORKER * cores)
        if not suspects:
            return
        singly = iter(suspects)
        while culprits := (yield from _in_one_pool(fit, singly, 1, 1)):
            yield culprits[0][0], Outcome("failed", "The process that was fitting it died.")


def _in_one_pool(
    fit: Fit, tasks: Iterator[Task], cores: int, queued: int
) -> Generator[tuple[str, Outcome], None, list[Task]]:
    """Returns the tasks that were lost, if the pool broke."""
    # loky's workers neither inherit threads nor rerun the user's script, as multiprocessing's do.
    pool = loky.ProcessPoolExecutor(cores, initializer=_end_with, initargs=(os.getpid(),))
    # It renews a worker that has grown, and takes the pages of a mapped cube for a leak.
    warnings.filterwarnings("ignore", "A worker (stopped|was restarted)", module="loky")
    lost: list[Task] = []

    def submit(source: Source) -> Future[Outcome]:
        try:
            future: Future[Outcome] = pool.submit(_quietly, fit, source)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        return future

    try:
        while_whole = iter(lambda: None if lost else next(tasks, None), None)
        for task, future in _finishing(submit, while_whole, queued):
            if isinstance(future.exception(), BrokenExecutor):
                lost.append(task)
            else:
                yield task[0], _outcome(future)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()
    return lost


def _on_cluster(fit: Fit, tasks: Iterator[Task], scheduler: Scheduler) -> Finished:
    with cluster(scheduler) as client:
        queued = _QUEUED_PER_WORKER * sum(client.nthreads().values())
        pool = client.get_executor(pure=False)
        try:
            submit = partial(pool.submit, _quietly, fit)
            for task, future in _finishing(submit, tasks, max(queued, _LEAST_QUEUED_ON_CLUSTER)):
                yield task[0], _outcome(future)
        except CancelledError:
            raise InputError("The Dask scheduler dropped the work, or went away.") from None
        finally:
            pool.shutdown(wait=False)


def _finishing(
    submit: Callable[[Source], Future[Outcome]], tasks: Iterator[Task], queued: int
) -> Iterator[tuple[Task, Future[Outcome]]]:
    """Only `queued` tasks are out at a time, so memory does not grow with their number."""
    out: dict[Future[Outcome], Task] = {}
    while True:
        out |= {submit(task[1]): task for task in islice(tasks, queued - len(out))}
        if not out:
            return
        for future in wait(out, return_when=FIRST_COMPLETED).done:
            yield out.pop(future), future


def _outcome(future: Future[Outcome]) -> Outcome:
    error = future.exception()
    return future.result() if error is None else Outcome("failed", explained(error))


def _quietly(fit: Fit, source: Source, stop: threading.Event | None = None) -> Outcome:
    with unseen(stop):
        return fit(source)


def _end_with(parent: int) -> None:
    """A run that is killed outright cannot dismiss its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
