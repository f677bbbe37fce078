"""The threads that run kernels."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from unsmear.base.errors import InputError


@contextmanager
def workers(threads: int | None = None) -> Iterator[Executor]:
    """A pool of `threads` threads (default: every core this process may use).

    A kernel cannot be interrupted, so give the pool tasks of a fraction of a second: Ctrl-C then
    waits for the running ones and drops the rest.
    """
    if threads is not None and threads < 1:
        raise InputError(f"threads must be 1 or more, not {threads}.")
    pool = ThreadPoolExecutor(threads or usable_cores())
    try:
        # BLAS's own threads would compete with the pool and make rounding depend on the machine.
        blas = _blas(len(sys.modules))
        is_limited = all(library.num_threads == 1 for library in blas.lib_controllers)
        with nullcontext() if is_limited else blas.limit(limits=1):
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@lru_cache(1)
def _blas(_modules_loaded: int) -> ThreadpoolController:
    """Finding its libraries takes longer than a small fit, and only an import can add one."""
    return ThreadpoolController().select(user_api="blas")


def usable_cores() -> int:
    return os.process_cpu_count() or 1
