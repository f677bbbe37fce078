"""A spectrum with its fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from unsmear.base.arrays import Floats, Ints
from unsmear.formats.results.from_lines import line_record
from unsmear.formats.results.record import LineRecord
from unsmear.lines.fit import LineFit
from unsmear.report.figures import style
from unsmear.report.figures.style import Where

_MOST_MARKERS, _MOST_ERROR_BARS, _COLUMNS = 1500, 200, 2000
_MOST_SEAMS = 40  # More would hide the residuals.
_LABEL_GAP = 0.028  # of the range of x
_WIDE_RANGE = 100.0


@style.styled
def spectrum(
    result: LineFit | LineRecord, ax: Where = None, *, between: tuple[float, float] | None = None
) -> Figure:
    """The data, the fit's 68% and 95% bands, each line and the baseline, over the residuals.

    `between` shows only that range of x. A spectrum that is nowhere negative, and peaks two decades
    above its median, gets a logarithmic axis.
    """
    record = line_record(result)
    data, curves = record.spectrum, record.arrays("curves")
    ends = (data.between(*between) if between else data).x[[0, -1]]
    inside = np.flatnonzero((data.x >= ends[0]) & (data.x <= ends[1]))
    shown = np.union1d(_extremes(inside, data.y), _extremes(inside, curves["residual"]))
    figure, (top, bottom) = style.panels(
        ax, 2, size=(style.WIDTH, 4.0), sharex=True, height_ratios=(3.5, 1)
    )
    x, y = data.x[shown], data.y[shown]
    dots = {"color": style.GREY, "marker": ".", "ls": "", "ms": 4 if x.size < 400 else 2}
    trace = dots if x.size <= _MOST_MARKERS else {"color": style.GREY, "lw": 0.4}
    if data.sigma is not None and x.size <= _MOST_ERROR_BARS:
        top.vlines(x, y - data.sigma[shown], y + data.sigma[shown], "0.82", lw=0.7, zorder=0)
    gaps = _gaps(data.x, shown)  # NaN ends a curve.
    broken = np.insert(x, gaps, np.nan)
    band = {name: np.insert(values[shown], gaps, np.nan) for name, values in curves.items()}
    top.plot(broken, np.insert(y, gaps, np.nan), label="data", zorder=1, **trace)
    bottom.plot(broken, band["residual"], **trace)
    bottom.axhspan(-2, 2, color=style.FIT, alpha=0.1, lw=0)
    bottom.axhline(0, color=style.FIT, lw=0.8)
    seams = [section["low"] for section in record.section_summaries[1:]]
    if 0 < len(seams := [at for at in seams if ends[0] < at < ends[1]]) <= _MOST_SEAMS:
        bottom.vlines(seams, 0, 1, style.BLACK, ":", lw=0.7, transform=bottom.get_xaxis_transform())

    style.band(top, broken, band, style.FIT, "fit, 68% and 95%")
    top.plot(broken, band["baseline"], "--", color=style.BLACK, lw=0.9, label="baseline")
    _draw_components(top, record)
    if y.min() >= 0 and 0 < _WIDE_RANGE * np.median(y) < y.max():
        top.set_yscale("symlog", linthresh=max(y[y > 0].min(), np.median(y) / 100), linscale=0.4)
        top.set_ylim(0.7 * y.min(), 1.3 * y.max())
    top.set(xlim=ends, ylabel=axis_label("y", data.y_unit))
    _number_lines(top, record, ends)
    top.tick_params(labelbottom=False)
    bottom.set(xlim=ends, xlabel=axis_label("x", data.x_unit), ylabel=r"residual / $\sigma$")
    style.legend_above(top)
    figure.align_ylabels([top, bottom])
    return figure


def axis_label(name: str, unit: str) -> str:
    return f"{name} ({style.literal(unit)})" if unit else name


def _extremes(points: Ints, values: Floats) -> Ints:
    """Of very many points, the lowest and highest in each column of the picture."""
    if points.size <= 4 * _COLUMNS:
        return points
    columns = np.array_split(points, _COLUMNS)
    return np.array([c[pick(values[c])] for c in columns for pick in (np.argmin, np.argmax)])


def _gaps(x: Floats, shown: Ints) -> Ints:
    """The places among the `shown` points where a range without data lies."""
    steps = np.diff(x)
    beside = np.minimum(np.append(steps[1:], np.inf), np.append(np.inf, steps[:-1]))
    gaps = np.flatnonzero(steps > np.maximum(5 * beside, np.ptp(x[shown]) / 50)) + 1
    return np.searchsorted(shown, gaps)


def _draw_components(ax: Axes, record: LineRecord) -> None:
    if not (components := record.arrays("components")):
        return
    points = components["point"]
    x, baseline = record.arrays("observed_data")["x"], record.arrays("curves")["baseline"]
    rows = np.column_stack([x[points], baseline[points], baseline[points] + components["flux"]])
    outlines = [
        np.concatenate([line[:, [0, 2]], line[::-1, :2]])
        for line in np.split(rows, np.flatnonzero(np.diff(components["line"])) + 1)
    ]
    looks: dict[str, Any] = {
        "fc": (style.ORANGE, 0.2),
        "ec": style.ORANGE,
        "lw": 0.7,
        "zorder": 0.5,
    }
    ax.add_collection(PolyCollection(outlines, label="each line", **looks), autolim=False)


def _number_lines(ax: Axes, record: LineRecord, ends: Floats) -> None:
    """A tick at each line, with its row in the table where there is room; ? for a candidate."""
    marks = [(line.position.value, str(k)) for k, line in enumerate(record.lines, start=1)]
    marks += [(line.position.value, "?") for line in record.candidates]
    marks = [mark for mark in marks if ends[0] <= mark[0] <= ends[1]]
    if not marks:
        return
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array(ax.get_ylim()))
    ax.set_ylim(*scale.inverted().transform(np.array([low, high + 0.1 * (high - low)])))
    place, labelled = ax.get_xaxis_transform(), np.array([np.inf])
    for x, text in marks:
        colour = style.GREY if text == "?" else style.BLACK
        ax.plot([x, x], [0.9, 0.93], color=colour, lw=0.8, transform=place)
        if np.abs(labelled - x).min() > _LABEL_GAP * np.ptp(ends) * max(len(text), 1.3) / 2:
            ax.text(x, 0.94, text, color=colour, ha="center", size=8, transform=place)
            labelled = np.append(labelled, x)
