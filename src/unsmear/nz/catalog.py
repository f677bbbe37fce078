"""Galaxies' redshift PDFs, with what is known about each galaxy."""

import copy
from collections.abc import Sequence
from typing import Any, Literal, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unsmear.base.errors import InputError
from unsmear.nz.density import Density
from unsmear.nz.forms import Form, Joined, Mixtures, Piecewise, Quantiles
from unsmear.nz.validate import ascending, column, matching, numbers, table

Meaning = Literal["likelihood", "posterior"]
_COLUMNS = ("groups", "weights", "strata", "ids", "true_z")


class CatalogOptions(TypedDict, total=False):
    """The keywords of every `Catalog.from_...` method; `Catalog` describes them."""

    pdfs: Meaning | None
    interim_prior: Density | ArrayLike | None
    groups: ArrayLike | None
    weights: ArrayLike | None
    strata: ArrayLike | None
    ids: ArrayLike | None
    true_z: ArrayLike | None
    notes: Sequence[str]


class Catalog:
    """One redshift PDF per galaxy. Build it with a `from_...` method or `read_catalog`.

    Bad rows may stay in: `infer_nz` counts them, names them and leaves them out.

    Parameters
    ----------
    pdfs
        Whether the PDFs are each galaxy's "likelihood" or its "posterior".
    interim_prior
        The prior inside posterior PDFs: a sample of redshifts, or a `Density`.
    groups
        Tomographic bins, cut on the photo-z: a label per galaxy, or the edges of the cuts.
    weights
        Each galaxy's weight in the resulting distributions, such as a lensing weight.
    strata
        A label per galaxy that says more about redshift than its PDF does: magnitude, type, field.
    ids, true_z
        Each galaxy's name, and its true redshift where that is known.
    notes
        Remarks on where the values came from, kept with the result.
    """

    def __init__(
        self,
        form: Form,
        *,
        pdfs: Meaning | None = None,
        interim_prior: Density | ArrayLike | None = None,
        groups: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        true_z: ArrayLike | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        size = len(form)
        if size == 0:
            raise InputError("The catalog has no galaxies.")
        if pdfs not in (None, "likelihood", "posterior"):
            raise InputError(f'pdfs must be "likelihood" or "posterior", not {pdfs!r}.')
        if pdfs == "likelihood" and interim_prior is not None:
            raise InputError(
                "Likelihoods hold no interim prior. If these PDFs hold one, they are posteriors."
            )
        if interim_prior is not None and not isinstance(interim_prior, Density):
            interim_prior = Density.from_redshifts(interim_prior)
        if interim_prior is not None and interim_prior.classes is not None:
            column(interim_prior.classes, "An interim prior that varies by object", size)
        self.form, self.pdfs, self.interim_prior = form, pdfs, interim_prior
        self.notes = tuple(notes)

        self.group_edges = None
        if groups is not None and np.size(groups) != size and _are_cuts(np.asarray(groups)):
            self.group_edges, groups = np.asarray(groups, np.float64).ravel(), None
        self.groups = None if groups is None else column(groups, "groups", size)
        self.strata = None if strata is None else column(strata, "strata", size)
        self.ids = None if ids is None else column(ids, "ids", size)
        self.weights = None if weights is None else _number_column(weights, "weights", size)
        self.true_z = None if true_z is None else _number_column(true_z, "true_z", size)

    def __len__(self) -> int:
        return len(self.form)

    def __repr__(self) -> str:
        return f"<Catalog of {len(self):,} galaxies, pdfs={self.pdfs!r}>"

    @property
    def gives_likelihoods(self) -> bool:
        """Whether the PDFs are likelihoods, or hold a known prior that can be divided out."""
        return self.pdfs == "likelihood" or (self.pdfs is not None and bool(self.interim_prior))

    def with_prior(self, interim_prior: Density | None) -> Self:
        """The same PDFs, taken to hold another prior."""
        other = copy.copy(self)
        other.interim_prior = interim_prior
        return other

    @classmethod
    def from_gaussians(
        cls, z: ArrayLike, z_err: ArrayLike, **options: Unpack[CatalogOptions]
    ) -> Self:
        """A mean and a standard deviation per galaxy."""
        means = _number_column(z, "z")
        stds = matching(z_err, "z_err", means.shape)
        return cls.from_mixtures(means[:, None], stds[:, None], 1.0, **options)

    @classmethod
    def from_two_sided(
        cls,
        z: ArrayLike,
        err_low: ArrayLike,
        err_high: ArrayLike,
        **options: Unpack[CatalogOptions],
    ) -> Self:
        """Two half Gaussians that meet at the peak `z`; the errors are their widths."""
        peaks = _number_column(z, "z")
        sides = (
            matching(err_low, "err_low", peaks.shape),
            matching(err_high, "err_high", peaks.shape),
        )
        stds = np.stack(sides, axis=1)
        fractions = np.where(stds.any(axis=1, keepdims=True), stds, 1.0)
        means = np.broadcast_to(peaks[:, None], stds.shape)
        return cls(Mixtures(means, stds, fractions, np.array([-1.0, 1.0])), **options)

    @classmethod
    def from_mixtures(
        cls,
        means: ArrayLike,
        stds: ArrayLike,
        fractions: ArrayLike,
        **options: Unpack[CatalogOptions],
    ) -> Self:
        """Sums of Gaussians; each array is (galaxy, component)."""
        centres = table(means, "means")
        widths = matching(stds, "stds", centres.shape)
        shares = matching(fractions, "fractions", centres.shape)
        return cls(Mixtures(centres, widths, shares, np.zeros(centres.shape[1])), **options)

    @classmethod
    def from_bins(
        cls, mass: ArrayLike, edges: ArrayLike, **options: Unpack[CatalogOptions]
    ) -> Self:
        """Histograms: `mass` (galaxy, bin) is the probability in each bin, not the density."""
        values = table(mass, "mass")
        return cls(Piecewise(_nodes(edges, "edges", values, extra=1), values), **options)

    @classmethod
    def from_grid(
        cls, density: ArrayLike, nodes: ArrayLike, **options: Unpack[CatalogOptions]
    ) -> Self:
        """Densities (galaxy, node) joined by straight lines. Nodes are shared, or one row each."""
        values = table(density, "density")
        return cls(Piecewise(_nodes(nodes, "nodes", values, extra=0), values), **options)

    @classmethod
    def from_quantiles(
        cls, values: ArrayLike, levels: ArrayLike, **options: Unpack[CatalogOptions]
    ) -> Self:
        """The redshifts (galaxy, level) at which each CDF reaches `levels`, from 0 to 1."""
        redshifts, shares = table(values, "values"), ascending(levels, "Quantile levels")
        if shares[0] < 0 or shares[-1] > 1:
            raise InputError("Quantile levels lie between 0 and 1: write 16% as 0.16.")
        if shares.size != redshifts.shape[1]:
            raise InputError(
                f"There are {shares.size} levels but {redshifts.shape[1]} quantiles per galaxy."
            )
        return cls(Quantiles(redshifts, shares), **options)

    @classmethod
    def from_samples(cls, samples: ArrayLike, **options: Unpack[CatalogOptions]) -> Self:
        """Random draws (galaxy, draw) from each PDF. NaN pads the rows that have fewer."""
        draws = table(samples, "samples")
        padding = np.isnan(draws)
        counted = ~padding | padding.all(axis=1, keepdims=True)
        return cls.from_mixtures(draws, 0.0, counted.astype(np.float32), **options)

    @classmethod
    def from_redshifts(cls, z: ArrayLike, **options: Unpack[CatalogOptions]) -> Self:
        """Exact redshifts. No prior can move them, so `pdfs` is not needed."""
        options["pdfs"], options["interim_prior"] = "likelihood", None
        return cls.from_gaussians(z, 0.0, **options)

    @classmethod
    def concatenate(cls, catalogs: Sequence[Self]) -> Self:
        """One catalog from several, in order. Their PDFs may differ in form."""
        if not catalogs:
            raise InputError("There are no catalogs to join.")
        first = catalogs[0]
        meanings = {catalog.pdfs for catalog in catalogs}
        if len(meanings - {None}) > 1:
            raise InputError("Catalogs to be joined must all be likelihoods or all posteriors.")
        options: dict[str, Any] = {}
        for name in (*_COLUMNS, "interim_prior"):
            parts = [getattr(catalog, name) for catalog in catalogs]
            if all(part is not None for part in parts):
                options[name] = (
                    Density.concatenate(parts, [len(catalog) for catalog in catalogs])
                    if name == "interim_prior"
                    else np.concatenate(parts)
                )
            elif any(part is not None for part in parts):
                raise InputError(f"Only some of the catalogs to be joined have {name}.")
        options.setdefault("groups", first.group_edges)
        notes = list(dict.fromkeys(note for catalog in catalogs for note in catalog.notes))
        form = Joined([catalog.form for catalog in catalogs])
        return cls(form, pdfs=None if None in meanings else first.pdfs, notes=notes, **options)


def _are_cuts(groups: NDArray[Any]) -> bool:
    return groups.dtype.kind in "fiu" and groups.ndim == 1 and bool((np.diff(groups) > 0).all())


def _number_column(values: ArrayLike, name: str, size: int | None = None) -> NDArray[Any]:
    return column(numbers(values, name), name, size)


def _nodes(nodes: ArrayLike, name: str, values: NDArray[Any], extra: int) -> NDArray[Any]:
    array = np.atleast_2d(numbers(nodes, name))
    galaxies, needed = len(values), values.shape[1] + extra
    if array.shape not in ((1, needed), (galaxies, needed)):
        raise InputError(
            f"PDFs of {values.shape[1]} values need {needed} {name}, not shape {np.shape(nodes)}."
        )
    return array if len(array) > 1 else ascending(array, f"The PDFs' {name}")[None]
