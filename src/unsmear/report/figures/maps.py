"""The maps of a cube."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from unsmear.base.arrays import Floats
from unsmear.batch.tables import Columns
from unsmear.report.figures.style import WIDTH, literal, new_figure, styled

_NOT_MEASURED = "#DDDDDD"  # No palette here may pass through this grey.


@styled
def maps(maps: Columns, wcs: Any, x_unit: str, y_unit: str) -> Figure:
    """The count, its probability, the summed area, and the line of greatest area in each pixel."""
    areas = maps["area"]
    strongest = np.nan_to_num(np.abs(areas), nan=-1).argmax(axis=0)[None]
    position, fwhm, height = (
        np.take_along_axis(maps[name], strongest, axis=0)[0]
        for name in ("position", "fwhm", "height")
    )
    summed = np.where(maps["count"] > 0, np.nansum(areas, axis=0), np.nan)
    most = int(np.nanmax(maps["count"]))
    panels = [
        ("Lines required", "", maps["count"], "viridis", (-0.5, most + 0.5)),
        ("P(that count)", "", maps["probability"], "cividis", (0, 1)),
        ("Summed area", f"{y_unit} {x_unit}" if x_unit and y_unit else "", summed, "magma", None),
        ("Strongest: position", x_unit, position, "RdYlBu_r", None),
        ("Strongest: FWHM", x_unit, fwhm, "viridis", None),
        ("Strongest: height", y_unit, height, "magma", None),
    ]
    *further, rows, columns = maps["count"].shape
    is_on_sky = wcs is not None and not further and wcs.has_celestial
    is_true_to_shape = is_on_sky and 0.2 < rows / columns < 5
    tall = float(np.clip(1.9 * rows / columns, 1.2, 3.6)) if is_true_to_shape else 1.9
    figure = new_figure(figsize=(1.4 * WIDTH, 2 * tall + 1.4), layout="constrained")
    axes = figure.subplots(2, 3, subplot_kw={"projection": wcs} if is_on_sky else None)
    for k, (ax, (title, unit, values, colours, limits)) in enumerate(
        zip(axes.flat, panels, strict=True)
    ):
        plane = values[(0,) * len(further)]
        palette = mpl.colormaps[colours].resampled(most + 1 if k == 0 else 256)
        low, high = limits or _bulk(plane)
        image = ax.imshow(
            plane,
            palette.with_extremes(bad=_NOT_MEASURED),
            vmin=low,
            vmax=high,
            origin="lower",
            interpolation="nearest",
            aspect="equal" if is_true_to_shape else "auto",
        )
        ticks = MaxNLocator(integer=True, min_n_ticks=1) if k == 0 else None
        beyond = "neither" if limits else "both"
        figure.colorbar(image, ax=ax, label=literal(unit), ticks=ticks, extend=beyond)
        ax.set_title(title + ", first plane" * bool(further))
        _label(ax, is_on_sky, is_left=k % 3 == 0, is_bottom=k >= 3)
    return figure


def _bulk(values: Floats) -> tuple[float, float]:
    """Limits that a few wild pixels do not set."""
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [0.02, 0.98]) if finite.size else (0, 1)
    return float(low), float(high)


def _label(ax: Any, is_on_sky: bool, *, is_left: bool, is_bottom: bool) -> None:
    if not is_on_sky:
        ax.set(xlabel="pixel x" * is_bottom, ylabel="pixel y" * is_left)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator("auto", integer=True))
        return
    for coordinate, is_shown in zip(ax.coords, (is_bottom, is_left), strict=True):
        coordinate.set_ticklabel(exclude_overlapping=True)
        coordinate.set_ticklabel_visible(is_shown)
        coordinate.set_axislabel(coordinate.default_label.rpartition(".")[2].upper() * is_shown)
