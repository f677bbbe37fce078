"""EAZY's binary output, which holds each galaxy's likelihood and prior apart."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from unsmear.base.arrays import Floats, Ints
from unsmear.base.errors import InputError
from unsmear.formats.catalogs.stored import Recipe, Source, Stored
from unsmear.formats.columns import Table
from unsmear.formats.files import reading
from unsmear.formats.table import read_tables
from unsmear.nz.catalog import Catalog, Meaning
from unsmear.nz.density import Density


def read_eazy(path: Path, pdfs: Meaning | None) -> Stored:
    """The posteriors with their priors, or the likelihoods if `pdfs` asks for them."""
    with reading(path), path.open("rb") as file:
        nodes, galaxies = _take(file, "<i4", 2).tolist()
        chi2 = _take(file, "<f8", galaxies, nodes)
        priors, classes = np.empty((0, nodes)), np.full(galaxies, -1)
        if file.peek(1):  # A run without a prior ends here.
            (magnitudes,) = _take(file, "<i4", 1).tolist()
            _take(file, "<f8", magnitudes)
            priors, classes = _take(file, "<f8", magnitudes, nodes), _take(file, "<i4", galaxies)
    z = _grid(path.with_suffix(".tempfilt"), nodes)
    table = Table(str(path), {"chi2": chi2, "classes": classes})
    if pdfs == "likelihood" or not priors.size:
        recipe, words = Recipe(_likelihoods, [Source(table, ["chi2"]), z]), "likelihoods"
    else:
        recipe = Recipe(
            _posteriors,
            [Source(table, ["chi2"]), z, priors, Source(table, ["classes"], numeric=False)],
        )
        words = "posteriors, with its prior for each magnitude"
    summary = path.with_suffix(".zout")
    return Stored(
        recipe, read_tables(summary) if summary.exists() else [], [f"PDFs: EAZY's {words}."]
    )


def _likelihoods(chi2: Floats, z: Floats) -> Catalog:
    return Catalog.from_grid(_from_chi2(chi2), z, pdfs="likelihood")


def _posteriors(chi2: Floats, z: Floats, priors: Floats, classes: Ints) -> Catalog:
    classes = np.where((classes >= 0) & (classes < len(priors)), classes, -1)
    values = _from_chi2(chi2) * np.where(classes[:, None] < 0, 1.0, priors[classes])
    return Catalog.from_grid(values, z, pdfs="posterior", interim_prior=Density(z, priors, classes))


def _from_chi2(chi2: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * (chi2 - chi2.min(axis=1, keepdims=True))))


def _grid(path: Path, nodes: int) -> Floats:
    if not path.exists():
        raise InputError(f"EAZY keeps the redshift grid in {path}, which does not exist.")
    with reading(path), path.open("rb") as file:
        filters, templates, own_nodes, _ = _take(file, "<i4", 4).tolist()
        if own_nodes != nodes:
            raise InputError(
                f"{path} has {own_nodes} redshifts, not {nodes}: it is from another run."
            )
        file.seek(8 * filters * (templates * nodes + 1), 1)
        return _take(file, "<f8", nodes)


def _take(file: BinaryIO, dtype: str, *shape: int) -> NDArray[Any]:
    count = int(np.prod(shape, dtype=np.int64))
    left = Path(file.name).stat().st_size - file.tell()
    if min(shape) < 0 or count * np.dtype(dtype).itemsize > left:
        raise InputError(f"{file.name} is cut short, or is not EAZY's binary output.")
    return np.fromfile(file, dtype, count).reshape(shape)
