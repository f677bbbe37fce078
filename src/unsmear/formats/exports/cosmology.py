"""n(z) as cosmology pipelines take it: qp, SACC, CosmoSIS and Hyperrank."""

import math
from pathlib import Path

import h5py
import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.files import optional_library
from unsmear.formats.results.record import NzRecord
from unsmear.nz.basis import midpoints
from unsmear.nz.distribution import Distribution

_WIDEST_CELL, _MOST_CELLS = 0.01, 3000
_NEGLIGIBLE = 1e-3
_FITS_BLOCK = 2880


def tracers(record: NzRecord) -> dict[str, Distribution]:
    """The tomographic groups, or else the whole sample."""
    return record.groups or {"all": record.whole}


def spread_draws(part: Distribution, number: int) -> Floats:
    """(draw, bin), spread evenly over the chains. Every part gives the same ones."""
    draws = part.draws.reshape(-1, part.mean.size)
    return draws[np.linspace(0, len(draws) - 1, number, dtype=np.int64)]


def joint_draws(record: NzRecord, number: int) -> Floats:
    """(tracer, draw, bin)."""
    return np.array([spread_draws(tracer, number) for tracer in tracers(record).values()])


def shifts_and_stretches(record: NzRecord) -> tuple[Floats, Floats]:
    """Each (tracer, draw): the mean redshift less its average, and the width over its average."""
    moments = np.array([np.concatenate(one.moment_draws) for one in tracers(record).values()])
    means, widths = moments[..., 0], moments[..., 1]
    return means - means.mean(axis=1)[:, None], widths / widths.mean(axis=1)[:, None]


def start_qp_histograms(file: h5py.File, edges: Floats) -> None:
    """The shared part of qp's `hist` layout. data/pdfs is to hold densities."""
    file["meta/pdf_name"], file["meta/pdf_version"] = np.array([b"hist"]), np.array([0])
    file["meta/bins"] = edges[None]


def write_qp(record: NzRecord, path: Path, draws: int) -> None:
    """One row to a draw, tracer after tracer, indexed as RAIL's summarizers index theirs."""
    labels = [label.encode() for label in tracers(record)]
    with h5py.File(path, "w") as file:
        start_qp_histograms(file, record.edges)
        file["data/pdfs"] = np.concatenate(joint_draws(record, draws)) / np.diff(record.edges)
        file["ancil/bin_idx"] = np.arange(len(labels)).repeat(draws)
        file["ancil/i_realization"] = np.tile(np.arange(draws), len(labels))
        file["ancil/group"] = np.repeat(labels, draws)


def write_sacc(record: NzRecord, path: Path, draws: int) -> None:
    """A tracer source_K for each group, with its draws, and the covariance of their shifts."""
    sacc = optional_library("sacc", "or writing SACC files")
    try:
        import qp
    except ImportError as error:  # PyPI's "qp" is another project.
        raise InputError("Writing SACC files needs qp: pip install qp-prob") from error

    cells, means = _on_fine_grid(record, _means(record))
    data, names = sacc.Sacc(), [f"source_{k}" for k in range(len(means))]
    for name, mean, fractions in zip(names, means, joint_draws(record, draws), strict=True):
        ensemble = qp.hist.create_ensemble(record.edges, fractions / np.diff(record.edges))
        data.add_tracer("QPNZ", name, ensemble, z=midpoints(cells), nz=mean)
    covariance = np.atleast_2d(np.cov(shifts_and_stretches(record)[0]))
    factor = np.linalg.cholesky(covariance + 1e-16 * np.eye(len(names)))
    shifts = sacc.NZShiftUncertainty("source_shifts", names, np.zeros(len(names)), factor)
    data.add_tracer_uncertainty_object(shifts)
    data.save_fits(str(path))


def write_cosmosis(record: NzRecord, path: Path) -> None:
    _write_twopoint(record, path, {"nz_source": _means(record)})


def write_hyperrank(record: NzRecord, path: Path, draws: int) -> None:
    realisations = enumerate(joint_draws(record, draws).swapaxes(0, 1))
    tables = {f"nz_source_realisation_{k}": fractions for k, fractions in realisations}
    _write_twopoint(record, path, {"nz_source": _means(record), **tables})


def _write_twopoint(record: NzRecord, path: Path, tables: dict[str, Floats]) -> None:
    fits = optional_library("astropy.io.fits", "or writing FITS files")
    cells, densities = _on_fine_grid(record, np.array(list(tables.values())))
    names = ["Z_LOW", "Z_MID", "Z_HIGH", *(f"BIN{k + 1}" for k in range(densities.shape[1]))]
    header = fits.BinTableHDU(np.zeros(cells.size - 1, [(name, "f8") for name in names])).header
    header["EXTNAME"], header["NZDATA"] = "", True
    with path.open("wb") as file:
        file.write(fits.PrimaryHDU().header.tostring().encode())
        # The tables share one header. An HDU for each would take astropy 4 ms to build.
        for name, bins in zip(tables, densities, strict=True):
            header["EXTNAME"] = name.upper()
            rows = np.column_stack([cells[:-1], midpoints(cells), cells[1:], *bins]).astype(">f8")
            file.write(header.tostring().encode() + rows.tobytes())
            file.write(bytes(-rows.nbytes % _FITS_BLOCK))


def _means(record: NzRecord) -> Floats:
    return np.array([tracer.mean for tracer in tracers(record).values()])


def _on_fine_grid(record: NzRecord, fractions: Floats) -> tuple[Floats, Floats]:
    """Even cells from z = 0, and the density in each, for readers that take it at their centres.

    A monotone spline through the cumulative fractions keeps every bin's mass where it was.
    """
    from scipy.interpolate import PchipInterpolator

    edges = record.edges
    below_zero = (_means(record) @ (-edges[:-1] / np.diff(edges)).clip(0, 1)).max()
    if below_zero > _NEGLIGIBLE:
        raise InputError(
            f"{below_zero:.1%} of this n(z) lies below z = 0, where cosmology codes have no place "
            "for it. Fit again with edges that start at 0."
        )
    narrowest = np.diff(edges).min()
    step = narrowest / math.ceil(narrowest / _WIDEST_CELL - 1e-6)
    cells = np.linspace(0, edges[-1], min(round(edges[-1] / step), _MOST_CELLS) + 1)
    cumulative = np.cumsum(np.insert(fractions, 0, 0, axis=-1), axis=-1)
    with np.errstate(over="ignore"):  # It divides by the slopes of all but empty bins.
        spline = PchipInterpolator(edges, cumulative, axis=-1)
    masses = np.diff(spline(cells.clip(edges[0]))).clip(0)
    return cells, masses / masses.sum(axis=-1, keepdims=True) / np.diff(cells)
