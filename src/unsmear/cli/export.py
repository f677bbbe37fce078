"""`unsmear export`."""

import sys
from pathlib import Path
from typing import Literal

from unsmear.cli.kinds import Flag


def export(
    result: Path,
    /,
    *,
    to: Literal["qp", "sacc", "cosmosis", "hyperrank", "covariance", "csv", "ecsv", "fits"],
    out: Path,
    draws: int | None = None,
    overwrite: Flag = False,
) -> None:
    """Write a saved result for another program.

    Parameters
    ----------
    result
        A result.nc, or its folder.
    to
        The format. csv, ecsv and fits are tables of lines or of bins; the others are for n(z).
        covariance is that of the groups' shifts and stretches, as CSV.
    out
        The file to write.
    draws
        How many draws to write: by default 1,000 for qp and sacc, and 500 for hyperrank.
    overwrite
        Replace the file if it exists, unless it is an input or a result.
    """
    from unsmear.results.saved import load

    load(result).export(out, to=to, draws=draws, overwrite=overwrite)
    print(f"Wrote {out}", file=sys.stderr)
