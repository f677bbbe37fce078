"""Figures of results. Each takes axes, or makes its own, and returns the figure."""

from unsmear.report.figures.comparison import methods, range_counts, redshift_sample, shrinkage
from unsmear.report.figures.line_counts import corner, counts, positions, tempering
from unsmear.report.figures.redshifts import correlations, gallery, groups, nz, pit, traces
from unsmear.report.figures.spectra import spectrum

__all__ = [
    "corner",
    "correlations",
    "counts",
    "gallery",
    "groups",
    "methods",
    "nz",
    "pit",
    "positions",
    "range_counts",
    "redshift_sample",
    "shrinkage",
    "spectrum",
    "tempering",
    "traces",
]
