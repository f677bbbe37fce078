"""result.nc: a record as netCDF-4, in the flat groups that ArviZ reads."""

import json
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np

from unsmear.base.errors import InputError
from unsmear.formats.files import file_kind, reading
from unsmear.formats.results.record import Group, LineRecord, NzRecord, Record, Variable
from unsmear.formats.writing import check_destination, replacing

FORMAT = 1
_KINDS = {kind.kind: kind for kind in (LineRecord, NzRecord)}
_PACKED = {"compression": "gzip", "compression_opts": 1, "shuffle": True, "fletcher32": True}


def check_result_destination(path: Path) -> None:
    """Only a result may give way to a result: any other file could be the input."""
    check_destination(path)
    if path.exists() and path.stat().st_size and not is_result(path):
        raise InputError(f"{path} exists and is not a result. Remove it, or name another file.")


def write_record(record: Record, path: Path) -> None:
    check_result_destination(path)
    with replacing(path) as draft, h5netcdf.File(draft, "w") as file:
        file.attrs["unsmear_format"], file.attrs["kind"] = FORMAT, record.kind
        file.attrs["summary"] = json.dumps(record.answers)
        file.attrs["provenance"] = json.dumps(record.provenance)
        for name, variables in record.variables.items():
            if variables:
                _write_group(file.create_group(name), variables)


def _write_group(group: Any, variables: Group) -> None:
    for name, (dimensions, values) in variables.items():
        for dimension, size in zip(dimensions, values.shape, strict=True):
            if dimension not in group.dimensions:
                group.dimensions[dimension] = size
        if values.dtype.kind == "U":
            group.create_variable(name, dimensions, h5py.string_dtype(), values.astype(object))
        else:
            packing = _PACKED if values.size > 1000 else {}
            group.create_variable(name, dimensions, data=values, **packing)


def read_record(path: Path) -> Record:
    if not is_result(path):
        raise InputError(f"{path} is not a result of unsmear. Name a result.nc that --out wrote.")
    with reading(path), h5netcdf.File(path, "r", decode_vlen_strings=True) as file:
        if (written := file.attrs["unsmear_format"]) > FORMAT:
            raise InputError(
                f"{path} is in format {written}, and this version reads up to {FORMAT}. "
                "Upgrade unsmear."
            )
        return _KINDS[file.attrs["kind"]](
            json.loads(file.attrs["summary"]),
            json.loads(file.attrs["provenance"]),
            {name: _read_group(group) for name, group in file.groups.items()},
        )


def _read_group(group: Any) -> Group:
    variables = {}
    for name, stored in group.variables.items():
        values = np.asarray(stored[...])
        values = values.astype(str) if values.dtype == object else values
        variables[name] = Variable(stored.dimensions, values)
    return variables


def is_result(path: Path) -> bool:
    if file_kind(path) != "hdf5":
        return False
    with reading(path), h5py.File(path) as file:
        return "unsmear_format" in file.attrs
