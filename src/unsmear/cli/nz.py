"""`unsmear nz`."""

from __future__ import annotations

from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from unsmear.base.errors import InputError
from unsmear.cli.inputs import CatalogInput

if TYPE_CHECKING:
    from unsmear.base.arrays import Floats
    from unsmear.nz.clustering import Clustering


def nz(
    *files: Path,
    edges: tuple[float, float, int] | None = None,
    method: Literal["hierarchical", "stack"] = "hierarchical",
    prior: Literal["smooth", "dirichlet"] | None = None,
    alpha: float | None = None,
    reference: Path | None = None,
    reference_column: str | None = None,
    reference_weight: float = 1.0,
    calibration: Path | None = None,
    calibration_join: Path | None = None,
    calibration_true_z: str | None = None,
    clustering: Path | None = None,
    clustering_covariance: Path | None = None,
    galaxies: Path | None = None,
    chains: int = 4,
    draws: int = 1000,
    seed: int | None = None,
    threads: int | None = None,
    json: Annotated[bool, Parameter(negative="")] = False,
    reading: Annotated[CatalogInput | None, Parameter(name="*")] = None,
) -> None:
    """Infer a redshift distribution from per-galaxy PDFs.

    Parameters
    ----------
    files
        The catalog, in one file or several.
    edges
        LO HI NBINS of the output bins. By default they span the PDFs.
    method
        Infer the population, or only average the PDFs.
    prior
        The prior on n(z); smooth by default.
    alpha
        The Dirichlet prior's count in each bin; 1 by default.
    reference
        A file of exact redshifts of other galaxies from the same population.
    reference_column
        The column of that file to use.
    reference_weight
        What each reference redshift counts for, up to 1.
    calibration
        A catalog of galaxies of known redshift, laid out like the main one.
    calibration_join
        A second file that holds their true redshifts.
    calibration_true_z
        The column of their true redshifts.
    clustering
        A clustering-redshift table with the columns z (or z_low and z_high), signal and error.
    clustering_covariance
        The signal's covariance matrix, in place of the errors.
    galaxies
        Write each galaxy's updated PDF and estimates to this .csv or .hdf5 (qp) file.
    chains
        The number of chains.
    draws
        The draws to keep from each chain.
    seed
        Repeats a run exactly.
    threads
        How many cores to use; all by default.
    json
        Print the summary as JSON.
    """
    if not files:
        raise InputError("Name a catalog: unsmear nz FILE --pdfs likelihood|posterior.")
    if alpha is not None and prior != "dirichlet":
        raise InputError("--alpha belongs to --prior dirichlet.")
    for name, value, dependents in (
        ("reference", reference, (reference_column, reference_weight != 1)),
        ("calibration", calibration, (calibration_join, calibration_true_z)),
        ("clustering", clustering, (clustering_covariance,)),
    ):
        if value is None and any(dependents):
            raise InputError(f"Options that start with --{name}- need --{name} FILE.")
    if galaxies and method == "stack":
        raise InputError("--galaxies needs an inferred population, which a stack does not give.")

    from unsmear.formats.galaxies import check_destination, write_galaxies
    from unsmear.formats.redshifts import read_redshifts
    from unsmear.nz.calibration import Calibration
    from unsmear.nz.infer import infer_nz
    from unsmear.nz.priors import Dirichlet, Smooth
    from unsmear.report.nz import print_nz, print_nz_remarks

    reading, bins = reading or CatalogInput(), _even_edges(edges)
    if galaxies:
        others = reference, calibration, calibration_join, clustering, clustering_covariance
        grids = map(Path, reading.grid or [])
        check_destination(galaxies, [*files, *others, *grids, reading.interim_prior, reading.join])
    catalog = reading.read(files)
    known = None
    if calibration:
        true_z = calibration_true_z or reading.true_z
        join = calibration_join or (reading.join if files == (calibration,) else None)
        unused = dict.fromkeys(("groups", "weights", "strata"))
        known = Calibration(reading.read(calibration, join=join, true_z=true_z, **unused))
    priors = {
        None: None,
        "smooth": Smooth(),
        "dirichlet": Dirichlet(1.0 if alpha is None else alpha),
    }
    fit = infer_nz(
        catalog,
        edges=bins,
        method=method,
        prior=priors[prior],
        reference=read_redshifts(reference, reference_column) if reference else None,
        reference_weight=reference_weight,
        calibration=known,
        clustering=_read_clustering(clustering, clustering_covariance) if clustering else None,
        chains=chains,
        draws=draws,
        seed=seed,
        threads=threads,
    )
    if json:
        print(dumps(fit.summary(), allow_nan=False))
        print_nz_remarks(fit)
    else:
        print_nz(fit)
    if galaxies:
        write_galaxies(fit, galaxies)


def _even_edges(edges: tuple[float, float, int] | None) -> Floats | None:
    import numpy as np

    from unsmear.nz.infer import MOST_BINS

    if edges is None:
        return None
    low, high, bins = edges
    if not (-np.inf < low < high < np.inf and 1 <= bins <= MOST_BINS):
        raise InputError(f"--edges takes LO HI NBINS, with LO < HI and 1 to {MOST_BINS:,} bins.")
    return np.linspace(low, high, bins + 1).round(12)


def _read_clustering(path: Path, covariance_path: Path | None) -> Clustering:
    import numpy as np

    from unsmear.formats.table import read_table
    from unsmear.nz.clustering import Clustering

    table = read_table(path)
    if table.find("z_low") and table.find("z_high"):
        z, high = table.numbers("z_low"), table.numbers("z_high")
        if not np.allclose(z[1:], high[:-1]):
            raise InputError(f"The bins of {path} must follow one another, with no gap.")
        z = np.append(z, high[-1])
    else:
        z = table.numbers("z")
    if covariance_path is None:
        covariance = table.numbers("error") ** 2
    else:
        matrix = read_table(covariance_path)
        covariance = matrix.matrix(matrix.numeric())
    return Clustering(z, table.numbers("signal"), covariance)
