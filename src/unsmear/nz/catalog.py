"""Galaxies' redshift PDFs, with what is known about each galaxy."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unsmear.base.errors import InputError
from unsmear.nz.chunk import Chunk, taken
from unsmear.nz.density import Density
from unsmear.nz.forms import Form, Mixtures, Piecewise, Quantiles
from unsmear.nz.parts import Part, rows_per_chunk
from unsmear.nz.validate import ascending, column, matching, numbers, table

Meaning = Literal["likelihood", "posterior"]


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

    Bad rows may stay in: `infer_nz` counts them, names them and leaves them out. The rows may be in
    memory or be read a chunk at a time; `columns` names those of the arrays below that it has.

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

    def __init__(self, form: Form, **options: Unpack[CatalogOptions]) -> None:
        if len(form) == 0:
            raise InputError("The catalog has no galaxies.")
        self.parts: tuple[Part, ...] = (Part.holding(form=form),)
        self.columns: frozenset[str] = frozenset()
        self.pdfs: Meaning | None = None
        self.group_edges: NDArray[np.float64] | None = None
        self.notes: tuple[str, ...] = ()
        self._describe(**options)

    def described(self, **options: Unpack[CatalogOptions]) -> Self:
        """The same PDFs, with these keywords in place of its own."""
        other = copy.copy(self)
        other._describe(**options)
        return other

    def _describe(self, **options: Any) -> None:
        given = {name: value for name, value in options.items() if value is not None}
        self.pdfs, self.notes = given.pop("pdfs", self.pdfs), tuple(given.pop("notes", self.notes))
        if self.pdfs not in (None, "likelihood", "posterior"):
            raise InputError(f'pdfs must be "likelihood" or "posterior", not {self.pdfs!r}.')
        if (groups := given.get("groups")) is not None:
            self.group_edges = None
            if np.size(groups) != len(self) and _are_cuts(np.asarray(groups)):
                self.group_edges = np.asarray(given.pop("groups"), np.float64)
        self.columns |= given.keys()
        if self.pdfs == "likelihood" and "interim_prior" in self.columns:
            raise InputError(
                "Likelihoods hold no interim prior. If these PDFs hold one, they are posteriors."
            )
        held = {name: _checked(name, values, len(self)) for name, values in given.items()}
        self.parts = tuple(
            replace(part, held=part.held | taken(held, slice(part.first, part.first + len(part))))
            for part in self.parts
        )

    def __len__(self) -> int:
        return self.parts[-1].first + len(self.parts[-1])

    def __repr__(self) -> str:
        return f"<Catalog of {len(self):,} galaxies, pdfs={self.pdfs!r}>"

    @property
    def gives_likelihoods(self) -> bool:
        """Whether the PDFs are likelihoods, or hold a known prior that can be divided out."""
        return self.pdfs == "likelihood" or (bool(self.pdfs) and "interim_prior" in self.columns)

    def pieces(self) -> Iterator[Part]:
        """The rows in order, in pieces that each fit in memory."""
        return (piece for part in self.parts for piece in part.pieces())

    def read(self, rows: ArrayLike | None = None) -> Chunk:
        """All rows in memory, or those of these ascending numbers: `read().ids`, for example."""
        if rows is None:
            return Chunk.concatenate([piece.read() for piece in self.pieces()])
        wanted, chunks = np.asarray(rows), []
        for piece in self.pieces():
            first, last = np.searchsorted(wanted, [piece.first, piece.first + len(piece)])
            if last > first:
                chunks.append(piece.read().take(wanted[first:last] - piece.first))
        return Chunk.concatenate(chunks)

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
        return cls(Mixtures(means, stds, fractions, np.array([[-1.0, 1.0]])), **options)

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
        return cls(
            Mixtures(centres, _once(widths), _once(shares), np.zeros((1, centres.shape[1]))),
            **options,
        )

    @classmethod
    def from_bins(
        cls, mass: ArrayLike, edges: ArrayLike, **options: Unpack[CatalogOptions]
    ) -> Self:
        """Histograms: `mass` (galaxy, bin) is the probability in each bin, not the density."""
        values = table(mass, "mass")
        return cls(Piecewise(values, _nodes(edges, "edges", values, extra=1)), **options)

    @classmethod
    def from_grid(
        cls, density: ArrayLike, nodes: ArrayLike, **options: Unpack[CatalogOptions]
    ) -> Self:
        """Densities (galaxy, node) joined by straight lines. Nodes are shared, or one row each."""
        values = table(density, "density")
        return cls(Piecewise(values, _nodes(nodes, "nodes", values, extra=0)), **options)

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
        return cls(Quantiles(redshifts, shares[None]), **options)

    @classmethod
    def from_samples(cls, samples: ArrayLike, **options: Unpack[CatalogOptions]) -> Self:
        """Random draws (galaxy, draw) from each PDF. NaN pads the rows that have fewer."""
        draws = table(samples, "samples")
        padding = np.isnan(draws)
        counted = ~padding | padding.all(axis=1, keepdims=True)
        return cls.from_mixtures(
            draws, 0.0, 1.0 if counted.all() else counted.astype(np.float32), **options
        )

    @classmethod
    def from_redshifts(cls, z: ArrayLike, **options: Unpack[CatalogOptions]) -> Self:
        """Exact redshifts. No prior can move them, so `pdfs` is not needed."""
        options["pdfs"], options["interim_prior"] = "likelihood", None
        return cls.from_gaussians(z, 0.0, **options)

    @classmethod
    def from_chunks(
        cls, make: Callable[[int], Self], sizes: Sequence[int], **options: Unpack[CatalogOptions]
    ) -> Self:
        """A catalog that is never held whole: `make(i)` gives chunk i, of `sizes[i]` galaxies.

        It is called once in each pass, from several threads, and must always give the same rows.
        """
        if not len(sizes) or min(sizes) < 1:
            raise InputError("from_chunks needs the size of each chunk, and none may be empty.")
        whole = copy.copy(first := make(0))
        whole.parts = _in_a_row(
            Part(range(size), size, {}, partial(_made, make, i, int(size), first.columns))
            for i, size in enumerate(sizes)
        )
        return whole.described(**options)

    def continued(self, source: Callable[[slice], Chunk], size: int) -> Self:
        """These rows were the first of `size`, which `source` reads whenever they are needed."""
        whole, width = copy.copy(self), self.read().form.width
        whole.parts = (Part(range(size), rows_per_chunk(width), {}, source),)
        return whole

    @classmethod
    def concatenate(cls, catalogs: Sequence[Self]) -> Self:
        """One catalog from several, in order. Their PDFs may differ in form."""
        if not catalogs:
            raise InputError("There are no catalogs to join.")
        first = catalogs[0]
        meanings = {catalog.pdfs for catalog in catalogs}
        if len(meanings - {None}) > 1:
            raise InputError("Catalogs to be joined must all be likelihoods or all posteriors.")
        for catalog in catalogs:
            if unshared := catalog.columns ^ first.columns:
                raise InputError(f"Only some of the catalogs to be joined have {min(unshared)}.")
        whole = copy.copy(first)
        whole.parts = _in_a_row(part for catalog in catalogs for part in catalog.parts)
        whole.pdfs = None if None in meanings else first.pdfs
        whole.notes = tuple(dict.fromkeys(note for catalog in catalogs for note in catalog.notes))
        return whole


def _in_a_row(parts: Iterable[Part]) -> tuple[Part, ...]:
    placed, first = [], 0
    for part in parts:
        placed.append(replace(part, first=first))
        first += len(part)
    return tuple(placed)


def _made(
    make: Callable[[int], Catalog], number: int, size: int, columns: frozenset[str], _: slice
) -> Chunk:
    made = make(number)
    if len(made) != size or made.columns != columns:
        raise InputError(
            f"Chunk {number} must have {size:,} galaxies and the first chunk's columns, "
            f"{sorted(columns)}, but has {len(made):,} and {sorted(made.columns)}."
        )
    return made.read()


def _checked(name: str, values: Any, size: int) -> Any:
    if name == "interim_prior":
        prior = values if isinstance(values, Density) else Density.from_redshifts(values)
        if prior.classes is not None:
            column(prior.classes, "An interim prior that varies by object", size)
        return prior
    if name not in CatalogOptions.__annotations__:
        raise TypeError(f"A catalog takes no keyword {name!r}.")
    return column(numbers(values, name) if name in ("weights", "true_z") else values, name, size)


def _once(array: NDArray[Any]) -> NDArray[Any]:
    """A row that all galaxies share is not repeated."""
    return array[:1] if array.strides[0] == 0 else array


def _are_cuts(groups: NDArray[Any]) -> bool:
    return groups.dtype.kind in "fiu" and groups.ndim == 1 and bool((np.diff(groups) > 0).all())


def _number_column(values: ArrayLike, name: str) -> NDArray[Any]:
    return column(numbers(values, name), name)


def _nodes(nodes: ArrayLike, name: str, values: NDArray[Any], extra: int) -> NDArray[Any]:
    array = np.atleast_2d(numbers(nodes, name))
    galaxies, needed = len(values), values.shape[1] + extra
    if array.shape not in ((1, needed), (galaxies, needed)):
        raise InputError(
            f"PDFs of {values.shape[1]} values need {needed} {name}, not shape {np.shape(nodes)}."
        )
    return array if len(array) > 1 else ascending(array, f"The PDFs' {name}")[None]
