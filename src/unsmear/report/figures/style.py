"""What every figure shares: its colours, its type and its axes.

A figure function is decorated with `styled`, takes `ax=None`, gets its axes from `panels` and
returns the figure.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from numpy.typing import NDArray

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError

# The palette of Okabe and Ito, which stays distinct under every common colour blindness.
BLUE, ORANGE, GREEN, PINK = "#0072B2", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, BLACK, GREY = "#56B4E9", "#D55E00", "#222222", "#8A8A8A"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, BLACK)
FIT, STACK, TRUTH = BLUE, ORANGE, BLACK
WIDTH = 7.0  # inches: two columns of a journal

type Where = Axes | Sequence[Axes] | NDArray[Any] | None

_STYLE: dict[Any, Any] = {
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "axes.labelsize": 10,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
}
# matplotlib's own font has no Chinese or Japanese, and it takes missing glyphs from later ones.
_CJK = re.compile("CJK|WenQuanYi|Hiragino Sans|PingFang|YaHei|Yu Gothic|Arial Unicode")
_FALLBACK_FONTS = sorted(filter(_CJK.search, fontManager.get_font_names()))
_offscreen = ContextVar("offscreen", default=False)


def styled[**P](draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in the house style, and leave the user's settings as they were."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        # rc_context would also undo what a notebook sets up on its first figure, and hide the rest.
        fonts = [*mpl.rcParams["font.family"], *_FALLBACK_FONTS]
        style: dict[Any, Any] = {**_STYLE, "font.family": fonts}
        before = {key: mpl.rcParams[key] for key in style}
        mpl.rcParams.update(style)
        try:
            return draw(*args, **kwargs)
        finally:
            mpl.rcParams.update(before)

    return in_style


@contextmanager
def offscreen() -> Iterator[None]:
    """Figures made here are unknown to pyplot, so they open no window and need no closing."""
    token = _offscreen.set(True)
    try:
        yield
    finally:
        _offscreen.reset(token)


def new_figure(**options: Any) -> Figure:
    if _offscreen.get():
        return Figure(**options)
    from matplotlib import pyplot

    return pyplot.figure(**options)


def panels(
    ax: Where,
    rows: int = 1,
    columns: int = 1,
    *,
    size: tuple[float, float] = (WIDTH, 3.4),
    **grid: Any,
) -> tuple[Figure, list[Axes]]:
    """The figure and its axes, row by row: the user's own, a split of their one, or new ones.

    `grid` takes `sharex`, `sharey`, `height_ratios` and `width_ratios`.
    """
    if ax is None:
        figure = new_figure(figsize=size, layout="constrained")
        return figure, list(figure.subplots(rows, columns, squeeze=False, **grid).flat)
    axes: list[Axes] = np.ravel(np.array(ax, dtype=object)).tolist()
    root = axes[0].get_figure(root=True)
    assert root is not None
    if len(axes) == rows * columns:
        return root, axes
    if len(axes) > 1 or (place := axes[0].get_subplotspec()) is None:
        raise InputError(f"This figure takes one subplot or {rows * columns}, not {len(axes)}.")
    shared = {name: grid.pop(name, False) for name in ("sharex", "sharey")}
    split = place.subgridspec(rows, columns, **grid).subplots(squeeze=False, **shared)
    axes[0].remove()
    return root, list(split.flat)


def thinned(draws: NDArray[Any], most: int) -> NDArray[Any]:
    """No more than `most` rows, evenly spaced."""
    return draws[:: -(-len(draws) // most)]


def literal(text: str) -> str:
    """Users' text, which matplotlib would read as mathematics between dollar signs."""
    return text.replace("$", r"\$")


def legend_above(ax: Axes, columns: int = 6) -> None:
    """There it hides no data."""
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        borderaxespad=0.2,
        borderpad=0,
        columnspacing=1.3,
        handlelength=1.6,
    )


def band(ax: Axes, x: Floats, curves: Mapping[str, Floats], colour: str, label: str) -> None:
    """A median within its 68% and 95% intervals, named as in a record."""
    for low, high, alpha in (("low_95", "high_95", 0.18), ("low", "high", 0.3)):
        ax.fill_between(x, curves[low], curves[high], color=colour, alpha=alpha, lw=0)
    ax.plot(x, curves["median"], color=colour, label=label, lw=1.1)
