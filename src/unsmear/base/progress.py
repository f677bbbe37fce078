"""A progress bar on standard error, for long runs on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

_QUIET_SECONDS = 1.0
_stand_in: ContextVar[Callable[[float], None] | None] = ContextVar("stand_in", default=None)


@contextmanager
def unseen(stop: Event | None = None) -> Iterator[None]:
    """Work within, being part of a larger job, shows no bar, and gives up once `stop` is set."""

    def advance(_fraction: float) -> None:
        if stop is not None and stop.is_set():
            raise CancelledError

    token = _stand_in.set(advance)
    try:
        yield
    finally:
        _stand_in.reset(token)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done. Short runs show nothing."""
    if (stand_in := _stand_in.get()) or not sys.stderr.isatty():
        yield stand_in or (lambda _fraction: None)
        return

    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(label, total=1.0)
    start = time.monotonic()

    def advance(fraction: float) -> None:
        bar.update(task, completed=min(fraction, 1.0))
        if time.monotonic() - start > _QUIET_SECONDS:
            bar.start()

    try:
        yield advance
    finally:
        bar.live.stop()
