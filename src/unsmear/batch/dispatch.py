"""Where spectra are fitted: on threads, in worker processes, or on a Dask cluster."""

import gc
import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import closing
from functools import partial
from itertools import islice
from multiprocessing import current_process
from typing import Any

import loky

from unsmear.base.cluster import Scheduler
from unsmear.base.errors import InputError
from unsmear.base.machines import machines_for
from unsmear.base.progress import unseen
from unsmear.base.workers import usable_cores, workers
from unsmear.batch.outcome import Outcome, Source, explained, fit_one
from unsmear.lines.model import LineModel

type Task = tuple[str, Source]
type Fit = Callable[[Source], Outcome]
type Sent = Future[list[Outcome]]
type Finished = Generator[tuple[str, Outcome]]

# Threads take turns at the Python in each fit. For this many spectra, that costs about as long as
# processes take to start.
MOST_ON_THREADS = 100
_QUEUED_PER_WORKER = 3
_LEAST_QUEUED_ON_CLUSTER = 256  # It may yet grow.
_PARCEL_SECONDS, _LARGEST_PARCEL = 0.5, 16  # Sending costs about as much as a small fit.


def fit_each(
    tasks: Iterable[Task],
    size: int,
    model: LineModel,
    seed: int,
    options: Mapping[str, Any],
    threads: int | None,
    scheduler: Scheduler | None,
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
            for (key, _), result in _finishing(submit, tasks, _QUEUED_PER_WORKER * cores, 1):
                yield key, _outcome(result)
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
    pool = loky.ProcessPoolExecutor(
        cores, initializer=_start_worker, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    # It renews a worker that has grown, and takes the pages of a mapped cube for a leak.
    warnings.filterwarnings("ignore", "A worker (stopped|was restarted)", module="loky")
    lost: list[Task] = []

    def submit(sources: list[Source]) -> Sent:
        try:
            future: Sent = pool.submit(_quietly, fit, sources)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        return future

    try:
        while_whole = iter(lambda: None if lost else next(tasks, None), None)
        largest = _LARGEST_PARCEL if queued > 1 else 1
        for task, result in _finishing(submit, while_whole, queued, largest):
            if isinstance(result, BrokenExecutor):
                lost.append(task)
            else:
                yield task[0], _outcome(result)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()
    return lost


def _on_cluster(fit: Fit, tasks: Iterator[Task], scheduler: Scheduler) -> Finished:
    with machines_for(1, scheduler) as machines:
        queued = max(_QUEUED_PER_WORKER * machines.width(), _LEAST_QUEUED_ON_CLUSTER)
        submit = partial(machines.readers.submit, partial(_quietly, fit))
        try:
            with closing(_finishing(submit, tasks, queued, _LARGEST_PARCEL)) as finishing:
                for (key, _), result in finishing:
                    yield key, _outcome(result)
        except CancelledError:
            raise InputError("The Dask scheduler dropped the work, or went away.") from None


def _finishing(
    submit: Callable[[list[Source]], Sent], tasks: Iterator[Task], queued: int, largest: int
) -> Generator[tuple[Task, Outcome | BaseException]]:
    """Only `queued` parcels are out at a time, so memory does not grow with the number of tasks.

    Parcels grow while workers finish them. What is left of one, or fails with it, goes singly.
    """
    out: dict[Sent, list[Task]] = {}
    singly: deque[Task] = deque()
    size = 1
    try:
        while True:
            while len(out) < queued:
                parcel = [singly.popleft()] if singly else list(islice(tasks, size))
                if not parcel:
                    break
                out[submit([source for _, source in parcel])] = parcel
            if not out:
                return
            for sent in wait(out, return_when=FIRST_COMPLETED).done:
                parcel, error = out.pop(sent), sent.exception()
                results = sent.result() if error is None else [error] * (len(parcel) == 1)
                yield from zip(parcel, results, strict=False)
                singly += parcel[len(results) :]
                size = min(size + 1, largest) if len(results) == len(parcel) else (size + 1) // 2
    finally:
        for sent in out:
            sent.cancel()


def _outcome(result: Outcome | BaseException) -> Outcome:
    return result if isinstance(result, Outcome) else Outcome("failed", explained(result))


def _quietly(fit: Fit, sources: list[Source], stop: threading.Event | None = None) -> list[Outcome]:
    """The first, and as many more as begin within a moment: other workers may be idle."""
    outcomes: list[Outcome] = []
    end = time.monotonic() + _PARCEL_SECONDS
    with unseen(stop):
        for source in sources:
            if outcomes and time.monotonic() > end:
                break
            outcomes.append(fit(source))
    return outcomes


def _start_worker(parent: int) -> None:
    """End with the parent, since a run that is killed outright cannot dismiss its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    gc.freeze()  # What has been imported lives to the end.
