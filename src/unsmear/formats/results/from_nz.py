"""The record of a redshift distribution. Its size does not grow with the catalog's."""

import numpy as np

from unsmear.base.arrays import Bools, Floats, Ints
from unsmear.formats.results.provenance import Call
from unsmear.formats.results.record import Group, NzRecord, along
from unsmear.nz.audit import label_text
from unsmear.nz.basis import midpoints
from unsmear.nz.distribution import Distribution
from unsmear.nz.fit import NzFit
from unsmear.nz.forms import is_known_redshift
from unsmear.nz.labels import Labels, weights_of

_GALLERY, _GALLERY_CELLS = 12, 300


def nz_record(result: NzFit | NzRecord) -> NzRecord:
    """That of any result. Those that users hold keep theirs, and need no second one."""
    return getattr(result, "record", None) or record_nz(result, Call())  # type: ignore[arg-type]


def record_nz(fit: NzFit, call: Call) -> NzRecord:
    catalog, whole, cuts = fit.catalog, fit.result.whole, fit.catalog.group_edges
    assert fit.sample is not None
    posterior = {
        **along("chain", chain=np.arange(whole.draws.shape[0])),
        **along("draw", draw=np.arange(whole.draws.shape[1])),
        **along("z", z=midpoints(fit.edges)),
        **along("chain", "draw", "z", fraction=whole.draws),
        **along("chain", "draw", mean_z=whole.moment_draws[..., 0]),
        **along("chain", "draw", width=whole.moment_draws[..., 1]),
        **_parts("group", fit.groups),
        **_parts("stratum", fit.strata),
    }
    about = {
        "rows": len(catalog),
        "pdfs": catalog.pdfs,
        "interim_prior": catalog.interim_prior is not None,
        "weighted": catalog.weights is not None,
        "group_edges": [] if cuts is None else [f"{cut:g}" for cut in cuts],
        "findings": [str(finding) for finding in fit.findings],
        "notes": list(catalog.notes),
    }
    return NzRecord(
        fit.summary(),
        call.provenance(catalog, fit.seed) | {"catalog": about},
        {
            "posterior": posterior,
            "constant_data": along("edge", edges=fit.edges),
            "truth": _truth(fit, fit.sample.rows, fit.sample.groups),
            "gallery": _gallery(fit, fit.sample.rows),
        },
    )


def _parts(kind: str, parts: dict[str, Distribution]) -> Group:
    if not parts:
        return {}
    fractions = np.stack([part.draws for part in parts.values()], axis=2)
    moments = np.stack([part.moment_draws for part in parts.values()], axis=2)
    return {
        **along(kind, **{kind: list(parts)}),
        **along("chain", "draw", kind, "z", **{f"{kind}_fraction": fractions}),
        **along("chain", "draw", kind, **{f"{kind}_mean_z": moments[..., 0]}),
        **along("chain", "draw", kind, **{f"{kind}_width": moments[..., 1]}),
    }


def _truth(fit: NzFit, rows: Ints, labels: Labels) -> Group:
    """The weighted histogram of the true redshifts that the catalog knows."""
    catalog = fit.catalog
    if catalog.true_z is None:
        return {}
    rows = rows[is_known_redshift(catalog.true_z[rows])]
    if not rows.size:
        return {}
    z, weights = catalog.true_z[rows], weights_of(catalog, rows)

    def fractions(chosen: Bools | slice) -> Floats:
        counts = np.histogram(z[chosen], fit.edges, weights=weights[chosen])[0]
        return np.asarray(counts / (counts.sum() or 1))

    truth = along(galaxies=rows.size) | along("z", fraction=fractions(slice(None)))
    if fit.groups:
        by_group = [
            fractions(labels.index[rows] == labels.names.index(name)) for name in fit.groups
        ]
        truth |= along("group", "z", group_fraction=by_group)
    return truth


def _gallery(fit: NzFit, rows: Ints) -> Group:
    """A few PDFs as the catalog states them, picked at random."""
    catalog, rng = fit.catalog, np.random.default_rng(0)
    rows = np.sort(rng.choice(rows, min(_GALLERY, rows.size), replace=False))
    cells = np.linspace(fit.edges[0], fit.edges[-1], _GALLERY_CELLS + 1)
    true_z = None if catalog.true_z is None else catalog.true_z[rows].astype(np.float64)
    if true_z is not None:
        true_z[~is_known_redshift(true_z)] = np.nan
    names = [f"row {row}" for row in rows] if catalog.ids is None else catalog.ids[rows]
    return {
        **along("edge", edges=cells),
        **along("galaxy", name=[label_text(name) for name in names], true_z=true_z),
        **along("galaxy", "cell", density=catalog.form.masses(rows, cells) / np.diff(cells)),
    }
