"""Checks of the model against the catalog. Each yields warnings that name their remedy."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from unsmear.kernels.nz.likelihood import log_likelihood
from unsmear.nz.basis import midpoints
from unsmear.nz.diagnostics import Diagnostics
from unsmear.nz.distribution import Distributions
from unsmear.nz.mode import curvature
from unsmear.nz.population import Population
from unsmear.nz.posterior import MAX_COMPRESSION_ERROR, Posterior
from unsmear.nz.preview import Preview
from unsmear.nz.sample import Sample


def sampler_warnings(diagnostics: Diagnostics, draws: int) -> Iterator[str]:
    if not diagnostics.converged(draws):
        yield (
            f"The chains have not converged (R-hat {diagnostics.max_rhat:.3f}, ESS "
            f"{diagnostics.min_ess:.0f}). Ask for more draws."
        )
    if diagnostics.divergences > 0.1 * draws * diagnostics.thin:
        yield (
            f"{diagnostics.divergences:,} trajectories diverged, so the far tails of n(z) may be "
            "poorly explored. Compare with a run from another seed."
        )
    if diagnostics.compression_error > MAX_COMPRESSION_ERROR:
        yield (
            "The compressed likelihood differs from the full one: means may be off by up to "
            f"{diagnostics.compression_error:.2f} standard deviations."
        )


def edge_warnings(sample: Sample, result: Distributions) -> Iterator[str]:
    if (outside := result.whole.outside.value) > 0.005:
        yield (
            f"{outside:.1%} of the distribution lies outside the edges, {sample.edges[0]:g} to "
            f"{sample.edges[-1]:g}. Fractions, mean and width describe the rest."
        )
    if empty := [name for name in sample.groups.names if name not in result.groups]:
        yield f"Left out groups that have no weight within the edges: {', '.join(empty)}."
    for what, labels, fate in (
        ("group", sample.groups, "count only in the whole sample"),
        ("stratum", sample.strata, "form a stratum of their own"),
    ):
        if labels.names and (unlabelled := labels.counts[-1]):
            yield f"{unlabelled:,} galaxies have a blank {what} label and {fate}."


def predictive_warnings(population: Population, posterior: Posterior) -> Iterator[str]:
    """Could any population have produced these PDFs?

    Under the true population, a galaxy's likelihood ratio for any other population averages 1.
    For a blurred copy of the fit it falls short when the photo-z are more tightly clustered than
    their own errors allow.
    """
    preview, basis = population.preview, population.basis
    rho, likelihood = posterior.expansion.centre, posterior.compressed.likelihood
    galaxies, width = likelihood.weights.sum(), float(np.median(preview.widths))
    blur = np.exp(-0.5 * ((basis.centres[:, None] - basis.centres) / (0.7 * width + 1e-9)) ** 2)
    blur /= basis.heights.max(axis=0)[:, None]
    change = blur @ (rho / blur.sum(axis=0)) - rho
    gradient, information = np.empty(rho.size), curvature(likelihood, rho)
    log_likelihood(likelihood, rho, gradient)
    shortfall = -change @ gradient
    noise = np.sqrt(max(change @ information @ change, 1.0))
    if shortfall < max(6 * noise, 0.004 * galaxies):
        return
    yield (
        "No population could have produced these PDFs: their centres scatter less than their "
        "errors allow. Either the errors are overstated or the prior is other than stated, which "
        "a calibration corrects, or the catalog is one tomographic bin, and its parent sample "
        "should be fitted with the bins as groups."
    )


def cut_warnings(preview: Preview) -> Iterator[str]:
    """For any population, photo-z estimates thin out over a PDF's width. A cut ends at once."""
    for estimates, side in product((preview.medians, preview.modes, preview.means), (1, -1)):
        order = np.argsort(side * estimates)
        extreme = order[order.size // 500 : max(order.size // 30, 12)]
        edge, width = estimates[extreme[0]], np.quantile(preview.widths[extreme], 0.25)
        resolved = width > 2 * np.interp(edge, midpoints(preview.cells), np.diff(preview.cells))
        # At the end of a grid or of a prior, the PDFs stop too.
        room = min(edge - preview.cells[0], preview.cells[-1] - edge) > 2.5 * width
        if order.size >= 200 and resolved and room and np.ptp(estimates[extreme]) < 0.25 * width:
            yield (
                f"The catalog looks like one pre-cut tomographic bin: its photo-z stop abruptly "
                f"at {edge:.2f}. Fitted alone, a bin comes out too narrow. Fit the parent sample, "
                "with the bins as groups."
            )
            return


def stack_agrees(result: Distributions, stack: Distributions) -> bool:
    """Whether stacking gives the same mean and width, within the errors or 2% of the width."""
    fitted, stacked = result.whole, stack.whole
    return all(
        abs(ours.value - theirs.value) < max(ours.sd, 0.02 * fitted.width.value)
        for ours, theirs in ((fitted.mean_z, stacked.mean_z), (fitted.width, stacked.width))
    )
