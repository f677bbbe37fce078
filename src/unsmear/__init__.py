"""Bayesian deconvolution: redshift distributions and spectral line counts."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unsmear.base.errors import InputError as InputError
    from unsmear.formats.catalogs import read_catalog as read_catalog
    from unsmear.formats.clustering import read_clustering as read_clustering
    from unsmear.formats.model_file import read_model as read_model
    from unsmear.formats.spectra import read_spectrum as read_spectrum
    from unsmear.formats.spectra.many import read_spectra as read_spectra
    from unsmear.lines.comparison import compare_evidence as compare_evidence
    from unsmear.lines.fit import LineFit as LineFit
    from unsmear.lines.fixed_count import FixedCountModel as FixedCountModel
    from unsmear.lines.mock import mock_spectrum as mock_spectrum
    from unsmear.lines.mock import textbook_problem as textbook_problem
    from unsmear.lines.model import LineModel as LineModel
    from unsmear.lines.priors import LogUniform as LogUniform
    from unsmear.lines.shapes import Profile as Profile
    from unsmear.lines.spectrum import Spectrum as Spectrum
    from unsmear.nz.calibration import Calibration as Calibration
    from unsmear.nz.catalog import Catalog as Catalog
    from unsmear.nz.clustering import Clustering as Clustering
    from unsmear.nz.comparison import compare_nz as compare_nz
    from unsmear.nz.density import Density as Density
    from unsmear.nz.fit import NzFit as NzFit
    from unsmear.nz.mock import mock_survey as mock_survey
    from unsmear.nz.priors import Dirichlet as Dirichlet
    from unsmear.nz.priors import LogPrior as LogPrior
    from unsmear.nz.priors import Smooth as Smooth
    from unsmear.nz.tabulate import histogram as histogram
    from unsmear.nz.tabulate import kernel_density as kernel_density
    from unsmear.nz.tabulate import pdfs_in_bins as pdfs_in_bins
    from unsmear.nz.tabulate import pdfs_on_grid as pdfs_on_grid
    from unsmear.report import figures as figures
    from unsmear.results.batch import count_lines_in_each as count_lines_in_each
    from unsmear.results.lines import count_lines as count_lines
    from unsmear.results.nz import continue_nz as continue_nz
    from unsmear.results.nz import infer_nz as infer_nz
    from unsmear.results.saved import load as load

# Imported on first use, so that `unsmear --help` does not wait for NumPy and Numba.
_HOMES = {
    "Calibration": "nz.calibration",
    "Catalog": "nz.catalog",
    "Clustering": "nz.clustering",
    "Density": "nz.density",
    "Dirichlet": "nz.priors",
    "FixedCountModel": "lines.fixed_count",
    "InputError": "base.errors",
    "LineFit": "lines.fit",
    "LineModel": "lines.model",
    "LogPrior": "nz.priors",
    "LogUniform": "lines.priors",
    "NzFit": "nz.fit",
    "Profile": "lines.shapes",
    "Smooth": "nz.priors",
    "Spectrum": "lines.spectrum",
    "compare_evidence": "lines.comparison",
    "compare_nz": "nz.comparison",
    "continue_nz": "results.nz",
    "count_lines": "results.lines",
    "count_lines_in_each": "results.batch",
    "figures": "report.figures",
    "histogram": "nz.tabulate",
    "infer_nz": "results.nz",
    "kernel_density": "nz.tabulate",
    "load": "results.saved",
    "mock_spectrum": "lines.mock",
    "mock_survey": "nz.mock",
    "pdfs_in_bins": "nz.tabulate",
    "pdfs_on_grid": "nz.tabulate",
    "read_catalog": "formats.catalogs",
    "read_clustering": "formats.clustering",
    "read_model": "formats.model_file",
    "read_spectra": "formats.spectra.many",
    "read_spectrum": "formats.spectra",
    "textbook_problem": "lines.mock",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'unsmear' has no attribute {name!r}")
    home = import_module(f"unsmear.{_HOMES[name]}")
    return home if name == "figures" else getattr(home, name)


def __dir__() -> list[str]:
    return __all__
