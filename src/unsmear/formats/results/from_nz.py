"""The record of a redshift distribution. Its size does not grow with the catalog's."""

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.formats.results.provenance import Call
from unsmear.formats.results.record import Group, NzRecord, along
from unsmear.nz.basis import midpoints
from unsmear.nz.distribution import INSIDE, Distribution
from unsmear.nz.faults import is_known_redshift
from unsmear.nz.fit import NzFit
from unsmear.nz.labels import label_text

_GALLERY, _GALLERY_CELLS = 12, 300


def nz_record(result: NzFit | NzRecord) -> NzRecord:
    """That of any result. Those that users hold keep theirs, and need no second one."""
    return getattr(result, "record", None) or record_nz(result, Call())  # type: ignore[arg-type]


def record_nz(fit: NzFit, call: Call) -> NzRecord:
    catalog, whole, cuts = fit.catalog, fit.result.whole, fit.catalog.group_edges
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
        "interim_prior": "interim_prior" in catalog.columns,
        "weighted": "weights" in catalog.columns,
        "group_edges": [] if cuts is None else [f"{cut:g}" for cut in cuts],
        "findings": [str(finding) for finding in fit.findings],
        "notes": fit.sample.notes,
    }
    # Rows that are not in memory are represented by a random few.
    data = [[*part.held.values()] for part in catalog.parts], fit.sample.preview.chunk
    return NzRecord(
        fit.summary(),
        call.provenance(data, fit.seed) | {"catalog": about},
        {
            "posterior": posterior,
            "constant_data": along("edge", edges=fit.edges),
            "truth": _truth(fit),
            "gallery": _gallery(fit),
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


def _truth(fit: NzFit) -> Group:
    """The weighted histogram of the true redshifts that the catalog knows."""
    sample = fit.sample
    if not sample.census.known_galaxies:
        return {}
    counts = sample.stack.tally(sample.stack.truth)[:, :INSIDE]

    def fractions(counts: Floats) -> Floats:
        return np.asarray(counts / (counts.sum() or 1))

    truth = along(galaxies=sample.census.known_galaxies)
    truth |= along("z", fraction=fractions(counts.sum(axis=0)))
    if fit.groups:
        by_group = [fractions(counts[sample.groups.names.index(name)]) for name in fit.groups]
        truth |= along("group", "z", group_fraction=by_group)
    return truth


def _gallery(fit: NzFit) -> Group:
    """A few PDFs as the catalog states them, picked at random."""
    chunk = fit.sample.preview.chunk.random(_GALLERY)
    cells = np.linspace(fit.edges[0], fit.edges[-1], _GALLERY_CELLS + 1)
    true_z = None if chunk.true_z is None else chunk.true_z.astype(np.float64)
    if true_z is not None:
        true_z[~is_known_redshift(true_z)] = np.nan
    names = [f"row {row}" for row in chunk.rows] if chunk.ids is None else chunk.ids
    return {
        **along("edge", edges=cells),
        **along("galaxy", name=[label_text(name) for name in names], true_z=true_z),
        **along("galaxy", "cell", density=chunk.form.masses(cells) / np.diff(cells)),
    }
