"""Spectra stored as FITS images, gathered with their errors and their x."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from unsmear.base.errors import InputError
from unsmear.formats.columns import Table
from unsmear.formats.fits import Image, Scaled
from unsmear.formats.names import means
from unsmear.formats.spectra.axis import Header, axis_unit, coordinates, spectral_axis
from unsmear.lines.spectrum import check_point_count

_AXIS = "spectral axis"


def gather_images(tables: Sequence[Table]) -> list[Table]:
    """Each image as a table of spectra, with the images that fit it; other tables as they are."""
    images = [table for table in tables if isinstance(table, Image)]
    gathered = [_gather(t, images) if isinstance(t, Image) else t for t in tables]
    if not any(gathered):
        raise InputError(f"{tables[0].source} is a picture of the sky, with no spectral axis.")
    return [table for table in gathered if table is not None]


def _gather(image: Image, images: Sequence[Image]) -> Table | None:
    ((name, data),), header = image.columns.items(), image.header
    if (axis := spectral_axis(header, len(data.shape))) is None:
        return None
    check_point_count(size := data.shape[-axis])
    planes = _named_planes(header, _points_last(data, axis), name)
    units = dict.fromkeys(planes, image.units[name])
    table = Table(image.source, planes, image.name, units, header, number=image.number)
    y_name = next(iter(planes))

    for other in images:
        ((label, values),) = other.columns.items()
        is_same_exposure = other.header.get("EXTVER", 1) == header.get("EXTVER", 1)
        if label != name and is_same_exposure and values.shape in (data.shape, (size,)):
            table.columns[label] = _points_last(values, min(axis, len(values.shape)))
            units[label] = other.units[label]
    if (
        not table.named_like("x")
        and (x := coordinates(header, axis, size, image.source)) is not None
    ):
        table.columns[_AXIS], units[_AXIS] = x, axis_unit(header, axis)
    if len(table.columns) > 1:  # A bare array may hold x and y as its rows.
        table.roles["y"] = y_name
    if _AXIS in table.columns or (len(table.named_like("x")) == 1 and not means("x", y_name)):
        table.roles["x"] = table.named_like("x")[0]
    return table


def _points_last(image: Any, axis: int) -> Any:
    """A view, so that a cube stays on disk."""
    if isinstance(image, Scaled):
        return replace(image, stored=_points_last(image.stored, axis))
    return np.moveaxis(image, -axis, -1)


def _named_planes(header: Header, image: Any, name: str) -> dict[str, Any]:
    """The rows or bands of an image whose header says what each holds, as SDSS and IRAF do."""
    planes = {}
    for k in range(min(image.shape[0], 9) if len(image.shape) > 1 else 0):
        if label := header.get(f"ARRAY{k + 1}") or header.get(f"BANDID{k + 1}"):
            planes[re.split(" - |:", str(label))[0].strip()] = image[k]
    return planes or {name: image}
