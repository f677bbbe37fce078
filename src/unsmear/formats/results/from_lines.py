"""The record of a count of lines: the sampler's states, put into words and curves."""

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.formats.results.provenance import Call, plain
from unsmear.formats.results.record import BAND, LINE_FIGURES, Group, LineRecord, along
from unsmear.kernels.lines import layout as at
from unsmear.kernels.lines import measure
from unsmear.kernels.lines.layout import Problem, Snapshots
from unsmear.lines.answers import required_lines, split_features
from unsmear.lines.features import Sightings
from unsmear.lines.fit import LineFit, curves_of, shared_draws
from unsmear.lines.problem import build_problem

_FIGURES = [measure.POSITION, measure.HEIGHT, measure.AREA, measure.FWHM]
_KINDS = {
    "line": (at.LINE, at.KNOWN),
    "outside": (at.OUTSIDE,),
    "wing": (at.WING,),
    "dip": (at.DIP,),
    "swell": (at.SWELL,),
    "edge": (at.EDGE,),
    "spike": (at.SPIKE,),
}
_MOST_CURVES, _MOST_VALUES = 400, 3_000_000
_FAINTEST = 0.002  # of its peak: where a component's curve ends


def line_record(result: LineFit | LineRecord) -> LineRecord:
    """That of any result. Those that users hold keep theirs, and need no second one."""
    return getattr(result, "record", None) or record_lines(result, Call())  # type: ignore[arg-type]


def record_lines(fit: LineFit, call: Call) -> LineRecord:
    spectrum, draws = fit.spectrum, fit.draws
    problem = build_problem(spectrum, fit.model)
    figures = measure.measure_parts(problem, draws)
    shape = fit.settings.runs, draws.states.size // fit.settings.runs
    index = along("chain", chain=np.arange(shape[0])) | along("draw", draw=np.arange(shape[1]))
    counts = np.isin(draws.parts["kind"], _KINDS["line"]).sum(axis=1)
    scalars = {"count": counts, **shared_draws(problem, draws)}
    required = _required(fit, figures)
    posterior = index | along("chain", "draw", **{n: v.reshape(shape) for n, v in scalars.items()})
    if fit.count:
        by_run = required.reshape(*shape, fit.count, 4)
        posterior |= along("line", line=np.arange(1, fit.count + 1))
        posterior |= along("chain", "draw", "line", **_named(by_run))
    log_likelihood = draws.states["log_likelihood"].reshape(shape)
    provenance = call.provenance(call.given.get("spectrum", spectrum), fit.settings.seed)
    return LineRecord(
        fit.summary(),
        provenance | {"model": plain(fit.model), "fixed_count": fit.model.fixes_count},
        {
            "posterior": posterior,
            "sample_stats": index | along("chain", "draw", total_log_likelihood=log_likelihood),
            "observed_data": along("point", x=spectrum.x, y=spectrum.y, sigma=spectrum.sigma),
            "curves": _curves(problem, draws),
            "components": _components(fit, problem, figures, required),
            "samples": along("sample", **fit.samples()),
            "samples_unordered": along("sample", **fit.samples(ordered=False)),
            **{f"parts_{name}": _parts(draws, figures, kinds) for name, kinds in _KINDS.items()},
        },
    )


def _named(figures: Floats) -> dict[str, Floats]:
    return {name: figures[..., k] for name, k in zip(LINE_FIGURES, _FIGURES, strict=True)}


def _required(fit: LineFit, figures: Floats) -> Floats:
    """(draw, line, figure) of the required lines; NaN in a draw that lacks the line."""
    sightings = Sightings.of(fit.draws, figures, *_KINDS["line"])
    required = np.full((len(figures), fit.count, 4), np.nan)
    features, _ = split_features(sightings, fit.count)
    for k, (_, feature) in enumerate(required_lines(sightings, features)):
        required[sightings.draw[feature], k] = sightings.figures[feature]
    return required


def _parts(draws: Snapshots, figures: Floats, kinds: tuple[int, ...]) -> Group:
    sample, slot = np.nonzero(np.isin(draws.parts["kind"], kinds))
    return along("part", sample=sample, **_named(figures[sample, slot])) if sample.size else {}


def _curves(problem: Problem, draws: Snapshots) -> Group:
    number = int(np.clip(_MOST_VALUES // problem.points.shape[1], 10, _MOST_CURVES))
    curves = curves_of(problem, draws, number)
    # To the eye, swells and the steps under lines are baseline.
    peaks = _copies(draws, np.arange(draws.states.size))
    peaks.parts["kind"][peaks.parts["kind"] == at.SWELL] = at.EMPTY
    bare = curves_of(problem, peaks, number)
    band = np.quantile(curves.total, list(BAND.values()), axis=0)
    return along(
        "point",
        **dict(zip(BAND, band, strict=True)),
        baseline=np.median(curves.total - bare.total + bare.baseline, axis=0),
        residual=np.median(curves.residuals, axis=0),
    )


def _components(fit: LineFit, problem: Problem, figures: Floats, required: Floats) -> Group:
    """Each required line and its wings, from the draw that is nearest to its stated figures."""
    pieces = []
    for k, line in enumerate(fit.lines):
        stated = [getattr(line, name) for name in LINE_FIGURES]
        values, sds = np.array([(one.value, one.sd or np.inf) for one in stated]).T
        draw = np.nanargmin((((required[:, k, _FIGURES] - values) / sds) ** 2).sum(axis=1))
        slot = (figures[draw] == required[draw, k]).all(axis=1).argmax()
        alone = _copies(fit.draws, np.array([draw]))
        parts = alone.parts[0]
        family = (parts["kind"] == at.WING) & (parts["parent"] == slot)
        parts["kind"][~family & (np.arange(parts.size) != slot)] = at.EMPTY
        flux = measure.draw_curves(problem, alone)[0, at.FLUX]
        first, last = np.flatnonzero(np.abs(flux) >= _FAINTEST * np.abs(flux).max())[[0, -1]]
        points = np.arange(max(first - 1, 0), min(last + 2, flux.size))
        pieces.append((np.full(points.size, k + 1), points, flux[points]))
    if not pieces:
        return {}
    lines, points, flux = map(np.concatenate, zip(*pieces, strict=True))
    return along("value", line=lines, point=points, flux=flux)


def _copies(draws: Snapshots, chosen: Ints) -> Snapshots:
    """Some draws, without the steps under their lines."""
    copies = Snapshots(*(array[chosen] for array in draws))
    copies.states["shared"][:, at.STEP] = 0
    return copies
