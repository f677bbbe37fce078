"""Results in the formats that other programs read."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from unsmear.base.errors import InputError
from unsmear.formats.exports import cosmology, tables
from unsmear.formats.files import describe_file
from unsmear.formats.results.netcdf import is_result
from unsmear.formats.results.record import LineRecord, NzRecord
from unsmear.formats.writing import check_destination, replacing


class _Format(NamedTuple):
    write: Callable[..., None]
    suffixes: tuple[str, ...]  # those by which its readers know it; any, if there are none
    draws: int | None = None  # how many it holds by default; None if it holds none


_TABLES = {
    "csv": _Format(tables.write_csv, ()),
    "ecsv": _Format(tables.write_ecsv, ()),
    "fits": _Format(tables.write_fits, ()),
}
_FORMATS = {
    "lines": _TABLES,
    "nz": {
        "qp": _Format(cosmology.write_qp, (".hdf5",), 1000),
        "sacc": _Format(cosmology.write_sacc, (".sacc", ".fits"), 1000),
        "cosmosis": _Format(cosmology.write_cosmosis, ()),
        "hyperrank": _Format(cosmology.write_hyperrank, (), 500),
        "covariance": _Format(tables.write_covariance, ()),
        **_TABLES,
    },
}


def export(
    record: LineRecord | NzRecord, path: Path, to: str, draws: int | None, overwrite: bool
) -> None:
    formats = _FORMATS[record.kind]
    if to not in formats:
        subject = "Lines" if record.kind == "lines" else "Redshift distributions"
        raise InputError(f"{subject} are exported to {', '.join(formats)}, not to {to!r}.")
    write, suffixes, default = formats[to]
    if suffixes and path.suffix not in suffixes:
        raise InputError(f"{to} reads files that end in {' or '.join(suffixes)}, unlike {path}.")
    options: dict[str, Any] = {}
    if default is not None:
        options["draws"] = _checked_draws(draws, default, record.arrays("posterior")["width"].size)
    elif draws is not None:
        raise InputError(f"A {to} file holds no draws, so it takes no number of them.")
    check_destination(path)
    if path.exists():
        _check_replaceable(record, path, overwrite)
    with replacing(path) as draft:
        write(record, draft, **options)


def _checked_draws(draws: int | None, default: int, available: int) -> int:
    if draws is not None and not 2 <= draws <= available:
        raise InputError(f"Ask for 2 to {available:,} draws, which is all that there are.")
    return draws or min(default, available)


def _check_replaceable(record: LineRecord | NzRecord, path: Path, overwrite: bool) -> None:
    """An input is known by its content, since a result may have moved away from it."""
    size = path.stat().st_size
    sums = [one["sha256"] for one in record.provenance["inputs"] if one["bytes"] == size]
    if sums and describe_file(path)["sha256"] in sums:
        raise InputError(f"{path} is an input of this result. Write to another file.")
    if size and is_result(path):
        raise InputError(f"{path} is a result, which no export replaces. Write to another file.")
    if size and not overwrite:
        raise InputError(f"{path} exists. To replace it, say --overwrite (overwrite=True).")
