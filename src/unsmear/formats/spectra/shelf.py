"""Reading one spectrum of many, in whichever process fits it, from a file that is unchanged."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from unsmear.base.errors import InputError
from unsmear.formats.files import describe_file, reading
from unsmear.formats.spectra.contents import Contents, Reading, contents_of
from unsmear.lines.spectrum import Spectrum

type Stamp = tuple[int, int]  # A file's size and date.


@dataclass(frozen=True)
class File:
    """An input as it was when it was listed, or why it could not be."""

    path: Path
    how: Reading
    sha256: str = ""
    stamp: Stamp = (0, 0)
    error: InputError | None = None


class Shelf:
    """Keeps the last files open, since the next spectrum is most likely in one of them."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.open: list[tuple[File, Stamp, Contents]] = []

    def read(self, file: File, number: int) -> Spectrum:
        if file.error:
            raise file.error
        with self.lock:
            stamp = stamp_of(file.path)
            contents = next((one[2] for one in self.open if one[:2] == (file, stamp)), None)
            if contents is None:
                # Another machine's copy may have another date.
                if stamp != file.stamp and describe_file(file.path)["sha256"] != file.sha256:
                    raise InputError(f"{file.path} is not as it was when it was first read.")
                contents = self.keep(file, stamp, contents_of(file.path, file.how))
            spectrum = contents.read(number)
        return spectrum if file.how.range is None else spectrum.between(*file.how.range)

    def keep(self, file: File, stamp: Stamp, contents: Contents) -> Contents:
        self.open = [*self.open[-1:], (file, stamp, contents)]
        return contents

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to a worker, any shelf is that worker's own."""
        return _workers_shelf, ()


@cache
def _workers_shelf() -> Shelf:
    return Shelf()


@dataclass(frozen=True)
class OnDisk:
    """Where a spectrum is: all that a worker is sent."""

    file: File
    number: int
    shelf: Shelf = field(repr=False)

    def read(self) -> Spectrum:
        return self.shelf.read(self.file, self.number)


def stamp_of(path: Path) -> Stamp:
    with reading(path):
        status = path.stat()
    return status.st_size, status.st_mtime_ns
