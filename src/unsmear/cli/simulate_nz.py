"""`unsmear simulate nz`."""

from contextlib import ExitStack
from pathlib import Path


def nz(
    *,
    out: Path = Path("mock_survey.csv"),
    galaxies: int = 20_000,
    references: int = 1_000,
    errors: tuple[float, float] = (0.05, 0.2),
    outliers: float = 0.0,
    reference_depth: float = 25.0,
    seed: int | None = None,
) -> None:
    """Write a survey to magnitude 25, whose PDFs are Gaussian likelihoods.

    Parameters
    ----------
    out
        The CSV file, with true redshifts in the column true_z. Beside it go the population's n(z),
        in NAME.truth.csv, and the reference sample, in NAME.reference.csv.
    galaxies
        The number of galaxies.
    references
        The number of further galaxies with exact redshifts.
    errors
        The least and the greatest error of a redshift.
    outliers
        The share of galaxies that are observed anywhere from z = 0 to 3.
    reference_depth
        The reference sample's faintest magnitude. Below 25 it is biased towards low redshift.
    seed
        Repeats a survey exactly.
    """

    from unsmear.formats.writing import check_destination, replacing, write_numbers
    from unsmear.nz.mock import mock_survey

    truth_file, reference_file = (
        out.parent / f"{out.stem}.{part}.csv" for part in ("truth", "reference")
    )
    paths = [out, truth_file, reference_file] if references else [out, truth_file]
    for path in paths:
        check_destination(path)
    mock = mock_survey(
        galaxies,
        references=references,
        errors=errors,
        outliers=outliers,
        reference_depth=reference_depth,
        seed=seed,
    )
    population = mock.population
    tables = {
        out: {
            "z": mock.z,
            "z_err": mock.z_err,
            "magnitude": mock.magnitude,
            "type": mock.kind,
            "true_z": mock.true_z,
        },
        truth_file: {"z": population.z, "density": population.values[0]},
        reference_file: {"z": mock.reference},
    }
    with ExitStack() as drafts:
        for path in paths:
            write_numbers(drafts.enter_context(replacing(path)), tables[path], digits=8)
    also = f", and a reference sample in {reference_file}" if references else ""
    print(f"Wrote {out}, its truth in {truth_file}{also}.")
