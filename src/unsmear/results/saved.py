"""`load`."""

from pathlib import Path

from unsmear.base.errors import InputError
from unsmear.formats.files import FileName
from unsmear.formats.results.netcdf import read_record
from unsmear.formats.results.record import LineRecord, NzRecord
from unsmear.results.result import Result


class SavedLines(LineRecord, Result):
    """A count of lines, from a file."""


class SavedNz(NzRecord, Result):
    """A redshift distribution, from a file."""


def load(path: FileName) -> SavedLines | SavedNz:
    """A result that `save` or `--out` wrote, in this version or any earlier one.

    `path` is the file, or the folder that holds result.nc.
    """
    record = read_record(result_file(Path(path).expanduser()))
    saved = SavedLines if isinstance(record, LineRecord) else SavedNz
    return saved(record.answers, record.provenance, record.variables)


def result_file(path: Path) -> Path:
    """The file itself, or that in a folder."""
    if not path.is_dir():
        return path
    if not (path / "result.nc").exists() and (path / "spectra.csv").exists():
        raise InputError(
            f"{path} holds the tables of many spectra, and no result.nc. Read lines.csv, or fit "
            "one spectrum alone, with its seed from spectra.csv."
        )
    return path / "result.nc"
