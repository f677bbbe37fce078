"""Spectra with known lines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.lines.model import LineModel
from unsmear.lines.priors import as_numbers
from unsmear.lines.settings import MAX_LINES, check_whole
from unsmear.lines.spectrum import MAX_POINTS, MIN_POINTS, Spectrum

FWHM_PER_SD = float(np.sqrt(8 * np.log(2)))


@dataclass(frozen=True)
class MockSpectrum:
    """A spectrum, the truth behind it, and the model whose prior that truth comes from."""

    spectrum: Spectrum
    model: LineModel
    positions: Floats
    areas: Floats
    fwhm: float
    level: float


def mock_spectrum(
    count: int | None = None,
    *,
    fwhm: float = 0.1,
    sigma: float = 0.3,
    spacing: float | None = None,
    positions: Sequence[float] | None = None,
    areas: Sequence[float] | None = None,
    level: float | None = None,
    points: int = 100,
    seed: int | None = None,
) -> MockSpectrum:
    """Gaussian lines on a constant, with white noise of `sigma`, at even steps from 0 to 1.

    Positions, areas and the level are uniform between 0 and 1 unless given. With `spacing`, the
    lines stand that far apart around the middle. There are two unless `count`, `positions` or
    `areas` says otherwise.
    """
    if count is None:
        count = next((len(given) for given in (positions, areas) if given is not None), 2)
    check_whole("count", count, 0, MAX_LINES)
    check_whole("points", points, MIN_POINTS, MAX_POINTS)
    check_whole("seed", seed or 0, 0, 2**32 - 1)
    if not (as_numbers("fwhm and sigma", [fwhm, sigma]) > 0).all():
        raise InputError(f"fwhm and sigma must be above zero, not {fwhm} and {sigma}.")
    # The legacy generator's stream is frozen, so a seed names one spectrum for good.
    rng = np.random.RandomState(seed)
    y = rng.normal(0, sigma, points)
    centres, sizes = np.sort(rng.random(count)), rng.random(count)
    if spacing is not None:
        centres = 0.5 + spacing * (np.arange(count) - (count - 1) / 2)
    centres = as_numbers("positions", centres if positions is None else positions)
    sizes = as_numbers("areas", sizes if areas is None else areas)
    if centres.shape != (count,) or sizes.shape != (count,):
        raise InputError(f"positions and areas need one value for each of the {count} lines.")
    level = rng.random() if level is None else level
    x, sd = np.linspace(0, 1, points), fwhm / FWHM_PER_SD
    for centre, area in zip(centres, sizes, strict=True):
        y += area / (sd * np.sqrt(2 * np.pi)) * np.exp(-0.5 * ((x - centre) / sd) ** 2)
    model = LineModel(
        shape="gaussian",
        fwhm=fwhm,
        area=(0, 1),
        position=(0, 1),
        baseline="constant",
        level=(0, 1),
        noise="known",
    )
    return MockSpectrum(Spectrum(x, level + y, sigma), model, centres, sizes, fwhm, level)


def textbook_problem(count: int = 2) -> tuple[Spectrum, LineModel]:
    """The example after Sivia's Data Analysis, section 4.2, with two lines or with three."""
    positions, sd, level, sigma = {
        2: ((0.18727142, 0.58532681), 0.12, 0.72221982, 0.4),
        3: ((0.25324828, 0.52550946, 0.51777238), 0.10, 0.08860040, 0.2),
    }[count]
    areas, fwhm = (0.59620958, 0.71461793, 0.44203064)[:count], FWHM_PER_SD * sd
    mock = mock_spectrum(
        count, fwhm=fwhm, sigma=sigma, positions=positions, areas=areas, level=level, seed=42
    )
    return mock.spectrum, mock.model
