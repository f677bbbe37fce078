"""Reading a clustering-redshift measurement."""

from pathlib import Path

import numpy as np

from unsmear.base.errors import InputError
from unsmear.formats.table import read_table
from unsmear.nz.clustering import Clustering


def read_clustering(path: str | Path, covariance: str | Path | None = None) -> Clustering:
    """Read a table with the columns z (or z_low and z_high), signal and error.

    `covariance` names a file of the signal's covariance matrix, which replaces the errors.
    """
    table = read_table(Path(path))
    if table.find("z_low") and table.find("z_high"):
        z, high = table.numbers("z_low"), table.numbers("z_high")
        if not np.allclose(z[1:], high[:-1]):
            raise InputError(f"The bins of {path} must follow one another, with no gap.")
        z = np.append(z, high[-1])
    else:
        z = table.numbers("z")
    if covariance is None:
        variances = table.numbers("error") ** 2
    else:
        matrix = read_table(Path(covariance))
        variances = matrix.matrix(matrix.numeric())
    return Clustering(z, table.numbers("signal"), variances)
