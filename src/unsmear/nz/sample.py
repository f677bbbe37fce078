"""A catalog made ready for a fit: audited, labelled, and given its output bins."""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from unsmear.base.arrays import Floats, Ints
from unsmear.base.errors import InputError
from unsmear.nz.audit import Audit, audit_catalog
from unsmear.nz.catalog import Catalog
from unsmear.nz.distribution import INSIDE, TOTAL, Distribution, Distributions
from unsmear.nz.interim import blind_ranges, made_consistent
from unsmear.nz.labels import Labels, group_labels
from unsmear.nz.preview import Preview

_BIN_WIDTHS = np.outer(10.0 ** np.arange(-4, 1), [1, 2, 5]).ravel()
_MOST_DEFAULT_BINS = 150


@dataclass(frozen=True)
class Sample:
    catalog: Catalog
    audit: Audit
    preview: Preview
    edges: Floats
    groups: Labels
    strata: Labels
    blind: list[tuple[float, float]]
    pool: Executor

    @classmethod
    def of(cls, catalog: Catalog, edges: Floats | None, pool: Executor) -> Self:
        """Redshifts are not negative, unless the edges say so."""
        audit = audit_catalog(catalog, 0.0 if edges is None else min(edges[0], 0.0), pool)
        if catalog.weights is not None and not catalog.weights[audit.rows].any():
            raise InputError("Every weight is zero.")
        preview = Preview.of(catalog.form, audit.rows, audit.low, audit.high)
        if edges is None:
            edges = _default_edges(max(preview.cells[-1], catalog.form.grid_end()))
        stated = catalog.interim_prior
        blind = blind_ranges(stated, preview.rows, edges)
        if stated is not None and (prior := made_consistent(stated, preview)) is not stated:
            catalog = catalog.with_prior(prior)
            catalog.notes += (
                "The interim prior was filled in where it vanishes but the PDFs do not.",
            )
        groups = group_labels(catalog, audit.rows, pool)
        strata = Labels.of(catalog.strata, audit.rows, len(catalog), "strata")
        return cls(catalog, audit, preview, edges, groups, strata, blind, pool)

    def on(self, pool: Executor) -> Self:
        return replace(self, pool=pool)

    @property
    def rows(self) -> Ints:
        return self.audit.rows

    def distributions(self, by_group: Floats, by_stratum: Floats | None = None) -> Distributions:
        """From tallies (label, chain, draw, tally). Parts outside the edges are left out."""
        whole = by_group.sum(axis=0)
        if not _reaches_inside(whole):
            raise InputError(
                f"No galaxy lies between the edges, {self.edges[0]:g} and {self.edges[-1]:g}: "
                f"the PDFs span {self.audit.low:.3g} to {self.audit.high:.3g}."
            )

        def parts(labels: Labels, tallies: Floats | None) -> dict[str, Distribution]:
            counts = labels.counts(self.rows)
            return {
                name: Distribution.from_tallies(tallies[i], int(counts[i]))
                for i, name in enumerate(labels.names)
                if tallies is not None and _reaches_inside(tallies[i])
            }

        return Distributions(
            Distribution.from_tallies(whole, self.rows.size),
            parts(self.groups, by_group),
            parts(self.strata, by_stratum),
        )


def _reaches_inside(tallies: Floats) -> bool:
    return bool(tallies[..., INSIDE].sum() > 1e-9 * tallies[..., TOTAL].sum())


def _default_edges(top: float) -> Floats:
    width = _BIN_WIDTHS[np.argmax(top <= _BIN_WIDTHS * _MOST_DEFAULT_BINS)]
    return np.asarray(np.arange(max(np.ceil(top / width - 1e-6), 1) + 1) * width).round(6)
