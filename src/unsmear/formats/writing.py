"""Writing files whole or not at all, and never over an input."""

import csv
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unsmear.base.errors import InputError

_FORMULA = re.compile(r"(?!-[\d.]+\Z)[-=+@\t\r]")


def make_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out takes a folder, and {folder} is a file.")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)


def check_destination(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Raise now what would otherwise go wrong after the fit."""
    with writing(path):
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise InputError(f"Cannot write {path}: name a file in a folder that exists.")
        if path.exists() and any(one and one.exists() and path.samefile(one) for one in inputs):
            raise InputError(f"{path} is an input of this run. Write to another file.")
        tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft, which takes the place of `path` only once it is complete and on disk."""
    check_destination(path)
    target = path.resolve()  # A link stays a link.
    with writing(path), tempfile.TemporaryDirectory(dir=target.parent, prefix=".unsmear-") as home:
        draft = Path(home) / path.name
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_rows(path: Path, names: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """As CSV. A file's name need not be valid text, and is then escaped."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows(
            [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row]
            for row in chain([names], rows)
        )


def write_numbers(path: Path, columns: Mapping[str, ArrayLike], digits: int) -> None:
    """As CSV, with that many significant digits."""
    if path.suffix.lower() != ".csv":
        raise InputError(f"The file is CSV, so its name must end in .csv, unlike {path.name}.")
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, f"%.{digits}g", ",", header=",".join(columns), comments="")


def spreadsheet_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text
