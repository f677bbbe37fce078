"""Catalogs of the same Gaussian galaxies, saved in every layout, give the same PDFs."""

from types import SimpleNamespace

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from unsmear import Density, InputError, read_catalog
from unsmear.formats.redshifts import read_prior, read_redshifts

rng = np.random.default_rng(2)
Z, ERR = rng.uniform(0.8, 1.2, 12), rng.uniform(0.1, 0.15, 12)
IDS = 10**17 + rng.permutation(12)
GRID, UNEVEN = np.linspace(0, 2, 201), np.expm1(np.linspace(0, np.log(3), 201))
LEVELS = np.linspace(0.02, 0.98, 25)


def density(z):
    return norm.pdf(z, Z[:, None], ERR[:, None])


def quantile(level):
    return norm.ppf(level, Z[:, None], ERR[:, None]).squeeze()


def assert_same_pdfs(catalog, tolerance=1e-3):
    """Straight lines 0.01 apart put the CDF within h^2 max|f'| / 12 = 2e-4 of the true one."""
    edges = np.linspace(0, 2, 21)
    cdf = catalog.read().form.masses(edges).cumsum(axis=1)
    assert_allclose(cdf, norm.cdf(edges[1:], Z[:, None], ERR[:, None]), atol=tolerance)


def write_parquet(path, columns):
    pq.write_table(pa.table({name: list(values) for name, values in columns.items()}), path)


def write_hdf5(path, **groups):
    with h5py.File(path, "a") as file:
        for name, columns in groups.items():
            file.create_group(name).update(columns)
    return path


@pytest.fixture
def saved(tmp_path):
    def save(columns, name="a.csv", **header):
        path = tmp_path / name
        if path.suffix == ".pq":
            write_parquet(path, columns)
        elif path.suffix == ".h5":
            write_hdf5(path, catalog=columns)
        else:
            Table(columns, meta=header).write(path, overwrite=True)
        return path

    return save


PEAK = density(GRID).max(axis=1, keepdims=True)
BY_LOG = (255 * (1 + np.log10(density(GRID) / PEAK) / 4)).clip(0).round().astype(np.uint8)
ENCODINGS = {
    "interp": ({"xvals": [GRID]}, {"yvals": density(GRID)}),
    "interp_irregular": ({}, {"xvals": np.tile(UNEVEN, (12, 1)), "yvals": density(UNEVEN)}),
    "hist": ({"bins": [UNEVEN]}, {"pdfs": density((UNEVEN[1:] + UNEVEN[:-1]) / 2)}),
    "mixmod": ({}, {"means": np.c_[Z, Z + 1], "stds": np.c_[ERR, ERR], "weights": [[1.0, 0]] * 12}),
    "norm": ({}, {"loc": Z[:, None], "scale": ERR[:, None]}),
    "quant": ({"quants": [LEVELS]}, {"locs": quantile(LEVELS)}),
    "packed_interp": (
        {"xvals": [GRID], "packing_type": [0], "log_floor": [-3.0]},
        {"ypacked": (255 * density(GRID) / PEAK).round().astype(np.uint8), "ymax": PEAK},
    ),
    "packed_interp log": (
        {"xvals": [GRID], "packing_type": [1], "log_floor": [-4.0]},
        {"ypacked": BY_LOG, "ymax": PEAK},
    ),
}


def ensemble(encoding):
    meta, data = ENCODINGS[encoding]
    meta = {"pdf_name": [encoding.split()[0].encode()], "pdf_version": [0], **meta}
    parts = {"meta": meta, "data": data, "ancil": {"id": IDS, "w": ERR[:, None]}}
    return {part: {k: np.array(v) for k, v in columns.items()} for part, columns in parts.items()}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("suffix", ["hdf5", "fits", "pq", "live"])
def test_qp(tmp_path, encoding, suffix):
    parts, source = ensemble(encoding), tmp_path / f"pz.{suffix}"
    if suffix == "hdf5":
        write_hdf5(source, **parts)
    elif suffix == "fits":
        hdus = [fits.BinTableHDU(Table(columns), name=part) for part, columns in parts.items()]
        fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(source)
    elif suffix == "pq":
        for part, columns in parts.items():
            write_parquet(tmp_path / f"pz{part}.pq", columns)
    else:
        source = SimpleNamespace(build_tables=lambda: parts)
    catalog = read_catalog(source, weights="W")
    if suffix == "pq":
        assert len(read_catalog(sorted(tmp_path.iterdir()))) == 12
    # A byte holds a density to 1/510 of its peak, or to 1.8% on this logarithmic scale.
    assert_same_pdfs(catalog, 0.009 if "packed" in encoding else 1e-3)
    assert_array_equal(catalog.read().ids, IDS)
    assert_array_equal(catalog.read().weights, ERR)


def test_several_ensembles_in_one_file(tmp_path):
    groups = {
        f"{e}/{part}": columns for e in ("norm", "hist") for part, columns in ensemble(e).items()
    }
    path = write_hdf5(tmp_path / "a.hdf5", **groups)
    with pytest.raises(InputError, match=r"0 \(hist\), 1 \(norm\)"):
        read_catalog(path)
    assert "'norm'" in read_catalog(path, block="norm").notes[-1]


def test_qp_layouts_that_cannot_be_read(tmp_path):
    parts = ensemble("norm")
    parts["meta"]["pdf_name"] = np.array([b"flexzboost"])
    with pytest.raises(InputError, match="only qp can evaluate"):
        read_catalog(write_hdf5(tmp_path / "a.hdf5", **parts))
    with h5py.File(write_hdf5(tmp_path / "a.h5", meta={"axis0": [1]}), "a") as file:
        file["meta"].attrs["pandas_type"] = "frame"
    with pytest.raises(InputError, match="never loaded"):
        read_catalog(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("columns", "name", "header", "options"),
    [
        (
            {"ID": IDS, "PDF": density(GRID)},
            "a.fits",
            {"Z_MIN": 0, "Z_MAX": 2, "DELTA_Z": 0.01},
            {},
        ),
        ({"PHZ_PDF": density(np.linspace(0, 6, 601)), "PHZ_MEDIAN": Z}, "a.fits", {}, {}),
        ({"PDF": density(GRID), "ZGRID": GRID}, "a.h5", {}, {}),
        ({"PDF": density(UNEVEN), "ZGRID": UNEVEN}, "a.h5", {}, {}),
        ({"PDF": density(UNEVEN) * np.gradient(UNEVEN), "ZGRID": UNEVEN}, "a.h5", {}, {}),
        (
            {"pz": np.diff(norm.cdf(UNEVEN, Z[:, None], ERR[:, None])), "edges": UNEVEN},
            "a.h5",
            {},
            {},
        ),
        ({"pz": density(GRID), "z": np.tile(GRID, (12, 1))}, "a.pq", {}, {}),
        ({"pz": density(GRID)}, "a.pq", {}, {"grid": (0, 2)}),
        ({"f": density(UNEVEN), "at": UNEVEN}, "a.h5", {}, {"pdf": "f", "grid": "at"}),
        ({"id": IDS, "pdf": density(GRID)}, "a.ecsv", {}, {"grid": GRID}),
        (
            {"bpz_ens": [{"xvals": GRID, "yvals": row} for row in density(GRID)], "z": Z},
            "a.pq",
            {},
            {},
        ),
        ({"id": IDS} | {f"P{z:.3f}": density(z)[:, 0] for z in GRID}, "a.csv", {}, {}),
        ({"id": IDS} | {f"{z:.2f}": density(z)[:, 0] for z in GRID}, "a.csv", {}, {}),
        (
            {"name": [f"g{i}" for i in IDS]} | {f"{z:.2f}": density(z)[:, 0] for z in GRID},
            "a.csv",
            {},
            {},
        ),
        ({f"pdf_{i}": density(z)[:, 0] for i, z in enumerate(GRID)}, "a.csv", {}, {"grid": (0, 2)}),
    ],
)
def test_gridded_tables(saved, columns, name, header, options):
    assert_same_pdfs(read_catalog(saved(columns, name, **header), **options))


def test_a_grid_in_the_first_row_or_in_another_hdu(tmp_path):
    rows = np.c_[np.arange(13), np.vstack([GRID, density(GRID)])]
    fits.writeto(tmp_path / "a.fits", rows)
    assert_same_pdfs(catalog := read_catalog(tmp_path / "a.fits"))
    assert_array_equal(catalog.read().ids, np.arange(1, 13))
    hdus = [fits.BinTableHDU(Table(t)) for t in ({"ID": IDS, "PDF": density(GRID)}, {"BINS": GRID})]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(tmp_path / "b.fits")
    assert_same_pdfs(read_catalog(tmp_path / "b.fits"))


def test_bpz_text(tmp_path):
    header = "# ID  p_bayes(z)  where z=arange(0.0100,2.0100,0.0100) \n"
    masses = density(GRID[1:]) / 100
    lines = [
        f"{i} " + " ".join(f"{p:.3e}" for p in row) + " \n"
        for i, row in zip(IDS, masses, strict=True)
    ]
    (path := tmp_path / "a.probs").write_text(header + "".join(lines))
    assert_same_pdfs(catalog := read_catalog(path))
    assert_array_equal(catalog.read().ids, IDS)
    path.write_text(header + lines[0])
    assert read_catalog(path).read().ids == IDS[0]
    for text, message in [("", "no rows"), ("".join(lines)[:-99], "line 13: ")]:
        path.write_text(header + text)
        with pytest.raises(InputError, match=message):
            read_catalog(path)


def write_eazy(folder, priors, classes):
    def stored(*arrays):
        return b"".join(
            np.asarray(a, "<i4" if i % 2 == 0 else "<f8").tobytes() for i, a in enumerate(arrays)
        )

    chi2 = 2000 + ((UNEVEN - Z[:, None]) / ERR[:, None]) ** 2
    prior = ([len(priors)], np.r_[np.arange(len(priors)), np.ravel(priors)], classes)
    (folder / "a.pz").write_bytes(stored([201, 12], chi2, *(prior if len(priors) else ())))
    (folder / "a.tempfilt").write_bytes(
        stored([2, 3, 201, 12], np.r_[np.zeros(6 * 201 + 2), UNEVEN])
    )
    np.savetxt(folder / "a.zout", np.c_[np.arange(12), Z], header="id z_spec\nEAZY 2015")
    return folder / "a.pz"


def test_eazy(tmp_path):
    classes = np.arange(12) % 3 - 1
    path = write_eazy(tmp_path, [np.exp(-2 * UNEVEN), np.exp(3 * UNEVEN)], classes)
    assert_same_pdfs(read_catalog(path, pdfs="likelihood"))

    catalog = read_catalog(path, true_z="z_spec")
    # A prior exp(k z) moves a Gaussian by k sigma^2.
    moved = Z + np.array([0, -2, 3])[classes + 1] * ERR**2
    below = catalog.read().form.masses(np.array([0, 1.0]))[:, 0]
    assert_allclose(below, norm.cdf(1, moved, ERR), atol=1e-3)
    assert catalog.pdfs == "posterior"
    assert_array_equal(catalog.read().interim_prior.classes, classes)
    assert_allclose(catalog.read().true_z, Z)

    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(InputError, match="cut short"):
        read_catalog(path)
    assert read_catalog(write_eazy(tmp_path, [], [])).pdfs == "likelihood"
    path.with_suffix(".tempfilt").unlink()
    with pytest.raises(InputError, match=r"a\.tempfilt"):
        read_catalog(path)


def interval(pattern, low, high):
    ends = {"68": norm.cdf(-1), "95": 0.025}
    return {
        pattern.format(side=side, level=level): quantile(p if side == low else 1 - p)
        for level, p in ends.items()
        for side in (low, high)
    }


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"Z": Z, "Z_ERR": ERR, "z_true": Z + 1, "mag_z": Z + 20, "mag_err_z": ERR / 2}, {}),
        ({"z_obs": Z, "z_err": ERR, "z_true": Z + 1}, {}),
        ({"r": Z, "i": Z, "z": Z + 20, "z_err": 2 * ERR, "z_phot": Z, "z_phot_err": ERR}, {}),
        ({"photo-z": Z, "sigma": ERR}, {}),
        ({"DNF_Z": Z, "DNF_ZSIGMA": ERR, "DNF_ZN": Z + 1}, {}),
        ({"a": Z, "b": ERR}, {"z": "a", "z_err": "b"}),
        ({"z": Z, "z_low": Z - ERR, "z_high": Z + ERR}, {}),
        ({"z": Z, "z_err_minus": -ERR, "z_err_plus": ERR}, {}),
        ({"z": Z, "a": ERR, "b": ERR}, {"z_low": "a", "z_high": "b"}),
        (
            {"z_phot_mean": Z + 1, "z_phot_std": ERR, "z_phot_median": Z}
            | interval("z_phot_{side}{level}", "l", "u"),
            {},
        ),
        ({"z_phot_mean": Z, "z_phot_std": ERR, "z_phot_median": Z + 1}, {"z": "z_phot_mean"}),
        ({"photoz_best": Z + 1} | interval("photoz_err{level}_{side}", "min", "max"), {}),
        (
            {"a_z_median": Z, "b_z_median": Z + 1, "b_z_l68": Z, "b_z_u68": Z + 2}
            | interval("a_z_err{level}_{side}", "low", "high"),
            {"z": "a_z_median"},
        ),
        ({f"z{p:03}": quantile(p / 1000) for p in (975, 25, 160, 500, 840)}, {}),
        ({f"q{p}": quantile(p / 100) for p in range(5, 100, 5)}, {}),
        ({"a": quantile(0.9), "b": quantile(0.2)}, {"quantiles": ["a", "b"], "levels": [0.9, 0.2]}),
    ],
)
def test_tables_of_estimates(saved, columns, options):
    assert_same_pdfs(read_catalog(saved(columns), **options))


def test_a_frame_in_the_fixed_layout_of_pandas(tmp_path):
    frame = {"block0_items": [b"z_err", b"z"], "block0_values": np.c_[ERR, Z]}
    with h5py.File(write_hdf5(tmp_path / "a.h5", frame=frame), "a") as file:
        file["frame"].attrs["pandas_type"] = "frame"
    assert_same_pdfs(read_catalog(tmp_path / "a.h5"))


def test_null_vectors_stay_as_bad_rows(saved):
    catalog = read_catalog(saved({"pdf": [None, *density(GRID)]}, "a.pq"), grid=(0, 2))
    assert np.isnan(catalog.read().form.values[0]).all()
    assert_array_equal(catalog.read().form.values[1:], density(GRID))


def test_samples_and_exact_redshifts(saved):
    draws = quantile((np.arange(500) + 0.5) / 500)
    assert_same_pdfs(read_catalog(saved({"z_samples": draws}, "a.pq")), 1 / 1000)
    assert read_catalog(saved({"z": Z}), z_err=0).pdfs == "likelihood"


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"z": Z}, {}, "--z-err"),
        ({"guess": Z, "z_err": ERR, "z_true": Z}, {}, "Cannot tell where"),
        ({"z_b": Z, "z_b_min": Z - 1, "z_b_max": Z + 1}, {}, "--z-err"),
        ({"a_z": Z, "a_z_err": ERR, "b_z": Z, "b_z_err": ERR}, {}, "--z from 'a_z', 'b_z'"),
        ({"a_pdf": density(GRID), "b_pdf": density(GRID)}, {}, "--pdf from 'a_pdf', 'b_pdf'"),
        ({"chi2": density(GRID), "zgrid": GRID}, {}, "--pdf, or with --z"),
        ({"pdf": density(GRID)}, {}, "--grid"),
        ({"pdf": density(GRID)}, {"grid": GRID[:50]}, "need 201"),
        ({"pdf": density(GRID)}, {"grid": "nodes"}, "neither a file nor a column"),
        ({"pdf": density(GRID)}, {"pdf": "pdf", "z": "z"}, "one way"),
        ({"z": Z, "z_err": ERR}, {"weights": "w"}, "no column 'w'. It has 'z', 'z_err'"),
        ({"z": Z, "z_err": ERR}, {"z_low": "z_err"}, "both z_low and z_high"),
        ({"z": Z, "z_err": ERR}, {"z_err": -1}, "not negative"),
        ({"z": Z, "z_err": ERR}, {"pdfs": "prior"}, "pdfs must be"),
    ],
)
def test_bad_catalogs_name_their_cause(saved, columns, options, message):
    with pytest.raises(InputError, match=message):
        read_catalog(saved(columns, "a.h5"), **options)


def test_several_files_make_one_catalog(saved):
    first = saved({"id": IDS[:5], "z": Z[:5], "z_err": ERR[:5], "bin": [1] * 5})
    second = saved(
        {"ID": IDS[5:], "pdf": density(GRID)[5:], "BIN": [2] * 7}, "b.fits", ZMIN=0, ZMAX=2
    )
    catalog = read_catalog([first, second], groups="bin", weights=ERR)
    assert_same_pdfs(catalog)
    assert_array_equal(catalog.read().ids, IDS)
    assert catalog.read().groups.tolist() == [1] * 5 + [2] * 7
    assert_array_equal(catalog.read().weights, ERR)


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(
    st.lists(st.integers(0, 15), min_size=1, unique=True).filter(lambda r: min(r) < 12),
    st.sampled_from([np.int64, np.uint64, str]),
)
def test_a_join_matches_ids_in_any_order(tmp_path_factory, rows, kind):
    folder = tmp_path_factory.getbasetemp()
    write_parquet(folder / "pz.pq", {"id": IDS, "z": Z, "z_err": ERR})
    keys = (10**17 + np.array(rows)).astype(kind)
    write_parquet(
        folder / "more.pq", {"OBJECT_ID": keys, "zs": rows, "field": [f"f{r}" for r in rows]}
    )
    catalog = read_catalog(folder / "pz.pq", join=folder / "more.pq", true_z="zs", strata="field")
    own = (IDS - 10**17).tolist()
    assert_array_equal(catalog.read().true_z, [i if i in rows else np.nan for i in own])
    assert catalog.read().strata.tolist() == [f"f{i}" if i in rows else "" for i in own]


def test_joins_without_usable_ids(saved):
    path = saved({"id": IDS, "z": Z, "z_err": ERR})
    assert_array_equal(
        read_catalog(path, join=saved({"w": Z}, "b.csv"), weights="w").read().weights, Z
    )
    for columns, message in [
        ({"w": Z[:5]}, "each of 12 galaxies"),
        ({"id": IDS[[0, 0, 1]], "w": Z[:3]}, "is repeated"),
        ({"id": np.arange(12), "w": Z}, "None of the catalog's IDs"),
        ({"id": IDS.astype(float), "w": Z}, "lose their last digits"),
    ]:
        with pytest.raises(InputError, match=message):
            read_catalog(path, join=saved(columns, "b.pq"), weights="w")


def test_redshifts_are_found_among_other_columns(tmp_path, saved):
    path = write_hdf5(tmp_path / "a.hdf5", photometry={"id": IDS, "mag_z": ERR, "redshift": Z})
    assert_array_equal(read_redshifts(path), Z)
    assert_array_equal(read_redshifts(path, "photometry/mag_z"), ERR)
    assert_array_equal(read_redshifts(saved({"z": ERR, "z_spec": Z})), Z)
    with pytest.raises(InputError, match="'a', 'b'"):
        read_redshifts(saved({"a": Z, "b": Z}))


def test_a_prior_is_a_sample_or_a_density(saved):
    sample = np.sort(rng.uniform(0, 2, 200))
    assert_array_equal(read_prior(saved({"z": sample, "mass": sample})), sample)
    assert_array_equal(read_prior(saved({"z_spec": [-1, 0.5, np.nan, 0.7]})), [0.5, 0.7])
    prior = read_prior(saved({"z": UNEVEN, "n(z)": GRID}))
    assert_array_equal([prior.z, prior.values[0]], [UNEVEN, GRID])
    counted = read_prior(
        saved({"z_low": UNEVEN[:-1], "z_high": UNEVEN[1:], "count": np.diff(UNEVEN)})
    )
    assert_allclose(counted.values, 1)
    catalog = read_catalog(
        saved({"z": Z, "z_err": ERR}),
        pdfs="posterior",
        interim_prior=saved({"z": GRID, "p": GRID}, "p.csv"),
    )
    assert isinstance(catalog.read().interim_prior, Density)
