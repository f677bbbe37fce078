"""VAMAS (ISO 14976), from surface analysis: one value a line, known only by its position."""

import numpy as np

from unsmear.base.arrays import Floats
from unsmear.base.errors import InputError
from unsmear.formats.columns import Column, Table, distinct

_SIGNATURE = "VAMAS Surface Chemical Analysis"
_MAPS = ("MAP", "MAPDP")
_PROFILES = ("MAPDP", "SDP")
_ION_BEAMS = ("FABMS", "ISS", "SIMS", "SNMS")
_UNKNOWN = 1e37


def is_vamas(start: str) -> bool:
    return start.lstrip().startswith(_SIGNATURE)


def vamas_tables(text: str, source: str) -> list[Table]:
    lines = _Lines(text, source)
    lines.take(5)  # Signature, institution, instrument, operator, experiment.
    lines.take(lines.count())  # Comments.
    mode, scan = (word.upper() for word in lines.take(2))
    if mode not in ("NORM", "MAP", *_PROFILES):
        raise InputError(f"{source} is a VAMAS experiment of mode {mode}, which holds no spectra.")
    lines.take(4 if mode in _MAPS else 1)  # Numbers of regions and of positions.
    variables = lines.count()
    lines.take(2 * variables)
    if lines.count():
        raise InputError(f"{source} abridges its blocks, which ISO 14976 forbids. Export it again.")
    lines.take(lines.count())  # Items that were entered by hand.
    future_entries, future_block_entries = lines.count(), lines.count()
    lines.take(future_entries)
    return [
        _block(lines, mode, scan == "REGULAR", variables, future_block_entries)
        for _ in range(lines.count())
    ]


def _block(lines: _Lines, mode: str, regular: bool, variables: int, future_entries: int) -> Table:
    name, *_ = lines.take(9)  # Then the sample, the date and the time.
    lines.take(lines.count())  # Comments.
    technique = lines.take(1)[0].upper()
    uses_ions = technique.startswith(_ION_BEAMS)
    lines.take(2 * (mode in _MAPS) + variables + 1)  # Position, variables, the source's label.
    lines.take(3 * (uses_ions or mode in _PROFILES))  # The sputtering ion.
    (source_energy,) = lines.numbers(1)
    lines.take(5 + 2 * (mode in _MAPS))  # The source's strength, size and direction.
    lines.take(9 + (technique == "AES DIFF"))  # The analyser.
    lines.take(3)  # Species, transition, charge.

    labels, units, axis = [], [], None
    if regular:
        label, unit = lines.take(2)
        labels, units, axis = [label], [unit], lines.numbers(2)
    width = lines.count()
    described = lines.take(2 * width)
    names, units = distinct(labels + described[::2]), units + described[1::2]
    lines.take(4)  # Signal mode, dwell time, scans, time correction.
    lines.take(7 * (mode in _PROFILES and not uses_ions))  # The sputtering source.
    lines.take(3)  # The sample's orientation.
    lines.take(3 * lines.count() + future_entries)  # Further parameters.
    size = lines.count()
    lines.take(2 * width)  # The range of each variable.

    values = list(lines.numbers(size).reshape(-1, width).T)
    if axis is not None:
        values.insert(0, axis[0] + axis[1] * np.arange(size // width))
    if technique in ("XPS", "UPS") and "kinetic" in names[0].lower() and source_energy > 0:
        names, units = distinct([*names, "Binding Energy"]), [*units, "eV"]
        values.append(source_energy - values[0])
    columns: dict[str, Column] = dict(zip(names, values, strict=True))
    # The unit "d" stands for dimensionless.
    named_units = {name: unit for name, unit in zip(names, units, strict=True) if unit != "d"}
    return Table(
        lines.source, columns, name, named_units, roles=dict(zip("xy", names, strict=False))
    )


class _Lines:
    def __init__(self, text: str, source: str) -> None:
        self.lines, self.source = text.split("\n"), source
        self.position = text.count("\n", 0, text.index(_SIGNATURE))

    def take(self, count: int) -> list[str]:
        taken = self.lines[self.position : self.position + count]
        self.position += count
        # The last line of a whole file is "end of experiment", which is never taken.
        if self.position >= len(self.lines):
            raise InputError(f"{self.source} is cut short: it ends within a VAMAS block.")
        return [line.strip() for line in taken]

    def numbers(self, count: int) -> Floats:
        values = []
        for number, line in enumerate(self.take(count), self.position - count + 1):
            try:
                values.append(float(line.replace(",", ".")))
            except ValueError:
                raise InputError(
                    f"{self.source}, line {number}: {line!r} is not a number."
                ) from None
        return np.where(np.equal(values, _UNKNOWN), np.nan, values)

    def count(self) -> int:
        (value,) = self.numbers(1)
        if not (value >= 0 and value.is_integer()):
            raise InputError(
                f"{self.source}, line {self.position}: VAMAS has a count here, not {value:g}."
            )
        return int(value)
