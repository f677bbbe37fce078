"""Where the tasks of a long job run: on this machine's threads, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, field

from unsmear.base.cluster import Scheduler, cluster
from unsmear.base.workers import usable_cores, workers


@dataclass(frozen=True)
class Machines:
    """`pool` is this machine's threads; `readers` run the tasks, `width()` at once."""

    pool: Executor = field(default_factory=Executor)
    readers: Executor = field(default_factory=Executor)
    width: Callable[[], int] = usable_cores

    def in_order[R](self, tasks: Iterable[Callable[[], R]]) -> Iterator[R]:
        """The tasks' results. Only a few are started ahead, so only a few wait in memory."""
        pending: deque[Future[R]] = deque()
        ahead = 2 * self.width()
        try:
            for number, task in enumerate(tasks, 1):
                pending.append(self.readers.submit(task))
                if number % ahead == 0:  # Workers come and go.
                    ahead = 2 * self.width()
                while len(pending) > ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def machines_for(threads: int | None, scheduler: Scheduler | None = None) -> Iterator[Machines]:
    with workers(threads) as pool:
        if scheduler is None:
            yield Machines(pool, pool, lambda: threads or usable_cores())
            return
        with cluster(scheduler) as client, client.get_executor(pure=False) as readers:
            yield Machines(pool, readers, lambda: max(sum(client.nthreads().values()), 1))
