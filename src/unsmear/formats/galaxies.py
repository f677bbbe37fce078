"""Writing each galaxy's updated PDF and estimates."""

import csv
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from unsmear.base.errors import InputError
from unsmear.formats.files import FileName
from unsmear.nz.audit import label_text
from unsmear.nz.fit import NzFit
from unsmear.nz.galaxies import ESTIMATES

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_galaxies(fit: NzFit, path: FileName) -> None:
    """Write a .csv table or a qp .hdf5 ensemble, in input order, whole or not at all."""
    path = Path(path)
    check_destination(path)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".unsmear-") as folder:
            draft = Path(folder) / path.name
            _WRITERS[path.suffix.lower()](fit, draft)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_destination(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Raise now what would otherwise go wrong after the fit."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"The file of galaxies must end in .csv or .hdf5, unlike {path}.")
    if path.is_dir() or not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"Cannot write {path}: name a file in a folder that you can write to.")
    if path.exists() and any(one and one.exists() and path.samefile(one) for one in inputs):
        raise InputError(f"{path} is an input of this run. Write the galaxies to another file.")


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
                # An apostrophe keeps a spreadsheet from running an ID as a formula.
                ids = ["'" * text.startswith(_FORMULA_STARTS) + text for text in ids]
            rows = zip(ids, values.round(9).tolist(), strict=True)
            writer.writerows([name, *(layout % tuple(row)).split(",")] for name, row in rows)


def _write_qp(fit: NzFit, path: Path) -> None:
    """qp's `hist` layout, which holds densities."""
    import h5py

    with h5py.File(path, "w") as file:
        file["meta/pdf_name"], file["meta/pdf_version"] = np.array([b"hist"]), np.array([0])
        file["meta/bins"] = fit.edges[None]
        start = 0
        for chunk in fit.galaxy_chunks():
            ids = chunk.ids
            if ids.dtype.kind not in "fiu":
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
