"""Dask clusters, for work that one machine cannot hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from unsmear.base.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

type Scheduler = str | Client

_CONNECT_SECONDS = 10


@contextmanager
def cluster(scheduler: Scheduler) -> Iterator[Client]:
    """The user's own client, left open, or a client for the length of the block."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask: install unsmear's `dask` extra.") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        yield client
