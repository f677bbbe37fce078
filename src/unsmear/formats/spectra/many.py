"""Many spectra, from one file or several, each read when it is needed."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np

from unsmear.base.errors import InputError
from unsmear.batch.tables import Columns, text_column
from unsmear.formats.columns import ColumnName
from unsmear.formats.files import FileName, describe_file, matching_files
from unsmear.formats.spectra import stated_errors, stated_index
from unsmear.formats.spectra.contents import Contents, Each, Reading, contents_of
from unsmear.formats.spectra.grid import Grid
from unsmear.formats.spectra.shelf import File, OnDisk, Shelf, stamp_of
from unsmear.lines.spectrum import Spectrum


def read_spectra(
    paths: FileName | Iterable[FileName],
    *,
    each: Each | None = None,
    ids: str | None = None,
    range: tuple[float, float] | None = None,
    x: ColumnName | None = None,
    y: ColumnName | None = None,
    sigma: str | float | None = None,
    ivar: str | float | None = None,
    variance: str | float | None = None,
    block: ColumnName | None = None,
    row: int | None = None,
    pixel: tuple[int, int] | None = None,
    pool: bool = False,
    decimal: str | None = None,
) -> Spectra:
    """List the spectra in several files, a cube or a table, for `count_lines_in_each`.

    Each is read when it is needed. One file that cannot be listed raises `InputError`; among
    several, it counts as a spectrum that cannot be read. The other options are `read_spectrum`'s.

    Args:
        paths: One file or several, or a pattern such as "night*.fits".
        each: What holds a spectrum, where the file does not show it: "column", "row" or "block".
            With "column", `y` may be a pattern such as "flux_*".
        ids: The column that names each spectrum. Rows of single points that share an ID are one.
        range: The lowest and highest x to use.
    """
    if each not in (None, *get_args(Each)):
        raise InputError(f"each must be one of {', '.join(get_args(Each))}, not {each!r}.")
    errors, index = stated_errors(sigma, ivar, variance), stated_index(row, pixel)
    if (each == "block" and block is not None) or (index and each != "block" and (each or ids)):
        raise InputError("Choose one spectrum (block, row, pixel) or take them all (each, ids).")
    how = Reading(each, ids, range, x, y, errors, block, index, decimal, pool)
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    expanded = [path for pattern in given for path in matching_files(Path(pattern))]
    files = list({path.absolute(): path for path in expanded}.values())
    if not files:
        raise InputError("There are no files to read.")
    return Spectra(files, how)


class Spectra:
    """Spectra on disk. `spectra[k]` reads one, and `spectra.names[k]` is its name."""

    def __init__(self, paths: list[Path], how: Reading) -> None:
        self.paths, self.how, self._shelf = paths, how, Shelf()
        self.names: list[str] = []
        self.files: dict[str, File] = {}
        self.grid: Grid | None = None
        sizes = []
        for title, path in zip(_titles(paths), paths, strict=True):
            self.files[title], contents = self._listed(path, is_alone=len(paths) == 1)
            prefix = f"{title}: " * (len(paths) > 1)
            names = map(contents.name, range(contents.size))
            self.names += [prefix + name if name else title for name in names]
            sizes.append(contents.size)
        self.grid = contents.grid if len(paths) == 1 else None
        self._sizes = dict(zip(self.files, sizes, strict=True))

    def _listed(self, path: Path, is_alone: bool) -> tuple[File, Contents]:
        path, sha256 = path.absolute(), ""  # As a worker will name it.
        try:
            stamp, sha256 = stamp_of(path), describe_file(path)["sha256"]
            file = File(path, self.how, sha256, stamp)
            return file, self._shelf.keep(file, stamp, contents_of(path, self.how))
        except InputError as error:
            if is_alone:
                raise
            file = File(path, self.how, sha256, error=type(error)(str(error)))
            return file, Contents(1, lambda _: "", lambda k: self._shelf.read(file, k))

    def sources(self) -> Iterator[tuple[str, OnDisk]]:
        """Each spectrum, under a key that does not depend on the order of the files."""
        for title, file in self.files.items():
            for number in range(self._sizes[title]):
                yield f"{title}:{number}", OnDisk(file, number, self._shelf)

    @property
    def settings(self) -> dict[str, Any]:
        """The options that they are read with, by the names that users know."""
        options = asdict(self.how)
        errors, index = options.pop("errors"), options.pop("index")
        return {**options, **errors, "pixel" if len(index) > 1 else "row": index[::-1] or None}

    @property
    def checksums(self) -> dict[str, str]:
        return {title: file.sha256 for title, file in self.files.items()}

    def labels(self) -> Columns:
        return {"spectrum": text_column(self.names), **(self.grid.columns() if self.grid else {})}

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, number: int) -> Spectrum:
        number = range(len(self))[number]
        ends = np.cumsum(list(self._sizes.values()))
        which = int(np.searchsorted(ends, number, "right"))
        title = list(self.files)[which]
        return self._shelf.read(self.files[title], number - int(ends[which]) + self._sizes[title])

    def __repr__(self) -> str:
        return f"<Spectra: {len(self):,} in {len(self.files):,} file{'s' * (len(self.files) > 1)}>"


def _titles(paths: list[Path]) -> list[str]:
    """Each file's name, with as much of its folder as tells them apart."""
    whole = [path.absolute() for path in paths]
    if len({path.name for path in whole}) == len(whole):
        return [path.name for path in whole]
    shared = os.path.commonpath(whole)
    return [path.relative_to(shared).as_posix() for path in whole]
