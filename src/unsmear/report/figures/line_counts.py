"""How many lines there are and where: the posterior's figures."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unsmear.base.errors import InputError
from unsmear.formats.results.from_lines import line_record
from unsmear.formats.results.record import LineRecord
from unsmear.lines.answers import Count
from unsmear.lines.comparison import EvidenceComparison
from unsmear.lines.fit import LineFit
from unsmear.report.figures import style
from unsmear.report.figures.pairs import draw_pairs
from unsmear.report.figures.spectra import axis_label
from unsmear.report.figures.style import Where

_MOST_COLUMNS, _FEWEST_SAMPLES = 6, 50
_CELLS_PER_REACH = 4


@style.styled
def counts(result: LineFit | LineRecord, ax: Where = None) -> Figure:
    """The probability of each count and, if `max_lines` was given, its evidence."""
    rows = result.counts
    with_evidence = rows[0].log_evidence is not None
    size = (style.WIDTH if with_evidence else 4.0, 2.6)
    figure, axes = style.panels(ax, 1, 1 + with_evidence, size=size)
    likely = [row.count for row in rows if row.probability >= 0.001] + [result.count]
    ends = (rows[0].count, rows[-1].count) if with_evidence else (min(likely) - 1, max(likely) + 1)
    for required, colour, label in ((True, style.FIT, "required count"), (False, style.SKY, None)):
        chosen = [row for row in rows if (row.count == result.count) == required]
        heights = [row.probability for row in chosen]
        axes[0].bar([row.count for row in chosen], heights, color=colour, label=label)
    axes[0].set(ylabel="probability")
    style.legend_above(axes[0])
    if with_evidence:
        _draw_evidence(axes[1], rows)
    for one in axes:
        one.set(xlabel="number of lines", xlim=(max(ends[0], 0) - 0.6, ends[1] + 0.6))
        one.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


def _draw_evidence(ax: Axes, rows: Sequence[Count]) -> None:
    numbers = [row.count for row in rows]
    values, errors = np.array([(r.log_evidence, r.log_evidence_error) for r in rows], float).T
    values -= values.max()
    ax.errorbar(numbers, values, errors, color=style.FIT, marker="o", ms=4, lw=1)
    if values.min() < -20:  # Hopeless counts would flatten the differences that matter.
        ax.set_yscale("symlog", linthresh=1)
        ax.yaxis.set_major_formatter(lambda value, _: f"{value:g}".replace("-", "−"))
        ax.set_ylim(2 * values.min(), 0.5)
    ax.set(ylabel="ln (evidence / best)")


@style.styled
def positions(result: LineFit | LineRecord, ax: Where = None) -> Figure:
    """Along x, the probability that a line is centred nearby, whatever the count."""
    from scipy.ndimage import maximum_filter1d

    record = line_record(result)
    data, lines = record.spectrum, record.arrays("parts_line")
    figure, (axes,) = style.panels(ax, size=(style.WIDTH, 2.3))
    extent = np.ptp(data.x)
    typical = np.median(lines["fwhm"]) if lines else extent / 25
    reach = float(f"{max(typical / 4, extent / 500):.2g}")
    x = np.arange(data.x[0], data.x[-1], reach / _CELLS_PER_REACH)
    seen = np.zeros((record.arrays("posterior")["count"].size, x.size), np.uint8)
    if lines:
        cell = np.rint((lines["position"] - x[0]) / (x[1] - x[0])).clip(0, x.size - 1)
        seen[lines["sample"], cell.astype(int)] = 1
    probability = maximum_filter1d(seen, 2 * _CELLS_PER_REACH + 1, axis=1).mean(axis=0)
    axes.fill_between(x, probability, color=style.FIT, alpha=0.3, lw=0)
    axes.plot(x, probability, color=style.FIT, lw=0.9)
    axes.set(xlim=data.x[[0, -1]], ylim=(0, 1.03), xlabel=axis_label("x", data.x_unit))
    axes.set(ylabel=f"P(a line within ±{reach:g})")
    return figure


def corner_columns(record: LineRecord) -> list[str]:
    """What a corner plot shows by default; nothing if the draws are too few or all is fixed."""
    samples = record.samples()
    enough = [name for name, values in samples.items() if values.size >= _FEWEST_SAMPLES]
    return enough[:_MOST_COLUMNS]


@style.styled
def corner(
    result: LineFit | LineRecord,
    ax: Where = None,
    *,
    columns: Sequence[str] | None = None,
    ordered: bool = True,
    truths: Mapping[str, float] | None = None,
) -> Figure:
    """The joint posterior at the required count, with 68% and 95% contours.

    `columns` are names in `result.samples()`, the first six by default, as are the keys of
    `truths`. Unless `ordered`, lines keep no order, which shows the mirror modes. `ax` is a square
    grid that fills its figure.
    """
    record = line_record(result)
    samples, names = record.samples(ordered), list(columns or corner_columns(record))
    if not names:
        raise InputError("There is no corner plot: too few draws at this count, or nothing varies.")
    if unknown := [name for name in names if name not in samples]:
        raise InputError(f"There is no column {unknown[0]!r}. Choose from {', '.join(samples)}.")
    side = min(1.4 + 1.3 * len(names), style.WIDTH + 1)
    figure, _ = style.panels(ax, len(names), len(names), size=(side, side))
    if len(figure.axes) != len(names) ** 2:
        raise InputError("A corner plot needs a figure to itself.")
    figure.set_layout_engine(None)
    grid = np.array(figure.axes).reshape(len(names), -1)
    draw_pairs(grid, {name: samples[name] for name in names}, truths or {})
    figure.align_labels()
    margin = 0.95 / figure.get_figwidth()
    figure.subplots_adjust(margin, margin, 0.98, 0.98, 0.08, 0.08)
    return figure


@style.styled
def tempering(comparison: EvidenceComparison, ax: Where = None) -> Figure:
    """Mean ln L against beta for each count. The area under a curve is its ln evidence."""
    figure, (axes,) = style.panels(ax)
    ladders = {row.count: row.tempering for row in comparison.rows}
    best = max(max(ladder.mean_log_likelihood) for ladder in ladders.values())
    axes.set_prop_cycle(color=style.COLOURS)
    for (count, ladder), marker in zip(ladders.items(), cycle("os^vD"), strict=False):
        drops = np.array(ladder.mean_log_likelihood) - best
        axes.plot(ladder.betas, drops, marker=marker, ms=3, lw=1, label=str(count))
    least = min(beta for ladder in ladders.values() for beta in ladder.betas if beta > 0)
    axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)), linscale=0.5)
    axes.set_yscale("symlog", linthresh=10)
    axes.set(xlim=(0, 1.1), xlabel=r"inverse temperature $\beta$")
    axes.set(ylabel=rf"mean ln $L$ {'−' if best > 0 else '+'} {abs(best):.1f}")
    axes.legend(
        title="lines", loc="upper left", bbox_to_anchor=(1, 1), ncols=1 + len(ladders) // 12
    )
    return figure
