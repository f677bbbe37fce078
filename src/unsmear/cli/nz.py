"""`unsmear nz`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from unsmear.base.errors import InputError
from unsmear.cli.inputs import CatalogInput
from unsmear.cli.kinds import Flag
from unsmear.cli.loading import loading
from unsmear.cli.output import Output, print_json

if TYPE_CHECKING:
    from unsmear.base.arrays import Floats


def nz(
    *files: Path,
    edges: tuple[float, float, int] | None = None,
    method: Literal["hierarchical", "stack"] = "hierarchical",
    prior: Literal["smooth", "dirichlet"] | None = None,
    alpha: float | None = None,
    kernel: float | None = None,
    reference: Path | None = None,
    reference_column: str | None = None,
    reference_weight: float = 1.0,
    calibration: Path | None = None,
    calibration_join: Path | None = None,
    calibration_true_z: str | None = None,
    clustering: Path | None = None,
    clustering_covariance: Path | None = None,
    galaxies: Path | None = None,
    compare: Flag = False,
    truth: Path | None = None,
    chains: int = 4,
    draws: int = 1000,
    seed: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    json: Flag = False,
    out: Path | None = None,
    reading: Annotated[CatalogInput | None, Parameter(name="*")] = None,
) -> None:
    """Infer a redshift distribution from per-galaxy PDFs.

    Parameters
    ----------
    files
        The catalog, in one file or several, or a pattern such as 'part*.hdf5'.
    edges
        LO HI NBINS of the output bins. By default they span the PDFs.
    method
        Infer the population, or only average the PDFs.
    prior
        The prior on n(z); smooth by default.
    alpha
        The Dirichlet prior's count in each bin; 1 by default.
    kernel
        With the Dirichlet prior: sum Gaussians of this standard deviation, not top hats.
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
    compare
        Set the other methods beside this one, and score them against --truth or --true-z.
    truth
        For --compare: the population's true n(z), as a table of z and density.
    chains
        The number of chains.
    draws
        The draws to keep from each chain.
    seed
        Repeats a run exactly.
    threads
        How many cores to use; all by default.
    scheduler
        The address of a Dask scheduler, whose workers then read the catalog.
    json
        Print the summary as JSON.
    out
        A folder for result.nc and report.html.
    """
    if not files:
        raise InputError("Name a catalog: unsmear nz FILE --pdfs likelihood|posterior.")
    if (alpha, kernel) != (None, None) and prior != "dirichlet":
        raise InputError("--alpha and --kernel belong to --prior dirichlet.")
    for name, value, dependents in (
        ("reference", reference, (reference_column, reference_weight != 1)),
        ("calibration", calibration, (calibration_join, calibration_true_z)),
        ("clustering", clustering, (clustering_covariance,)),
    ):
        if value is None and any(dependents):
            raise InputError(f"Options that start with --{name}- need --{name} FILE.")
    if truth and not compare:
        raise InputError("--truth belongs to --compare.")
    if galaxies and method == "stack":
        raise InputError("--galaxies needs an inferred population, which a stack does not give.")

    with loading():
        from unsmear.formats.clustering import read_clustering
        from unsmear.formats.files import matching_files
        from unsmear.formats.galaxies import check_galaxies_destination, write_galaxies
        from unsmear.formats.redshifts import read_prior, read_redshifts
        from unsmear.nz.calibration import Calibration
        from unsmear.nz.comparison import compare_nz
        from unsmear.nz.priors import Dirichlet, Smooth
        from unsmear.report.nz import print_nz
        from unsmear.report.nz_comparison import print_nz_comparison
        from unsmear.report.terminal import print_remarks
        from unsmear.results.nz import infer_nz

    files = tuple(file for pattern in files for file in matching_files(pattern))
    reading, bins = reading or CatalogInput(), _even_edges(edges)
    inputs = [*files, reading.interim_prior, reading.join, *map(Path, reading.grid or []), truth]
    inputs += [reference, calibration, calibration_join, clustering, clustering_covariance]
    output = Output.prepare(out, inputs) if out else None
    if galaxies:
        check_galaxies_destination(galaxies, inputs)
    population = read_prior(truth) if truth else None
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
        "dirichlet": Dirichlet(1.0 if alpha is None else alpha, kernel),
    }
    fit = infer_nz(
        catalog,
        edges=bins,
        method=method,
        prior=priors[prior],
        reference=read_redshifts(reference, reference_column) if reference else None,
        reference_weight=reference_weight,
        calibration=known,
        clustering=read_clustering(clustering, clustering_covariance) if clustering else None,
        chains=chains,
        draws=draws,
        seed=seed,
        threads=threads,
        scheduler=scheduler,
    )
    try:
        comparison = (
            compare_nz(fit, truth=population, threads=threads, scheduler=scheduler)
            if compare
            else None
        )
        if json:
            others_found = {"comparison": comparison.summary()} if comparison else {}
            print_json(fit.summary() | others_found)
            print_remarks(note=fit.notes, warning=fit.warnings)
        else:
            print_nz(fit)
            if comparison:
                print()
                print_nz_comparison(comparison)
    finally:  # A reader that leaves early, such as `head`, must not cost the files.
        if output:
            output.finish(fit, fit.seed)
        if galaxies:
            write_galaxies(fit, galaxies)
            print(f"Wrote {galaxies}", file=sys.stderr)


def _even_edges(edges: tuple[float, float, int] | None) -> Floats | None:
    import numpy as np

    from unsmear.nz.infer import MOST_BINS

    if edges is None:
        return None
    low, high, bins = edges
    if not (-np.inf < low < high < np.inf and 1 <= bins <= MOST_BINS):
        raise InputError(f"--edges takes LO HI NBINS, with LO < HI and 1 to {MOST_BINS:,} bins.")
    return np.linspace(low, high, bins + 1).round(12)
