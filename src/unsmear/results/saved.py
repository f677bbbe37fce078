"""`load`."""

from pathlib import Path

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
    path = Path(path).expanduser()
    record = read_record(path / "result.nc" if path.is_dir() else path)
    saved = SavedLines if isinstance(record, LineRecord) else SavedNz
    return saved(record.answers, record.provenance, record.variables)
