"""Writing each galaxy's updated PDF and estimates."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from unsmear.base.errors import InputError
from unsmear.formats.files import FileName
from unsmear.formats.writing import check_destination, replacing, spreadsheet_text
from unsmear.nz.fit import NzFit
from unsmear.nz.galaxies import ESTIMATES
from unsmear.nz.labels import label_text


def write_galaxies(fit: NzFit, path: FileName) -> None:
    """Write a .csv table or a qp .hdf5 ensemble, in input order, whole or not at all."""
    path = Path(path)
    check_galaxies_destination(path)
    with replacing(path) as draft:
        _WRITERS[path.suffix.lower()](fit, draft)


def check_galaxies_destination(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"The file of galaxies must end in .csv or .hdf5, unlike {path}.")
    check_destination(path, inputs)


def _write_csv(fit: NzFit, path: Path) -> None:
    """The columns p_LOW_HIGH hold the probability in each bin."""
    bins = [f"p_{low:.6g}_{high:.6g}" for low, high in zip(fit.edges, fit.edges[1:], strict=False)]
    layout = ",".join(["%.6g"] * len(ESTIMATES) + ["%.4g"] * len(bins))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", *(f"z_{name}" for name in ESTIMATES), *bins])
        for chunk in fit.galaxy_chunks():
            values = np.column_stack([*(getattr(chunk, name) for name in ESTIMATES), chunk.pdfs])
            ids = [label_text(name) for name in chunk.ids]
            if chunk.ids.dtype.kind not in "fiu":
                ids = list(map(spreadsheet_text, ids))
            rows = zip(ids, values.round(9).tolist(), strict=True)
            writer.writerows([name, *(layout % tuple(row)).split(",")] for name, row in rows)


def _write_qp(fit: NzFit, path: Path) -> None:
    """qp's `hist` layout, which holds densities."""
    import h5py

    from unsmear.formats.exports.cosmology import start_qp_histograms

    with h5py.File(path, "w") as file:
        start_qp_histograms(file, fit.edges)
        start, kind = (
            0,
            fit.sample.preview.chunk.names.dtype,
        )  # Files may differ in their IDs' type.
        for chunk in fit.galaxy_chunks():
            ids = chunk.ids
            if kind.kind in "fiu":
                ids = ids.astype(kind)
            else:
                ids = np.array([label_text(name) for name in ids], h5py.string_dtype())
            columns = {
                "data/pdfs": (chunk.pdfs / np.diff(fit.edges)).astype(np.float32),
                "ancil/id": ids,
                **{f"ancil/z{name}": getattr(chunk, name) for name in ESTIMATES},
            }
            for name, values in columns.items():
                if start == 0:
                    file.create_dataset(name, (len(fit.catalog), *values.shape[1:]), values.dtype)
                file[name][start : start + ids.size] = values
            start += ids.size


_WRITERS = {".csv": _write_csv, ".hdf5": _write_qp}
