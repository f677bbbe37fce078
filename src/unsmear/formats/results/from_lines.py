"""The record of a count of lines: the sampler's states, put into words and curves."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats, Ints
from unsmear.batch.line_rows import FIGURES
from unsmear.formats.results.provenance import Call, plain
from unsmear.formats.results.record import BAND, Group, LineRecord, along
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines import measure
from unsmear.kernels.lines.layout import Snapshots
from unsmear.lines.answers import required_lines, split_features
from unsmear.lines.fit import LineFit, shared_draws
from unsmear.lines.sections import COUNTED, Section

_Columns = dict[str, NDArray[Any]]
_PLACES = [measure.POSITION, measure.HEIGHT, measure.AREA, measure.FWHM]
_KINDS = {
    "line": COUNTED,
    "outside": (at.OUTSIDE,),
    "wing": (at.WING,),
    "dip": (at.DIP,),
    "swell": (at.SWELL,),
    "edge": (at.EDGE,),
    "spike": (at.SPIKE,),
}
_FEWEST_CURVES, _MOST_CURVES, _MOST_VALUES = 40, 400, 3_000_000
_FAINTEST = 0.002  # of its peak: where a component's curve ends


def line_record(result: LineFit | LineRecord) -> LineRecord:
    """That of any result. Those that users hold keep theirs, and need no second one."""
    return getattr(result, "record", None) or record_lines(result, Call())  # type: ignore[arg-type]


def record_lines(fit: LineFit, call: Call) -> LineRecord:
    spectrum, sections = fit.spectrum, fit.sections
    shape = fit.settings.runs, sections[0].draws.states.size // fit.settings.runs
    index = along("chain", chain=np.arange(shape[0])) | along("draw", draw=np.arange(shape[1]))
    scalars = {"count": np.sum([section.own(*COUNTED).sum(axis=1) for section in sections], 0)}
    of_one_section = {}
    if len(sections) == 1:
        scalars |= shared_draws(sections[0])
        log_likelihood = sections[0].draws.states["log_likelihood"].reshape(shape)
        of_one_section = {
            "sample_stats": index | along("chain", "draw", total_log_likelihood=log_likelihood),
            "samples": along("sample", **fit.samples()),
            "samples_unordered": along("sample", **fit.samples(ordered=False)),
        }
    required = [_required(section) for section in sections]
    posterior = index | along("chain", "draw", **{n: v.reshape(shape) for n, v in scalars.items()})
    if fit.count:
        by_run = np.concatenate(required, axis=1).reshape(*shape, fit.count, 4)
        posterior |= along("line", line=np.arange(1, fit.count + 1))
        posterior |= along("chain", "draw", "line", **_named(by_run))
    number = int(np.clip(_MOST_VALUES // len(spectrum), _FEWEST_CURVES, _MOST_CURVES))
    provenance = call.provenance(call.given.get("spectrum", spectrum), fit.settings.seed)
    return LineRecord(
        fit.summary(),
        provenance | {"model": plain(fit.model), "fixed_count": fit.model.fixes_count},
        {
            "posterior": posterior,
            "observed_data": along("point", x=spectrum.x, y=spectrum.y, sigma=spectrum.sigma),
            "curves": _joined("point", (_curves(section, number) for section in sections)),
            "components": _joined("value", _components(fit, required)),
            **of_one_section,
            **{
                f"parts_{name}": _joined("part", (_parts(one, kinds) for one in sections))
                for name, kinds in _KINDS.items()
            },
        },
    )


def _joined(dimension: str, pieces: Iterable[_Columns]) -> Group:
    """The pieces' columns end to end; nothing if they are empty."""
    listed = list(pieces)
    columns = {
        name: np.concatenate([one[name] for one in listed]) for name in next(iter(listed), ())
    }
    return along(dimension, **columns) if any(map(len, columns.values())) else {}


def _named(figures: Floats) -> dict[str, Floats]:
    return {name: figures[..., k] for name, k in zip(FIGURES, _PLACES, strict=True)}


def _required(section: Section) -> Floats:
    """(draw, line, figure) of the required lines; NaN in a draw that lacks the line."""
    sightings = section.sightings(*COUNTED)
    required = np.full((sightings.draws, section.count, 4), np.nan)
    features, _ = split_features(sightings, section.count)
    for k, (_, feature) in enumerate(required_lines(sightings, features)):
        required[sightings.draw[feature], k] = sightings.figures[feature]
    return required


def _parts(section: Section, kinds: tuple[int, ...]) -> _Columns:
    sample, slot = np.nonzero(section.own(*kinds))
    return {"sample": sample, **_named(section.figures[sample, slot])}


def _curves(section: Section, number: int) -> _Columns:
    curves = section.curves(number)
    # To the eye, swells and the steps under lines are baseline.
    peaks = _copies(section.draws, np.arange(section.draws.states.size))
    peaks.parts["kind"][peaks.parts["kind"] == at.SWELL] = at.EMPTY
    bare = section.curves(number, peaks)
    band = np.quantile(curves.total, list(BAND.values()), axis=0)
    return dict(zip(BAND, band, strict=True)) | {
        "baseline": np.median(curves.total - bare.total + bare.baseline, axis=0),
        "residual": np.median(curves.residuals, axis=0),
    }


def _components(fit: LineFit, required: list[Floats]) -> Iterator[_Columns]:
    """Each required line and its wings, from the draw that is nearest to its stated figures."""
    numbered = enumerate(fit.lines, start=1)
    for section, by_draw in zip(fit.sections, required, strict=True):
        offset = np.searchsorted(fit.spectrum.x, section.points.x[0])
        for draws, (number, line) in zip(by_draw.transpose(1, 0, 2), numbered, strict=False):
            stated = [getattr(line, name) for name in FIGURES]
            values, sds = np.array([(one.value, one.sd or np.inf) for one in stated]).T
            draw = np.nanargmin((((draws[:, _PLACES] - values) / sds) ** 2).sum(axis=1))
            slot = (section.figures[draw] == draws[draw]).all(axis=1).argmax()
            alone = _copies(section.draws, np.array([draw]))
            parts = alone.parts[0]
            family = (parts["kind"] == at.WING) & (parts["parent"] == slot)
            parts["kind"][~family & (np.arange(parts.size) != slot)] = at.EMPTY
            flux = measure.draw_curves(section.problem, alone)[0, at.FLUX]
            first, last = np.flatnonzero(np.abs(flux) >= _FAINTEST * np.abs(flux).max())[[0, -1]]
            points = np.arange(max(first - 1, 0), min(last + 2, flux.size))
            yield {
                "line": np.full(points.size, number),
                "point": offset + points,
                "flux": flux[points],
            }


def _copies(draws: Snapshots, chosen: Ints) -> Snapshots:
    """Some draws, without the steps under their lines."""
    copies = Snapshots(*(array[chosen] for array in draws))
    copies.states["shared"][:, at.STEP] = 0
    return copies
