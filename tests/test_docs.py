"""The manual's examples run, on files that stand in for the reader's own."""

import re
from pathlib import Path

import numpy as np
import pytest
import qp
import specutils
from astropy import units as u
from astropy.table import Table
from line_helpers import X, gaussian, noise

import unsmear

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def examples_of(page):
    return re.findall(r"```python\n(.*?)```", text_of(page), flags=re.DOTALL)


def readers_own():
    wavelength, flux = 6600 + 2 * X, gaussian(90, 20, 5) + noise(0)
    for name in ("spectrum.fits", "galaxy.fits"):
        Table({"wavelength": wavelength, "flux": flux}).write(name)
    redshifts = np.random.default_rng(0).uniform(0.4, 1.4, 400)
    Table({"redshift": redshifts}).write("training.hdf5", path="training")
    pdfs = {"loc": (redshifts + 0.05 * noise(1, 400))[:, None], "scale": np.full((400, 1), 0.05)}
    return {
        "unsmear": unsmear,
        "u": u,
        "wavelength": wavelength,
        "flux": flux,
        "weights": np.ones(X.size),
        "spectrum": unsmear.Spectrum(wavelength, flux),
        "specutils_spectrum": specutils.Spectrum(flux=flux * u.Jy, spectral_axis=wavelength * u.AA),
        "ensemble": qp.Ensemble(qp.stats.norm, data=pdfs),
    }


def has_the_columns_named(names):
    result, guide = names["result"], text_of("many-spectra.md")
    stems = {re.sub("_(sd|low|high)$", "", column) for column in (*result.spectra, *result.lines)}
    return result.spectra["count"].tolist() == [0, 1, 1] and all(f"`{s}`" in guide for s in stems)


OUTCOMES = {
    "README.md": lambda names: names["fit"].count == 1,
    "formats.md": lambda names: len(names["spectrum"]) == X.size,
    "large-catalogs.md": lambda names: names["fit"].result.whole.galaxies == 60_000,
    "lines.md": lambda names: abs(names["line"].position.value - 6780) < 1,
    "many-spectra.md": has_the_columns_named,
    "redshift-methods.md": lambda names: names["longer"].draws.shape == (2, 300, 28),
    "redshifts.md": lambda names: names["fit"].errors == "statistical and calibration",
    "results.md": lambda names: (
        Path("lines.ecsv").exists() and "n(z)" in Path("report.html").read_text()
    ),
}


@pytest.mark.parametrize("page", sorted(filter(examples_of, PAGES)))
def test_the_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = readers_own()
    for example in examples_of(page):
        exec(example, names)
    assert OUTCOMES[page](names)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
            assert anchor in slugs, f"{target}#{anchor}"
