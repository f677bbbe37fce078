"""`unsmear simulate lines`."""

from json import dumps
from pathlib import Path

from unsmear.cli.kinds import Numbers


def lines(
    *,
    out: Path = Path("mock_spectrum.csv"),
    count: int | None = None,
    fwhm: float = 0.1,
    sigma: float = 0.3,
    spacing: float | None = None,
    positions: Numbers = None,
    areas: Numbers = None,
    level: float | None = None,
    points: int = 100,
    seed: int | None = None,
) -> None:
    """Write Gaussian lines on a constant, with white noise, at even steps of x from 0 to 1.

    Parameters
    ----------
    out
        The CSV file. The truth goes beside it, in NAME.truth.json.
    count
        The number of lines: by default 2, or as many as have positions or areas.
    fwhm
        Their width.
    sigma
        The noise.
    spacing
        Set the lines this far apart around the middle, and not at random.
    positions
        The position of each line.
    areas
        The area of each line; by default random between 0 and 1.
    level
        The constant; by default random between 0 and 1.
    points
        The number of points.
    seed
        Repeats a spectrum exactly.
    """
    import numpy as np

    from unsmear.formats.writing import check_destination, replacing, write_numbers
    from unsmear.lines.mock import mock_spectrum

    truth_file = out.parent / f"{out.stem}.truth.json"
    check_destination(truth_file)
    mock = mock_spectrum(
        count,
        fwhm=fwhm,
        sigma=sigma,
        spacing=spacing,
        positions=positions,
        areas=areas,
        level=level,
        points=points,
        seed=seed,
    )
    truth = {"positions": mock.positions.tolist(), "areas": mock.areas.tolist(), "fwhm": fwhm}
    columns = {"x": mock.spectrum.x, "y": mock.spectrum.y, "sigma": np.full(points, sigma)}
    with replacing(out) as draft, replacing(truth_file) as truth_draft:
        write_numbers(draft, columns, digits=12)
        truth_draft.write_text(dumps(truth | {"level": mock.level}, indent=2) + "\n")
    print(f"Wrote {out}, and its truth in {truth_file}.")
