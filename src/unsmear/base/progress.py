"""A progress bar on standard error, for long runs on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done. Short runs show nothing."""
    if not sys.stderr.isatty():
        yield lambda _fraction: None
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
