"""Importing the library, which is most of the time that a small job takes."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """What is imported within lives to the end, so the collector never searches it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
