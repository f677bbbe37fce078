"""A redshift distribution's figures."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.results.from_nz import nz_record
from unsmear.formats.results.record import BAND, NzRecord
from unsmear.nz.basis import midpoints
from unsmear.nz.fit import NzFit
from unsmear.report.figures import style
from unsmear.report.figures.style import Where
from unsmear.report.nz import coverages

_MOST_DRAWS, _MOST_TRACED, _MOST_CORRELATED = 2000, 1000, 300
_TAIL = 0.001  # the share of galaxies that a figure may leave out at either end


@style.styled
def nz(result: NzFit | NzRecord, ax: Where = None, *, truth: Floats | None = None) -> Figure:
    """n(z) in its 68% and 95% bands, with the stack and the truth.

    `truth` is the true fraction in each bin; by default, that of the catalog's true redshifts.
    """
    record = nz_record(result)
    answers, edges, known = record.answers, record.edges, record.arrays("truth")
    figure, (axes,) = style.panels(ax)
    stacked = answers["method"] == "stack"
    _band(axes, edges, record.draws, style.FIT, f"{'stack' if stacked else 'fit'}, 68% and 95%")
    if not stacked:
        _outline(axes, edges, answers["stack"]["mean"], style.STACK, "stack")
    if truth is not None:
        if np.shape(truth) != (edges.size - 1,):
            raise InputError(f"truth needs one fraction for each of the {edges.size - 1} bins.")
        _dots(axes, edges, truth, style.TRUTH, "truth")
    elif known:
        _dots(axes, edges, known["fraction"], style.TRUTH, _truth_label(record))
    for k, (low, high) in enumerate(answers["blind"]):
        axes.axvspan(low, high, color="0.9", lw=0, zorder=0, label=None if k else "blind range")
    _finish(axes, record)
    return figure


@style.styled
def groups(result: NzFit | NzRecord, ax: Where = None, *, strata: bool = False) -> Figure:
    """Each tomographic group's n(z), of unit area, with its stack and truth; or each stratum's."""
    record = nz_record(result)
    parts, kind = (record.strata, "stratum") if strata else (record.groups, "group")
    if not parts:
        raise InputError(f"This result has no {'strata' if strata else 'groups'}.")
    figure, (axes,) = style.panels(ax, size=(style.WIDTH, 3.8))
    edges, answers = record.edges, record.answers
    stacks = {} if strata or answers["method"] == "stack" else answers["stack"]["groups"]
    truths = None if strata else record.arrays("truth").get("group_fraction")
    for k, ((label, part), colour) in enumerate(zip(parts.items(), cycle(style.COLOURS))):
        crowded = len(parts) > len(style.COLOURS)  # Colours then repeat, so peaks get the labels.
        _band(axes, edges, part.draws, colour, "" if crowded else f"{kind} {_short(label)}")
        if crowded:
            density = part.mean / np.diff(edges)
            peak = midpoints(edges)[density.argmax()], density.max()
            axes.annotate(_short(label), peak, (0, 14), textcoords="offset points", ha="center")
        if label in stacks:
            _outline(axes, edges, stacks[label]["mean"], colour, "", ls=":")
        if truths is not None:
            _dots(axes, edges, truths[k], colour, "")
    axes.margins(y=0.1)
    if stacks:
        axes.plot([], [], ":", color=style.GREY, label="stack")
    if truths is not None:
        axes.plot([], [], ".", color=style.GREY, label=_truth_label(record))
    _finish(axes, record, columns=5 if max(map(len, parts)) <= 3 else 3)
    return figure


@style.styled
def correlations(result: NzFit | NzRecord, ax: Where = None) -> Figure:
    """The correlation between the bins' fractions. Very many bins are merged."""
    record = nz_record(result)
    figure, (axes,) = style.panels(ax, size=(4.6, 3.7))
    first, last = _occupied(record)
    cuts = np.append(np.arange(first, last, -(-(last - first) // _MOST_CORRELATED)), last)
    draws = np.add.reduceat(_some(record.draws)[:, :last], cuts[:-1], axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):  # An empty bin is left blank.
        matrix = np.atleast_2d(np.corrcoef(draws.T))
    edges = record.edges[cuts]
    mesh = axes.pcolormesh(edges, edges, matrix, cmap="RdBu_r", vmin=-1, vmax=1, rasterized=True)
    figure.colorbar(mesh, ax=axes, label="correlation between bins")
    axes.set(xlabel="redshift $z$", ylabel="redshift $z$", aspect="equal")
    return figure


@style.styled
def gallery(result: NzFit | NzRecord, ax: Where = None) -> Figure:
    """Twelve random galaxies' PDFs as the catalog states them, and their true redshifts."""
    record = nz_record(result)
    shown = record.arrays("gallery")
    figure, axes = style.panels(ax, 3, 4, size=(style.WIDTH, 3.9), sharex=True)
    for k, one in enumerate(axes):
        one.set(yticks=[], xlim=record.edges[list(_occupied(record))])
        one.spines["left"].set_visible(False)
        one.set_xlabel("redshift $z$" if k >= 8 else "")
        if k < shown["name"].size:
            one.stairs(shown["density"][k], shown["edges"], color=style.FIT, fill=True, alpha=0.7)
            one.set_title(_short(shown["name"][k]), size=8, pad=2)
            if "true_z" in shown:
                one.axvline(shown["true_z"][k], color=style.TRUTH, ls="--", lw=0.8)
    return figure


@style.styled
def pit(result: NzFit | NzRecord, ax: Where = None) -> Figure:
    """Where the true redshifts fall in their PDFs. Honest PDFs stay within the grey 95% band."""
    from scipy.special import bdtrik  # The binomial's quantiles; scipy.stats is slow to import.

    found = coverages(nz_record(result).answers)
    if not found:
        raise InputError("A PIT needs true redshifts: give true_z, or a calibration.")
    figure, (axes,) = style.panels(ax, size=(style.WIDTH, 2.9))
    looks = zip((style.FIT, style.ORANGE, style.GREEN), ("-", "--", "-."), strict=True)
    for (name, coverage), (colour, dashes) in zip(found.items(), looks, strict=False):
        counts = np.array(coverage["pit_histogram"])
        label = f"{name} (KS p = {coverage['ks_p_value']:.2g})"
        axes.stairs(
            counts / counts.mean(),
            np.linspace(0, 1, counts.size + 1),
            baseline=None,
            color=colour,
            ls=dashes,
            lw=1.3,
            label=label,
        )
    fewest = min(coverage["galaxies"] for coverage in found.values())
    low, high = np.ceil(bdtrik([0.025, 0.975], fewest, 1 / counts.size)) * counts.size / fewest
    axes.axhspan(low, high, color="0.88", lw=0, zorder=0)
    axes.set(xlabel="PIT: the PDF's integral up to the true redshift", ylabel="density")
    axes.set(xlim=(0, 1), ylim=(0, 1.15 * axes.get_ylim()[1]))
    style.legend_above(axes)
    return figure


@style.styled
def traces(result: NzFit | NzRecord, ax: Where = None) -> Figure:
    """The mean redshift, the width and the fullest bin, draw by draw, one colour to a chain."""
    record = nz_record(result)
    posterior, peak = record.arrays("posterior"), int(np.argmax(record.answers["mean"]))
    series = {
        "mean $z$": posterior["mean_z"],
        "width": posterior["width"],
        f"fraction at\n$z$ = {posterior['z'][peak]:.3g}": record.draws[..., peak],
    }
    figure, axes = style.panels(ax, 3, size=(style.WIDTH, 3.9), sharex=True)
    draws = style.thinned(posterior["draw"], _MOST_TRACED)
    for one, (label, values) in zip(axes, series.items(), strict=True):
        one.set_prop_cycle(color=style.COLOURS)
        one.plot(draws, values[:, draws].T, lw=0.4, alpha=0.7)
        one.set(ylabel=label, xlim=draws[[0, -1]])
    axes[-1].set_xlabel("draw")
    figure.align_ylabels(axes)
    return figure


def _short(label: str) -> str:
    return style.literal(label if len(label) <= 20 else f"{label[:9]}…{label[-10:]}")


def _some(draws: Floats) -> Floats:
    return style.thinned(draws.reshape(-1, draws.shape[-1]), _MOST_DRAWS)


def _band(ax: Axes, edges: Floats, draws: Floats, colour: str, label: str) -> None:
    levels = np.quantile(_some(draws), list(BAND.values()), axis=0) / np.diff(edges)
    steps = dict(zip(BAND, levels.repeat(2, axis=1), strict=True))
    style.band(ax, edges.repeat(2)[1:-1], steps, colour, label)


def _outline(
    ax: Axes, edges: Floats, fractions: list[float], colour: str, label: str, ls: str = "--"
) -> None:
    ax.plot(midpoints(edges), fractions / np.diff(edges), color=colour, ls=ls, label=label)


def _dots(ax: Axes, edges: Floats, fractions: Floats, colour: str, label: str) -> None:
    ax.plot(midpoints(edges), fractions / np.diff(edges), ".", color=colour, ms=3.5, label=label)


def _truth_label(record: NzRecord) -> str:
    known = int(record.arrays("truth")["galaxies"])
    return "true redshifts" if known == record.answers["galaxies"] else f"{known:,} known redshifts"


def _occupied(record: NzRecord) -> tuple[int, int]:
    """The edges between which the fit or the stack has all but its thinnest tails."""
    below = np.cumsum([record.answers["mean"], record.answers["stack"]["mean"]], axis=1)
    first, last = np.flatnonzero((below > _TAIL).any(axis=0))[0], (below < 1 - _TAIL).sum(axis=1)
    margin = (last.max() - first) // 20
    return max(first - margin, 0), min(last.max() + 1 + margin, below.shape[1])


def _finish(ax: Axes, record: NzRecord, columns: int = 6) -> None:
    ax.set(xlabel="redshift $z$", ylabel="$n(z)$", xlim=record.edges[list(_occupied(record))])
    ax.set_ylim(bottom=0)
    if ax.get_legend_handles_labels()[0]:
        style.legend_above(ax, columns)
